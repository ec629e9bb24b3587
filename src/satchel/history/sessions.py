"""Finding the session that a person means, and bringing its log up to date."""

import heapq
import os
import shlex
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from satchel.base import settings
from satchel.base.errors import NotFoundError, SatchelError, UnknownNameError
from satchel.base.project import Project, find_project, folder_key, satchel_folder
from satchel.base.text import one_line
from satchel.harnesses import records, registry
from satchel.harnesses.transcript import Transcript, is_folder_name, modified
from satchel.history.ingest import catch_up, continues
from satchel.history.worktrees import was_worktree
from satchel.log.events import Call, Prompt, Result
from satchel.log.file import WAIT, explain
from satchel.log.forget import LogSettings, discard, expire_backups, expire_output
from satchel.log.notes import unbound
from satchel.log.store import Log, Session, bare_id
from satchel.log.tables import cursors

FILE_LOG_SECONDS = 7 * 86_400
RECEIPT_SECONDS = 900
RECENT_SECONDS = 30 * 86_400  # a file that cannot be read and is older than this is nobody's latest session
LAST_EVENTS = 100


def identify(path: Path, harness: str | None = None) -> list[Transcript]:
    """The sessions in a file, newest first. Only a database holds several."""
    known = [registry.harness(harness)] if harness else registry.harnesses()
    return records.identify(path, (one.transcripts for one in known))


def discover(project: Project | None, unread: list[Transcript] | None = None) -> Iterator[Transcript]:
    """The sessions that the harnesses still hold, newest first: this project's, or everyone's.

    Files that are met on the way and cannot be read are added to `unread`.
    """
    roots = project.session_folders() if project else None
    found = [harness.transcripts.discover(roots) for harness in registry.harnesses()]
    owns = project.owner_test() if project else lambda *_: True
    for transcript in heapq.merge(*found, key=lambda transcript: -transcript.modified):
        if transcript.problem and unread is not None:
            unread.append(transcript)
        if is_folder_name(transcript.cwd) and (
            project is None or owns(transcript.cwd, transcript.modified) or was_worktree(project, transcript)
        ):
            yield transcript


def unreadable_sessions(project: Project | None) -> dict[str, bool]:
    """A sentence for each harness that holds files which may be this project's sessions, and cannot be read.

    With each goes whether one of those files is recent.
    """
    unread: list[Transcript] = []
    list(discover(project, unread))
    return _told(unread)


def _told(unread: list[Transcript]) -> dict[str, bool]:
    sentences = {}
    for name in dict.fromkeys(one.harness for one in unread):
        first, *more = (one for one in unread if one.harness == name)
        what = f"{first.path}{f' and {len(more):,} more' if more else ''}"
        sentence = f"A session of {registry.harness(name).title} cannot be read from {what}: {first.problem}"
        sentences[sentence] = first.modified > time.time() - RECENT_SECONDS
    return sentences


@contextmanager
def open_log(path: Path, *, timeout: float = WAIT) -> Iterator[Log]:
    """A log, with any fault in it turned into an error that names it."""
    try:
        with Log(path, timeout=timeout) as log:
            if not log.is_masked and timeout >= WAIT:
                from satchel.log.upkeep.rewriting import remask

                log.despite_full_disk(lambda: remask(log))
            yield log
    except sqlite3.Error as error:
        raise explain(error, path) from error


@contextmanager
def open_project(project: Project) -> Iterator[Log]:
    """The project's log, with all its sessions up to date."""
    with open_log(project.log_path) as log:
        for transcript in reversed(list(discover(project))):
            catch_up(log, transcript)
        expire(log)
        yield log


@contextmanager
def open_session(name: str | None, folder: Path | str = ".") -> Iterator[tuple[Log, Session]]:
    """A session, up to date: by its name or id, by its transcript's path, or else the worktree's latest."""
    project = find_project(folder)
    if name and names_file(name):
        transcript = identify(Path(name))[0]
        with open_log(project.log_path if _is_own(project, transcript) else _file_log(transcript)) as log:
            yield log, catch_up(log, transcript)
    else:
        with open_log(project.log_path) as log:
            bind_notes(log, project)
            session = named_session(log, project, name) if name else _latest(log, project)
            expire(log)
            yield log, session


def names_file(name: str) -> bool:
    endings = (".json", ".jsonl", ".gz", ".zst", ".db")
    return os.path.isfile(name) or "/" in name or os.sep in name or name.endswith(endings)  # noqa: PTH113


def opener_for(log: Log, name: str | None) -> str:
    """How to open a reference in a file from elsewhere. Empty for the project's own sessions."""
    if name and log.path and log.path.parent == satchel_folder("cache") / "files":
        return f"satchel recall e1 --session {shlex.quote(name)}"
    return ""


def expire(log: Log) -> None:
    expire_backups(log)
    days = settings.load("log", LogSettings, None).keep_output_days
    if log.despite_full_disk(lambda: expire_output(log, days)):
        from satchel.recall.index.store import clear

        clear(log)


