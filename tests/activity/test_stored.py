import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satchel.activity import stored
from satchel.activity.fold import fold
from satchel.log.calls import make_call
from satchel.log.events import Call, Result, Rewind
from satchel.log.forget import erase
from satchel.log.store import Log


def shell(name, line):
    return make_call(name, "shell", "shell", {"command": line})


@pytest.fixture
def log(tmp_path):
    with Log(tmp_path / "a/b/log.db") as log:
        yield log


def afresh(log, session):
    return fold(log.events(session, (Call, Result), texts=()), session.cwd, stored.texts(log, session))


NAMES = st.sampled_from("abc")
EVENTS = st.one_of(
    st.builds(shell, NAMES, st.sampled_from(["pytest | tail", "rm a.py", "git commit -m x"])),
    st.builds(Call, call=NAMES, tool=st.just("read"), time=st.integers(0, 3)),
    st.builds(
        Result,
        call=NAMES,
        key=st.sampled_from(["", "r"]),
        text=st.sampled_from(["1 failed", "3 passed in 0.1s"]),
        outcome=st.sampled_from(["ok", "running", "unknown", "refused"]),
    ),
    st.builds(Rewind, to=st.just("call:b")),
)


@settings(max_examples=40)
@given(st.lists(st.lists(EVENTS, max_size=4), max_size=5))
def test_folding_on_gives_what_folding_afresh_does(tmp_path_factory, batches):
    with Log(tmp_path_factory.mktemp("log") / "a/b/log.db") as log:
        log.db.execute("PRAGMA synchronous = OFF")
        session = log.start("x", "one", "/shop")
        for batch in batches:
            log.append(session, batch)
            assert list(stored.steps(log, session)) == afresh(log, session)


def test_a_warm_reading_loads_no_parser(log):
    session = log.start("x", "one", "/shop")
    log.append(session, [shell("a", "cd api && pytest"), Result(call="a")])
    code = """import pathlib, sys; from satchel.activity.stored import Log, steps
log = Log(pathlib.Path(sys.argv[1]))
print([step.verdict for step in steps(log, log.sessions()[0])], "tree_sitter" in sys.modules)"""
    said = [subprocess.check_output([sys.executable, "-c", code, log.path], text=True) for _ in range(2)]
    assert said == ["['passed'] True\n", "['passed'] False\n"]


def test_a_forgotten_call_leaves_no_step(log):
    session = log.start("x", "one", "/shop")
    log.append(session, [shell("a", "touch quince.py"), Result(call="a")])
    assert len(list(stored.steps(log, session))) == 1
    erase(log, session, [1])
    assert list(stored.steps(log, session)) == []


def test_damaged_steps_are_made_again(log):
    session = log.start("x", "one", "/shop")
    log.append(session, [shell("a", "pytest"), Result(call="a")])
    before = list(stored.steps(log, session))
    next(log.path.parent.glob("*.derived/steps*/data.db")).write_bytes(b"not a database" * 99)
    assert list(stored.steps(log, session)) == before


def test_a_result_answers_the_latest_call_with_its_id_and_polls_add_up(log):
    session = log.start("x", "one", "/shop")
    call = Call(call="0", tool="shell", action="shell", command="git commit -m x | cat")
    polls = [Result(call="0", outcome="running", text="[main 1a2b3c4] x"), Result(call="0", outcome="unknown")]
    log.append(session, [call, Result(call="0", outcome="failed"), call, *polls])
    assert [len(step.commits) for step in stored.steps(log, session)] == [0, 1]
