"""A Gemini CLI tool call, which also holds its result once there is one."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from satchel.base.text import epoch
from satchel.harnesses.content import without_images
from satchel.harnesses.gemini import messages
from satchel.harnesses.transcript import Json, Transcript, spilled_output
from satchel.log.calls import exit_outcome, make_call, make_todo
from satchel.log.events import Action, Call, Event, Outcome, Plan, Prompt, Result

_ACTIONS: dict[str, Action] = {
    "run_shell_command": "shell",
    "read_file": "read",
    "read_many_files": "read",
    "replace": "edit",
    "write_file": "edit",
    "glob": "search",
    "grep_search": "search",
    "search_file_content": "search",
    "list_directory": "search",
    "write_todos": "plan",
    "exit_plan_mode": "propose",
    "invoke_agent": "subagent",
    "delegate_to_agent": "subagent",
    "codebase_investigator": "subagent",
    "generalist": "subagent",
}
_REFUSED = (
    r"\[Operation Cancelled\] Reason: User (?:denied|did not allow)|Plan rejected|User cancelled the plan"
    r"|Tool execution (?:denied|blocked|for .* (?:denied|requires user confirmation))"
)
_FOOTER = ("Exit Code", "Signal", "Background PIDs", "Process Group PGID")
_TERMINATIONS: dict[str, Outcome] = {"GOAL": "ok", "ABORTED": "killed", "TIMEOUT": "killed"}


def tool_events(record: Json, transcript: Transcript, time: float) -> Iterator[Event]:
    tool, arguments = record["name"], record.get("args") or {}
    action = "subagent" if record.get("agentId") else _ACTIONS.get(tool, "other")
    call = make_call(record["id"], tool, action, arguments, time)
    call.cwd = "" if call.cwd in (".", transcript.cwd) else call.cwd
    if tool == "read_file" and "offset" in arguments and call.lines:  # this older argument counts from 0
        call.lines = make_call("", tool, action, {**arguments, "offset": arguments["offset"] + 1}).lines
    yield call
    if record.get("status") not in ("success", "error", "cancelled"):
        return
    time = epoch(record.get("timestamp")) or time
    text, notices = messages.lift(_response(record), f"context:{call.call}", time)
    text = text.partition("\n\n--- Newly Discovered Project Context ---")[0] if notices else text
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    result = Result(call=call.call, text=text, child=record.get("agentId") or "", key=f"result:{call.call}", time=time)
    _judge(result, call, record["status"])
    if (whole := _spill(text, transcript)) is not None:
        result.text, result.size = whole, len(text)
    yield result
    yield from notices
    if action == "plan" and result.outcome == "ok":
        yield Plan(steps=tuple(map(make_todo, arguments["todos"])), key=f"plan:{call.call}", time=time)
    elif action == "propose" and (said := re.match(r"(?s)Plan rejected\. User feedback: (.*)\n\nThe plan is st", text)):
        yield Prompt(text=said[1], via="refusal", about=tool, key=f"refusal:{call.call}", time=time)
    elif tool == "ask_user" and text.startswith('{"answers"'):
        for index, words in json.loads(text)["answers"].items():
            about = arguments["questions"][int(index)]["question"]
            yield Prompt(text=words, via="answer", about=about, key=f"answer:{call.call}:{index}", time=time)


def _response(record: Json) -> str:
    texts = []
    for part in messages.parts_of(record.get("result")):
        if (answer := part.get("functionResponse")) and answer.get("id", record["id"]) == record["id"]:
            response = answer.get("response") or {}
            value = response.get("error") or response.get("output", response)
            texts.append(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        elif part.get("text"):
            texts.append(part["text"])
    return without_images("\n".join(texts))


def _judge(result: Result, call: Call, status: str) -> None:
    """The status `success` only says that the tool ran."""
    text = result.text
    if re.match(_REFUSED, text) and (status != "success" or call.action == "propose"):
        result.outcome = "refused"
    elif status == "cancelled":
        result.outcome = "killed"
    elif report := call.action == "subagent" and re.match(r"(?s)Subagent .*?Reason: (\w+)\nResult:\n(.*)", text):
        result.outcome, result.text = _TERMINATIONS.get(report[1], "failed"), report[2]
        with suppress(ValueError, LookupError, TypeError):
            result.text = json.loads(report[2])["response"] + ""
    elif call.action == "shell":
        result.outcome, result.exit_code, result.text = _ending(text)
    if status == "error" and result.outcome in ("ok", "unknown"):
        result.outcome, result.exit_code = "failed", None


def _ending(text: str) -> tuple[Outcome, int | None, str]:
    """The outcome and exit code from the lines that follow a command's output, and the output alone."""
    if text.startswith(("Command was automatically cancelled", "Command was cancelled")):
        return "killed", None, text
    if text.startswith(("Command moved to background", "Command is running in background")):
        return "running", None, text
    footer, lines = {}, text.split("\n")
    for name in reversed(_FOOTER):
        if lines and lines[-1].startswith(f"{name}: "):
            footer[name] = lines.pop().removeprefix(f"{name}: ")
    output = re.sub(r"(?s)\A(?:Command: .*?\nDirectory: [^\n]*\n)?Output: ", "", "\n".join(lines))
    output = output.removesuffix("\nError: (none)")
    if footer.get("Signal", "0") not in ("0", "(none)"):
        return "killed", None, output
    # Newer versions leave out a code of 0. With no footer at all, a hook or a model rewrote the output.
    code = footer.get("Exit Code", "0" if footer else "")
    return (exit_outcome(int(code)), int(code), output) if re.fullmatch(r"-?\d+", code) else ("unknown", None, output)


def _spill(text: str, transcript: Transcript) -> str | None:
    named = re.match(r"Output too large\. .* For full output see: (.+)", text)
    project = next((folder.parent for folder in transcript.path.parents[:2] if folder.name == "chats"), None)
    return spilled_output(Path(named[1]), project) if named and project else None
