"""`satchel install` and `uninstall` against settings files as people really keep them."""

import codecs
import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.claude_sessions import Claude
from support.repos import commit, git
from support.systems import GIT, WINDOWS

from satchel.base.project import find_project
from satchel.harnesses.settings import jsonc, program
from satchel.harnesses.settings.entries import Before, Hook
from satchel.harnesses.settings.program import command_line, program_of
from satchel.harnesses.settings.setup import Target
from satchel.install import plan

ALL = ("claude", "codex", "opencode", "gemini", "copilot", "pi")
LOCAL = ".claude/settings.local.json"
USERS_HOOK = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo hello"}]}


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


def snapshot(*folders):
    paths = (path for folder in folders for path in folder.rglob("*") if not {".git", ".local"} & set(path.parts))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def words_of(handler):
    return [handler["command"], *handler["args"]] if WINDOWS else shlex.split(handler["command"])


def load(path):
    return jsonc.parse(path.read_text(encoding="utf-8-sig")).value


@pytest.mark.parametrize("scope", [(), ("--user",)])
def test_install_can_run_twice_and_uninstall_leaves_nothing(satchel, repo, home, scope):
    before, excluded = snapshot(repo, home), (repo / ".git/info/exclude").read_bytes()
    arguments = (*ALL, "--yes", "--instant", "--trim", "--code", *scope)
    assert satchel("install", *arguments).returncode == 0
    once = snapshot(repo, home)
    assert not GIT or git(repo, "status", "--porcelain") == ""
    assert (snapshot(repo) == {path: data for path, data in before.items() if repo in path.parents}) == bool(scope)
    assert satchel("install", *ALL, "--yes", *scope).stdout.count("Already installed.") == len(ALL)
    assert snapshot(repo, home) == once != before
    assert satchel("uninstall", *arguments).returncode == 0
    assert snapshot(repo, home) == before and (repo / ".git/info/exclude").read_bytes() == excluded


SETTINGS = {
    "empty": b"",
    "blank": b"\n",
    "bare": b"{}",
    "open": b"{\n}\n",
    "only a comment": b"// mine",
    "one line": b'{"model":"opus"}',
    "empty containers": b'{\n  "hooks": {"SessionStart": [ ], "PreCompact": []}\n}\n',
    "comments": b'// top\n{\n\t"a": "http://x/*y*/", // why\n\t/* more */\n\t"b": [1, 2] // last\n}\n// end\n',
    "comment inside": b"{ // nothing yet\n}",
    "trailing commas": b'{\n    "hooks": {\n        "Stop": [],\n    },\n}',
    "own hooks": json.dumps({"hooks": {"SessionStart": [USERS_HOOK]}}, indent=4).encode(),
    "windows": codecs.BOM_UTF8 + '{\r\n  "name": "Zoë"\r\n}\r\n'.encode(),
    "utf-16": '{\r\n  "name": "Zoë"\r\n}\r\n'.encode("utf-16"),
}


@pytest.mark.parametrize("original", SETTINGS.values(), ids=SETTINGS)
def test_settings_keep_their_bytes(satchel, repo, original):
    path = put(repo / LOCAL, original)
    assert satchel("install", "claude", "--yes").returncode == 0
    installed = iter(path.read_bytes())
    assert all(byte in installed for byte in original), "install may only add"
    text = path.read_bytes().decode("utf-16" if original[:1] == b"\xff" else "utf-8-sig")
    assert words_of(jsonc.parse(text).value["hooks"]["SessionStart"][-1]["hooks"][0])[1:] == ["hook", "claude"]
    assert b"\r" not in original or "\n" not in text.replace("\r\n", "")
    satchel("uninstall", "claude", "--yes")
    assert path.read_bytes() == original


VALUES = st.recursive(st.integers() | st.text('a/*"\\é ', max_size=4), lambda v: st.lists(v, max_size=2), max_leaves=4)
MAPS = st.dictionaries(st.sampled_from("abc"), VALUES)
EVENTS = st.dictionaries(st.sampled_from(["Stop", "SessionStart"]), st.lists(st.just(USERS_HOOK), max_size=2))


