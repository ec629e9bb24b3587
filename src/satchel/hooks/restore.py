"""What goes back in front of the model, and when. brief/ is imported late, since most hooks need none of it."""

import time
from collections.abc import Callable

from satchel.base.budget import Budget
from satchel.base.errors import SatchelError
from satchel.harnesses.hooks import HookCall
from satchel.harnesses.transcript import Transcript
from satchel.history.sessions import bind_notes, expire
from satchel.hooks.live import Live, open_project_log
from satchel.log.events import Compaction

# Claude Code cuts a hook's text at 10,000 characters, and Codex at 10,000 bytes. All that one hook injects shares it.
CAP_BYTES = 9_500
RESUME_BYTES = 3_500  # its share beside a brief
SUBAGENT_BYTES = 2_000
SAME_START_SECONDS = 10


def brief_text(
    call: HookCall,
    live: Live,
    *,
    summary: str | None = None,
    focus: str = "",
    room: int = CAP_BYTES,
    alone: bool = False,
) -> str:
    """`summary` is that of a compaction which the transcript does not hold yet. `alone`, the reader has none."""
    from satchel.brief.prose.cues import terms
    from satchel.brief.render import render
    from satchel.brief.snapshot import take_snapshot
    from satchel.hooks.rules import rules_section

    if not alone:  # in place of a summary, a poor brief would be worse than none
        promise_brief(call, live.transcript)
    found = take_snapshot(live.log, live.session, root=call.folder, summary=summary, until=call.hurry)
    found.known = terms(found.facts.summary.text if summary is None and found.facts.summary else summary or "")
    extra = [rules_section(live, found.facts, call.folder)]
    try:
        expire(live.log)
        return render(found, _configured(call, room), focus=focus, extra=extra, caveat=live.caveat)
    except SatchelError as error:  # a mistake in the settings must not cost the brief
        call.trouble = str(error)
    return render(found, Budget(size=room), focus=focus, extra=extra, caveat=live.caveat)


def promise_brief(call: HookCall, transcript: Transcript) -> None:
    """From here on, the model gets the user's words at least, whatever becomes of the rest of the hook."""

    def words(until: float) -> str:
        from satchel.hooks.last_resort import words_brief

        return words_brief(transcript, call.project.log_path, CAP_BYTES, until)

    call.last_resort = words


def claim(live: Live, text: str, occasion: str, seconds: float = SAME_START_SECONDS) -> str:
    """The brief, unless another hook has just given one for this occasion and the transcript does not show it yet."""
    with live.log.transaction():
        given = live.kept("brief", occasion)
        if given and abs(time.time() - given.time) < seconds:
            return ""
        live.keep("brief", text, occasion)
    return text


def owed_brief(call: HookCall, live: Live, room: int = CAP_BYTES) -> str:
    """The brief, if the last recorded compaction has none."""
    compaction = live.last(Compaction)
    if compaction is None or live.briefs(after=compaction.number):
        return ""
    return claim(live, brief_text(call, live, room=room), compaction.key)


def resume_point(live: Live, room: int = CAP_BYTES) -> str:
    from satchel.brief.fold import gather

    if not (facts := gather(live.log, live.session)).is_unfinished:
        return ""
    from satchel.brief.resume import resume_text

    return resume_text(live.log, facts, Budget(size=room))


def with_resume_point(live: Live, brief_within: Callable[[int], str]) -> str:
    """The resume point if the turn is unfinished, and then the brief if one is owed, within one cap."""
    point = resume_point(live, RESUME_BYTES)
    brief = brief_within(CAP_BYTES - len(point.encode()) - 1)
    return "\n".join(filter(None, [brief, point])) if brief else point and resume_point(live)


def subagent(live: Live) -> str:
    from satchel.brief.resume import subagent_text

    return subagent_text(live.log, live.session, Budget(size=SUBAGENT_BYTES))


def new_session(call: HookCall) -> str:
    """The handoff that the user asked for, once. Otherwise one line, if the worktree's last session left work."""
    from satchel.hooks.previous import previous_session, work_left

    with open_project_log(call) as log:
        previous = previous_session(call, log)
        if log.get(f"next:{call.project.root}"):
            from satchel.brief.handoff import handoff, take_next

            bind_notes(log, call.project)
            if offered := take_next(log, call.project.root):
                return handoff(log, offered, Budget(size=CAP_BYTES))
        return work_left(log, previous) if previous else ""


def _configured(call: HookCall, room: int) -> Budget:
    """The setting can lower the cap, and never raise it."""
    from satchel.brief.settings import configured_tokens

    tokens = configured_tokens(call.project.root)
    return Budget(tokens if tokens and tokens < room else None, room)
