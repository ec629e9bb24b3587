"""What the user has had forgotten, in any project, so that no fork, copy or import brings it back. It holds no text."""

import os
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from hashlib import scrypt
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from satchel.base.errors import SatchelError
from satchel.base.masking import MASK
from satchel.base.project import satchel_folder
from satchel.log import database

_SCHEMA = """
-- `trace` is 8 bits of the text, which tell a fork's copy from a namesake. NULL: any text. -1: no other session's.
CREATE TABLE events (key TEXT, time REAL, session TEXT, trace INTEGER, PRIMARY KEY (key, time, session)) WITHOUT ROWID;
CREATE TABLE texts (shape TEXT NOT NULL, kinds INTEGER NOT NULL, salt BLOB NOT NULL, hint INTEGER NOT NULL, digest BLOB NOT NULL);
"""  # noqa: E501
_KINDS = [re.compile(kind).search for kind in ("[0-9]", "[a-z]", "[A-Z]")]
_ALNUM = "[0-9A-Za-z]"


class Text(Struct, frozen=True):
    """How to know a secret when it comes again.

    Only scrypt, which is slow on purpose, confirms a guess. The rest is too coarse for that, and only spares it
    nearly all of a transcript's words.
    """

    shape: str  # a pattern: the length, and where there is no letter or digit
    kinds: int  # whether it has digits, small letters and capitals
    salt: bytes
    hint: int
    digest: bytes

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """One end at least must be the end of a word."""
        for match in re.finditer(f"(?=((?<!{_ALNUM}){self.shape}|{self.shape}(?!{_ALNUM})))", text):
            word = match[1]
            if (
                _hint(word, self.salt) == self.hint
                and _kinds(word) == self.kinds
                and _digest(word, self.salt) == self.digest
            ):
                yield match.span(1)


class Forgotten:
    """The record as it is now, for one batch of events."""

    def __init__(self, db: sqlite3.Connection | None) -> None:
        self._db = db
        self._texts = [Text(*row) for row in db.execute("SELECT * FROM texts")] if db else []

    def has_event(self, session: str, key: str, time: float, text: str) -> bool:
        query = "SELECT session, trace FROM events WHERE key = ? AND time = ?"
        rows = self._db.execute(query, [key, time]).fetchall() if self._db and key else ()
        return any(owner == session or (time and mark in (None, trace(text))) for owner, mark in rows)

    def without_texts(self, text: str) -> str:
        for known in self._texts:
            for secret in {text[start:end] for start, end in known.spans(text)}:
                text = text.replace(secret, MASK)
        return text


@contextmanager
def consult() -> Iterator[Forgotten]:
    if not os.path.exists(path := _path()):  # noqa: PTH110 (it never raises)
        yield Forgotten(None)
        return
    with closing(database.open_file(path, 5)) as db:
        with _explained(path):
            forgotten = Forgotten(db if database.version(db) else None)
        yield forgotten


def scrubber() -> Callable[[str], str]:
    """A function that masks every text that was given to `forget --text`."""
    with consult() as forgotten:
        return forgotten.without_texts


def add_events(rows: Iterable[tuple[str, float, str, int | None]]) -> None:
    with _writing() as db:
        db.executemany("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?)", rows)


def add_texts(secrets: Iterable[str]) -> None:
    with _writing() as db:
        for secret in secrets:
            if Forgotten(db).without_texts(secret) != MASK:
                salt = os.urandom(16)
                row = [_shape(secret), _kinds(secret), salt, _hint(secret, salt), _digest(secret, salt)]
                db.execute("INSERT INTO texts VALUES (?, ?, ?, ?, ?)", row)


def trace(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace")) & 0xFF


def _path() -> Path:
    return satchel_folder("data") / "forgotten.db"


@contextmanager
def _writing() -> Iterator[sqlite3.Connection]:
    database.create(path := _path())
    with _explained(path), closing(database.prepare(database.open_file(path, 30), _SCHEMA)) as db:  # noqa: SIM117
        with database.transaction(db):
            yield db


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        step = (
            "Delete it, and forget any secret again." if database.is_damage(error) else "Check the disk's free space."
        )
        raise SatchelError(f"{path}, the record of what was forgotten, cannot be used: {error}. {step}") from error


def _shape(secret: str) -> str:
    runs = groupby(secret, lambda character: character.isascii() and character.isalnum())
    return "".join(f"{_ALNUM if is_alnum else '[^0-9A-Za-z]'}{{{len(list(run))}}}" for is_alnum, run in runs)


def _kinds(word: str) -> int:
    return sum(bool(has(word)) << bit for bit, has in enumerate(_KINDS))


def _hint(word: str, salt: bytes) -> int:
    """6 to 16 bits, and under one for each character, so that countless guesses fit it."""
    bits = min(max(len(word) * 3 // 4, 6), 16)
    return zlib.crc32(salt + word.encode("utf-8", "replace")) % (1 << bits)


@lru_cache(maxsize=4096)
def _digest(word: str, salt: bytes) -> bytes:
    return scrypt(word.encode("utf-8", "replace"), salt=salt, n=1 << 14, r=8, p=1, dklen=16)
