"""`satchel hook`, called as the harnesses call it, and what `satchel doctor` makes of its traces."""

import io
import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from support.claude_sessions import Claude
from support.repos import git, init_repo
from support.story import Story

from satchel.base.project import find_project
from satchel.hooks import live
from satchel.hooks.run import HookRun
from satchel.log import database

GOAL = "Fix the cart totals. Do not add dependencies."
EVENTS = {
    "claude": ["SessionStart", "PreCompact", "SubagentStart", "SubagentStop", "PostToolUse", "InstantCompact"],
    "codex": ["SessionStart", "SubagentStart"],
    "opencode": ["SessionStart", "Request", "PreCompact", "PostToolUse"],
    "gemini": ["BeforeAgent", "AfterTool", "BeforeTool"],
}


def payload(session, event="SessionStart", **fields):
    known = {"session_id": session.id, "transcript_path": str(session.path), "cwd": str(session.cwd)}
    return json.dumps({"hook_event_name": event, **known, **fields}, ensure_ascii=False).encode()


def hook(stdin, harness="claude"):
    return HookRun(harness).answer(io.BytesIO(stdin))


def injected(answer):
    return json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""


def start(session, source="compact", **fields):
    return injected(hook(payload(session, source=source, **fields)))


def process(*options, **more):
    return subprocess.run([sys.executable, *options, "-m", "satchel", "hook", "claude"], capture_output=True, **more)


@pytest.fixture
def session(repo):
    return Claude(repo).prompt(GOAL).tool("Bash", {"command": "pytest -q"}, "Exit code 1\n1 failed", error=True)


def test_the_summary_is_corrected_before_the_transcript_holds_it(session):
    hook(payload(session, "SubagentStop", agent_type="", last_assistant_message="<summary>All tests pass.</summary>"))
    brief = start(session)
    assert "after compaction 1" in brief and "Corrections to the summary" in brief
    session.compact(100).record("attachment", attachment={"type": "hook_additional_context", "content": [brief]})
    brief = start(session.reply())
    assert "after compaction 2" in brief and "Corrections" not in brief


def test_a_resume_gets_a_missed_brief_once_and_shares_the_cap(session):
    for number in range(60):
        session.prompt(f"Rule {number}: never touch module {number}. " + "Some reasons. " * 30)
    text = start(session.compact(100, "Work goes on."), "resume")
    assert text.count("Satchel brief:") == 1 and "resume point" in text and len(text.encode()) <= 10_000
    assert "Satchel brief:" not in start(session, "resume")


def test_a_subagent_that_compacts_gets_the_rules_and_not_the_main_brief(session):
    text = start(session, agent_id="a1", agent_type="Explore")
    assert "Do not add dependencies" in text and "Satchel brief:" not in text


def test_the_cap_holds_whatever_the_budget(session, repo):
    for number in range(300):
        session.prompt(f"Message {number}. " + "語 and words " * 200).reply()
    session.prompt("Now add the refund test.")
    (repo / "satchel.toml").write_text("[brief]\nbudget = 500000\n")
    brief = start(session)
    assert len(brief.encode()) <= 10_000 and "> Now add the refund test." in brief
    assert "satchel recall" in brief and "Left out" in brief
    (repo / "satchel.toml").write_text("[brief]\nbudget = 300\n")
    assert len(start(session)) < 2000
    (repo / "satchel.toml").write_text("[brief")
    assert "> Now add the refund test." in start(session)


def test_nothing_of_another_session_is_injected(session, repo):
    other = Claude(repo, "b", time=session.time + 100).prompt("Rename the invoices.")
    assert GOAL in start(session) and "invoices" not in start(session)
    for source in ("compact", "resume"):
        assert start(other, source, session_id="unknown") == ""
        assert start(other, source, session_id="unknown", transcript_path="/nowhere") == ""


def test_a_session_stays_in_its_project_when_its_shell_leaves(session, tmp_path):
    elsewhere = init_repo(tmp_path / "elsewhere")
    assert GOAL in start(session, cwd=str(elsewhere))
    assert not find_project(elsewhere).log_path.exists()


def test_worktrees_and_subfolders_share_a_log_and_a_namesake_does_not(repo, tmp_path):
    git(repo, "worktree", "add", "-q", str(tmp_path / "side"))
    (repo / "api").mkdir()
    assert len({find_project(folder).log_path for folder in (repo, tmp_path / "side", repo / "api")}) == 1
    assert find_project(init_repo(tmp_path / "other" / repo.name)).log_path != find_project(repo).log_path


def test_projects_that_share_a_transcript_folder_stay_apart(satchel, tmp_path, monkeypatch):
    folders = {"apples": init_repo(tmp_path / "a-b"), "pears": init_repo(tmp_path / "a" / "b")}
    made = [Claude(folder, word[0].replace("p", "b")).prompt(f"Price {word}.") for word, folder in folders.items()]
    assert made[0].path.parent == made[1].path.parent
    for (word, folder), other in zip(folders.items(), ("pears", "apples"), strict=True):
        monkeypatch.chdir(folder)
        for command in (["sessions"], ["brief"], ["recall", "Price"]):
            shown = satchel(*command).stdout
            assert word in shown and other not in shown


