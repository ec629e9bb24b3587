"""SQLite files: opening them, changing them all or not at all, and doing without a disk."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from satchel.base.text import well_formed


class Connection(sqlite3.Connection):
    """It takes any text, so that no query has to mend its values."""

    def execute(self, sql: str, values: Any = (), /) -> sqlite3.Cursor:
        try:
            return super().execute(sql, values)
        except UnicodeEncodeError:
            return super().execute(sql, well_formed(values))


def connect(target: Path | str, timeout: float) -> sqlite3.Connection:
    """A file, a URI, ":memory:", or "" for a database that is gone when it is closed."""
    # The default rollback journal stays: unlike a WAL database, this one opens where nothing may be written.
    uri = isinstance(target, str)
    db = Connection(target, timeout=timeout, isolation_level=None, check_same_thread=False, uri=uri)
    try:
        db.execute("PRAGMA secure_delete = ON")  # what is forgotten must not linger in free pages
        db.execute("PRAGMA mmap_size = 33554432")
    except sqlite3.Error:
        db.close()
        raise
    return db


def connect_read_only(path: Path, timeout: float) -> sqlite3.Connection:
    return connect(f"{path.absolute().as_uri()}?mode=ro", timeout)


def create(path: Path) -> None:
    """An empty file that only its owner can read, unless there is one."""
    if not path.exists():
        for folder in reversed(path.parents[:3]):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)


def copy_of(db: sqlite3.Connection) -> sqlite3.Connection:
    """A copy that can be written, and is gone when it is closed."""
    copy = connect("", 0)
    with closing(db):
        db.backup(copy)
    return copy


def rehearse(db: sqlite3.Connection) -> sqlite3.Connection:
    """From now on, changes stay in memory and are never committed. Unlike a copy, this needs no time and no room."""
    if not db.in_transaction:
        for setting in ("journal_mode = MEMORY", "temp_store = MEMORY", "cache_spill = OFF"):
            db.execute(f"PRAGMA {setting}")
        db.execute("BEGIN IMMEDIATE")
    return db


def can_write(path: Path) -> bool:
    """Whether the file and its journal can be written. Only trying tells, since sandboxes deny more than modes say."""
    return not _probe(path) and os.access(path, os.W_OK)


def lacks_room(path: Path) -> bool:
    return is_full(_probe(path))


def _probe(path: Path) -> OSError | None:
    trial = path.with_name(f".probe-{os.urandom(6).hex()}")
    try:
        try:
            trial.write_bytes(b"x")
        finally:
            trial.unlink(missing_ok=True)
    except OSError as error:
        return error
    return None


def is_full(error: Exception | None) -> bool:
    names = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_FSYNC")
    codes = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
    return getattr(error, "sqlite_errorname", "") in names or getattr(error, "errno", 0) in codes


def is_damage(error: Exception) -> bool:
    is_named = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
    return is_named or str(error).startswith(("Could not decode to UTF-8", "malformed"))


def damaged(cause: str) -> sqlite3.DatabaseError:
    return sqlite3.DatabaseError(f"malformed: {cause}")


def tables(db: sqlite3.Connection) -> list[str]:
    """Those of our own making: not SQLite's, nor those of a full-text index."""
    query = "SELECT name FROM sqlite_master WHERE sql GLOB 'CREATE TABLE [a-z]*' AND name NOT GLOB 'sqlite_*'"
    return [name for (name,) in db.execute(query)]


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All or nothing, with the write lock taken at once. An inner one joins the outer."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def prepare(db: sqlite3.Connection, schema: str) -> sqlite3.Connection:
    """Give a new database its tables."""
    try:
        if not version(db):
            with transaction(db):
                if not version(db):  # another process may have got there first
                    run(db, f"{schema}\nPRAGMA user_version = 1;")
    except sqlite3.Error:
        db.close()
        raise
    return db


def run(db: sqlite3.Connection, script: str) -> None:
    """Like `executescript`, which would commit first."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""


def cause(error: Exception) -> str:
    """SQLite's words, without the stored text that they may quote."""
    return str(error).partition(" with text ")[0]
