"""Finding any part of any text, by reading it all."""

import re

from satchel.log.store import Log, Session

# Our own briefs, searches and answers only repeat what the log holds.
_ECHO = """(kind = 'notice' AND data LIKE '%"source":"satchel"%')
    OR (kind = 'call' AND (json_extract(data, '$.tool') GLOB '*recall' OR text GLOB 'satchel recall *'))
    OR (kind = 'result' AND
        (text GLOB 'Satchel brief:*' OR text GLOB 'Satchel recall:*' OR text GLOB 'Satchel handoff:*'))"""


def scan(log: Log, session: Session, terms: list[str], phrase: str) -> list[tuple[int, str, float, int, bool]]:
    """Each event that holds a term: its number, kind and time, a bit for each term, and whether it holds the phrase."""
    tests, patterns = zip(*map(_test, terms), strict=True)
    mask = " + ".join(f"(({test}) << {bit})" for bit, test in enumerate(tests))
    # The limit keeps SQLite from folding the inner query in and scanning each text twice.
    select = f"""SELECT number, kind, time, mask, instr(text, ?) > 0 FROM
        (SELECT number, kind, time, text, {mask} AS mask FROM events
         WHERE session = ? AND text != '' AND NOT ({_ECHO}) LIMIT -1) WHERE mask"""
    return log.db.execute(select, [phrase, *patterns, session.id]).fetchall()


def _test(term: str) -> tuple[str, str]:
    """A case-blind test. LIKE is the quicker, but folds only ASCII."""
    if all(c.isascii() or c.lower() == c.upper() for c in term):
        return r"text LIKE ? ESCAPE '\'", "%" + re.sub(r"([\\%_])", r"\\\1", term) + "%"
    forms = ({c, c.lower()[0], c.upper()[0]} for c in term)
    return "text GLOB ?", "*" + "".join(
        f"[{''.join(f)}]" if len(f) > 1 or f & set("*?[") else min(f) for f in forms
    ) + "*"
