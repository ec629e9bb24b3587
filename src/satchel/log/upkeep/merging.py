"""Bringing sessions from another log or an export into this one. What was forgotten here stays forgotten."""

import zlib
from collections.abc import Iterable, Iterator

from satchel.log import forgotten, notes
from satchel.log.events import Event, Note
from satchel.log.forget import erase
from satchel.log.rows import Tombstone
from satchel.log.store import Log, Session
from satchel.log.tables import cursors, proposals, threads
from satchel.log.upkeep.rewriting import rewrite

_MADE_BY_EVENTS = ("events", "requests", "quarters", "revisions", "proposal_events", "hook_texts")


def entries(log: Log, session: Session) -> Iterator[Event | Tombstone]:
    """Something for each of a session's numbers, in order."""
    keys = dict(log.db.execute("SELECT number, key FROM events WHERE kind = 'forgotten' AND session = ?", [session.id]))
    events, last = log.events(session), log.last_number(session)
    event = next(events, None)
    for number in range(1, last + 1):
        if event and event.number == number:
            yield event
            event = next(events, None)
        else:
            yield Tombstone(keys.get(number) or "", number)


def counterpart(log: Log, theirs: Session, first_key: str) -> Session:
    """The same session here, made if it is new. Names that people choose, as for a Window, repeat by chance."""
    native_id, same = theirs.native_id, log.session(theirs.harness, theirs.native_id)
    may_differ = same and first_key and log.last_number(same) and theirs.harness != notes.WORKTREE
    if same and may_differ and not (log.number_of(same, first_key) or cursors.transcripts(log, same)):
        native_id += f"@{zlib.crc32(first_key.encode()):08x}"
    return log.start(theirs.harness, native_id, theirs.cwd, theirs.name)


def merge(
    log: Log, session: Session, incoming: Iterable[Event | Tombstone], *, updates: bool = False, forgets: bool = False
) -> int:
    """Add what the session lacks, and return how many events that is. A session that was empty keeps their numbers.

    With `updates`, an event that it has takes the incoming form. With `forgets`, a tombstone removes its event.
    """
    last, gone, closed, undone = log.last_number(session), [], [], []

    def wanted() -> Iterator[Event | Tombstone]:
        for entry in incoming:
            known = log.number_of(session, entry.key) if entry.key else entry.number * (entry.number <= last)
            if isinstance(entry, Tombstone):
                gone.extend([known] if known and forgets else [])
            elif entry.undone:
                undone.append(entry.key)
            if known and isinstance(entry, Note):
                closed.extend([known] * entry.closed)
            elif not known or (updates and entry.key and not isinstance(entry, Tombstone)):
                yield entry

    with log.transaction():
        log.append(session, wanted())
        if gone:
            erase(log, session, gone)
        for number in closed:
            log.close_note(session, number)
        log.db.executemany(
            "UPDATE events SET undone = 1 WHERE session = ? AND key = ?", [(session.id, k) for k in undone]
        )
    added = "SELECT count(*) FROM events WHERE session = ? AND number > ? AND kind != 'forgotten'"
    return int(log.db.execute(added, [session.id, last]).fetchone()[0])


def absorb(log: Log, other: Log) -> int:
    """Take in all that another log holds, in one transaction. Returns how many sessions it had."""
    rewrite(other, forgotten.scrubber())
    with log.transaction():
        for theirs in other.every_session():
            ours = counterpart(log, theirs, next(entries(other, theirs), Tombstone()).key)
            is_new = not log.last_number(ours)
            merge(log, ours, entries(other, theirs), forgets=True)
            if is_new:  # positions and numbers hold only there
                _copy_rows(log, ours, other, theirs)
        proposals.absorb(log, other)
        threads.absorb(log, other)
    return len(other.sessions())


def _copy_rows(log: Log, ours: Session, other: Log, theirs: Session) -> None:
    query = "SELECT t.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table' AND c.name = 'session'"  # noqa: E501
    for table in {name for (name,) in other.db.execute(query)}.difference(_MADE_BY_EVENTS):
        found = other.db.execute(f"SELECT * FROM {table} WHERE session = ?", [theirs.id])
        names = [column[0] for column in found.description]
        insert = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join(f':{name}' for name in names)})"
        log.db.executemany(insert, (dict(zip(names, row, strict=True)) | {"session": ours.id} for row in found))
