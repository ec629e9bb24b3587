"""Adding, listing and closing notes from outside a session, as the command line and the MCP server do."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct

from satchel.base.errors import NotFoundError, SatchelError
from satchel.base.project import find_project
from satchel.base.text import one_line
from satchel.brief.notes import changed_evidence, is_stale, make_note, note_line
from satchel.history.sessions import open_log, open_session
from satchel.log import notes
from satchel.log.events import NoteKind
from satchel.log.file import WAIT
from satchel.log.references import parse_reference, reference
from satchel.log.store import Log, Session

_WAIT = 2  # seconds for a busy log, before the note is printed instead

Caller = Literal["agent", "person", "unknown"]


class ListedNote(Struct):
    ref: str
    kind: NoteKind
    text: str
    evidence: list[str]
    stale: bool
    line: str


def add(text: str, kind: NoteKind, evidence: Sequence[str], folder: Path, caller: Caller = "agent") -> str:
    """Where a note cannot be stored, an agent's transcript can carry it, and nothing can carry a person's."""
    note, project = make_note(text, kind, evidence, folder), find_project(folder)
    try:
        with open_log(project.log_path, timeout=_WAIT if caller == "agent" else WAIT) as log:
            if caller == "unknown" and not (log.writable or log.is_full):  # as in an agent's sandbox
                return notes.unstored(note)
            return notes.store_note(log, project.root, note)
    except SatchelError as error:
        if caller != "agent":
            raise SatchelError(f"The note was not stored. {error}") from error
        return notes.unstored(note)


def listed(name: str | None, folder: Path) -> list[ListedNote]:
    with _opened(name, folder) as (log, sessions):
        held = [(session, note) for session in sessions for note in notes.notes_in(log, session)]
        held += notes.unbound(log, find_project(folder).root)
    changed = changed_evidence([note for _, note in held if not note.closed], folder)
    return [
        ListedNote(
            reference(session, note.number),
            note.type,
            note.text,
            [evidence.source for evidence in note.evidence],
            is_stale(note, changed),
            note_line(note, changed),
        )
        for session, note in sorted(held, key=lambda entry: entry[1].time)
        if not note.closed
    ]


def close(target: str, name: str | None, folder: Path) -> str:
    named = parse_reference(target)
    with _opened(name or (named and named[0]) or None, folder) as (log, sessions):
        return f"Closed: {one_line(notes.close_note(log, sessions, target).text, 100)}"


@contextmanager
def _opened(name: str | None, folder: Path) -> Iterator[tuple[Log, list[Session]]]:
    """Notes can be kept before any session has run."""
    with ExitStack() as stack:
        try:
            log, session = stack.enter_context(open_session(name, folder))
            sessions = [session] * (session.harness != notes.WORKTREE)
        except NotFoundError:
            log, sessions = stack.enter_context(open_log(find_project(folder).log_path)), []
        yield log, sessions
