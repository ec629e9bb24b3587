"""What one hook leaves for a later one."""

import time

from msgspec import Struct

from satchel.log.store import Log, Session, clean


class Kept(Struct):
    occasion: str
    after: int
    time: float
    text: str


def keep(log: Log, session: Session, name: str, text: str, occasion: str) -> None:
    row = [session.id, name, occasion, log.last_number(session), time.time(), clean(text)]
    with log.transaction():
        log.db.execute("REPLACE INTO hook_texts VALUES (?,?,?,?,?,?)", row)


def drop(log: Log, session: Session, *names: str) -> None:
    with log.transaction():
        rows = [(session.id, name) for name in names]
        log.db.executemany("DELETE FROM hook_texts WHERE session = ? AND name = ?", rows)


def kept(log: Log, session: Session, name: str, occasion: str | None) -> Kept | None:
    query = "SELECT occasion, after, time, text FROM hook_texts WHERE session = ? AND name = ?"
    row = log.db.execute(query, [session.id, name]).fetchone()
    return Kept(*row) if row and occasion in (None, row[0]) else None
