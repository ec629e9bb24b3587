"""One call before each model request keeps an agent inside its budget."""

import sqlite3
import sys
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any, Self, get_args

import msgspec
from msgspec import Struct

from satchel.base.budget import Budget
from satchel.base.errors import SatchelError
from satchel.base.text import one_line
from satchel.brief.notes import make_note
from satchel.log.events import Action, Call, Compaction, Note, NoteKind
from satchel.log.store import explain
from satchel.window import tools
from satchel.window.compaction import policy, texts, view
from satchel.window.compaction.compactor import Compactor, Order, Steps, thrashing
from satchel.window.compaction.meter import Meter
from satchel.window.compaction.policy import Room
from satchel.window.compaction.rendering import Rendering
from satchel.window.compaction.summarizer import Summarizer, ask, ask_async
from satchel.window.errors import HistoryError, WindowError, require, require_among, require_text, require_tokens
from satchel.window.formats import content
from satchel.window.formats.messages import Format, Json, parse_arguments
from satchel.window.formats.translate import split_user_text
from satchel.window.formats.usage import usage_event
from satchel.window.history import History
from satchel.window.journal import Journal, Thread, open_thread
from satchel.window.lookup import look_up

_REFILLS = 4  # requests in a row that overflow before it counts as thrashing


class Checkpoint(Struct, frozen=True):
    index: int  # in the caller's messages
    text: str
    ref: str


class Stats(Struct, frozen=True):
    """The last view, in tokens."""

    budget: int
    threshold: int
    tokens: int  # corrected by what the provider has reported
    kinds: dict[str, int]  # in Window's own count
    compactions: int
    saved: int  # how much smaller it is than the whole history


