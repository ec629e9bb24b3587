"""Opening a log's SQLite file, and bringing it to the current format."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from satchel.base.errors import SatchelError
from satchel.base.text import well_formed

# Format N is made by the files schema/00N_*.sql, run in order on format N - 1. A released file never changes.
VERSION = 2


class Connection(sqlite3.Connection):
    """It takes any text, so that no query has to mend its values."""

    def execute(self, sql: str, values: Any = (), /) -> sqlite3.Cursor:
        try:
            return super().execute(sql, values)
        except UnicodeEncodeError:
            return super().execute(sql, well_formed(values))


def connect(path: Path | None, timeout: float) -> sqlite3.Connection:
    """A connection that can write, to a file or, with no path, to memory."""
    if path is not None and not path.exists():
        for folder in reversed(path.parents[:3]):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    # The default rollback journal stays: unlike a WAL database, this one opens where nothing may be written.
    db = open_file(path or ":memory:", timeout)
    _migrate(db, path)
    return db


def connect_read_only(path: Path, timeout: float) -> sqlite3.Connection:
    if not path.exists():
        return connect(None, timeout)
    db = open_read_only(path, timeout)
    return db if _version(db, path) == VERSION else private_copy(db)


def private_copy(db: sqlite3.Connection) -> sqlite3.Connection:
    """A copy that can be written, and is gone when it is closed."""
    copy = copy_of(db)
    _migrate(copy, None)
    return copy


def copy_of(db: sqlite3.Connection) -> sqlite3.Connection:
    copy = open_file("", 0)
    with closing(db):
        db.backup(copy)
    return copy


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def can_write(path: Path) -> bool:
    """Whether the file and its journal can be written. Only trying tells, since sandboxes deny more than modes say."""
    probe = path.with_name(f".probe-{os.urandom(6).hex()}")
    try:
        os.close(os.open(probe, os.O_CREAT | os.O_WRONLY, 0o600))
        probe.unlink()
    except OSError:
        return False
    return os.access(path, os.W_OK)


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All or nothing, with the write lock taken at once. An inner one joins the outer."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def open_file(target: Path | str, timeout: float) -> sqlite3.Connection:
    uri = isinstance(target, str)
    db = Connection(target, timeout=timeout, isolation_level=None, check_same_thread=False, uri=uri)
    db.execute("PRAGMA secure_delete = ON")  # what is forgotten must not linger in free pages
    db.execute("PRAGMA mmap_size = 33554432")
    return db


def open_read_only(path: Path, timeout: float) -> sqlite3.Connection:
    return open_file(f"{path.absolute().as_uri()}?mode=ro", timeout)


def version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _version(db: sqlite3.Connection, path: Path | None) -> int:
    if (found := version(db)) > VERSION:
        raise SatchelError(f"{path} has format {found}, and this Satchel reads up to {VERSION}. Upgrade Satchel.")
    return found


def _migrate(db: sqlite3.Connection, path: Path | None) -> None:
    if _version(db, path) == VERSION:
        return
    with transaction(db):
        done = _version(db, path)  # another process may have got there first
        for script in sorted(Path(__file__).with_name("schema").glob("*.sql")):
            if int(script.name[:3]) > done:
                run(db, script.read_text(encoding="utf-8"))
        db.execute(f"PRAGMA user_version = {VERSION}")


def run(db: sqlite3.Connection, script: str) -> None:
    """Like `executescript`, which would commit first."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
