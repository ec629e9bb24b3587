"""Files that are worked out from a log and kept beside it. Any of them may be lost at any time."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from satchel.base import masking
from satchel.log import database
from satchel.log.store import Log, Session


class Derived:
    """One kind of derived data. Make it before reading the events that go into it, and for one use only.

    It starts empty when `version` differs, and after `forget`. A log in memory, or one that cannot be written,
    keeps nothing new.
    """

    def __init__(self, log: Log, name: str, version: int | str) -> None:
        self._log, self._name, self._generation = log, name, log.get("generation")
        # A log that has moved, or awaits newer masking rules, reads differently too.
        stamp = f"{version}.{self._generation}.{len(log.place.stays) if log.place else 1}.{masking.VERSION}"
        self._folder = log.path and _root(log.path) / f"{name}.{stamp}"

    def load(self, key: str) -> bytes | None:
        """What was last saved under `key`, which must be fit for a file's name."""
        with suppress(OSError):
            return (self._folder / key).read_bytes() if self._folder else None
        return None

    def save(self, key: str, data: bytes) -> None:
        with self._writing() as folder, suppress(OSError):
            if folder:
                draft = folder / f".{os.urandom(6).hex()}"
                try:
                    draft.write_bytes(data)
                    draft.replace(folder / key)
                finally:
                    draft.unlink(missing_ok=True)

    @contextmanager
    def database(self, schema: str, timeout: float = 30) -> Iterator[sqlite3.Connection]:
        """A SQLite database that can always be written: the kept one, or else a private copy of it."""
        with self._writing() as folder:
            path = self._folder and self._folder / "data.db"
            try:
                db = database.prepare(
                    database.connect(path, timeout) if path and folder else self._private(path), schema
                )
            except sqlite3.DatabaseError as error:
                _drop_if_damaged(folder, error)
                db = database.prepare(self._private(None), schema)
            try:
                with closing(db):  # first, since Windows deletes no file that is open
                    yield db
            except sqlite3.DatabaseError as error:
                _drop_if_damaged(folder, error)
                raise

    def _private(self, path: Path | None) -> sqlite3.Connection:
        if not (path and path.exists()):
            return database.connect(":memory:", 0)
        if self._log.is_full:
            return database.rehearse(database.connect(path, 2))
        return database.copy_of(database.connect_read_only(path, 2))

    @contextmanager
    def _writing(self) -> Iterator[Path | None]:
        folder = self._folder if self._log.writable else None
        try:
            if folder and not folder.exists():
                for old in set(folder.parent.glob(f"{self._name}.*")) - {folder}:
                    _remove(old)
                folder.parent.mkdir(mode=0o700, exist_ok=True)
                folder.mkdir(mode=0o700, exist_ok=True)
        except OSError:
            folder = None
        try:
            yield folder
        finally:
            if folder and self._log.get("generation") != self._generation:
                _remove(folder)  # a `forget` ran meanwhile


def revised(log: Log, since: int, session: Session | None = None) -> tuple[int, list[tuple[int, int]]]:
    """The mark to ask with next time, and the session id and number of each event that changed after `since`.

    A stored event changes when its key comes again with other content, when it is rewound, and when it expires.
    """
    (mark,) = log.db.execute("SELECT ifnull(max(mark), 0) FROM revisions").fetchone()
    query = "SELECT session, number FROM revisions WHERE mark > ? AND mark <= ? AND session = ifnull(?, session)"
    return mark, log.db.execute(query, [since, mark, session and session.id]).fetchall()


def outdate(log: Log) -> None:
    """Begin a new generation. Call it in the transaction that removes text, and `wipe` after that."""
    log.set("generation", f"g{os.urandom(6).hex()}")


def wipe(path: Path) -> None:
    """Delete all that was derived from the log at `path`."""
    _remove(_root(path))


def _root(path: Path) -> Path:
    return path.with_suffix(".derived")


def _remove(folder: Path) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)


def _drop_if_damaged(folder: Path | None, error: sqlite3.Error) -> None:
    if folder and database.is_damage(error):
        _remove(folder)
