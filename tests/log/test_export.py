import gzip
import json
import shutil

import pytest
from support.repos import init_repo
from support.storage import all_text, holding, sql, texts
from support.systems import move_home

from satchel import Window
from satchel.base.project import find_project


@pytest.fixture
def machines(story, repo, tmp_path, home, monkeypatch):
    """Switch between this machine and a colleague's."""
    story.prompt("Round the totals. The key is ghp_" + "a1B2" * 9).edit("README.md").shell("pytest", "3 passed")
    story.reply(100, 10).prompt("Quince.")
    places = {"mine": (home, repo), "theirs": (tmp_path / "home", init_repo(tmp_path / "their shop"))}

    def go(name):
        move_home(monkeypatch, places[name][0])
        monkeypatch.chdir(places[name][1])

    return go


@pytest.fixture
def send(machines, satchel, tmp_path):
    def export(name="file"):
        machines("mine")
        assert satchel("export", "-o", tmp_path / name).returncode == 0
        machines("theirs")
        return tmp_path / name

    return export


def rows():
    return sql(find_project().log_path, "SELECT * FROM events")


def test_sessions_and_notes_arrive_masked_with_their_references_and_once(send, satchel, brief, repo):
    satchel("note", "--evidence", "README.md:1", "The title is Shop.")
    before, numbers = brief(), texts()["aaaaaaaa"].keys()
    file = send()
    assert b"a1B2" not in file.read_bytes()
    assert satchel("import", file).stdout.startswith("Imported 1 session and ")
    assert texts()["aaaaaaaa"].keys() == numbers
    for line in ("README.md", "The title is Shop.", "> Quince."):
        assert line in before
        assert line in brief()
    assert str(repo) not in brief()
    once = rows()
    assert (satchel("import", file).stdout, rows()) == ("The file holds nothing new.\n", once)


def test_what_either_side_forgot_stays_forgotten(send, machines, satchel, story):
    old = send("old")
    satchel("import", old)
    satchel("forget", "aaaaaaaa:e2")
    satchel("forget", "--text", input="3 passed")
    machines("mine")
    satchel("forget", f"aaaaaaaa:e{max(texts()['aaaaaaaa'])}")
    story.prompt("Later.")
    for file in (send("new"), old):
        satchel("import", file)
        assert "Later." in all_text()
        assert holding("Round the totals") == holding("3 passed") == []
        assert "Quince" not in all_text()
    shutil.rmtree(find_project().log_path.parent)
    satchel("import", old)
    assert holding("Round the totals") == holding("3 passed") == []


def test_a_file_never_changes_a_session_that_ran_here(send, machines, satchel, tmp_path):
    satchel("import", send())
    satchel("forget", "aaaaaaaa:e2")
    satchel("export", "-o", tmp_path / "back")
    machines("mine")
    before = rows()
    assert (satchel("import", tmp_path / "back").returncode, rows()) == (0, before)


def test_two_conversations_of_one_name_stay_apart(send, satchel):
    for text in ("Mine.", "Theirs."):
        with Window(3000, session="nightly") as window:
            window.fit([{"role": "user", "content": text}])
        file = send() if text == "Mine." else file  # noqa: F821
    for _ in range(2):
        satchel("import", file)
    found = {name: list(held.values()) for name, held in texts().items() if name != "aaaaaaaa"}
    assert found == {"nightly": ["Theirs."], "nightly-2": ["Mine."]}


SAVED = {
    "gzip": gzip.compress,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "mark": lambda data: b"\xef\xbb\xbf" + data.rstrip(),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
}
DAMAGED = {
    "its end is missing": lambda data: data[: data.rindex(b"\n", 0, -1) + 1],
    "cannot be read": lambda data: data[:-200],
    "checksum is wrong": lambda data: data.replace(b"Quince", b"Medlar"),
    "more follows": lambda data: data * 2,
    "Upgrade Satchel": lambda data: data.replace(b'"format":1', b'"format":2'),
    "not an export": lambda data: json.dumps({"type": "user"}).encode(),
    "is damaged": lambda data: gzip.compress(data)[:-30],
}


def test_a_damaged_file_is_refused_whole_and_one_that_was_only_saved_again_is_not(send, satchel):
    data = (file := send()).read_bytes()
    for cause, damage in DAMAGED.items():
        file.write_bytes(damage(data))
        done = satchel("import", file)
        assert (done.returncode, cause in done.stderr, rows()) == (2, True, []), done.stderr
    for name, save in SAVED.items():
        file.write_bytes(save(data))
        assert satchel("import", file).returncode == 0, name
    assert all_text().count("Quince.") == 1