@given(MAPS, st.none() | EVENTS, st.sampled_from([None, 0, 1, 4, "\t"]))
def test_adding_a_hook_keeps_json_valid_and_removing_it_is_exact(others, hooks, indent):
    text = json.dumps(others | ({} if hooks is None else {"hooks": hooks}), indent=indent)
    hook, before = (
        Hook(path=Path(), harness="claude", event="SessionStart", handler={"command": "satchel hook claude"}),
        Before(),
    )
    added = hook.add(text, before)
    ours = {"hooks": [{"type": "command", "command": "satchel hook claude"}]}
    expected = (hooks or {}) | {"SessionStart": [*(hooks or {}).get("SessionStart", []), ours]}
    assert json.loads(added) == others | {"hooks": expected}
    assert hook.remove(added, before) == text


def test_uninstall_keeps_what_the_user_changed_since(satchel, repo):
    satchel("install", "claude", "--yes")
    settings = load(repo / LOCAL) | {"model": "opus", "statusLine": {"type": "command", "command": "mine"}}
    settings["hooks"]["SessionStart"].append(USERS_HOOK)
    settings["hooks"]["PreCompact"][0]["hooks"].append({"type": "command", "command": "satchel hook claude | tee x"})
    put(repo / LOCAL, json.dumps(settings, indent=2))
    agent = repo / ".claude/agents/satchel-explore.md"
    put(agent, agent.read_text() + "Look in vendor/ too.\n")
    assert "since you wrote or edited it" in satchel("uninstall", "claude", "--yes").stdout
    assert json.loads((repo / LOCAL).read_text()) == {
        "hooks": {
            "SessionStart": [USERS_HOOK],
            "PreCompact": [{"hooks": [{"type": "command", "command": "satchel hook claude | tee x"}]}],
        },
        "model": "opus",
        "statusLine": {"type": "command", "command": "mine"},
    }
    assert agent.read_text().endswith("vendor/ too.\n")


@pytest.mark.needs("posix")
def test_links_and_modes_are_kept(satchel, repo, home):
    real = put(home / "dotfiles/claude.json", "{}\n")
    real.chmod(0o640)
    (repo / ".claude").mkdir()
    (repo / LOCAL).symlink_to(real)
    twin = put(home / "dotfiles/gemini.json", "{}\n")
    (repo / ".gemini").mkdir()
    os.link(twin, repo / ".gemini/settings.json")
    for verb in ("install", "uninstall"):
        satchel(verb, "claude", "gemini", "--yes")
        assert (repo / LOCAL).is_symlink() and real.stat().st_mode & 0o777 == 0o640
        assert ("hooks" in load(real)) == ("hooks" in load(twin)) == (verb == "install")


@pytest.mark.parametrize(
    "broken",
    [b'{"hooks": {"Stop": [', b"[]", b'{"hooks": []}', b'{"hooks": {"PreCompact": 3}}', b'{"a": "\xe9"}', b"[" * 9999],
    ids=["cut off", "a list", "hooks a list", "event a number", "latin-1", "deep"],
)
def test_a_broken_file_stops_the_whole_install(satchel, repo, home, broken):
    path = put(repo / LOCAL, broken)
    before = snapshot(repo, home)
    done = satchel("install", "gemini", "claude", "--yes")
    assert done.returncode == 2 and done.stderr.count("\n") == 1
    assert str(path) in done.stderr and "try again" in done.stderr
    assert snapshot(repo, home) == before


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_codex_config_that_ends_inside_a_table(satchel, repo, home, newline):
    original = '# mine\nmodel = "gpt" # pinned\n\n[features]\n# on trial\nmemories = true'.replace("\n", newline)
    path = put(home / ".codex/config.toml", original)
    for _ in range(2):
        satchel("install", "codex", "--user", "--yes")
    config = tomllib.loads(path.read_text())
    assert config.pop("mcp_servers")["satchel"]["args"] == ["mcp"]
    assert config == tomllib.loads(original) and path.read_text().count("[mcp_servers.satchel]") == 1
    satchel("install", "codex", "--user", "--yes", "--code")
    assert tomllib.loads(path.read_text())["mcp_servers"]["satchel"]["args"] == ["mcp", "--code"]
    satchel("uninstall", "codex", "--user", "--yes")
    assert path.read_bytes() == original.encode()


