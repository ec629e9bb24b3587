"""Sessions that a harness has packed, and those that cannot be read at all."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.reading import write_lines
from support.story import Story

from satchel.harnesses import records
from satchel.harnesses.zstd import zstd


def test_a_packed_rollout_is_the_same_session(satchel, repo, home):
    said = {"type": "message", "role": "user", "content": "Fix it."}
    lines = [("session_meta", {"id": "019d7d01-46c9", "cwd": str(repo)}), ("response_item", said)]
    path = home / ".codex/sessions/2026/04/11/rollout-2026-04-11T10-00-00-019d7d01-46c9.jsonl"
    write_lines(path, [{"timestamp": "2026-04-11T10:00:00Z", "type": kind, "payload": one} for kind, one in lines])
    before, packed = satchel("sessions", "--json").stdout, path.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(path.read_bytes()))
    path.unlink()
    assert json.loads(satchel("sessions", "--json").stdout)["sessions"] == json.loads(before)["sessions"]
    assert "> Fix it." in satchel("brief", packed).stdout
    packed.write_bytes(packed.read_bytes()[:4] + b"damaged" * 9)
    assert "Codex CLI cannot be read" in satchel("sessions").stderr


@pytest.mark.parametrize("place", ["claude", ".codex/sessions/2026/04/11/rollout-1.pack", "opencode"])
def test_what_cannot_be_read_is_said_and_an_older_session_is_not_the_latest(satchel, repo, home, place):
    story = Story(repo).prompt("Fix it.")
    path = {"claude": story.path.with_stem("b"), "opencode": home / ".local/share/opencode/opencode.db"}.get(place)
    path = path or home / place
    path.parent.mkdir(parents=True, exist_ok=True)
    if place == "opencode":
        with closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE session_v3 (id)")
    else:
        write_lines(path, [{"format": 9}])
    assert path.name in satchel("sessions").stderr and "sessions" in satchel("doctor").stdout
    done = satchel("brief")
    assert done.returncode == 2 and path.name in done.stderr and "aaaaaaaa" in done.stderr
    assert "> Fix it." in satchel("brief", "aaaaaaaa").stdout


def test_a_first_line_with_no_end_is_refused_without_reading_it_all(satchel, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_RECORD_BYTES", 1 << 20)
    (tmp_path / "one.jsonl").write_bytes(b'{"text": "' + b"a" * (2 << 20))
    done = satchel("brief", tmp_path / "one.jsonl")
    assert done.returncode == 2 and "its first line is over the 1 MiB limit" in done.stderr
