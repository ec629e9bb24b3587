"""Settings and names that cannot be right are refused, and alike in every command."""

import pytest
from msgspec import inspect
from support.systems import WINDOWS

from satchel.base import settings
from satchel.cli.settings import faults, shape


def numbers(kind, name):
    """The name of each setting that takes a number."""
    match kind:
        case inspect.IntType() | inspect.FloatType():
            yield name
        case inspect.UnionType():
            yield from {found for one in kind.types for found in numbers(one, name)}
        case inspect.DictType():
            yield from numbers(kind.value_type, f"{name}.some")
        case inspect.StructType():
            for field in kind.fields:
                yield from numbers(field.type, f"{name}.{field.name}")


def faults_of(home, text):
    (path := settings.file(None)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return list(faults(home))


def test_every_number_has_a_range(home):
    names = [name for section in settings.SECTIONS for name in numbers(inspect.type_info(shape(section)), section)]
    assert len(names) > 12
    accepted = []
    for name in names:
        needed = {"prices.some.input": 1, "prices.some.output": 1} if name.startswith("prices") else {}
        for value in ("20_000" if "conc" not in name else "2", "-1", "9" * 18, "nan", "inf"):
            text = "".join(f"{key} = {given}\n" for key, given in (needed | {name: value}).items())
            accepted += [] if faults_of(home, text) else [(name, value[0])]
    assert accepted == [(name, "2") for name in names]


@pytest.mark.parametrize("text", ["# a comment\n" * 100_000, f"a = {'9' * 5000}", "a = " + "[" * 5000], ids=len)
def test_a_huge_file_gets_one_line(home, text):
    (fault,) = faults_of(home, text)
    assert "satchel.toml" in fault


NAMING = ["brief", "read", "resume", "handoff", "context", "usage", "forget", "export", "sources remove"]
NAMING += ["memory review --accept"] + ([] if WINDOWS else ["task show", "task cancel", "plan show"])


def test_a_name_that_does_not_exist_exits_2_in_every_command(story, satchel):
    story.prompt()
    done = {words: satchel(*words.split(), "4711") for words in NAMING} | {"recall": satchel("recall", "4711:e1")}
    found = {words: (one.returncode, "4711" in one.stderr) for words, one in done.items()}
    assert found == dict.fromkeys(done, (2, True))
