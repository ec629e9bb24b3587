"""The events that plugin.js passes on. Each is answered with a text, which may be empty; no answer means a failure."""

import time

from msgspec.structs import replace

from satchel.harnesses.opencode import database
from satchel.harnesses.transcript import Json, Transcript
from satchel.hooks import restore
from satchel.hooks.call import HookCall
from satchel.hooks.explorer import is_long_report
from satchel.hooks.live import open_live, settle
from satchel.log.events import Call, Prompt, Summary


def session_start(call: HookCall) -> Json:
    """The first message that this process has seen in the session, before it is stored."""
    if not (transcript := _main_thread(call)):
        return {"text": ""}
    with open_live(call, transcript) as live:
        if transcript.session != call.session:
            return {"text": ""}  # a subagent gets its text with each request
        if live.last(Prompt, Call):
            return {"text": restore.resume_point(live)}
    return {"text": restore.new_session(call)}


def request(call: HookCall) -> Json:
    """For the system prompt, which is not stored. The log keeps the brief, so another process sends the same bytes."""
    if not (transcript := _main_thread(call)):
        return {"text": ""}
    with open_live(call, transcript) as live:
        if transcript.session != call.session:
            return {"text": restore.subagent(live)}
        if not (summary := live.last(Summary)):
            return {"text": ""}
        if not live.kept("brief", summary.key):
            live.keep("brief", restore.brief_text(call, live), summary.key)
        kept = live.kept("brief")
        return {"text": kept and kept.text}


def pre_compact(call: HookCall) -> Json:
    from satchel.hooks.steering import steering

    return {"text": steering(call.folder)}


def post_tool_use(call: HookCall) -> Json:
    """The plugin passes on big results with --trim, and every report of the explorer."""
    from satchel.harnesses.opencode.tools import tool_events
    from satchel.hooks.trim import shortened

    response, arguments = call.data["tool_response"], call.data["tool_input"]
    is_report = call.text("tool_name") == "task"
    if is_report and not is_long_report(arguments["subagent_type"], response["output"]):
        return {"text": ""}
    if not (transcript := _main_thread(call)):
        return {}
    query = "SELECT id FROM part WHERE session_id = ? AND json_extract(data, '$.callID') = ? ORDER BY id DESC"
    with database.connect(transcript.path) as db:
        row = db.execute(query, [call.session, call.text("tool_use_id")]).fetchone()
    if not row:
        return {}
    part = {"id": row[0], "tool": call.text("tool_name")}
    part["state"] = response | {"status": "completed", "input": arguments}
    agent = "" if transcript.session == call.session else call.session
    events = [replace(event, agent=agent) for event in tool_events(part, transcript, time.time())]
    with open_live(call, transcript) as live:
        return {"text": shortened(live, events, response["output"], always=is_report)}


def _main_thread(call: HookCall) -> Transcript | None:
    """The calling session, or for a subagent the one that it works for."""
    for path in database.paths():
        rows = {row.id: row for row in database.sessions(path)}
        row = rows.pop(call.session, None)
        while row and row.parent:
            row = rows.pop(row.parent, None)
        if row:
            return settle(call, Transcript("opencode", path, row.id, row.directory, row.updated, "database"))
    return None


HANDLERS = {"SessionStart": session_start, "Request": request, "PreCompact": pre_compact, "PostToolUse": post_tool_use}