def test_a_new_session_gets_one_line_only_for_unfinished_work_in_its_worktree(session, repo, tmp_path):
    line = start(Claude(repo, "b"), "startup")
    assert line.strip().count("\n") == 0 and "satchel brief aaaaaaaa" in line and "cart" not in line
    git(repo, "worktree", "add", "-q", str(tmp_path / "side"))
    assert start(Claude(tmp_path / "side", "c"), "startup") == ""
    session.reply(content="Fixed.")
    assert start(Claude(repo, "b"), "clear") == ""


def test_sessions_that_ended_are_logged_at_the_next_start(satchel, session, repo):
    start(Claude(repo, "b"), "startup")
    older, newer = Claude(repo, "c").prompt("Rename the invoices.").reply(), Claude(repo, "d").prompt().reply()
    os.utime(older.path, (newer.path.stat().st_mtime + 1,) * 2)
    os.utime(newer.path, (newer.path.stat().st_mtime + 2,) * 2)
    start(Claude(repo, "e"), "startup")
    older.path.unlink()
    assert "Rename the invoices." in satchel("brief", "cccccccc").stdout


def every_event(session, times=1):
    fields = {"source": "compact", "agent_type": "Plan", "messages": [], "tool_name": "Bash", "tool_use_id": "t"}
    fields |= {"tool_input": {"command": "seq 9999"}, "tool_response": {"stdout": "1\n" * 9999}}
    return [hook(payload(session, e, **fields), name) for name in EVENTS for e in EVENTS[name] for _ in range(times)]


def is_harmless(answer):
    return not any(word in answer for word in (b'"decision"', b'"continue"', b"updatedToolOutput", b'"brief"'))


def test_a_corrupt_log_harms_nothing_and_doctor_says_so(satchel, session, repo):
    start(session)
    find_project(repo).log_path.write_bytes(b"not a database" * 500)
    assert all(map(is_harmless, every_event(session, 20)))
    assert b"rejected approach" in hook(payload(session, "PreCompact"))
    done = satchel("doctor")
    assert done.returncode == 1 and "SessionStart failed" in done.stdout and "--repair" in done.stdout
    assert git(repo, "status", "--porcelain", "--ignored") == ""


def test_a_read_only_log_still_gives_the_brief(satchel, session, monkeypatch):
    start(session)
    monkeypatch.setattr(database, "can_write", lambda path: False)  # modes do not bind root, who may run this
    assert all(map(is_harmless, every_event(session, 20)))
    assert "Add refunds." in start(session.prompt("Add refunds."))
    assert "cannot be written" in satchel("doctor").stdout


@pytest.mark.needs("posix")
def test_a_full_disk_still_gives_the_brief_and_is_caught_up_later(satchel, session):
    def no_room():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    start(session)
    done = process("-B", input=payload(session.prompt("Add refunds."), source="compact"), preexec_fn=no_room)
    assert done.returncode == 0 and not done.stderr and "Add refunds." in injected(done.stdout)
    assert "Add refunds." in satchel("brief").stdout


@pytest.mark.parametrize(
    "garbage", [b"", b"\xff\x00{", b"[1]", b"[" * 100_000, b'{"hook_event_name": "../x"}'], ids=len
)
def test_garbage_on_stdin(satchel, repo, garbage):
    assert not any(hook(garbage, name) for name in EVENTS for _ in range(20))
    assert satchel("doctor").stdout.count("Its input was not a JSON object") == 4


def test_fields_of_the_wrong_type(session):
    names = ("source", "transcript_path", "cwd", "tool_input", "tool_response", "messages", "agent_type")
    for value in (None, 3, [[]], {"a": None}, "\0"):
        for name in EVENTS:
            assert all(
                is_harmless(hook(payload(session, e, **dict.fromkeys(names, value)), name)) for e in EVENTS[name]
            )


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_a_locked_log_is_caught_up_later(satchel, session, repo, monkeypatch, lock):
    monkeypatch.setattr(live, "LOCK_SECONDS", 0.01)
    satchel("install", "claude", "--yes")
    start(session)
    session.prompt("Add refunds.")
    with closing(sqlite3.connect(find_project(repo).log_path)) as other:
        other.execute(f"BEGIN {lock}")
        text = start(session)
        assert "Add refunds." in text and ("The log could not be opened" in text) == (lock == "EXCLUSIVE")
    assert satchel("doctor").returncode == 1
    assert "Add refunds." in start(session)
    done = satchel("doctor")
    assert done.returncode == 0 and "it has worked since" in done.stdout


def test_the_deadline_ends_a_hook_whose_input_never_does(satchel, repo):
    code = "import sys, satchel.cli.hook as h; sys.argv[1:] = ['hook', 'claude']; h.DEADLINE_SECONDS = 0.1; h.main()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.wait(30) == 0 and child.stdout.read() == b""
    assert "stopped at its deadline" in satchel("doctor").stdout


