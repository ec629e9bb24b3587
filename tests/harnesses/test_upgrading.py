"""What `doctor` makes of an install that an older Satchel wrote, or that a new worktree lacks."""

import json

import pytest
from support.repos import git

from satchel.harnesses.opencode import install


def installed(satchel, name):
    return json.loads(satchel("doctor", name, "--json").stdout)[name][0]


@pytest.mark.parametrize(
    ("name", "file"),
    [("claude", ".claude/settings.local.json"), ("codex", ".codex/hooks.json"), ("gemini", ".gemini/settings.json")],
)
def test_an_install_without_the_hooks_at_a_turns_end_is_brought_up_to_date(satchel, repo, name, file):
    satchel("install", name, "--yes")
    new = json.loads((repo / file).read_text())
    old = {event: groups for event, groups in new["hooks"].items() if event not in ("Stop", "AfterAgent", "SessionEnd")}
    (repo / file).write_text(json.dumps(new | {"hooks": old}))
    assert installed(satchel, name)["detail"].startswith("older than this Satchel")
    satchel("install", name, "--yes")
    assert installed(satchel, name)["status"] == "ok" and json.loads((repo / file).read_text()) == new


def test_an_older_plugin_is_replaced_and_an_edited_one_is_left(satchel, repo, monkeypatch):
    template = install.template
    with monkeypatch.context() as patch:
        patch.setattr(install, "template", lambda *args, **values: template(*args, **values).replace("TurnEnded", ""))
        satchel("install", "opencode", "--yes", "--trim")
    assert installed(satchel, "opencode")["detail"].startswith("older than this Satchel")
    satchel("install", "opencode", "--yes")
    assert installed(satchel, "opencode")["status"] == "ok"
    plugin = repo / ".opencode/plugins/satchel.js"
    plugin.write_text(plugin.read_text() + "// Mine.\n")
    assert installed(satchel, "opencode")["status"] == "ok"


@pytest.mark.parametrize(("name", "status"), [("claude", "ok"), ("codex", "unknown"), ("gemini", "unknown")])
def test_a_worktree_that_is_added_later_is_no_fault(satchel, repo, tmp_path, monkeypatch, name, status):
    satchel("install", name, "--yes")
    git(repo, "worktree", "add", "-q", str(tmp_path / "side"))
    monkeypatch.chdir(tmp_path / "side")
    assert satchel("doctor", name).returncode == 0 and installed(satchel, name)["status"] == status
    satchel("install", name, "--yes")
    assert installed(satchel, name)["status"] == "ok"
