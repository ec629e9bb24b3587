"""OpenCode's database, which also holds its credentials. It is opened read-only, with all other tables barred."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct

from satchel.base.text import decode
from satchel.harnesses.records import parse
from satchel.harnesses.transcript import UNSETTLED, Json, home

TABLES = ("session", "message", "part")
# A row is stamped before it is committed, so the last moments are always read again.
SETTLING_MS = 10_000


class Row(Struct, frozen=True):
    id: str
    parent: str
    directory: str
    updated: float


def folder() -> Path:
    return home("XDG_DATA_HOME", ".local/share") / "opencode"


def paths() -> list[Path]:
    """The one that OPENCODE_DB names, or else one for each release channel."""
    named = os.environ.get("OPENCODE_DB")
    return [path for path in ([folder() / named] if named else sorted(folder().glob("opencode*.db"))) if path.is_file()]


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    # Without a WAL nobody is writing, and a plain read-only open would create one in OpenCode's folder.
    path = path.resolve()
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, timeout=2, isolation_level=None)) as db:
        db.text_factory = decode
        db.set_authorizer(_authorize)
        db.execute("BEGIN")
        yield db


def _authorize(action: int, table: str | None, *_: object) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_READ and table not in TABLES else sqlite3.SQLITE_OK


def sessions(path: Path) -> list[Row]:
    """Newest first. Empty if this is not OpenCode's database."""
    return _rows(path, "ORDER BY updated DESC, id")


def descendants(path: Path, session: str) -> list[Row]:
    family = "SELECT ?1 UNION SELECT session.id FROM session JOIN family ON parent_id = family.id"
    wanted = f"WITH RECURSIVE family (id) AS ({family}) SELECT id FROM family"
    return _rows(path, f"WHERE id != ?1 AND id IN ({wanted}) ORDER BY time_created, id", session)


def _rows(path: Path, clause: str, *values: str) -> list[Row]:
    query = f"""
        SELECT id, ifnull(parent_id, ''), directory, max(time_updated,
            ifnull((SELECT max(time_created) FROM message WHERE session_id = session.id), 0)) / 1000.0 AS updated
        FROM session {clause}"""
    try:
        with connect(path) as db:
            return [Row(*row) for row in db.execute(query, values)]
    except sqlite3.Error:
        return []


def changes(path: Path, session: str, since: int) -> Iterator[tuple[Json | None, int]]:
    """Each message that has changed, shaped as in an export, after the list of those that still exist."""
    settled = int(time.time() * 1000) - SETTLING_MS
    query = """
        SELECT id, max(time_updated, ifnull((SELECT max(time_updated) FROM part WHERE message_id = message.id), 0))
        FROM message WHERE session_id = ? ORDER BY time_created, id"""
    try:
        with connect(path) as db:
            stamps: dict[str, int] = dict(db.execute(query, [session]))
            present = {"present": list(stamps)}
            yield present, since
            for parent, title in db.execute("SELECT parent_id, title FROM session WHERE id = ?", [session]).fetchall():
                yield {"parent": parent, "title": title}, since
            for message, stamp in stamps.items():
                if stamp > since or not since:
                    yield from ((record, since if stamp <= settled else UNSETTLED) for record in _message(db, message))
            yield present, min(max(stamps.values(), default=since), settled)
    except sqlite3.OperationalError:
        return  # busy, or being migrated: the position stays, and the next read catches up
    except (sqlite3.DatabaseError, TypeError):
        yield None, UNSETTLED


def _message(db: sqlite3.Connection, message: str) -> Iterator[Json | None]:
    info = parse(db.execute("SELECT CAST(data AS BLOB) FROM message WHERE id = ?", [message]).fetchone()[0])
    rows = db.execute("SELECT id, CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id", [message])
    parts = [{**(parse(data) or {}), "id": part} for part, data in rows]
    yield {"info": {**info, "id": message}, "parts": parts} if info else None
