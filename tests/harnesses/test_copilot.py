"""Copilot CLI's sessions and hooks. The records have the shapes that versions 1.0.64 and 1.0.102 write."""

import io
import json

import pytest
from support.reading import Reading

from satchel.base.project import find_project
from satchel.hooks import trace
from satchel.hooks.run import HookRun
from satchel.log.events import Call, Notice, Result, Stop, Title, Usage

SESSION = "77ee7304-6e82-497d-a04b-49c3353edfe8"
COMPACTED = ("session.compaction_complete", {"success": True, "summaryContent": "So far.", "trigger": "threshold"})


def asked(call, tool, **arguments):
    return "assistant.message", {"toolRequests": [{"toolCallId": call, "name": tool, "arguments": arguments}]}


def ended(call, text, **more):
    return "tool.execution_complete", {"toolCallId": call, "success": True, "result": {"content": text}, **more}


def said(text, **more):
    return "user.message", {"content": text, **more}


@pytest.fixture
def write(home, repo):
    def write(*events):
        events = [("session.start", {"sessionId": SESSION, "context": {"cwd": str(repo)}}), *events]
        records = [
            {"type": kind, "data": data, "id": f"e{n}", "timestamp": f"2026-12-01T10:00:{n:02}Z"}
            for n, (kind, data) in enumerate(events)
        ]
        path = home / ".copilot/session-state" / SESSION / "events.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
        return path

    return write


def hook(event, harness="copilot", **fields):
    told = {"hook_event_name": event, "session_id": SESSION, "timestamp": "2026-12-01T10:00:00Z", **fields}
    return json.loads(HookRun(harness).answer(io.BytesIO(json.dumps(told).encode())) or "{}").get("additionalContext")


def test_a_command_ends_when_its_shell_does(write):
    guidance = '\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\nBe brief.'
    running = "<command with shellId: {} is still running after 30 seconds. Use read_bash.>"
    reading = Reading(
        write(
            *(
                asked("a", "bash", command="make"),
                ended("a", f"bad\n<shellId: 0 completed with exit code 3>{guidance}"),
            ),
            *(asked("b", "bash", command="make"), ended("b", running.format(1))),
            *(asked("c", "read_bash", shellId="1"), ended("c", "late", shellExecution={"exitCode": 0})),
            *(asked("d", "bash", command="make"), ended("d", running.format(2))),
            *(asked("e", "stop_bash", shellId="2"), ended("e", "<command with id: 2 stopped>")),
            *(asked("f", "bash", command="make"), ended("f", "", success=False, error={"code": "denied"})),
        )
    )
    assert reading.outcomes == [("failed", 3), ("ok", 0), ("killed", None), ("ok", None), ("refused", None)]
    assert "late" in reading.texts(Result) and "Be brief." not in "".join(reading.texts(Result))


def test_who_spoke(write):
    path = write(
        said("Fix it.", transformedContent="<current_datetime>1</current_datetime>\n\nFix it.\n\n<x>Be kind.</x>"),
        said("Keep going.", isAutopilotContinuation=True),
        said("A skill.", source="skill-pdf"),
        *(asked("a", "ask_user", question="Cents?"), ended("a", "User responded: yes, cents")),
        *(asked("t", "task", prompt="Find"), said("Find", parentToolCallId="t")),
        ("assistant.message", {"content": "Done."}),
        ("assistant.turn_end", {}),
    )
    path.with_name("workspace.yaml").write_text("id: 1\nname: 'Cart: totals'\n")
    reading = Reading(path)
    assert reading.prompts == ["Fix it.", "yes, cents"] and reading.texts(Notice, "t") == ["Find"]
    assert reading.texts(Notice) == ["<x>Be kind.</x>", "Keep going.", "A skill."]
    assert (len(reading.of(Call)), len(reading.of(Stop)), reading.texts(Title)) == (2, 1, ["Cart: totals"])


@pytest.mark.parametrize("is_new", [True, False])
def test_usage_is_counted_once(write, is_new):
    counts = {"inputTokens": 1000, "outputTokens": 5, "cacheReadTokens": 900}
    each = ("session.usage_record", {"usage": counts | {"interactionType": "conversation-agent"}})
    totals = ("session.shutdown", {"sessionStartTime": 1, "modelMetrics": {"coder": {"usage": counts}}})
    (usage,) = Reading(write(*[each] * is_new, totals, totals)).of(Usage)
    assert (usage.input, usage.cache_read, usage.fill) == (100, 900, 1000 * is_new)


def test_the_first_hook_to_see_a_compaction_carries_the_brief(write):
    failed = ("session.compaction_complete", {"success": False})
    started = ("tool.execution_start", {"toolCallId": "a", "toolName": "bash", "arguments": {"command": "pytest"}})
    result = {"text_result_for_llm": "1 failed\n<shellId: 0 completed with exit code 1>"}
    write(said("Fix it."), failed)
    assert hook("PostToolUse") is None
    write(said("Fix it."), failed, COMPACTED, asked("a", "bash", command="pytest"), started)
    assert hook("PostToolUse", agent_id="sub") is None
    brief = hook("PostToolUse", tool_input={"command": "pytest"}, tool_result=result)
    assert "> Fix it." in brief and any("pytest" in line and "failed" in line for line in brief.splitlines())
    assert hook("PostToolUse") is None and hook("UserPromptSubmit") is None


def test_claude_codes_hooks_do_nothing_when_copilot_runs_them(repo, monkeypatch):
    monkeypatch.setenv("COPILOT_PROJECT_DIR", str(repo))
    assert hook(None, "claude") is None and trace.outcomes(find_project(repo), "claude") == []
