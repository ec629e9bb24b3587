"""Claude Code's hooks. In a compaction they come as PreCompact, the summariser's SubagentStop, then SessionStart."""

import time
from collections.abc import Callable
from typing import TypeVar

from satchel.harnesses.claude import tools
from satchel.harnesses.transcript import Json, Transcript
from satchel.history.ingest import catch_up
from satchel.history.sessions import unanswered
from satchel.hooks import restore
from satchel.hooks.call import HookCall, context, output
from satchel.hooks.explorer import is_long_report
from satchel.hooks.live import Live, find_transcript, open_live
from satchel.log.events import Call, Compaction, Event, Reply

T = TypeVar("T")

LAG_SECONDS = 0.5  # Claude Code writes its transcript in the background
_TOO_LONG = "Your report is over 2,000 tokens. Send it again, shorter: the answer, then the PATH:LINE evidence."


def session_start(call: HookCall) -> Json:
    source, transcript = call.text("source"), find_transcript(call)
    if source in ("startup", "clear"):
        return context(call, restore.new_session(call))
    if transcript is None or source not in ("compact", "resume"):
        return {}
    with open_live(call, transcript) as live:
        if call.text("agent_id"):
            return context(call, restore.subagent(live))
        if source == "resume":
            return context(call, restore.resumed(call, live))
        given = live.kept("instant")
        if given and time.time() - given.time < restore.SAME_START_SECONDS:
            live.drop("instant")
            return {}
        _await_last_result(live, transcript)
        summary, focus = (kept.text if (kept := live.kept(name)) else "" for name in ("summary", "focus"))
        text = restore.brief_text(call, live, summary=None if _is_recorded(live) else summary, focus=focus)
        call.fallback = context(call, text)
        with live.log.transaction():
            live.keep("brief", text)
            live.drop("summary", "focus")
        return context(call, text)


def pre_compact(call: HookCall) -> Json | str:
    from satchel.hooks.steering import steering

    transcript, focus = find_transcript(call), call.text("custom_instructions")
    call.fallback = steering(call.folder, focus)
    if transcript and not call.text("agent_id"):
        with open_live(call, transcript) as live:  # reading the transcript now leaves little for the brief's hook
            live.keep("focus", focus)
            live.drop("summary", "instant")
    return call.fallback


def subagent_start(call: HookCall) -> Json:
    """The prompt that led here may not be written yet, or even the file. Once the call is, all before it is too."""
    if not (call.text("agent_type") and (transcript := _poll(lambda: find_transcript(call)))):
        return {}
    with open_live(call, transcript) as live:
        _await(live, transcript, lambda: any(one.action == "subagent" for one in unanswered(live.log, live.session)))
        return context(call, restore.subagent(live))


def subagent_stop(call: HookCall) -> Json:
    """The summariser is a subagent with no type, and this is the only sight of its summary before the brief is due."""
    kind, report = call.text("agent_type"), call.text("last_assistant_message")
    if is_long_report(kind, report) and not call.data.get("stop_hook_active"):
        return {"decision": "block", "reason": _TOO_LONG}
    if not kind and "<summary>" in report and (transcript := find_transcript(call)):
        with open_live(call, transcript) as live:
            live.keep("summary", report.rpartition("<summary>")[2].partition("</summary>")[0].strip())
    return {}


def instant_compact(call: HookCall) -> Json:
    """Our own event, from instant.js. The brief that it returns becomes the history, so SessionStart adds none."""
    from satchel.harnesses.claude.transcripts import config_folder

    paths = config_folder().glob("projects/*/*.jsonl")
    call.data["transcript_path"] = next((str(path) for path in paths if path.stem == call.session), "")
    if not (transcript := find_transcript(call)):
        return {}
    with open_live(call, transcript) as live:
        if not live.log.writable:
            return {}  # what the brief leaves out could not be recalled
        last_round = _round_events(call.data["messages"])
        _await_last_result(live, transcript, next((event.key for event in last_round), ""))
        live.log.append(live.session, [e for e in last_round if not live.log.number_of(live.session, e.key)])
        text = restore.brief_text(call, live, summary="", focus=call.text("custom_instructions"))
        live.keep("instant", "")
        live.keep("brief", text)
        return {"brief": text}


def post_tool_use(call: HookCall) -> Json:
    """Installed by --trim. It does not fire for a command that fails, whose output Claude Code lets no hook replace."""
    from satchel.hooks.trim import HUGE_CHARACTERS, shortened

    response, tool, use = call.data.get("tool_response"), call.text("tool_name"), call.text("tool_use_id")
    if not isinstance(response, dict) or response.get("isImage") or response.get("persistedOutputPath"):
        return {}  # past its own limit, Claude Code has already put a preview in its place
    field = "stdout" if tool == "Bash" else "content"
    shown = response.get(field)
    if not (isinstance(shown, str) and len(shown) > HUGE_CHARACTERS and use and (transcript := find_transcript(call))):
        return {}
    whole = "\n".join(filter(None, [shown, response.get("stderr")]))
    events = [
        *tools.call_events({"id": use, "name": tool, "input": call.data.get("tool_input")}),
        *tools.result_events({"tool_use_id": use, "content": whole}, tool, response),
    ]
    for event in events:
        event.agent, event.time = call.text("agent_id"), time.time()
    with open_live(call, transcript) as live:
        if live.log.writable:
            # So that what the agent said before it is logged first.
            _await(live, transcript, lambda: live.log.number_of(live.session, f"call:{use}"))
        short = shortened(live, events, shown)
    return output(call, updatedToolOutput=response | {field: short}) if short else {}


def _is_recorded(live: Live) -> bool:
    """Whether the transcript already holds this compaction. As a rule it is written after the hooks."""
    last = live.last(Compaction, Reply, Call)
    return isinstance(last, Compaction) and not live.briefs(after=last.number)


def _await_last_result(live: Live, transcript: Transcript, key: str = "") -> None:
    if not key and isinstance(last := live.last(Call, Reply), Call):
        key = f"result:{last.call}"
    if key:
        _await(live, transcript, lambda: live.log.number_of(live.session, key))


def _await(live: Live, transcript: Transcript, is_logged: Callable[[], object]) -> None:
    _poll(lambda: is_logged() or (catch_up(live.log, transcript) and is_logged()))


def _poll(look: Callable[[], T]) -> T:
    until = time.monotonic() + LAG_SECONDS
    while not (found := look()) and time.monotonic() < until:
        time.sleep(0.03)
    return found


def _round_events(messages: list[Json]) -> list[Event]:
    """The tool calls and results in a hook module's messages, under the keys that the reader will give them."""
    events: list[Event] = []
    for use in (use for message in messages for use in message.get("toolUses") or []):
        events += tools.call_events({"id": use["tool_use_id"], "name": use["tool"], "input": use["input"]})
        if "text" in use:
            block = {"tool_use_id": use["tool_use_id"], "content": use["text"], "is_error": use.get("isError")}
            events += tools.result_events(block, use["tool"], use["result"] if type(use.get("result")) is dict else {})
    return events


HANDLERS = {
    "SessionStart": session_start,
    "PreCompact": pre_compact,
    "SubagentStart": subagent_start,
    "SubagentStop": subagent_stop,
    "PostToolUse": post_tool_use,
    "InstantCompact": instant_compact,
}
