"""Sessions and their events in SQLite."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

import msgspec

from satchel.base.errors import SatchelError
from satchel.base.masking import mask
from satchel.base.text import well_formed
from satchel.log import database
from satchel.log.events import BRIEF_OPENING, HANDOFF_OPENING, Base, Event, Notice, Prompt, Rewind, kind_of

_PAGE = 2000  # events a query, so that a long read never holds the lock against writers
_THREAD = "session = ? AND data != '' AND ifnull(json_extract(nullif(data, ''), '$.agent'), '') = ?"
_decode = msgspec.json.Decoder(Event).decode
_CONTENT = {"command", "about", "label", "paths", "steps", "evidence"}  # beside the text, these may hold a secret


class Session(msgspec.Struct, frozen=True):
    id: int
    name: str
    harness: str
    native_id: str
    cwd: str
    started: float = 0.0
    updated: float = 0.0


class Log:
    """One project's log, or with no path a log in memory. Use it from one thread at a time."""

    def __init__(self, path: Path | None = None, *, timeout: float = 30) -> None:
        self.path = path
        self.writable = True  # False in a sandbox: writes then go to a private copy, and are not kept
        self._copied = False
        try:
            if path and path.exists() and not database.can_write(path):
                raise PermissionError(path)
            self.db = database.connect(path, timeout)
        except OSError:
            assert path
            self.writable = False
            self.db = database.connect_read_only(path, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def transaction(self) -> AbstractContextManager[None]:
        if not self.writable and not self._copied:
            self.db, self._copied = database.private_copy(self.db), True
        return database.transaction(self.db)

    def require_writable(self) -> None:
        if not self.writable:
            raise SatchelError(f"{self.path} cannot be written. Run this outside the sandbox, or check its owner.")

    def damage(self) -> str:
        """The first fault that SQLite finds in the file, or nothing."""
        return str(self.db.execute("PRAGMA quick_check(1)").fetchone()[0]).removeprefix("ok")

    def copy_to(self, path: Path) -> None:
        with Log(path) as copy:
            self.db.backup(copy.db)

    def get(self, name: str) -> Any:
        """A small value kept with the log, or None."""
        row = self.db.execute("SELECT value FROM meta WHERE name = ?", [name]).fetchone()
        return row and row[0]

    def set(self, name: str, value: str | float | None) -> None:
        with self.transaction():
            self.db.execute("REPLACE INTO meta VALUES (?, ?)", [name, value])

    def session(self, harness: str, native_id: str) -> Session | None:
        query = "SELECT * FROM sessions WHERE harness = ? AND native_id = ?"
        row = self.db.execute(query, [harness, native_id]).fetchone()
        return Session(*row) if row else None

    def start(self, harness: str, native_id: str, cwd: str, name: str = "") -> Session:
        """The session with that id, made if it is new. Its name defaults to the shortest free start of its id."""
        if session := self.session(harness, native_id):
            return session
        with self.transaction():
            whole = name or bare_id(native_id) or "session"
            names = [name] if name else [whole[:length] for length in range(8, max(len(whole), 8) + 1)]
            for choice in [*names, *(f"{whole}-{count}" for count in range(2, 100))]:
                self.db.execute(
                    "INSERT OR IGNORE INTO sessions (name, harness, native_id, cwd) VALUES (?, ?, ?, ?)",
                    [choice, harness, native_id, cwd],
                )
                if session := self.session(harness, native_id):
                    return session
        raise SatchelError(f"No name is free for session {native_id}. Give it another id.")

    def every_session(self) -> list[Session]:
        """Empty and forgotten ones too, in the order in which they were first seen."""
        return [Session(*row) for row in self.db.execute("SELECT * FROM sessions ORDER BY id")]

    def sessions(self) -> list[Session]:
        """Those that hold anything, newest first."""
        held = "EXISTS (SELECT 1 FROM events WHERE session = sessions.id AND kind != 'forgotten')"
        rows = self.db.execute(f"SELECT * FROM sessions WHERE {held} ORDER BY updated DESC, id DESC")
        return [Session(*row) for row in rows]

    def find(self, name: str) -> Session | None:
        found = named_sessions(self.sessions(), name)
        if len(found) > 1:
            raise SatchelError(f"{name} could be {' or '.join(session.name for session in found[:5])}. Name one.")
        return found[0] if found else None

    def append(self, session: Session, events: Iterable[Event]) -> list[int]:
        """Mask and store events, and return their numbers. A key seen before updates its event, unless forgotten."""
        numbers, times = [], []
        with self.transaction():
            last = self.last_number(session)
            horizon = self.get("forgotten_before") or 0
            for event in events:
                if isinstance(event, Prompt) and event.text.lstrip('"').startswith((BRIEF_OPENING, HANDOFF_OPENING)):
                    event = _ours(event)
                key = event.key or None
                row: list[Any] = ["forgotten", 0, "", ""] if 0 < event.time < horizon else _columns(event)
                known = self.db.execute(
                    "SELECT number FROM events WHERE session = ? AND key = ?", [session.id, key]
                ).fetchone()
                if known:
                    self.db.execute(
                        "UPDATE events SET kind = ?, time = ?, data = ?, text = ?"
                        " WHERE session = ? AND number = ? AND kind != 'forgotten'",
                        [*row, session.id, known[0]],
                    )
                else:
                    last += 1
                    if isinstance(event, Rewind):
                        self._rewind(session, event)
                    self.db.execute(
                        "INSERT INTO events (kind, time, data, text, session, number, key) VALUES (?,?,?,?,?,?,?)",
                        [*row, session.id, last, key],
                    )
                numbers.append(known[0] if known else last)
                times += [row[1]] if row[1] else []
            if times:
                self.db.execute(
                    "UPDATE sessions SET started = iif(started, min(started, :first), :first),"
                    " updated = max(updated, :last) WHERE id = :id",
                    {"first": min(times), "last": max(times), "id": session.id},
                )
        return numbers

    def events(
        self,
        session: Session,
        kinds: Collection[type[Base]] = (),
        *,
        after: int = 0,
        texts: Collection[type[Base]] | None = None,
    ) -> Iterator[Event]:
        """Events in order, of all kinds or some. With `texts`, only those kinds load their text, which is quicker."""
        text = "text" if texts is None else f"iif(kind IN ({_names(texts)}), text, '')"
        # The plus keeps SQLite on the index by number, which is already in order, unless there is one kind.
        wanted = f"{'+' * (len(kinds) > 1)}kind IN ({_names(kinds)})" if kinds else "kind != 'forgotten'"
        query = (
            f"SELECT number, key, undone, data, {text} FROM events"
            f" WHERE session = ? AND number > ? AND {wanted} ORDER BY number LIMIT {_PAGE}"
        )
        while rows := self.db.execute(query, [session.id, after]).fetchall():
            yield from (_event(*row) for row in rows)
            after = rows[-1][0]

    def event(self, session: Session, number: int) -> Event | None:
        """None if there never was such an event, or it was forgotten."""
        row = self.db.execute(
            "SELECT number, key, undone, data, text FROM events WHERE session = ? AND number = ? AND data != ''",
            [session.id, number],
        ).fetchone()
        return _event(*row) if row else None

    def last(self, session: Session, *kinds: type[Base]) -> Event | None:
        """The main thread's latest event of these kinds."""
        query = (
            "SELECT number FROM events WHERE kind = ? AND session = ? AND NOT undone"
            " AND json_extract(data, '$.agent') IS NULL ORDER BY number DESC LIMIT 1"
        )
        rows = [self.db.execute(query, [kind_of(kind), session.id]).fetchone() for kind in kinds]
        return self.event(session, max((row[0] for row in rows if row), default=0))

    def holds(self, session: Session, *kinds: type[Base]) -> bool:
        query = f"SELECT 1 FROM events WHERE kind IN ({_names(kinds)}) AND session = ?"
        return bool(self.db.execute(query, [session.id]).fetchone())

    def number_of(self, session: Session, key: str) -> int | None:
        row = self.db.execute("SELECT number FROM events WHERE session = ? AND key = ?", [session.id, key]).fetchone()
        return row[0] if row else None

    def event_with(self, session: Session, key: str) -> Event | None:
        return self.event(session, number) if (number := self.number_of(session, key)) else None

    def take_back(self, session: Session, agent: str, first: int, last: int, *, undone: bool = True) -> None:
        """Mark a thread's events from one number to another as out of the conversation, or as in it again."""
        query = f"UPDATE events SET undone = ? WHERE {_THREAD} AND number BETWEEN ? AND ?"
        with self.transaction():
            self.db.execute(query, [undone, session.id, agent, first, last])

    def last_number(self, session: Session) -> int:
        return self.db.execute("SELECT max(number) FROM events WHERE session = ?", [session.id]).fetchone()[0] or 0

    def skipped(self, session: Session) -> int:
        """How many of the session's records could not be read."""
        return self.db.execute("SELECT sum(skipped) FROM cursors WHERE session = ?", [session.id]).fetchone()[0] or 0

    def _rewind(self, session: Session, rewind: Rewind) -> None:
        start = self.number_of(session, rewind.to)
        if rewind.turns > 0:
            opens_turn = "ifnull(json_extract(data, '$.via'), 'prompt') IN ('prompt', 'command')"
            start = self.db.execute(
                f"SELECT min(number) FROM (SELECT number FROM events WHERE kind = 'prompt' AND {_THREAD}"
                f" AND NOT undone AND {opens_turn} ORDER BY number DESC LIMIT ?)",
                [session.id, rewind.agent, min(rewind.turns, 10**9)],
            ).fetchone()[0]
        if start:
            self.take_back(session, rewind.agent, start, self.last_number(session))


def named_sessions(sessions: list[Session], name: str) -> list[Session]:
    """Those with that name or harness's id, or else those where either starts so."""
    exact = [session for session in sessions if name in (session.name, session.native_id)]
    return exact or [one for one in sessions if one.name.startswith(name) or one.native_id.startswith(name)]


def bare_id(native_id: str) -> str:
    """A harness's id without its punctuation, or a prefix that only says what kind of id it is."""
    return "".join(filter(str.isalnum, re.sub(r"\A(?:ses|session)_", "", native_id)))


def explain(error: sqlite3.Error, path: Path | None) -> SatchelError:
    """SQLite's complaint, with the next step."""
    steps = {
        "SQLITE_BUSY": "Another process is writing to it; try again.",
        "SQLITE_FULL": "Free some disk space; nothing was lost.",
        "SQLITE_NOTADB": "Move it aside, and Satchel will read the transcripts again.",
        "SQLITE_CORRUPT": "Move it aside, and Satchel will read the transcripts again.",
    }
    step = steps.get(getattr(error, "sqlite_errorname", ""), "Check the file and its folder's permissions.")
    return SatchelError(f"The log {path} cannot be used: {error}. {step}")


def _ours(prompt: Prompt) -> Notice:
    """A handoff reaches an agent as its first prompt, and is still not the user's words."""
    return Notice(text=prompt.text, source="satchel", key=prompt.key, time=prompt.time, agent=prompt.agent)


def _names(kinds: Collection[type[Base]]) -> str:
    return ", ".join(f"'{kind_of(kind)}'" for kind in kinds)


def _columns(event: Event) -> list[Any]:
    """Kind, time, data and text, with secrets masked."""
    bare = msgspec.structs.replace(event, text="", key="", number=0, undone=False, size=event.size or len(event.text))
    data = msgspec.to_builtins(bare)
    for name, value in data.items():
        if name in _CONTENT or (type(value) is str and not value.isascii()):
            data[name] = clean(value)
    return [kind_of(event), event.time, msgspec.json.encode(data).decode(), clean(event.text)]


def clean(value: Any) -> Any:
    if isinstance(value, str):
        return mask(well_formed(value).replace("\0", "\ufffd"))  # SQLite's text functions stop at a NUL
    if isinstance(value, dict):
        return {name: clean(item) for name, item in value.items()}
    return [clean(item) for item in value] if isinstance(value, list | tuple) else value


def _event(number: int, key: str | None, undone: int, data: str, text: str) -> Event:
    event: Event = _decode(data)
    event.number, event.key, event.undone, event.text = number, key or "", bool(undone), text
    return event
