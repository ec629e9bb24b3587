"""A window's part of the log: its events, and its state between restarts."""

import re
import sqlite3
import time
from collections.abc import Mapping
from pathlib import Path
from uuid import uuid4

import msgspec

from satchel.base import tokens
from satchel.base.project import find_project
from satchel.base.text import one_line
from satchel.log.events import Action, Call, Event, Notice, Rewind
from satchel.log.store import Log, Session, explain
from satchel.log.tables import windows
from satchel.window.errors import WindowError, require
from satchel.window.formats import translate
from satchel.window.formats.messages import FRAME, Message, ToolCall, digest
from satchel.window.state import Logged, Span, SpanKind, State


class Thread(msgspec.Struct, frozen=True):
    """Where a Window logs. Satchel's own agent passes one as the `session`; it is not public."""

    log: Log
    session: Session
    agent: str = ""  # a subagent's name, or empty for the main thread


def open_thread(name: str | None, folder: Path | None) -> Thread:
    """In the project's log, or with no name in memory."""
    named = isinstance(name, str) and bool(name.strip())
    require("session", name, valid=named or name is None, wanted="a name, or leave it out to stay in memory")
    path, name = find_project(folder).log_path if name and folder else None, name or "window"
    try:
        log = Log(path)
        log.require_writable()
        return Thread(log, log.start("window", name, str(folder or ""), re.sub(r"[^\w.-]+", "-", name)))
    except sqlite3.Error as error:
        raise explain(error, path) from error


class Journal:
    def __init__(self, thread: Thread, actions: Mapping[str, Action]) -> None:
        self.log, self.session, self.agent, self.actions = thread.log, thread.session, thread.agent, actions
        self._owner = self.log, self.session, self.agent
        self._texts: dict[int, str] = {}  # unmasked, since they go into live requests
        self._calls: dict[str, tuple[Call, str]] = {}  # by the caller's id: the event, and the skill that it loads
        self.logged: list[Logged] = []
        self.state = State()
        self._id, self._writer_key = uuid4().hex, f"writer:{self.session.id}:{self.agent}"
        self._last_writer = self.log.get(self._writer_key)
        self.load()

    def _claim(self) -> None:
        """Two conversations must not mix under one name. With no lock to go stale, the last to write holds it."""
        if (writer := self.log.get(self._writer_key)) != self._id:
            if writer != self._last_writer:
                name = self.session.native_id
                raise WindowError(f"Another Window has written to the session {name!r}. Give each a name of its own.")
            self.log.set(self._writer_key, self._id)

    def load(self) -> None:
        messages, state = windows.load(*self._owner)
        self.logged = [msgspec.json.decode(data, type=Logged) for data in messages]
        self.state = msgspec.json.decode(state, type=State)
        for span in self.state.spans:
            if span.event and digest(self.text(span.event)) != span.digest:
                self.state.edit(span.start)

    def save(self) -> None:
        used = {*self.state.pins.values(), *(span.event for span in self.state.spans)}
        self._texts = {number: text for number, text in self._texts.items() if number in used}
        windows.save_state(*self._owner, msgspec.json.encode(self.state).decode())

    def append(self, *events: Event) -> list[int]:
        for event in events:
            event.agent, event.time, event.key = self.agent, time.time(), event.key or uuid4().hex
        return self.log.append(self.session, events)

    def keep(self, text: str, size: int = 0) -> int:
        """Store a text of our own, and return its number."""
        (number,) = self.append(Notice(text=text, source="satchel", size=size))
        self._texts[number] = text
        return number

    def span(self, kind: SpanKind, start: int, end: int, text: str, keep: tuple[int, ...] = ()) -> Span:
        event, count = (self.keep(text), tokens.count(text) + FRAME) if text else (0, 0)
        return Span(kind, start, end, len(self.logged), keep, event, digest(text), count)

    def text(self, number: int) -> str:
        if number not in self._texts:
            event = self.log.event(self.session, number)
            self._texts[number] = event.text if event else "[This text was forgotten.]"
        return self._texts[number]

    def pin(self, title: str, number: int, text: str) -> None:
        self.state.pins.pop(title, None)
        self.state.pins[title], self._texts[number], self.state.new_pins = number, text, True

    def events(self, *kinds: type[Event], after: int = 0) -> list[Event]:
        """What is still part of this thread's conversation."""
        found = self.log.events(self.session, kinds, after=after)
        return [event for event in found if event.agent == self.agent and not event.undone]

    def first_number(self, position: int) -> int:
        """The first event of the messages from a position on."""
        numbers = (logged.first for logged in self.logged[position:])
        return next(filter(None, numbers), self.log.last_number(self.session) + 1)

    def undo(self, position: int) -> None:
        number = self.first_number(position)
        if event := next(self.log.events(self.session, after=number - 1, texts=()), None):  # some may be forgotten
            self.append(Rewind(to=event.key))
            self.state.pins = {
                title: pin for title, pin in self.state.pins.items() if pin < number or title.startswith("Pinned")
            }

    def truncate(self, position: int) -> None:
        self._claim()
        del self.logged[position:]
        windows.truncate(*self._owner, position)
        self.state.truncate(position)

    def add(self, logged: Logged) -> None:
        self._claim()
        windows.save_message(*self._owner, len(self.logged), msgspec.json.encode(logged).decode())
        self.logged.append(logged)

    def recognise(self, message: Message, logged: Logged) -> None:
        """Take up the calls of a message that is in the log already, since their results may not be."""
        for call, number in zip(message.calls, logged.calls, strict=False):
            event = self.log.event(self.session, number)
            if not isinstance(event, Call):  # forgotten
                event = translate.call_event(call, f"{call.id}-{number}", self.actions)
            self._expect(call, event)

    def write(self, message: Message, key: str, *, turn_ends: bool) -> Logged:
        """Log a message. A call or a result that the caller has logged itself is left as it is."""
        results = []
        for output in message.outputs:
            call, skill = self._calls[output.call]
            event = translate.result_event(output, call)
            results.append(self.log.number_of(self.session, event.key) or self.append(event)[0])
            if skill and event.outcome == "ok":
                self.pin(f"Skill {one_line(skill, 200)}", results[-1], output.text)
        events = translate.text_events(message, turn_ends=turn_ends, subagent=bool(self.agent))
        numbers = self.append(*events) if events else []
        if message.role == "system":
            self.pin(f"System message {key[:6]}", numbers[-1], events[-1].text)
        calls = [self._write_call(call) for call in message.calls]
        prompt = numbers[-1] if translate.split_user_text(message)[0] else 0
        return Logged(key, min([*results, *numbers, *calls], default=0), prompt, tuple(results), tuple(calls))

    def _write_call(self, call: ToolCall) -> int:
        number = self.log.number_of(self.session, f"call:{call.id}")
        known = self.log.event(self.session, number) if number else None
        latest = max((max((logged.first, *logged.calls)) for logged in self.logged[-2:]), default=0)
        is_new = known and known.number > latest > 0 and call.id not in self._calls
        if isinstance(known, Call) and is_new and not known.undone and known.agent == self.agent:
            self._expect(call, known)
            return known.number
        # Local models use the same id again, and so does a history that was edited.
        event = translate.call_event(call, f"{call.id}-{uuid4().hex[:8]}" if number else call.id, self.actions)
        self._expect(call, event)
        return self.append(event, *(translate.plan_event(call) if event.action == "plan" else ()))[0]

    def _expect(self, call: ToolCall, event: Call) -> None:
        self._calls[call.id] = Call(call=event.call, tool=event.tool, action=event.action), translate.skill_name(call)
