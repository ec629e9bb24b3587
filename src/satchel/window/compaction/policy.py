"""Deciding what a view gives up. These functions change the state that they are given, and do no I/O."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec import Struct

from satchel.window.compaction import view
from satchel.window.history import Tracked
from satchel.window.state import Span, State

THRESHOLD = 0.8  # of the budget
TARGET = 0.35  # of the threshold: every compaction costs a cache write, so each must buy many turns
FRESH = 0.15  # of the threshold: the newest turns, whose output stays
POINTER = 50  # tokens for the least that can stand for old turns

Cost = Callable[[int], int]  # the size of the view if old turns were cut up to a position


class Room(Struct, frozen=True):
    """Tokens for the history, after the system prompt and tools."""

    threshold: int
    limit: int  # allowing for how the provider has been seen to count
    hard: int  # in our own count
    lowered: bool = False  # by an overflow error


class Cut(Struct, frozen=True):
    """Old turns to replace with a brief."""

    start: int
    end: int
    keep: tuple[int, ...] = ()


def admit(entries: Sequence[Tracked], state: State, limit: int) -> None:
    """Shorten huge results that no view has shown yet. Parallel calls share half as much again as one may take."""
    batch: list[int] = []
    for position in range(state.sent, len(entries)):
        batch += [position] if entries[position].message.outputs else []
        if batch and not entries[position].waiting:
            sizes = [output.tokens for place in batch for output in entries[place].message.outputs]
            share = max(min(limit, _fair_share(sizes, limit * 3 // 2)), 2 * view.SMALL)
            for place in batch:
                if any(output.tokens > share for output in entries[place].message.outputs):
                    state.limits[place] = share
                    state.edit(place)
            batch = []


def unsign(entries: Sequence[Tracked], state: State) -> None:
    """Anthropic binds thinking to all that precedes it, and lets only the oldest, the newest or all of it go."""
    if state.edited is not None:
        shown = view.positions(view.layout(state, len(entries)))
        if any(entries[place].message.signed for place in shown if place >= max(state.edited, state.unsigned)):
            state.unsigned = len(entries)


def honour_boundary(entries: Sequence[Tracked], state: State) -> None:
    """Leave out what the provider's own compaction has replaced already."""
    shown = view.positions(view.layout(state, len(entries)))
    boundary = max((place for place in shown if entries[place].message.boundary), default=0)
    if boundary and not any(span.kind == "provider" and span.end == boundary for span in state.spans):
        # OpenAI keeps the user's words beside its compaction item. Anthropic reads nothing before its block.
        asks = [place for place in shown if place < boundary and _is_request(entries[place])]
        keep = tuple(asks[-1:]) if entries[boundary].message.format == "responses" else ()
        if not any(place < boundary for place in entries[boundary].waiting.values()):
            replace(state, Span("provider", 0, boundary, boundary + 1, keep))


def replace(state: State, new: Span) -> None:
    """Add a span. Rewinds within it stay on record, in case it is given up."""
    state.spans = [
        span
        for span in state.spans
        if span.kind == "rewind" or not ((span.start < new.end and new.start < span.end) or _within(span, new))
    ] + [new]


