"""`install --trim`: a huge result is logged whole, and only then shortened."""

import time

from satchel.activity.lines import shows_originals
from satchel.harnesses.hooks import Returned
from satchel.hooks.live import Live
from satchel.log.events import Call, Result
from satchel.window.compaction.clip import clip

KEPT_CHARACTERS = 4_000


def is_trimmable(call: Call) -> bool:
    """File reads are left alone, by tool or by shell, since edits are matched against them. So is a recall."""
    return call.action in ("shell", "search") and not shows_originals(call)


def shortened(live: Live, returned: Returned) -> str:
    """Log a call and its result, and return what to show for it. Empty if it has to stay as it is."""
    call = next(event for event in returned.events if isinstance(event, Call))
    result = next(event for event in returned.events if isinstance(event, Result))
    if not (live.log.writable and (returned.is_report or is_trimmable(call))):
        return ""
    live.wait(lambda: live.log.number_of(live.session, call.key))  # so that what was said before it is logged first
    call.time = result.time = time.time()
    status = f"\n[Exit status {result.exit_code}]" if result.exit_code else ""
    with live.log.transaction():
        number = live.log.append(live.session, [call, result])[1]
        short = clip(returned.shown, KEPT_CHARACTERS, f"`satchel recall {live.session.name}:e{number}`") + status
        result.size = len(short)
        live.log.append(live.session, [result])
    return short if live.log.event(live.session, number) else ""  # `forget` may have barred it
