"""The events that plugin.js passes on. Each is answered with a text, which may be empty; no answer means a failure."""

from msgspec.structs import replace

from satchel.harnesses.hooks import (
    EXPLORER,
    Compacting,
    Delegated,
    HookCall,
    Hooks,
    Moment,
    Prompted,
    Requesting,
    Returned,
    TurnEnded,
)
from satchel.harnesses.opencode import database
from satchel.harnesses.transcript import Json, Transcript


class OpenCodeHooks(Hooks):
    records_brief = False  # it goes into the system prompt

    def moment(self, call: HookCall) -> Moment | None:
        if call.event == "TurnEnded":
            return TurnEnded()
        if call.event == "PreCompact":
            return Compacting()
        if not (transcript := self.transcript(call)):
            return None
        agent = "" if transcript.session == call.session else call.session
        match call.event:
            case "SessionStart":  # the first message that this process has seen in the session, before it is stored
                return None if agent else Prompted()
            case "Request":
                return Delegated() if agent else Requesting()
            case "PostToolUse":
                return _returned(call, transcript, agent)
        return None

    def transcript(self, call: HookCall) -> Transcript | None:
        for path in database.paths():
            rows = {row.id: row for row in database.sessions(path)}
            row = rows.pop(call.session, None)
            while row and row.parent:
                row = rows.pop(row.parent, None)
            if row:
                return Transcript("opencode", path, row.id, row.directory, row.updated, "database")
        return None

    def answer(self, call: HookCall, text: str) -> Json:
        return {"text": text}


def _returned(call: HookCall, transcript: Transcript, agent: str) -> Moment | None:
    """The plugin passes on big results with --trim, and every report of the explorer."""
    from satchel.harnesses.opencode.tools import tool_events

    response, arguments, tool = call.data["tool_response"], call.data["tool_input"], call.text("tool_name")
    query = "SELECT id FROM part WHERE session_id = ? AND json_extract(data, '$.callID') = ? ORDER BY id DESC"
    with database.connect(transcript.path) as db:
        row = db.execute(query, [call.session, call.text("tool_use_id")]).fetchone()
    if not row:
        return None
    part = {"id": row[0], "tool": tool, "state": response | {"status": "completed", "input": arguments}}
    events = [replace(event, agent=agent) for event in tool_events(part, transcript, 0)]
    return Returned(events, response["output"], is_report=tool == "task" and arguments["subagent_type"] == EXPLORER)


HOOKS = OpenCodeHooks()
