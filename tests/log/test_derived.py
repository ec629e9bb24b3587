import pytest

from satchel.log import forget
from satchel.log.derived import Derived, revised
from satchel.log.events import Prompt, Reply, Rewind
from satchel.log.store import Log

SCHEMA = "CREATE TABLE words (word);"


@pytest.fixture
def log(tmp_path):
    with Log(tmp_path / "log.db") as log:
        yield log


def words(log, *more):
    with Derived(log, "index", 1).database(SCHEMA) as db:
        db.executemany("INSERT INTO words VALUES (?)", [[word] for word in more])
        return [word for (word,) in db.execute("SELECT word FROM words")]


def test_another_version_starts_empty_and_replaces_the_old_one(log):
    Derived(log, "steps", 1).save("a", b"old")
    Derived(log, "other", 1).save("a", b"kept")
    assert Derived(log, "steps", 1).load("a") == b"old"
    assert Derived(log, "steps", 2).load("a") is None
    Derived(log, "steps", 2).save("a", b"new")
    assert {file.read_bytes() for file in log.path.parent.rglob("a")} == {b"new", b"kept"}


def test_forget_wipes_them_and_also_what_was_being_worked_out(log):
    words(log, "secret")
    under_way = Derived(log, "steps", 1)
    with forget.for_good(log):
        pass
    under_way.save("a", b"secret")
    assert not [file for file in log.path.parent.rglob("*") if file.is_file() and b"secret" in file.read_bytes()]
    assert words(log) == []


def test_a_log_that_cannot_be_written_reads_them_and_keeps_nothing(log):
    words(log, "one")
    log.writable = False
    assert words(log, "two") == ["one", "two"]
    assert words(log) == ["one"]
    assert words(Log(), "three") == ["three"]


def test_a_damaged_database_is_made_again(log):
    words(log, "one")
    next(log.path.parent.rglob("data.db")).write_bytes(b"x" * 5000)
    assert words(log) == []
    words(log, "two")
    assert words(log) == ["two"]


def test_only_events_that_really_changed_are_revised(log):
    session = log.start("test", "one", "/")
    events = [Prompt(text="a", key="1"), Reply(text="b", key="2"), Prompt(text="c", key="3")]
    log.append(session, events + events)
    assert revised(log, 0) == (0, [])
    log.append(session, [Reply(text="more", key="2"), Rewind(to="3")])
    mark, changed = revised(log, 0, session)
    assert sorted(changed) == [(session.id, 2), (session.id, 3)]
    assert revised(log, mark) == (mark, [])
