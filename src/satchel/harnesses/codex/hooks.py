"""Codex's hooks. Its transcript is written before they run."""

from satchel.harnesses.codex.transcripts import TRANSCRIPTS
from satchel.harnesses.transcript import Json
from satchel.hooks import restore
from satchel.hooks.call import HookCall, context
from satchel.hooks.live import find_transcript, open_live, settle


def session_start(call: HookCall) -> Json:
    source, transcript = call.text("source"), find_transcript(call)
    if transcript and transcript.agent:
        return subagent_start(call) if source == "compact" else {}
    if source in ("startup", "clear"):
        return context(call, restore.new_session(call))
    if transcript is None:
        return {}
    with open_live(call, transcript) as live:
        # If Codex exits between a manual compaction and the next turn, only `resume` fires, so both look for one.
        return context(call, restore.owed_brief(call, live) if source == "compact" else restore.resumed(call, live))


def subagent_start(call: HookCall) -> Json:
    """The call names the subagent's transcript, and the user's words are in its parent's."""
    parent = settle(call, next((one for one in TRANSCRIPTS.discover(None) if one.session == call.session), None))
    if parent is None:
        return {}
    with open_live(call, parent) as live:
        return context(call, restore.subagent(live))


HANDLERS = {"SessionStart": session_start, "SubagentStart": subagent_start}