def no_sessions(project: Project | None) -> str:
    """Where Satchel looked, and what to do next."""
    places = [
        f"  {one.title}: {', '.join(map(str, one.transcripts.places())) or 'its own folder'}"
        for one in registry.harnesses()
    ]
    steps = ["Work with one of them, and then run this again. `satchel brief FILE` reads a transcript from anywhere."]
    steps += ["`satchel sessions --everywhere` lists the sessions of your other projects."] * bool(project)
    where = f"in {project.root}" if project else "on this machine"
    return "\n".join([f"No agent session has run {where}. Satchel looked in:", *places, *steps])


def bind_notes(log: Log, project: Project) -> None:
    """Read the sessions that may have written this worktree's unbound notes, so that none is shown in another."""
    times = [note.time for _, note in unbound(log, project.root) if not note.closed]
    # A receipt reaches its transcript within moments. Notes that were looked for after that are a person's own.
    since = min((moment for moment in times if moment > (log.get("notes_sought") or 0) - RECEIPT_SECONDS), default=0)
    if since:
        began = time.time()
        for transcript in takewhile(lambda transcript: transcript.modified >= since - 2, discover(project)):
            catch_up(log, transcript)
        log.despite_full_disk(lambda: log.set("notes_sought", began))


def refresh(log: Log, session: Session) -> Session:
    """Read what is new in a session that the log already knows. Its transcript may be gone."""
    for path in cursors.transcripts(log, session):
        try:
            found = identify(path, session.harness)
        except SatchelError:
            continue
        for transcript in found:
            if transcript.session == session.native_id and not transcript.agent:
                session = catch_up(log, transcript)
    return session


def named_session(log: Log, project: Project, name: str) -> Session:
    if (session := log.find(name)) and name in (session.name, session.native_id) and log.last_number(session):
        return refresh(log, session)
    for transcript in discover(project):
        if bare_id(transcript.session).startswith(bare_id(name)[:8]):
            catch_up(log, transcript)
    if session := log.find(name):
        return session
    raise UnknownNameError(
        f"This project has no session {one_line(name, 80)}. `satchel sessions` lists those that it has."
    )


def _latest(log: Log, project: Project) -> Session:
    def here(cwd: str) -> bool:
        return is_folder_name(cwd) and project.is_worktree_of(cwd)

    def newest() -> Session | None:
        return next((s for s in log.sessions() if (here(s.cwd) or s.id in read) and log.holds(s, Prompt, Call)), None)

    read: dict[int, Session] = {}
    unread: list[Transcript] = []
    best = newest()
    for transcript in discover(project, unread):
        if best and transcript.modified < min(best.updated, time.time()) - 60:
            break  # nothing in a file is newer than the file
        if here(log.relocated(transcript.cwd)) or here(transcript.moved_to):
            session = catch_up(log, transcript)
            read[session.id] = session
            best = newest()
    if unread and unread[0].modified > max(best.updated + 60 if best else 0, time.time() - RECENT_SECONDS):
        step = f"Name the latest that can be read, {best.name}, or" if best else "Name a transcript, or"
        raise SatchelError(f"{min(_told(unread[:1]))}. It may be the latest. {step} upgrade Satchel.")
    if best is None:
        raise NotFoundError(no_sessions(project))
    if len(read) > 1 and len(asking := [one for one in read.values() if _runs_satchel(log, one)]) == 1:
        return asking[0]  # of sessions at work side by side, the one whose shell this is
    return best if best.id in read else refresh(log, best)


def _runs_satchel(log: Log, session: Session) -> bool:
    from satchel.activity.lines import satchel_commands

    return any(satchel_commands(call) for call in unanswered(log, session) if call.time > time.time() - RECEIPT_SECONDS)


def unanswered(log: Log, session: Session) -> list[Call]:
    """The recent calls that have no result yet."""
    events = list(log.events(session, [Call, Result], after=log.last_number(session) - LAST_EVENTS))
    answered = {event.call for event in events if isinstance(event, Result) and event.outcome != "running"}
    return [event for event in events if isinstance(event, Call) and event.call not in answered]


def _is_own(project: Project, transcript: Transcript) -> bool:
    """A copy of one of this project's transcripts, which may be cut or changed, is still a file from elsewhere."""
    if not is_folder_name(transcript.cwd) or not project.owner_test()(transcript.cwd, transcript.modified):
        return False
    found = registry.harness(transcript.harness).transcripts.discover(project.session_folders())
    return any(other.path.resolve() == transcript.path for other in found)


def _file_log(transcript: Transcript) -> Path:
    """A log of its own for a file from elsewhere. It mirrors the file, so it goes when the file is replaced."""
    folder = satchel_folder("cache") / "files"
    path = folder / f"{folder_key(transcript.path)}.db"
    with suppress(OSError):
        for old in folder.glob("*.db"):
            if modified(old) < time.time() - FILE_LOG_SECONDS and old != path:
                discard(old)
        if path.exists() and not _mirrors(path, transcript):
            discard(path)
    return path


def _mirrors(path: Path, transcript: Transcript) -> bool:
    try:
        with Log(path) as log:
            return continues(log, transcript)
    except (sqlite3.DatabaseError, SatchelError):
        return False
