"""A folder is the same one however a harness wrote it down."""

import json

import pytest
from support.story import Story

from satchel.base.project import find_project
from satchel.harnesses.claude.install import state_keys
from satchel.harnesses.registry import harness
from satchel.harnesses.settings.setup import Target


@pytest.fixture
def case_blind(monkeypatch, repo):
    """A second name in capitals stands in for a file system that ignores case. Only the comparisons are told of it."""
    monkeypatch.setattr("satchel.base.paths.sys", type("sys", (), {"platform": "darwin"}))
    return repo.with_name(repo.name.upper())


def test_a_session_is_found_under_another_case(case_blind, brief):
    (case_blind / ".git").mkdir(parents=True, exist_ok=True)
    (case_blind / ".git/HEAD").touch()
    Story(case_blind).prompt("Price the quinces.")
    assert "Price the quinces." in brief()


def test_a_file_address_names_its_project(repo):
    assert find_project(repo.as_uri()) == find_project(repo)


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("claude", ".claude.json", '{"projects": {HERE: {"hasTrustDialogAccepted": true}}}'),
        ("codex", ".codex/config.toml", '[projects.HERE]\ntrust_level = "trusted"'),
        ("gemini", ".gemini/trustedFolders.json", '{HERE: "TRUST_FOLDER"}'),
    ],
)
def test_trust_holds_under_another_case(case_blind, home, repo, name, file, text):
    def is_doubted():
        return "trust" in str(harness(name).setup().obstacles(Target(find_project(repo), False, ["satchel"])))

    assert is_doubted()
    (home / file).parent.mkdir(exist_ok=True)
    (home / file).write_text(text.replace("HERE", json.dumps(str(case_blind))))
    assert not is_doubted()


def test_claude_gets_its_server_under_both_cases_of_a_drive():
    assert (state_keys("C:/shop"), state_keys("/shop")) == (["C:/shop", "c:/shop"], ["/shop"])
