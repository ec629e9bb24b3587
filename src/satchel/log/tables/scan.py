"""Looking over whole sessions, without decoding their events."""

import re

from satchel.log.store import Log, Session


def last_numbers(log: Log) -> dict[int, int]:
    """Of every session, by its id."""
    query = "SELECT id, ifnull((SELECT max(number) FROM events WHERE session = sessions.id), 0) FROM sessions"
    return dict(log.db.execute(query))


def containing(log: Log, session: Session, part: str) -> list[int]:
    """The events whose text holds this, in any case. It reads every text."""
    if all(c.isascii() or c.lower() == c.upper() for c in part):  # LIKE is the quicker, but folds only ASCII
        test, pattern = r"LIKE ? ESCAPE '\'", "%" + re.sub(r"([\\%_])", r"\\\1", part) + "%"
    else:
        forms = ({c, c.lower()[0], c.upper()[0]} for c in part)
        sets = (f"[{''.join(form)}]" if len(form) > 1 or form & set("*?[") else min(form) for form in forms)
        test, pattern = "GLOB ?", f"*{''.join(sets)}*"
    rows = log.db.execute(f"SELECT number FROM events WHERE session = ? AND text {test}", [session.id, pattern])
    return [number for (number,) in rows]
