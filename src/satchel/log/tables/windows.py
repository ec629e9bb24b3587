"""What a Window keeps beside a thread's events: where each message is, and its state. Both are JSON."""

from satchel.log.store import Log, Session

_THREAD = "WHERE session = ? AND agent = ?"


def load(log: Log, session: Session, agent: str) -> tuple[list[str], str]:
    """The messages in order, and the state."""
    rows = log.db.execute(f"SELECT data FROM window_messages {_THREAD} ORDER BY position", [session.id, agent])
    state = log.db.execute(f"SELECT data FROM window_states {_THREAD}", [session.id, agent]).fetchone()
    return [data for (data,) in rows], state[0] if state else "{}"


def save_state(log: Log, session: Session, agent: str, data: str) -> None:
    with log.transaction():
        log.db.execute("REPLACE INTO window_states VALUES (?, ?, ?)", [session.id, agent, data])


def save_message(log: Log, session: Session, agent: str, position: int, data: str) -> None:
    log.db.execute("REPLACE INTO window_messages VALUES (?, ?, ?, ?)", [session.id, agent, position, data])


def truncate(log: Log, session: Session, agent: str, position: int) -> None:
    log.db.execute(f"DELETE FROM window_messages {_THREAD} AND position >= ?", [session.id, agent, position])
