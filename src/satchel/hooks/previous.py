"""A session's start is when the log takes in what no hook has seen, as after a crash."""

import time
from itertools import takewhile

from satchel.harnesses.hooks import HookCall
from satchel.history.ingest import catch_up
from satchel.history.sessions import discover
from satchel.log.events import Prompt
from satchel.log.store import Log, Session

RECENT_SECONDS = 30 * 86_400  # older work is not offered, and the harnesses delete it by then


def previous_session(call: HookCall, log: Log) -> Session | None:
    """The worktree's latest other session. Those that have changed since the last start are logged on the way."""
    now = time.time()
    since = log.get("last_start") or now
    previous, has_news = None, since == now
    for transcript in takewhile(lambda one: one.modified > now - RECENT_SECONDS, discover(call.project)):
        is_wanted = previous is None and call.project.is_worktree_of(transcript.cwd)
        if transcript.session != call.session and (is_wanted or transcript.modified >= since):
            session = catch_up(log, transcript)
            has_news |= transcript.modified >= since
            previous = session if is_wanted and log.last(session, Prompt) else previous
        if previous and transcript.modified < since:
            break
    if has_news and log.writable:
        log.set("last_start", now)
    return previous


def work_left(log: Log, previous: Session) -> str:
    from satchel.brief.fold import gather

    facts = gather(log, previous)
    steps_left = any(step.status in ("pending", "active") for step in facts.plan.values())
    if not facts.said or not (facts.is_unfinished or steps_left):
        return ""
    return (
        f"Satchel: the previous session here left work unfinished. Only if the user asks to carry on with it, "
        f"run `satchel brief {previous.name}`.\n"
    )
