"""How far each transcript has been read into a session."""

from pathlib import Path

from satchel.log import forgotten
from satchel.log.store import Log, Session


def load(log: Log, session: Session, path: Path, agent: str) -> str | None:
    query = "SELECT data FROM cursors WHERE session = ? AND path = ? AND agent = ?"
    row = log.db.execute(query, _place(session, path, agent)).fetchone()
    return row[0] if row else None


def save(log: Log, session: Session, path: Path, agent: str, skipped: int, data: str) -> None:
    row = [*_place(session, path, agent), skipped, forgotten.scrubber()(data)]
    log.db.execute("REPLACE INTO cursors VALUES (?, ?, ?, ?, ?)", row)


def transcripts(log: Log, session: Session) -> list[Path]:
    """The files that the session's main thread was read from."""
    rows = log.db.execute("SELECT path FROM cursors WHERE session = ? AND agent = ''", [session.id])
    return [Path(path) for (path,) in rows]


def stamps(log: Log) -> dict[str, str]:
    """Each transcript's size and time when it was last read to its end."""
    # A fork has a cursor in the file named after its parent too, which does not say that the parent was read.
    query = """SELECT path, json_extract(data, '$.stamp') FROM cursors JOIN sessions ON sessions.id = session
        WHERE agent != '' OR instr(path, native_id) OR path NOT GLOB '*????????-????-????-????-????????????.jsonl'"""
    return dict(log.db.execute(query))


def _place(session: Session, path: Path, agent: str) -> list[int | str]:
    return [session.id, str(path), agent]