def test_codex_tables_added_since_survive(satchel, repo):
    path = put(repo / ".codex/config.toml", "a = 1")
    satchel("install", "codex", "--yes")
    later = '\n# my server\n[mcp_servers.docs]\ncommand = "docs"\n'
    put(path, path.read_text() + '\n[mcp_servers.satchel.tools.recall]\napproval_mode = "approve"\n' + later)
    satchel("uninstall", "codex", "--yes")
    assert path.read_text() == "a = 1" + later


def test_a_codex_table_that_a_formatter_indented_is_removed(satchel, repo):
    satchel("install", "codex", "--yes")
    path = repo / ".codex/config.toml"
    put(path, "a = 1\n\n" + textwrap.indent(path.read_text().replace(".satchel]", ".'satchel' ]"), "  "))
    satchel("uninstall", "codex", "--yes")
    assert path.read_text() == "a = 1\n"


def test_only_the_named_config_folders_are_used(satchel, repo, home, tmp_path, monkeypatch):
    Claude(repo).prompt("Fix the totals.")
    shutil.move(home / ".claude", tmp_path / "c")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "c"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "x"))
    for scope in ((), ("--user",)):
        satchel("install", "claude", "codex", "--yes", *scope)
    assert "satchel" in load(tmp_path / "c/.claude.json")["projects"][repo.as_posix()]["mcpServers"]
    assert (tmp_path / "x/hooks.json").exists() and "hooks" in load(tmp_path / "c/settings.json")
    assert "Fix the totals." in satchel("brief").stdout
    assert not list(home.glob(".c[lo]*"))
    satchel("uninstall", "--user", "--yes")
    assert not (tmp_path / "x").exists() and not list(home.glob(".c[lo]*"))


def test_opencode_settings_are_never_edited(satchel, repo):
    files = {"opencode.json": '{"plugin": ["one", "two"]}', "opencode.jsonc": '{\n  // quiet\n  "share": "disabled"\n}'}
    commit(repo, files)
    satchel("install", "opencode", "--yes")
    assert {name: (repo / name).read_text() for name in files} == files
    assert (repo / ".opencode/plugins/satchel.js").exists()


def test_a_windows_path_stays_one_word():
    path = r"C:\Users\Ana María\AppData\Local\Programs\satchel.exe"
    line = command_line([path], "hook", "claude")
    assert shlex.split(line) == [path, "hook", "claude"] and program_of(line, "hook", "claude") == path


def test_on_windows_codex_and_gemini_get_powershell_lines(repo, monkeypatch):
    path = r"C:\Users\Ana O'Neil\.local\bin\satchel.exe"
    target = Target(find_project(), False, [path])
    monkeypatch.setattr(sys, "platform", "win32")
    for name in ("codex", "gemini"):
        line = plan.all_setups()[name].handler(target)["command"]
        assert line == rf"& 'C:\Users\Ana O''Neil\.local\bin\satchel.exe' hook {name}"
        assert program_of(line, "hook", name) == path
    assert plan.all_setups()["claude"].handler(target) == {"command": path, "args": ["hook", "claude"]}


@pytest.mark.needs("posix")
def test_the_installed_lines_never_change(satchel, repo, monkeypatch):
    """Users' files hold them for good, and Codex cancels its approval of a hook that differs."""
    monkeypatch.setattr(program, "find_program", lambda: ["/my bin/satchel"])
    satchel("install", *ALL, "--yes", "--trim")

    def lines(name):
        return {
            event: [group.get("matcher"), *group["hooks"]] for event, (group,) in load(repo / name)["hooks"].items()
        }

    def expected(command, *events, **matched):
        handler = {"type": "command", "command": f"'/my bin/satchel' hook {command}"}
        return {event: [matched.get(event), handler] for event in (*events, *matched)}

    starts = ("SessionStart", "SubagentStart")
    assert lines(LOCAL) == expected(
        "claude", *starts, "PreCompact", "SubagentStop", "Stop", "SessionEnd", PostToolUse="Bash|Grep"
    )
    assert lines(".codex/hooks.json") == expected("codex", *starts, "Stop", "SessionEnd")
    gemini = expected(
        "gemini || true", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd", BeforeTool="^invoke_agent$"
    )
    assert lines(".gemini/settings.json") == gemini


