"""Removing things for good. A tombstone stays, so that reading the transcript again brings nothing back."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from msgspec import Meta, Struct

from satchel.log import derived
from satchel.log.store import Log, Session

DAY = 86_400


class LogSettings(Struct):
    # Older tool output is dropped; its outcome stays. Elsewhere 0 and -1 mean "for ever", so both are refused.
    keep_output_days: Annotated[float, Meta(gt=0)] | None = None


def forget_event(log: Log, session: Session, number: int) -> int:
    return _forget(log, "session = ? AND number = ?", [session.id, number])


def forget_session(log: Log, session: Session) -> int:
    return _forget(log, "session = ?", [session.id])


def forget_before(log: Log, moment: float) -> int:
    """Also holds for transcripts that are found later."""
    moment = min(moment, time.time())
    with log.transaction():
        log.set("forgotten_before", max(moment, log.get("forgotten_before") or 0))
        undated = "time = 0 AND session IN (SELECT id FROM sessions WHERE updated BETWEEN 1 AND ?)"
        return _forget(log, f"(time > 0 AND time < ? OR {undated})", [moment, moment])


def has_forgotten(log: Log, session: Session) -> bool:
    query = "SELECT 1 FROM events WHERE kind = 'forgotten' AND session = ?"
    return bool(log.db.execute(query, [session.id]).fetchone())


def expire_output(log: Log, days: float | None) -> None:
    if days is not None and log.writable:
        old = "kind = 'result' AND time > 0 AND time < ? AND text != ''"
        cutoff = time.time() - days * DAY
        if log.db.execute(f"SELECT 1 FROM events WHERE {old}", [cutoff]).fetchone():
            log.db.execute(f"UPDATE events SET text = '' WHERE {old}", [cutoff])


@contextmanager
def for_good(log: Log) -> Iterator[None]:
    """Make sure that the log itself is changed, and give the freed pages back. They already hold zeros."""
    log.require_writable()
    yield
    derived.outdate(log)
    if log.path:
        derived.wipe(log.path)
    log.db.execute("VACUUM")


def _forget(log: Log, where: str, values: list[float]) -> int:
    with log.transaction():
        sessions = f"SELECT session FROM events WHERE {where}"
        log.db.execute(
            f"UPDATE cursors SET data = json_remove(data, '$.reader.texts') WHERE session IN ({sessions})", values
        )
        blank = "kind = 'forgotten', time = 0, data = '', text = ''"
        return log.db.execute(f"UPDATE events SET {blank} WHERE kind != 'forgotten' AND {where}", values).rowcount
