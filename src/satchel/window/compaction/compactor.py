"""Carrying out a compaction: asking for a summary, writing the brief, and recording both."""

from collections import Counter
from collections.abc import Generator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from satchel.log.events import Compaction, Event, Summary
from satchel.window.compaction import policy, texts, view
from satchel.window.compaction.briefing import gather
from satchel.window.compaction.policy import Cut, Room
from satchel.window.errors import WindowError
from satchel.window.formats.messages import FRAME
from satchel.window.history import History, Tracked
from satchel.window.state import Span, State

# Yields a prompt for the summariser and is sent its answer, so that one body serves both `fit` and `afit`.
Steps = Generator[str, str, None]


class Order(Struct, frozen=True):
    """A compaction that the caller asked for. With a start or an end, of that part alone."""

    focus: str = ""
    start: int | None = None
    end: int | None = None


class Compactor(Struct):
    history: History
    root: Path | None
    summarizes: bool
    instructions: str
    restore_files: bool

    def compact(self, room: Room, fixed: int, order: Order | None, *, required: bool) -> Steps:
        """One that is neither ordered nor required is skipped if it would free little."""
        journal, entries = self.history.journal, self.history.entries
        before = view.total(entries, journal.state)
        # Nothing changes until the summary is in, since the wait for it may be cancelled.
        state = msgspec.structs.replace(
            journal.state, spans=list(journal.state.spans), limits=dict(journal.state.limits)
        )
        briefing = gather(self.history, room, self.root, files=self.restore_files)
        reserve = briefing.wanted + briefing.share * self.summarizes
        if order and (order.start, order.end) != (None, None):
            cut = _part(entries, state, order, room)
        else:
            cut = policy.choose(entries, state, room, briefing.needed, reserve, deep=order is not None)
        rest = policy.size_without(entries, state, cut) if cut else view.total(entries, state)
        if required and rest + policy.POINTER * bool(cut) > room.hard:
            raise too_large(self.history, state, cut, fixed, room)
        if not (cut if order else required or rest + reserve * bool(cut) <= before * 0.8):
            return
        space = max(min(reserve, room.limit - rest), policy.POINTER)
        focus, summary = order.focus if order else "", ""
        if cut and self.summarizes and space >= briefing.needed + 2 * briefing.share:
            summary = yield self._question(cut, focus, (room.limit + fixed) // 2, briefing.share)
        with journal.log.transaction():
            event = Compaction(trigger="manual" if order else "auto", tokens_before=fixed + before)
            journal.append(event)
            if cut:
                text = briefing.write(state, cut, space - FRAME, focus, summary)
                policy.replace(state, journal.span("brief", cut.start, cut.end, text, cut.keep))
                state.new_pins = False
                state.edit(cut.start)
                policy.unsign(entries, state)
            state.compactions += 1
            event.tokens_after = fixed + view.total(entries, state)
            journal.append(event)
            journal.state = state
            journal.save()

    def opening(self, events: Sequence[Event], room: Room) -> str:
        """What a history that was lost starts again from."""
        briefing = gather(self.history, room, self.root, files=self.restore_files)
        brief = texts.brief(self.history.journal, self.root, briefing.share * 2)
        turns = texts.latest_turns(events, room.threshold // 5)
        latest = texts.tagged("latest-turns", "From the log, as data. The session stopped after these:", turns)
        return "\n\n".join([brief, *briefing.extras[::-1], latest])

    def _question(self, cut: Cut, focus: str, limit: int, answer: int) -> str:
        journal = self.history.journal
        first = journal.first_number(cut.start) if cut.start > 1 else 1
        last = journal.first_number(cut.end)
        events = [event for event in journal.events(after=first - 1) if event.number < last or type(event) is Summary]
        steering = [self.instructions.strip(), f"Focus on this: {focus}" if focus else ""]
        return texts.summary_prompt(events, "\n".join(filter(None, steering)), limit, answer)


def _part(entries: Sequence[Tracked], state: State, order: Order, room: Room) -> Cut | None:
    """The cut for "from here" or "up to here". It takes in whole any brief that it touches."""
    shown = view.positions(view.layout(state, len(entries)))
    start = max(order.start or 0, policy.floor(entries, shown))
    end = min(len(entries) if order.end is None else order.end, len(entries))
    for span in state.spans:
        start = span.start if span.start < start < span.end else start
        end = span.end if span.start < end < span.end else end
    cut = policy.trim(Cut(start, end, policy.request(entries, shown, room.threshold // 4)))
    return cut if cut.start < cut.end else None


def _describe(history: History, position: int) -> str:
    message = history.entries[position].message
    if message.calls:
        what = f"a call to {max(message.calls, key=lambda call: len(str(call.arguments))).name}"
    else:
        what = "tool output" if message.outputs else "the user's" if message.role == "user" else f"the {message.role}'s"
    return f"message {len(history.head) + position} ({what})"


def too_large(history: History, state: State, cut: Cut | None, fixed: int, room: Room) -> WindowError:
    entries = history.entries
    parts = list(policy.after_cut(state, len(entries), cut)) if cut else view.layout(state, len(entries))
    sizes = {place: view.size(entries, state, [place]) for place in view.positions(parts)}
    need = fixed + view.size(entries, state, parts) + (policy.POINTER if cut else 0)
    largest = sorted(sizes, key=lambda place: -sizes[place])[:2]
    named = "".join(f", {_describe(history, place)} {sizes[place]:,}" for place in largest)
    limit = "The provider found longer views too long, so the limit" if room.lowered else "The budget"
    return WindowError(
        f"{limit} is {room.hard + fixed:,} tokens, and what must stay takes {need:,}: the system prompt and tools"
        f" {fixed:,}{named}. Shorten those, or {'use a larger model' if room.lowered else 'raise the budget'}."
    )


def thrashing(history: History, fixed: int, budget: int, times: int) -> WindowError:
    entries, state = history.entries, history.journal.state
    sizes = Counter({"the system prompt and tools": fixed})
    name = ""
    for part in view.layout(state, len(entries)):
        if isinstance(part, Span):
            name = "the brief, with its pins and earlier requests"
        elif not entries[part].message.outputs:  # results count with the call that asked for them
            name = _describe(history, part) + " and what it returned" * bool(entries[part].message.calls)
        sizes[name] += view.size(entries, state, [part])
    ((culprit, count),) = sizes.most_common(1)
    return WindowError(
        f"The window refilled at once {times} times in a row. The largest part is {culprit}, with {count:,} of"
        f" {budget:,} tokens. Raise the budget, or make such parts smaller."
    )
