"""The list of a project's sources."""

import re
from collections.abc import Iterable
from itertools import count

import msgspec

from satchel.base.errors import SatchelError
from satchel.base.text import one_line
from satchel.log.forget import for_good
from satchel.log.store import Log
from satchel.sources.records import Source

BATCH = 500  # threads a transaction, so that a hook never waits long for the log
NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}"
NONE_YET = "This project has no sources. Start with: satchel sources add git"
_MOVABLE = ("git", "slack", "markdown")


def sources(log: Log) -> list[Source]:
    columns = Source.__struct_fields__
    rows = log.db.execute(f"SELECT {', '.join(columns)} FROM sources ORDER BY id")
    return [msgspec.convert(dict(zip(columns, row, strict=True)), Source, strict=False) for row in rows]


def named(log: Log, name: str) -> Source:
    known = {source.name: source for source in sources(log)}
    if name not in known:
        step = f"It has {', '.join(known)}." if known else "Add one with `satchel sources add`."
        raise SatchelError(f"This project has no source {one_line(name, 60)}. {step}")
    return known[name]


def size(log: Log, source: Source) -> int:
    return int(log.db.execute("SELECT count(*) FROM threads WHERE source = ?", [source.id]).fetchone()[0])


def add(log: Log, wanted: Source) -> Source:
    """Store a source. One that is there already, by its name or else by its location, takes the new settings."""
    log.require_writable()
    if wanted.name and not re.fullmatch(NAME, wanted.name):
        raise SatchelError("A source's name is up to 40 letters, digits, dots and dashes. Choose another.")
    with log.transaction():
        known = {source.name: source for source in sources(log)}
        same = [name for name, old in known.items() if (old.kind, old.location) == (wanted.kind, wanted.location)]
        numbered = (wanted.kind + (f"-{number}" if number > 1 else "") for number in count(1))
        name = wanted.name or next(iter(same), "") or next(name for name in numbered if name not in known)
        if same and name not in same:
            raise SatchelError(f"That is already the source {same[0]}. Remove it first, to give it another name.")
        if name in known and not same and not (known[name].kind == wanted.kind in _MOVABLE):
            raise SatchelError(f"There is already a source {name}. Choose another name, or remove it first.")
        log.db.execute(
            """INSERT INTO sources (name, kind, location, private_channels, direct_messages) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (name) DO UPDATE SET location = excluded.location, unfinished = 1,
            private_channels = excluded.private_channels, direct_messages = excluded.direct_messages""",
            [name, wanted.kind, wanted.location, wanted.private_channels, wanted.direct_messages],
        )
    return named(log, name)


def start_over(log: Log, source: Source) -> None:
    """Have the next sync read every thread again. Until then they stay as they are."""
    with log.transaction():
        log.db.execute("UPDATE threads SET version = '' WHERE source = ?", [source.id])
        log.db.execute("UPDATE sources SET state = '{}', unfinished = 1 WHERE id = ?", [source.id])


def remove(log: Log, source: Source) -> int:
    """Delete a source, and every trace of its threads. Returns how many it had."""
    with for_good(log):
        # If this is cut short, the source that is left must not believe that it holds everything.
        log.db.execute("UPDATE sources SET state = '{}', unfinished = 1 WHERE id = ?", [source.id])
        keys = [key for (key,) in log.db.execute("SELECT key FROM threads WHERE source = ?", [source.id])]
        delete_threads(log, source, keys)
        with log.transaction():
            log.db.execute("DELETE FROM threads WHERE source = ?", [source.id])  # what a running sync added since
            log.db.execute("DELETE FROM sources WHERE id = ?", [source.id])
        purge_words(log)
    return len(keys)


def delete_threads(log: Log, source: Source, keys: Iterable[str]) -> int:
    rows, deleted = [(source.id, key) for key in keys], 0
    for start in range(0, len(rows), BATCH):
        with log.transaction():
            delete = "DELETE FROM threads WHERE source = ? AND key = ?"
            deleted += log.db.executemany(delete, rows[start : start + BATCH]).rowcount
    return deleted


def purge_words(log: Log) -> None:
    """Merge the index, which is what takes deleted words out of it. In steps, each a short transaction."""
    if not log.get("deleted_words"):
        return
    pages = -1000  # a negative number starts a merge of everything, and a positive one goes on with it
    while True:
        before = log.db.total_changes
        log.db.execute("INSERT INTO thread_words (thread_words, rank) VALUES ('merge', ?)", [pages])
        if log.db.total_changes - before < 2:
            break
        pages = abs(pages)
    with log.transaction():
        log.db.execute("INSERT INTO thread_words (thread_words) VALUES ('optimize')")
        log.set("deleted_words", None)
