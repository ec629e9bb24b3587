"""The names that the latest work turned on, each under the file that holds it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from satchel.activity.steps import Step
from satchel.base.paths import is_absolute
from satchel.base.text import one_line
from satchel.brief.layout import Section, fading, item
from satchel.brief.prose.documents import DOCUMENTS
from satchel.brief.sections.findings import subagent_answer
from satchel.brief.snapshot import Snapshot

_STEPS, _MESSAGES, _MOST = 80, 25, 64
_LEAST = 0.2
_CHARACTERS = 6000  # of one call or reply
_WORD = r"[A-Za-z_][\w.-]{4,50}\w"
_CODE = r"[a-z][A-Z]|[a-zA-Z]_[a-zA-Z]|[a-z]\.(?:[a-z]{2,3}|json|toml|yaml|java)$"


def names_section(found: Snapshot, shown: str) -> Section:
    """Those that were edited, searched for, run or spoken of, and that the text `shown` lacks."""
    facts = found.facts
    steps = [*facts.recent][-_STEPS:]
    said = [(message.number, message.text) for message in facts.messages[-_MESSAGES:]]
    said += [
        subagent_answer(facts, step, found.text_of)
        for step in steps[-10:]
        if step.call.action == "subagent" and step.outcome == "ok"
    ]
    said.sort(reverse=True)
    used = [(number, text, 1.3) for number, text in said]
    used += [(step.call.number, text, 0.7 if step.changes else 2) for step in steps if (text := _asked(found, step))]
    scores: dict[str, float] = defaultdict(float)
    for age, (_, text, weight) in enumerate(sorted(used, reverse=True)):
        names = _names(text := facts.brief_paths(text[:_CHARACTERS]))
        for name in names:
            last = name.rpartition(".")[2]
            is_local = last[0].islower() and len(last) > 4 and f"{name}(" not in text and weight < 1
            scores[name] += fading(weight, age, 8) / (1 + len(names) / 20) ** 0.5 * (0.4 if is_local else 1)
    have = {*re.findall(_WORD, shown)}
    wanted = sorted((name for name in scores if name not in have), key=lambda name: -scores[name])[:_MOST]
    wanted = [name for name in wanted if scores[name] > _LEAST]
    homes: dict[str, tuple[str, int]] = {}
    for path, number, text in chain(_files(found, steps), ((f"e{n}", n, text) for n, text in said)):
        homes |= {n: (path, number) for n in wanted if n not in homes and (n in text or path.endswith(f"/{n}"))}
    files: dict[str, list[str]] = defaultdict(list)
    for name in [name for name in wanted if name in homes]:
        files[homes[name][0]].append(name)
    items = []
    for path, names in files.items():
        versions = []
        for start, end in ((0, 3), (3, 6), (6, 10), (10, 15)):
            inside = ", ".join(name for name in names[:end] if not path.endswith(name))
            place = "spoken of" if path == (ref := f"e{homes[names[0]][1]}") else one_line(path, 200)
            line = f"- {place}{': ' * bool(inside)}{inside} [{ref}]"
            versions.append((sum(0.68 * scores[name] ** 0.7 for name in names[start:end]), line))
        items.append(item(*versions[0], *versions[1:]))
    return Section("Names in play, by where they were seen", items)


def _names(text: str) -> list[str]:
    words = dict.fromkeys(re.findall(_WORD, text))
    return [
        word for word in words if not (word.isalpha() and (word.islower() or len(word) < 8)) and re.search(_CODE, word)
    ]


def _asked(found: Snapshot, step: Step) -> str:
    call = step.call
    return call.command or (
        call.label if call.action == "search" else found.text_of(call.number) if step.changes else ""
    )


def _files(found: Snapshot, steps: list[Step]) -> Iterator[tuple[str, int, str]]:
    """Text that is known to come from one file, the latest first: edits and reads, then the lines that a search hit."""
    facts = found.facts

    def is_aside(path: str) -> bool:
        return is_absolute(facts.brief_paths(facts.relative(path)))

    for step in reversed(steps):
        paths = [*step.changes, *step.reads]
        if (
            len(paths) == 1
            and not paths[0].endswith(DOCUMENTS)
            and not is_aside(paths[0])
            and (step.call.action != "shell" or not step.jobs)
        ):
            number = step.call.number if step.changes else step.number
            yield facts.brief_paths(facts.relative(paths[0])), number, found.text_of(number)[:40_000]
    for step in reversed(steps[-15:]):
        if not step.changes and not step.check and step.finished:
            output = facts.brief_paths(found.text_of(step.number)[:8000])
            yield from (
                (path, step.number, line) for path, line in re.findall(r"(?m)^([\w./-]+\.\w+)(?:$|:\d+:(.*))", output)
            )
    for path, touch in [*facts.changes.items(), *facts.reads.items()]:
        yield facts.brief_paths(path), touch.numbers[-1], ""
