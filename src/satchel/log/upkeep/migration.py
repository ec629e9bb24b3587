"""Bringing a log to the current format. A copy is made first, and the change is one transaction."""

import os
import sqlite3
import time
from pathlib import Path
from typing import BinaryIO

from satchel.base import masking
from satchel.base.errors import SatchelError
from satchel.log import database

# Format N is made by the files schema/00N_*.sql, run in order on format N - 1. A released file never changes.
VERSION = 2
_PIECE = 4 << 20
_LOCK_BYTES = 1 << 30  # SQLite stores nothing here, and Windows lets nobody read what is locked


def is_current(db: sqlite3.Connection, path: Path | None) -> bool:
    if (found := database.version(db)) > VERSION:
        raise SatchelError(f"{path} has format {found}, and this Satchel reads up to {VERSION}. Upgrade Satchel.")
    return found == VERSION


def migrate(db: sqlite3.Connection, to: int = VERSION) -> sqlite3.Connection:
    """Without a copy, for a database that is new or is not kept."""
    with database.transaction(db):
        done = database.version(db)
        for number in range(done + 1, to + 1):
            database.run(db, schema(number))
        if not done:
            db.execute("INSERT INTO meta VALUES ('masking', ?)", [masking.VERSION])
        db.execute(f"PRAGMA user_version = {max(done, to)}")
    return db


def schema(number: int) -> str:
    """The statements that make that format from the one before."""
    scripts = sorted((Path(__file__).parents[1] / "schema").glob(f"{number:03}_*.sql"))
    return "".join(script.read_text(encoding="utf-8") for script in scripts)


def upgrade(db: sqlite3.Connection, path: Path, seconds: float) -> bool:
    """False if the copy needs more time than that. The next call goes on with it."""
    # The file is closed last, since closing any handle on it gives up the lock.
    with path.open("rb", buffering=0) as file, database.transaction(db):
        if is_current(db, path):  # another process got there first
            return True
        if (found := database.version(db)) and not _copy(file, path.with_suffix(f".format{found}.bak"), seconds):
            return False
        migrate(db)
    return True


def backups(path: Path) -> list[Path]:
    """The copies that migrations and repairs have left of a log."""
    return sorted(path.parent.glob(f"{path.stem}.*.bak"))


def _copy(file: BinaryIO, target: Path, seconds: float) -> bool:
    until, status = time.monotonic() + seconds, os.fstat(file.fileno())
    draft = target.with_suffix(f".{status.st_size}-{status.st_mtime_ns}.bak")
    for stale in set(target.parent.glob(f"{target.stem}.*.bak")) - {draft}:
        stale.unlink()
    try:
        draft.touch(0o600)
        with draft.open("r+b") as copy:
            for start in range(draft.stat().st_size // _PIECE * _PIECE, status.st_size, _PIECE):
                if time.monotonic() > until and copy.tell():
                    return False
                copy.seek(file.seek(start + 512 * (start == _LOCK_BYTES)))
                copy.write(file.read(start + _PIECE - file.tell()))
                copy.flush()
                os.fsync(copy.fileno())
    except OSError:
        draft.unlink(missing_ok=True)
        raise
    draft.replace(target)
    return True