def test_a_program_in_a_cache_is_warned_of(satchel, repo, home, monkeypatch):
    put(home / "cache/venv/CACHEDIR.TAG", "")
    (script := put(home / f"cache/venv/bin/satchel{'.exe' * WINDOWS}", "")).chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(script)])
    assert not satchel("install", "claude", "--yes").stderr
    put(home / "cache/CACHEDIR.TAG", "")
    assert "is in a cache" in satchel("install", "claude", "--yes").stderr


FORMS = {"comment": b'{"a": "//"} // mine', "comma": b'{"a": 1,}', "mark": codecs.BOM_UTF8 + b"{}"}


@pytest.mark.parametrize(
    ("name", "file", "accepted"),
    [("claude", LOCAL, "mark"), ("codex", ".codex/hooks.json", ""), ("gemini", ".gemini/settings.json", "comment")],
)
def test_a_file_that_the_harness_cannot_read_is_named(satchel, repo, name, file, accepted):
    for form, data in FORMS.items():
        path = put(repo / file, data)
        for said in (satchel("install", name, "--yes").stderr, satchel("doctor", name).stdout):
            assert (f"cannot read {path}" in said) == (form != accepted)


def test_git_ignores_only_the_files_that_satchel_made(satchel, repo):
    commit(repo, {".gemini/settings.json": "{}\n"})
    put(repo / ".codex/config.toml", "a = 1\n")
    shown = satchel("install", "gemini", "codex", "--yes").stdout
    assert shown.count("Git tracks") == 1 and f"Git tracks {repo / '.gemini/settings.json'}" in shown
    assert git(repo, "status", "--porcelain", "-uall").split() == [
        "M",
        ".gemini/settings.json",
        "??",
        ".codex/config.toml",
    ]


def test_worktrees_share_what_their_harness_shares(satchel, repo, tmp_path, monkeypatch):
    git(repo, "worktree", "add", "-q", str(tmp_path / "side"))
    satchel("install", "claude", "gemini", "--yes")
    monkeypatch.chdir(tmp_path / "side")
    assert satchel("doctor", "claude").returncode == 0
    satchel("install", "gemini", "codex", "--yes")
    assert (repo / ".codex/hooks.json").exists() and (tmp_path / "side/.codex/config.toml").exists()
    satchel("uninstall", "gemini", "--yes")
    assert git(repo, "status", "--porcelain") == git(tmp_path / "side", "status", "--porcelain") == ""


@pytest.mark.needs("posix")
def test_a_stable_link_outlives_an_upgrade(satchel, repo, home, monkeypatch):
    for version in ("1", "2"):
        put(home / version / "satchel", f'#!/bin/sh\nexec {sys.executable} -m satchel "$@"\n').chmod(0o755)
    link = home / "my bin" / "satchel"
    link.parent.mkdir()
    link.symlink_to(home / "1/satchel")
    monkeypatch.setattr(sys, "argv", [str(link)])
    satchel("install", "claude", "--yes")
    link.unlink()
    link.symlink_to(home / "2/satchel")
    shutil.rmtree(home / "1")
    line = load(repo / LOCAL)["hooks"]["PreCompact"][0]["hooks"][0]["command"]
    event = json.dumps({"hook_event_name": "PreCompact", "session_id": "a", "cwd": str(repo)})
    assert "rejected approach" in subprocess.run(line, shell=True, input=event, capture_output=True, text=True).stdout
    shutil.rmtree(home / "2")
    done = satchel("doctor", "claude")
    assert done.returncode == 1 and f"{link} is gone" in done.stdout and "satchel install claude" in done.stdout
    satchel("install", "claude", "--yes")
    assert satchel("doctor", "claude").returncode == 0


