"""Killed at any write, a command leaves the old state or the new one, and running it again gives the new one."""

import random
import sqlite3

import pytest
from support.crashes import files_in, kills, restore
from support.repos import init_repo
from support.storage import holding, put_release_log, sql

from satchel.base.project import find_project

RUN_AGAIN = 6  # after so many of the kills, chosen by a seed


@pytest.fixture
def survives(home, satchel):
    def logged():
        path = find_project().log_path
        try:
            if not (path.exists() and sql(path, "PRAGMA user_version")[0][0]):
                return []
            assert sql(path, "PRAGMA integrity_check") == [("ok",)]
            return sql(path, "SELECT session, number, key, kind, data, text FROM events ORDER BY 1, 2")
        except sqlite3.DatabaseError:
            return "damaged"

    def check(*words, input=None, state=logged, secret=None):
        def run():
            done = satchel(*words, input=input)
            assert done.returncode == 0, done.stderr

        folders, old = [home / ".local"], state()
        states = kills(folders, run)
        new, again = state(), random.Random(1).sample(range(len(states)), RUN_AGAIN)
        assert old != new
        assert len(states) > 15
        for index, files in enumerate(states):
            restore(folders, files)
            found = state()
            assert found in (old, new), index
            assert not (secret and found == new and holding(secret)), index
            if index in again and found == old:
                run()
                assert state() == new, index

    return check


@pytest.fixture
def logged(story, satchel):
    story.prompt("The word is quince-4711.").say("Fine.").compact(100, "They said quince-4711.")
    satchel("brief")
    return story


def test_ingest(logged, survives):
    logged.prompt("Next.").shell("ls", "cart.py")
    survives("export")


def test_forget(logged, survives):
    survives("forget", "aaaaaaaa:e2", secret="quince")


def test_forget_text(logged, survives):
    survives("forget", "--text", input="quince-4711", secret="quince")


def test_import(logged, survives, satchel, tmp_path, monkeypatch):
    satchel("export", "-o", tmp_path / "file")
    monkeypatch.chdir(init_repo(tmp_path / "other"))
    satchel("note", "Mine.")
    survives("import", tmp_path / "file")


def test_repair(logged, survives):
    with find_project().log_path.open("r+b") as file:
        file.write(b"\0" * 100)
    survives("doctor", "--repair")


def test_migration(repo, survives):
    path = put_release_log()
    before, events = path.read_bytes(), sql(path, "SELECT * FROM events")

    def state():
        assert sql(path, "SELECT * FROM events") == events
        if (version := sql(path, "PRAGMA user_version")) != [(1,)]:
            assert path.with_suffix(".format1.bak").read_bytes() == before
        return version, sql(path, "SELECT name FROM sqlite_master ORDER BY 1")

    survives("sources", "list", state=state)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_install_and_uninstall(name, repo, home, satchel):
    (repo / f".{name}").mkdir()
    (repo / ".claude/settings.local.json").write_text('{"mine": 1}') if name == "claude" else None
    folders = [home, repo / f".{name}", repo / ".git/info"]

    def users(files):
        return {path: data for path, data in files.items() if not path.is_relative_to(home / ".local")}

    for verb in ("install", "uninstall"):
        states = kills(folders, lambda: satchel(verb, name, "--yes"))  # noqa: B023
        old, new = users(states[0]), users(states[-1])
        assert old != new
        for index, files in enumerate(states):
            whole = {path: data for path, data in users(files).items() if not path.name.startswith(".satchel-")}
            assert all(data in (old.get(path), new.get(path)) for path, data in whole.items()), index
            restore(folders[1:] + list(home.iterdir()), {path: data for path, data in files.items() if path != home})
            for path in home.iterdir():
                path.unlink() if path.is_file() and path not in files else None
            assert satchel(verb, name, "--yes").returncode == 0
            assert users(files_in(folders)) == new, (verb, index)