@pytest.mark.parametrize("encoding", ["cp932", "cp1252"])
def test_any_console_encoding_and_no_heavy_imports(session, encoding):
    words = "合計を直して、“Decimal” は使わないで 🧾"
    env = os.environ | {"PYTHONIOENCODING": encoding, "PYTHONUTF8": "0"}
    done = process("-X", "importtime", input=payload(session.prompt(words), source="compact", note=words), env=env)
    assert done.returncode == 0 and f"> {words}" in injected(done.stdout)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "sqlite3" in loaded and not loaded & {"click", "rich", "splintr", "mcp", "tree_sitter"}


def trimmed(session, command):
    stdout = "".join(f"line {number}\n" for number in range(2000))
    block = {"type": "tool_use", "id": f"toolu_{session.time:.0f}", "name": "Bash", "input": {"command": command}}
    session.reply(content=[block])
    call = {"tool_name": "Bash", "tool_use_id": block["id"], "tool_input": block["input"]}
    answer = hook(payload(session, "PostToolUse", **call, tool_response={"stdout": stdout, "stderr": ""}))
    shown = json.loads(answer)["hookSpecificOutput"]["updatedToolOutput"]["stdout"] if answer else stdout
    result = {"type": "tool_result", "tool_use_id": block["id"], "content": shown}
    session.record("user", message={"role": "user", "content": [result]})
    return shown if answer else None


def test_a_trimmed_result_stays_whole_in_the_log(satchel, session):
    shown = trimmed(session, "make 2>&1 | tail -n 5000")
    assert len(shown) <= 4000 and "line 1000\n" not in shown
    reference = shown.partition("`satchel recall ")[2].partition("`")[0]
    assert "line 1000\n" in satchel("recall", reference, "--budget", "20k").stdout


@pytest.mark.parametrize(
    "command", ["cat a.py", "cd x && sed -n 1,900p a.py", "git show HEAD:a.py", "satchel recall e1"]
)
def test_reads_are_never_trimmed(session, command):
    assert trimmed(session, command) is None


def test_a_long_report_from_the_explorer_is_sent_back_once(session):
    stop = {"agent_type": "satchel-explore", "last_assistant_message": "word " * 3000}
    assert json.loads(hook(payload(session, "SubagentStop", **stop)))["decision"] == "block"
    assert hook(payload(session, "SubagentStop", **stop, stop_hook_active=True)) == b""
    assert hook(payload(session, "SubagentStop", **stop | {"agent_type": "Explore"})) == b""


def test_forget_reaches_what_hooks_keep(satchel, session, repo):
    start(session)
    assert satchel("forget", "aaaaaaaa").returncode == 0
    assert b"cart totals" not in find_project(repo).log_path.read_bytes()


def test_doctor_follows_an_install_from_silence_to_delivery(satchel, repo, home):
    def status():
        return {
            one["check"]: one["status"] for one in json.loads(satchel("doctor", "claude", "--json").stdout)["claude"]
        }

    assert status() == {"installed": "fault"}
    satchel("install", "claude", "--yes")
    assert status()["approved"] == "unknown" and not find_project().log_path.exists()
    state = json.loads((home / ".claude.json").read_text())
    state["projects"][repo.as_posix()]["hasTrustDialogAccepted"] = True
    (home / ".claude.json").write_text(json.dumps(state))
    assert status() == {"installed": "ok", "approved": "ok", "firing": "unknown", "brief": "unknown"}
    session = Claude(repo, time=(repo / ".claude").stat().st_mtime + 5).prompt(GOAL).reply(10)
    os.utime(session.path, (session.time, session.time))
    assert status()["firing"] == "fault"
    brief = start(session)
    session.compact(100).reply(10)
    assert status() | {"firing": "ok", "brief": "fault"} == status()
    session.record("attachment", attachment={"type": "hook_additional_context", "content": [brief]})
    assert set(status().values()) == {"ok"}
    (repo / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    assert status()["approved"] == "fault"


@pytest.mark.parametrize(("fault", "copies", "length"), [("cut short", 1, 200), ("2 briefs arrived", 2, None)])
def test_doctor_sees_a_brief_that_arrived_wrong(satchel, session, fault, copies, length):
    satchel("install", "claude", "--yes")
    brief = start(session)[:length]
    session.compact(100)
    for _ in range(copies):
        session.record("attachment", attachment={"type": "hook_additional_context", "content": [brief]})
    done = satchel("doctor", "claude")
    assert done.returncode == 1 and fault in done.stdout


@pytest.mark.parametrize("is_first_turn", [True, False])
def test_a_subagent_gets_a_rule_that_is_still_being_written(repo, monkeypatch, is_first_turn):
    session = Story(repo) if is_first_turn else Story(repo).prompt("Look at the cart.").say("Seen.")
    monkeypatch.setattr(time, "sleep", lambda _: session.prompt(GOAL).start("Agent", {"prompt": "Find callers"}))
    answer = hook(payload(session, "SubagentStart", agent_type="general-purpose", agent_id="a1"))
    assert "Do not add dependencies." in injected(answer)
