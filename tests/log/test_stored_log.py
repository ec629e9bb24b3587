"""A log that format 1 wrote must open for good. Its files are never edited; a new format adds its own.

It holds two Claude Code sessions whose transcripts are gone, a named Window, notes, a forgotten prompt, proposals in
each state and two sources. log-1.jsonl lists its events as they were read when it was made.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from satchel import Window
from satchel.base.project import find_project
from satchel.log.store import Log

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(autouse=True)
def path(repo):
    path = find_project().log_path
    path.parent.mkdir(parents=True)
    path.write_bytes(gzip.decompress((STORED / "log-1.db.gz").read_bytes()))
    return path


def test_every_event_is_there_whole(path):
    with Log(path) as log:
        now = {(session.name, event.number): event for session in log.sessions() for event in log.events(session)}
    stored = [json.loads(line) for line in (STORED / "log-1.jsonl").read_text(encoding="utf-8").splitlines()]
    assert len(now) == len(stored) > 80
    for fields in stored:
        event = now[fields.pop("session"), fields["number"]]
        assert fields.items() <= json.loads(msgspec.json.encode(event)).items()


def test_the_commands_show_what_was_stored(satchel):
    def data(*args):
        return json.loads(satchel(*args, "--json").stdout)

    assert {session["name"] for session in data("sessions")["sessions"]} >= {"7655bedd", "bbbbbbbb", "nightly"}
    assert data("brief", "7655bedd")["checks"][0]["verdict"] == "killed"
    assert "The rate stays a float" in satchel("brief", "bbbbbbbb").stdout
    assert "合計を直してください。" in satchel("recall", "bbbbbbbb:e2").stdout
    assert "forgotten" in satchel("recall", "bbbbbbbb:e13").stderr
    assert "as the auditors ask" in satchel("recall", "--all", "auditors").stdout
    assert [(source["kind"], source["threads"]) for source in data("sources", "list")["sources"]] == [
        ("markdown", 1),
        ("git", 1),
    ]
    total = data("usage", "bbbbbbbb")["total"]
    assert (total["input"], total["output"], total["cache_read"], total["cache_write"]) == (112, 30, 9000, 9000)
    assert [proposal["id"] for proposal in data("memory", "review", "--list")["proposals"]] == [3, 4, 5, 6]
    assert satchel("memory", "review", "--undo", "2").returncode == 0
    assert "Always use pnpm, not npm." in satchel("memory", "review", "--list").stdout


def test_a_window_carries_on_from_its_compaction():
    history = [{"role": "user", "content": "Port the nightly report."}]
    for step in range(12):
        history.append({"role": "assistant", "content": f"Step {step}. " * 80})
        history.append({"role": "user", "content": f"Go on with part {step}."})
    with Window(3000, session="nightly") as window:
        assert "Tabs, not spaces." in str(window.fit(history))
        assert window.stats.compactions == 1


def test_a_newer_format_is_refused_and_left_alone(path, satchel):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 1000")
    before = path.read_bytes()
    done = satchel("sessions")
    assert (done.returncode, "Upgrade Satchel" in done.stderr, path.read_bytes()) == (2, True, before)
