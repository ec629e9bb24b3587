"""Gemini CLI's hooks. Nothing fires after a compression, so the next prompt or tool result carries the brief."""

import time
from pathlib import Path

from satchel.harnesses.gemini.window import Window, look
from satchel.harnesses.transcript import Json, Transcript
from satchel.hooks import restore
from satchel.hooks.call import HookCall, context, output
from satchel.hooks.live import Live, find_transcript, open_live
from satchel.log.events import Call, Prompt


def before_agent(call: HookCall) -> Json:
    if not (transcript := find_transcript(call)):
        return {}
    window = look(transcript.path)
    with open_live(call, transcript) as live:
        if window.lacks_brief:
            return context(call, restore.with_resume_point(live, lambda room: _brief(call, live, window, room)))
        if live.last(Prompt, Call):
            return context(call, restore.resume_point(live))
    return context(call, restore.new_session(call))


def after_tool(call: HookCall) -> Json:
    window = look(Path(call.text("transcript_path")))
    if not (window.lacks_brief and (transcript := find_transcript(call))):
        return {}
    named = [one for one in window.calls if one.get("name") == call.text("tool_name")]
    own = next((one for one in named if one.get("args") == call.data.get("tool_input")), named[0] if named else None)
    if own is None and window.calls:
        return {}  # a subagent's tool, which is reported under the main session's id
    with open_live(call, transcript) as live:
        if own:
            _log_result(call, live, transcript, own)
        return context(call, _brief(call, live, window))


def before_tool(call: HookCall) -> Json:
    """No event marks a subagent's start, so the text is added to its task."""
    arguments = call.data.get("tool_input")
    if call.text("tool_name") != "invoke_agent" or not isinstance(arguments, dict):
        return {}
    if not (transcript := find_transcript(call)):
        return {}
    with open_live(call, transcript) as live:
        text = restore.subagent(live)
    if not text or text in arguments["prompt"]:
        return {}
    return output(call, tool_input=arguments | {"prompt": f"{arguments['prompt']}\n\n{text}"})


def _brief(call: HookCall, live: Live, window: Window, room: int = restore.CAP_BYTES) -> str:
    """Tools run side by side, and only the first to claim this round may add it."""
    if not live.log.writable and len(window.calls) > 1:
        return ""
    text = restore.brief_text(call, live, room=room)
    return text if restore.claim(live, text, window.round, seconds=float("inf") if window.calls else 2) else ""


def _log_result(call: HookCall, live: Live, transcript: Transcript, record: Json) -> None:
    """The transcript gets this result only after the hook, and the brief must not call it unfinished."""
    from satchel.harnesses.gemini.messages import texts_of
    from satchel.harnesses.gemini.tools import tool_events

    response = call.data.get("tool_response") or {}
    text = "\n".join(texts_of(response.get("llmContent")))
    result = [{"functionResponse": {"id": record["id"], "name": record["name"], "response": {"output": text}}}]
    finished = record | {"status": "error" if response.get("error") else "success", "result": result}
    live.log.append(live.session, tool_events(finished, transcript, time.time()))


HANDLERS = {"BeforeAgent": before_agent, "AfterTool": after_tool, "BeforeTool": before_tool}