def choose(
    entries: Sequence[Tracked], state: State, room: Room, needed: int, reserve: int, *, deep: bool
) -> Cut | None:
    """One big step: clear old output, and if that is not enough, cut old turns.

    Their brief wants `reserve` tokens, and loses what matters with fewer than `needed`.
    With `deep`, all but the latest turns go. If even those cannot fit, the state is left as small as it can be.
    """
    length = len(entries)
    state.unsigned = length
    shown = view.positions(view.layout(state, length))
    start = floor(entries, shown)
    keep = request(entries, [place for place in shown if place >= start], room.threshold // 4)
    lowest = max([start, *(span.end for span in state.spans if span.kind == "brief")])
    cuts = [place for place in shown if place >= lowest and entries[place].cut] or [length]

    def cost(end: int) -> int:
        return view.size(entries, state, after_cut(state, length, Cut(start, end, keep)))

    latest = _protect(entries, state, shown, cuts, room, lambda end: cost(end) + needed)
    if cost(latest) + needed > room.limit:
        latest = _squeeze(entries, state, shown, cuts, room, needed, lambda end: cost(end) + POINTER)
    fresh = (
        latest if deep else min(latest, _earliest(cuts, lambda end: cost(end) - cost(length) <= room.threshold * FRESH))
    )
    state.limits |= {place: 0 for place in shown if place < fresh and entries[place].message.outputs}
    target = cost(length) + (room.threshold - cost(length)) * TARGET
    if not (deep or state.new_pins) and view.total(entries, state) <= target:
        return None
    end = latest if deep else min(latest, _earliest(cuts, lambda end: cost(end) + reserve <= target))
    cut = trim(Cut(start, end, keep))
    return cut if cut.start < cut.end or state.new_pins else None


def trim(cut: Cut) -> Cut:
    """A request at the very start stays where it is, and so stays in the cache."""
    start = cut.start
    while start in cut.keep and start < cut.end:
        start += 1
    return Cut(start, cut.end, tuple(place for place in cut.keep if start <= place < cut.end))


def size_without(entries: Sequence[Tracked], state: State, cut: Cut) -> int:
    """The view's size after a cut, before its brief is added."""
    return view.size(entries, state, after_cut(state, len(entries), cut))


def floor(entries: Sequence[Tracked], shown: Sequence[int]) -> int:
    """A provider's compaction block has to stay, and stay first."""
    boundary = max((place for place in shown if entries[place].message.boundary), default=None)
    if boundary is None:
        return 0
    return next((place for place in shown if place > boundary and entries[place].cut), len(entries))


def request(entries: Sequence[Tracked], shown: Sequence[int], limit: int) -> tuple[int, ...]:
    """The user's latest message, and those right before it while they are within a limit."""
    last = max((place for place in shown if _is_request(entries[place])), default=None)
    found = [] if last is None else [last]
    while found and found[0] - 1 in shown and _is_request(before := entries[found[0] - 1]) and before.tokens <= limit:
        limit -= before.tokens
        found.insert(0, found[0] - 1)
    return tuple(found)


def _is_request(entry: Tracked) -> bool:
    return entry.asks and not entry.message.outputs


def _within(span: Span, outer: Span) -> bool:
    return outer.start <= span.start and span.end <= outer.end


def after_cut(state: State, length: int, cut: Cut) -> Iterator[view.Part]:
    for part in view.layout(state, length):
        if isinstance(part, int):
            gone = cut.start <= part < cut.end and part not in cut.keep
        else:
            gone = cut.start <= part.start and part.end <= cut.end and (part.kind == "brief" or part.start < cut.end)
        if not gone:
            yield part


def _earliest(cuts: Sequence[int], fits: Callable[[int], bool]) -> int:
    return cuts[min(bisect_left(cuts, True, key=fits), len(cuts) - 1)]


def _turns(entries: Sequence[Tracked], cuts: Sequence[int]) -> list[int]:
    return [place for place in cuts if place < len(entries) and entries[place].message.role == "assistant"]


def _protect(
    entries: Sequence[Tracked], state: State, shown: Sequence[int], cuts: Sequence[int], room: Room, cost: Cost
) -> int:
    """Where the latest turns begin: the last two replies, and the last two results unless they lie far back."""
    turns = _turns(entries, cuts)
    if not turns:
        return _earliest(cuts, lambda end: cost(end) <= room.threshold * TARGET)
    latest = turns[-2:][0]
    results = [place for place in shown if entries[place].message.outputs][-2:]
    wider = max((place for place in turns if results and place < results[0]), default=latest)
    if wider < latest and cost(wider) <= room.threshold * 0.8:
        latest = wider
    # Output that the model has acted on gives way first, or the next turn would need another compaction.
    older = [place for place in shown if latest <= place < turns[-1]]
    _shrink(entries, state, older, lambda: cost(latest) <= room.threshold * 0.7)
    return latest


def _squeeze(
    entries: Sequence[Tracked],
    state: State,
    shown: Sequence[int],
    cuts: Sequence[int],
    room: Room,
    needed: int,
    cost: Cost,
) -> int:
    """The latest turns are too large: shorten their results, and failing that keep fewer."""
    turns = _turns(entries, cuts)
    asks = [place for place in cuts if max(turns, default=-1) < place < len(entries) and entries[place].asks]
    ends = [*turns[-2:], *asks[-1:]] or [cuts[-1]]
    tries = [(ends[0], room.limit * 3 // 4 - needed), (ends[0], room.limit - needed)]
    tries += [(end, limit) for limit in (room.limit, room.hard) for end in ends]
    limits = state.limits
    for end, limit in tries:
        state.limits = dict(limits)
        if _shrink(entries, state, [place for place in shown if place >= end], partial(_under, cost, end, limit)):
            return end
    # So many results came at once that even their openings do not fit.
    for place in shown:
        if place >= end and entries[place].message.outputs and cost(end) > room.hard:
            state.limits[place] = 0
    return end


def _under(cost: Cost, end: int, limit: int) -> bool:
    return cost(end) <= limit


def _shrink(entries: Sequence[Tracked], state: State, places: Sequence[int], fits: Callable[[], bool]) -> bool:
    """Cut the largest results by a third at a time. Their images go last."""
    places = [place for place in places if entries[place].message.outputs]
    limit = max((output.tokens for place in places for output in entries[place].message.outputs), default=0)
    while not fits() and limit > view.SMALL:
        limit = max(limit * 2 // 3, view.SMALL)
        state.limits |= {place: min(limit, state.limits.get(place, limit)) for place in places}
    for place in places:
        if any(output.media for output in entries[place].message.outputs) and not fits():
            state.limits[place] = 0
    return fits()


def _fair_share(sizes: Sequence[int], total: int) -> int:
    """The largest cap on each size that keeps their sum within the total."""
    for index, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - index) > total:
            return total // (len(sizes) - index)
        total -= size
    return max(sizes)