class Window:
    """Makes a view of one conversation that fits a budget of tokens. See docs/window.md."""

    def __init__(
        self,
        budget: int,
        *,
        format: Format | None = None,
        threshold: int | None = None,
        auto_compact: bool = True,
        result_limit: int | None = None,
        idle_seconds: float | None = None,
        summarizer: Summarizer | None = None,
        compact_instructions: str = "",
        actions: Mapping[str, Action] | None = None,
        restore_files: bool = False,
        session: str | Thread | None = None,
        root: Path | str | None = None,
    ) -> None:
        self.budget, self.threshold, self.auto_compact = budget, threshold, auto_compact
        self.result_limit, self.idle_seconds, self.summarizer = result_limit, idle_seconds, summarizer
        self._check_settable()
        actions = actions or {}
        require("action map", actions, valid=isinstance(actions, Mapping), wanted='a dict such as {"sh": "shell"}')
        require_among("action", actions.values(), get_args(Action))
        require_among("format", [] if format is None else [format], get_args(Format))
        require_text(compact_instructions=compact_instructions)
        require("root", root, valid=not root or Path(root).is_dir(), wanted="a folder that exists")
        folder = Path(root).absolute() if root else Path.cwd() if session else None
        thread = session if isinstance(session, Thread) else open_thread(session, folder)
        self._journal = Journal(thread, actions)
        # It also runs for a Window that is dropped without being closed. A Thread's log is its owner's to close.
        self._close = weakref.finalize(self, (lambda: None) if thread is session else thread.log.close)
        self._close.atexit = False  # the caller's own exit handlers may still log
        self._history = History(self._journal, format)
        self._compactor = Compactor(self._history, folder, False, compact_instructions, restore_files)
        self._lock = RLock()  # frameworks run tools in threads
        self._orders: list[Order] = []
        self._meter = Meter()
        self._rendering = Rendering(self._history)
        self._overflowed = False
        self._refills = 0
        self._last_room: Room | None = None

    def fit(self, messages: Sequence[Any], *, system: Any = None, tools: Any = None) -> list[Any]:
        """The messages to send, in the format that they came in. `system` and `tools` are only counted."""
        with self._using():
            steps = self._steps(messages, system, tools)
            with suppress(StopIteration):
                prompt = next(steps)
                while self.summarizer:
                    prompt = steps.send(ask(self.summarizer, prompt))
            return self._render()

    async def afit(self, messages: Sequence[Any], *, system: Any = None, tools: Any = None) -> list[Any]:
        """`fit`, without blocking on the summariser."""
        steps = self._steps(messages, system, tools)
        with suppress(StopIteration):
            with self._using():
                prompt = next(steps)
            while self.summarizer:
                summary = await ask_async(self.summarizer, prompt)
                with self._using():
                    prompt = steps.send(summary)
        with self._using():
            return self._render()

    def track(self, messages: Sequence[Any]) -> None:
        """Log messages now, not at the next `fit`. The last calls may still be waiting for their results."""
        if isinstance(messages, str | bytes) or not isinstance(messages, Sequence):
            raise HistoryError(f"The history is a {type(messages).__name__}. Pass a list of messages.")
        with self._using():
            self._history.follow(list(messages))

    def record(self, usage: object, *, model: str = "", request_id: str = "") -> None:
        """Take the provider's usage report for the last view, or its whole response, to correct the count."""
        if not (event := usage_event(usage, model, request_id)):
            return
        with self._using(), self._journal.log.transaction():
            if event.fill:
                self._meter.correct(self._journal.state, event.fill)
            event.window = self.budget
            self._journal.append(event)
            self._journal.save()

    def overflowed(self) -> None:
        """The provider refused the last view as too long. Later views stay below it."""
        if self._meter.sent:
            self._meter.lower_ceiling()
            self._overflowed = True

    def compact(
        self, focus: str = "", *, start: int | Checkpoint | None = None, end: int | Checkpoint | None = None
    ) -> None:
        """Compact in the next `fit`: all old turns, or only those from one checkpoint or up to another."""
        with self._using():
            first = None if start is None else self._position(start)
            last = None if end is None else self._position(end)
            if first is not None and last is None:
                last = self._last_cut()
            if first is not None and last is not None and first > last:
                raise WindowError(f"The start, {start}, comes after the end, {end}. Swap them.")
            self._orders.append(Order(focus, first, last))

    def checkpoint(self) -> int:
        """The present point, to rewind to or compact from: an index in the caller's messages."""
        return len(self._history.head) + self._last_cut()

    def checkpoints(self) -> list[Checkpoint]:
        """The point before each of the user's messages that has not been rewound."""
        entries = self._history.entries
        return [
            Checkpoint(len(self._history.head) + place, split_user_text(entry.message)[0], f"e{entry.logged.prompt}")
            for place in view.live(self._journal.state, len(entries))
            if (entry := entries[place]).logged.prompt and entry.cut
        ]

    def rewind(self, checkpoint: int | Checkpoint, note: str = "") -> None:
        """Leave out of later views all that has been seen from a checkpoint on. Files are not rolled back."""
        journal = self._journal
        with self._using(), journal.log.transaction():
            start, end = self._position(checkpoint), self._last_cut()
            after = journal.first_number(start) - 1
            ran = sum(isinstance(call, Call) and call.action == "shell" for call in journal.events(Call, after=after))
            text = texts.rewind_notice(texts.changed_paths(journal, after), ran, note)
            self._history.undo(start, end)
            if note:
                journal.append(Note(text=note))
            journal.state.spans.append(journal.span("rewind", start, end, text))
            self._orders.clear()
            journal.save()

    def resume(self) -> list[Any]:
        """A history to carry on from when the old one is gone, made from the log. Empty for a new session."""
        journal = self._journal
        with self._using(), journal.log.transaction():
            if not (events := journal.events()):
                return []
            journal.state.compactions += 1
            journal.append(Compaction(trigger="auto"))
            opening = content.user_message(self._compactor.opening(events, self._room()))
            self._history.restart(opening)
            return [opening]

    def pin(self, name: str, text: str) -> None:
        """Have a text come back after each compaction. An empty text unpins it."""
        require_text(name=name, text=text)
        title, journal = f"Pinned {one_line(name, 200)}", self._journal
        with self._using(), journal.log.transaction():
            if not text:
                journal.state.pins.pop(title, None)
            elif title not in journal.state.pins or journal.text(journal.state.pins[title]) != text:
                journal.pin(title, journal.keep(text, size=1), text)  # it fills nothing until a brief holds it
            else:
                journal.state.pins[title] = journal.state.pins.pop(title)
            journal.save()

    def recall(self, query: str, budget: int = 2000, *, lines: tuple[int, int] | None = None, page: int = 1) -> str:
        """Open a reference such as `e41`, or search the whole session. If nothing is found, the text says so."""
        require_text(query=query)
        require_tokens(budget=budget)
        require("range", lines, valid=not lines or 0 < lines[0] <= lines[-1], wanted="lines such as (40, 60)")
        with self._using():
            return look_up(self._history, query, Budget(tokens=budget), lines, max(page, 1))

    def note(self, text: str, kind: NoteKind = "finding") -> str:
        """Write in the scratchpad that every brief carries."""
        require_text(note=text)
        require_among("kind of note", [kind], get_args(NoteKind))
        with self._using():
            return f"Noted. [e{self._journal.append(make_note(text, kind, (), None))[0]}]"

    def tools(self, format: Format | None = None) -> list[Json]:
        """Definitions of the `recall` and `note` tools. `run_tool` runs them."""
        hints = (entry.message.format for entry in self._history.entries)
        if not (chosen := format or self._history.format or next(filter(None, hints), None)):
            raise WindowError("The format is not known yet. Pass format= to Window or to tools.")
        require_among("format", [chosen], get_args(Format))
        return tools.definitions(chosen)

    def run_tool(self, name: str, arguments: Mapping[str, Any] | str) -> str:
        """The result of a call to `recall` or `note`. A model's mistake gets an answer that it can act on."""
        require_among("tool", [name], ("recall", "note"))
        given = {key: value for key, value in parse_arguments(arguments).items() if value is not None}
        try:
            if name == "note":
                note = msgspec.convert(given, tools.NoteArguments)
                return self.note(note.text, note.kind)
            asked = msgspec.convert(given, tools.RecallArguments, strict=False)
            lines = (max(asked.line, 1), sys.maxsize) if asked.line else None
            # An answer must not be so long that it is shortened in its turn.
            return self.recall(asked.query, max(min(2000, self._result_limit()), 120), lines=lines, page=asked.page)
        except (msgspec.ValidationError, SatchelError) as error:
            return f"Error: {error}"

    @property
    def stats(self) -> Stats:
        with self._using():
            entries, state = self._history.entries, self._journal.state
            kinds = view.kinds(entries, state)
            saved = sum(entry.tokens for entry in entries) - kinds.total()
            kinds.update(self._meter.kinds)
            corrected = round(kinds.total() * state.slope) + state.offset
            return Stats(self.budget, self._threshold(), corrected, dict(+kinds), state.compactions, max(saved, 0))

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _using(self) -> Iterator[None]:
        if not self._close.alive:
            raise WindowError("This Window is closed. Make a new one.")
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise explain(error, self._journal.log.path) from error

    def _steps(self, messages: Sequence[Any], system: Any, tools: Any) -> Steps:
        self._check_settable()
        self.track(messages)
        self._history.require_complete()
        self._meter.count_fixed(self._journal.state, self._history.head, system, tools)
        self._compactor.summarizes = self.summarizer is not None
        journal, entries = self._journal, self._history.entries
        room, fixed = self._room(), self._meter.fixed
        policy.admit(entries, journal.state, self._result_limit())
        policy.unsign(entries, journal.state)
        new, journal.state.sent = entries[journal.state.sent :], len(entries)
        while self._orders:
            yield from self._compactor.compact(room, fixed, self._orders[0], required=False)
            del self._orders[0]
        size = self._rendering.size()
        if size > room.threshold:
            policy.honour_boundary(entries, journal.state)
            size = self._rendering.size()
        if size > room.hard and not (self.auto_compact or self._overflowed):
            raise WindowError(
                f"The history is {size - room.hard:,} tokens over the budget of {self.budget:,}, and automatic"
                " compaction is off. Call compact(), or raise the budget."
            )
        if new and self.auto_compact:
            replies = sum(entry.cut and entry.message.role == "assistant" for entry in new)
            self._refills = self._refills + 1 if size > room.limit and replies < 2 else 0
        if self._refills >= _REFILLS:
            self._refills = 0
            raise thrashing(self._history, fixed, self.budget, _REFILLS)
        expired = self.idle_seconds is not None and 0 < journal.state.time < time.time() - self.idle_seconds
        # Asking again for the same history gives the same view, even if that was left above the threshold.
        due = size > room.threshold and (bool(new) or room != self._last_room or size > room.limit)
        if self._overflowed or (self.auto_compact and (due or (expired and size > room.threshold // 2))):
            yield from self._compactor.compact(room, fixed, None, required=size > room.limit)
        self._overflowed, self._last_room = False, room

    def _render(self) -> list[Any]:
        history, state = self._history, self._journal.state
        sent = self._rendering.messages()
        self._meter.sent = self._meter.fixed + self._rendering.size()
        state.edited, state.time = None, time.time()
        self._journal.save()
        return history.head + sent

    def _room(self) -> Room:
        return self._meter.room(self._journal.state, self.budget, self._threshold())

    def _threshold(self) -> int:
        return min(self.threshold or int(self.budget * policy.THRESHOLD), self.budget)

    def _result_limit(self) -> int:
        return self.result_limit or min(self._room().limit // 6, 25_000)

    def _last_cut(self) -> int:
        """The end of the history, or the start of a turn whose calls are still waiting."""
        entries = self._history.entries
        if entries and entries[-1].waiting:
            return max(place for place, entry in enumerate(entries) if entry.cut)
        return len(entries)

    def _position(self, given: int | Checkpoint) -> int:
        checkpoint = given.index if isinstance(given, Checkpoint) else given
        entries, last = self._history.entries, self._last_cut()
        places = [place for place in view.live(self._journal.state, last) if entries[place].cut]
        places += [span.start for span in self._journal.state.spans if span.kind == "rewind"]
        if type(checkpoint) is not int or checkpoint - len(self._history.head) not in (*places, last):
            raise WindowError(f"{checkpoint!r} is not a checkpoint. Take one from checkpoints() or checkpoint().")
        return checkpoint - len(self._history.head)

    def _check_settable(self) -> None:
        require_tokens(budget=self.budget, threshold=self.threshold, result_limit=self.result_limit)
        idle, summarizer = self.idle_seconds, self.summarizer
        require("idle time", idle, valid=isinstance(idle, int | float | None), wanted="seconds, such as 300")
        wanted = "a function from a prompt to a summary"
        require("summarizer", summarizer, valid=summarizer is None or callable(summarizer), wanted=wanted)
