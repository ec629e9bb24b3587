"""What mining proposed for an instruction file, as JSON, and the verdict on each."""

from collections.abc import Iterable

from satchel.log import forgotten
from satchel.log.store import Log


def rows(log: Log) -> list[tuple[int, str, str]]:
    """Each one's id, status and data."""
    return log.db.execute("SELECT id, status, data FROM proposals WHERE data != '' ORDER BY id").fetchall()


def clear_pending(log: Log) -> None:
    """Rows stay, so that a proposal which is mined again has its old number."""
    log.db.execute("UPDATE proposals SET data = '' WHERE status = 'pending'")


def add(log: Log, key: str, data: str, references: Iterable[str]) -> None:
    """Store a pending proposal, unless its key has one or has had its verdict."""
    insert = "INSERT INTO proposals (key, data) SELECT :key, '' WHERE :key NOT IN (SELECT key FROM proposals)"
    log.db.execute(insert, {"key": key})
    update = "UPDATE proposals SET data = ? WHERE key = ? AND status = 'pending' AND data = ''"
    if log.db.execute(update, [forgotten.scrubber()(data), key]).rowcount:
        log.db.executemany(
            "INSERT OR IGNORE INTO proposal_events"
            " SELECT sessions.id, ?2, proposals.id FROM sessions, proposals WHERE name = ?1 AND key = ?3",
            [(*reference.rpartition(":e")[::2], key) for reference in references],
        )


def mark(log: Log, number: int, before: str, status: str, applied: str) -> bool:
    """False if its status is no longer `before`."""
    query = "UPDATE proposals SET status = ?, applied = ? WHERE id = ? AND status = ?"
    return log.db.execute(query, [status, applied, number, before]).rowcount > 0


def applied(log: Log, number: int) -> str:
    return str(log.db.execute("SELECT applied FROM proposals WHERE id = ?", [number]).fetchone()[0])


def absorb(log: Log, other: Log) -> None:
    """Take in another log's proposals, once its events are here. A verdict given here stands."""
    log.db.executemany(
        """INSERT INTO proposals (key, status, data, applied) VALUES (?, ?, ?, ?) ON CONFLICT (key) DO UPDATE
        SET status = excluded.status, data = excluded.data, applied = excluded.applied
        WHERE status = 'pending' AND excluded.status != 'pending'""",
        other.db.execute("SELECT key, status, data, applied FROM proposals ORDER BY id"),
    )
    links = "FROM sessions JOIN events ON events.session = sessions.id, proposals"
    names = "harness, native_id, events.key, proposals.key"
    log.db.executemany(
        f"""INSERT OR IGNORE INTO proposal_events SELECT session, number, proposals.id {links}
        WHERE ({names}) = (?, ?, ?, ?)""",
        other.db.execute(
            f"""SELECT {names} {links}, proposal_events AS link
            WHERE (link.session, link.number, link.proposal) = (events.session, events.number, proposals.id)"""
        ),
    )
    log.db.execute(
        """UPDATE proposals SET data = '', applied = '' WHERE id IN
        (SELECT proposal FROM proposal_events JOIN events USING (session, number) WHERE kind = 'forgotten')"""
    )
