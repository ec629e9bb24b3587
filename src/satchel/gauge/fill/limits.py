"""How large a session's window is, and where its harness compacts."""

from collections.abc import Callable

from msgspec import Struct

from satchel.gauge.cost.prices import Prices
from satchel.gauge.fill.timeline import Timeline
from satchel.log.store import Log, Session

Point = Callable[[int], int]  # where a harness compacts a window of that size; 0 is unknown or never


class Limits(Struct):
    model: str | None
    window: int | None
    compacts_at: int | None
    observed: bool = False  # this session compacted there; otherwise it is the harness's default


def reported_window(log: Log, session: Session, window: int = 0) -> int:
    """The size that the harness gave its status line, which the transcript lacks. Giving one stores it."""
    known = int(log.get(f"window:{session.id}") or 0)
    if window and window != known and log.writable:
        log.set(f"window:{session.id}", window)
    return window or known


def limits(line: Timeline, harness: str, point_of: Point | None, prices: Prices, reported: int = 0) -> Limits:
    """A limit that the session has already passed is wrong, and so is unknown."""
    if not line.requests or not line.metered:
        return Limits(None, reported or None, None)
    last = line.requests[-1].usage
    own = [request for request in line.requests if request.usage.model == last.model]
    peak = max(request.usage.fill for request in own)
    reported = reported or next((request.usage.window for request in reversed(own) if request.usage.window), 0)
    window = prices.window(last.model, reported)
    if window and (last.fill if reported else peak) > window:
        window = None
    if (seen := _last_compacted_at(line, last.model)) >= last.fill:
        return Limits(last.model or None, window, min(seen, window or seen), observed=True)
    point = 0 if not window else point_of(window) if point_of else window * 4 // 5 if harness == "window" else 0
    return Limits(last.model or None, window, point if point * 1.1 >= last.fill else None)


def _last_compacted_at(line: Timeline, model: str) -> int:
    """The peak of the last window that this model's harness compacted by itself, or 0."""
    seen = peak = 0
    following = [*(request.compaction for request in line.requests[1:]), line.compacted]
    for request, compaction in zip(line.requests, following, strict=True):
        peak = max(peak, request.usage.fill)
        if compaction and compaction.trigger == "auto" and request.usage.model == model:
            seen = max(peak, compaction.tokens_before)
        peak = 0 if compaction else peak
    return seen
