import shlex
import sys
from pathlib import Path

import pytest
from support import acp_agent
from support.repos import git
from support.tasks import configure, finish

from satchel.log.events import Call, Result
from satchel.tasks.actions import continue_task
from satchel.tasks.store.queries import all_entries, list_runs
from satchel.tasks.worker import acp as outside
from satchel.tasks.worker.updates import Updates

AGENT = shlex.join([sys.executable, acp_agent.__file__])


def test_an_outside_agent_gets_the_history_and_recall_but_no_token(db, github, add):
    add("Never use Decimal.\necho $GITHUB_TOKEN > one; exit 3", agent=AGENT)
    task = finish(db, 1)
    assert (task.status, task.tokens, task.cost) == ("done", 1200, 0.25), task.message
    assert git(github.bare, "cat-file", "-s", f"{task.branch}:one") == "1"
    call, result = (entry.event for entry in all_entries(db, 1) if isinstance(entry.event, Call | Result))
    assert (call.command[:4], result.outcome, result.exit_code) == ("echo", "failed", 3)
    continue_task(db, 1, "satchel recall --all task1-run1:e2 > two")
    assert finish(db, 1).status == "done"
    told = (Path.home() / "prompt.txt").read_text()
    assert "> Never use Decimal." in told and "diff --git a/one" in told and "satchel recall --all task1-run1" in told
    assert "Never use Decimal." in git(github.bare, "show", f"{task.branch}:two")
    assert [(run.reply, run.fill, run.capacity) for run in list_runs(db, 1)] == [("All done.", 1200, 50_000)] * 2


@pytest.mark.parametrize("agent", ["no-such-agent", "sh -c 'echo please log in >&2'"])
def test_an_agent_that_does_not_start_says_why(db, add, agent):
    task = finish(db, add("Anything", agent=agent).id)
    assert task.status == "failed: agent"
    assert ("No such file" if agent == "no-such-agent" else "please log in") in task.message


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("sleep 60", "no answer in 0.5 seconds"),
        ("""read x; echo '{"jsonrpc": "2.0", "id": 0, "result": {"protocolVersion": 2}}'; read x""", "version 2"),
    ],
)
def test_a_command_that_does_not_speak_our_protocol_is_not_waited_for(db, add, monkeypatch, script, cause):
    if script.startswith("sleep"):
        monkeypatch.setattr(outside, "_GREETING", 0.5)
    task = finish(db, add("Anything", agent=shlex.join(["sh", "-c", script])).id)
    assert task.status == "failed: agent" and cause in task.message


def test_messages_are_told_apart_by_their_ids_and_a_repeated_usage_counts_once():
    updates = Updates("test")
    for message, text in [("1", "Let me "), ("1", "look."), ("2", "Done.")]:
        ended = updates.read(
            {"sessionUpdate": "agent_message_chunk", "messageId": message, "content": {"text": text}}, 0
        )
    assert [event.text for event in ended + updates.flush(0)] == ["Let me look.", "Done."]
    usage = {"sessionUpdate": "usage_update", "used": 900, "size": 8000}
    assert [len(updates.read(usage, 0)) for _ in range(2)] == [1, 0]


def test_a_limit_stops_an_outside_agent_and_its_work_is_delivered(db, add):
    configure("max_cost = 0.1")
    task = finish(db, add("sleep 600", agent=shlex.join(["sh", "-c", f"touch one; exec {AGENT}"])).id)
    assert (task.status, task.cost) == ("failed: limit", 0.25)
    assert task.head


def test_a_command_with_no_exit_code_is_not_said_to_have_passed():
    done = {
        "sessionUpdate": "tool_call",
        "toolCallId": "1",
        "kind": "execute",
        "title": "pytest",
        "status": "completed",
    }
    assert Updates("test").read(done, 0)[-1].outcome == "unknown"