@pytest.mark.parametrize("place", ["~/.claude/settings.json", ".claude/settings.json", LOCAL])
def test_the_users_status_line_is_never_displaced(satchel, repo, place):
    own = {"type": "command", "command": "my-line"}
    put(repo / Path(place).expanduser(), json.dumps({"statusLine": own}))
    assert "Your status line" in satchel("install", "claude", "--yes", "--statusline").stdout
    assert load(repo / LOCAL).get("statusLine", own) == own


def test_options_stay_until_they_are_turned_off(satchel, repo, home):
    def state():
        settings = load(repo / LOCAL)
        return "PostToolUse" in settings["hooks"], "statusLine" in settings, (home / ".claude/skills").exists()

    satchel("install", "claude", "--yes", "--trim", "--instant", "--no-statusline")
    satchel("install", "claude", "--yes")
    assert state() == (True, False, True)
    satchel("install", "claude", "--yes", "--no-trim", "--no-instant", "--statusline")
    assert state() == (False, True, False)
    assert "only in claude" in satchel("install", "codex", "--yes", "--instant").stderr


def test_a_large_project_gets_the_code_tools(satchel, repo):
    commit(repo, {"a.py": "x = 1\n" * 10})
    assert "10 lines of code" in satchel("install", "gemini", "--yes").stdout
    assert load(repo / ".gemini/settings.json")["mcpServers"]["satchel"]["args"] == ["mcp"]
    for number in range(41):
        put(repo / f"part{number}.py", "x = 1\n" * (plan.LARGE_LINES // 40))
    assert "so the MCP server gets map, find and show" in satchel("install", "gemini", "--yes").stdout
    assert load(repo / ".gemini/settings.json")["mcpServers"]["satchel"]["args"] == ["mcp", "--code"]


def test_nothing_changes_without_consent(satchel, repo, home):
    (home / ".gemini").mkdir()
    before = snapshot(repo, home)
    shown = satchel("install", "--dry-run").stdout
    assert " hook gemini" in shown and "Claude" not in shown
    assert satchel("install", input="n\n").returncode == 0
    assert "--yes" in satchel("install").stderr
    assert snapshot(repo, home) == before
    assert satchel("install", input="y\n").returncode == 0 and snapshot(repo, home) != before


def test_the_installed_program_speaks_utf8_whatever_the_code_page(satchel, story):
    satchel("install", "claude", "--yes")
    story.prompt("Zoë wants 日本円 rounded.")
    event = {"hook_event_name": "SessionStart", "source": "compact", "session_id": story.id, "cwd": str(story.cwd)}
    sent = json.dumps(event | {"transcript_path": str(story.path)}).encode()
    words = words_of(load(story.cwd / LOCAL)["hooks"]["SessionStart"][0]["hooks"][0])
    answer = json.loads(subprocess.run(words, input=sent, capture_output=True).stdout)
    assert "Zoë wants 日本円 rounded." in answer["hookSpecificOutput"]["additionalContext"]
    assert "日本円".encode() in subprocess.run([words[0], "recall", "Zoë"], capture_output=True).stdout


def test_install_grants_nothing(satchel, repo, home):
    assert "mcp__satchel" in satchel("install", *ALL, "--yes").stdout
    written = b"".join(data for path, data in snapshot(repo, home).items() if data and path.suffix != ".js")
    assert not any(word in written for word in (b"trust", b"allow", b"approv", b"permission"))


@pytest.mark.parametrize("link", [".codex", ".codex/config.toml"])
@pytest.mark.needs("symlinks")
def test_a_link_that_came_with_the_checkout_is_not_followed_out_of_it(repo, satchel, tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    (repo / link).parent.mkdir(exist_ok=True)
    (repo / link).symlink_to(outside / "config.toml" if "config" in link else outside)
    git(repo, "add", "-A")
    done = satchel("install", "codex", "--yes")
    assert (done.returncode, str(outside) in done.stderr, list(outside.iterdir())) == (2, True, [])
