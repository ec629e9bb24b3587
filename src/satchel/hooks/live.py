"""The session that called a hook, with its log up to date."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from satchel.base.project import find_project
from satchel.harnesses.hooks import HookCall
from satchel.harnesses.transcript import Transcript
from satchel.history.ingest import catch_up, wait_for
from satchel.history.sessions import bind_notes, open_log
from satchel.log.events import BRIEF_OPENING, Base, Event, Notice
from satchel.log.store import Log, Session, explain
from satchel.log.tables import hook_texts

LOCK_SECONDS = 1


class Live(Struct):
    log: Log
    session: Session
    lagging: Transcript | None = None  # its transcript, if that may be behind the hook

    def wait(self, is_logged: Callable[[], object]) -> None:
        if transcript := self.lagging:
            wait_for(lambda: is_logged() or (catch_up(self.log, transcript) and is_logged()))

    def last(self, *kinds: type[Base]) -> Event | None:
        return self.log.last(self.session, *kinds)

    def briefs(self, after: int) -> list[Event]:
        """Those that the main thread was sent since that event."""
        notices = self.log.events(self.session, [Notice], after=after)
        return [notice for notice in notices if not notice.agent and BRIEF_OPENING in notice.text]

    def keep(self, name: str, text: str, occasion: str = "") -> None:
        hook_texts.keep(self.log, self.session, name, text, occasion)

    def drop(self, *names: str) -> None:
        hook_texts.drop(self.log, self.session, *names)

    def kept(self, name: str, occasion: str | None = None) -> hook_texts.Kept | None:
        return hook_texts.kept(self.log, self.session, name, occasion)


@contextmanager
def open_project_log(call: HookCall) -> Iterator[Log]:
    with open_log(call.project.log_path, timeout=LOCK_SECONDS) as log:
        if not log.writable:
            call.trouble = f"The log {log.path} cannot be written. Check its folder's permissions and free space."
        yield log


@contextmanager
def open_live(call: HookCall, transcript: Transcript, *, lags: bool) -> Iterator[Live]:
    """A locked or full log is copied: the model still gets its text, and the log catches up later."""
    if transcript.cwd and Path(transcript.cwd).is_dir():  # a session belongs where it started, wherever its shell is
        call.folder, call.project = Path(transcript.cwd), find_project(transcript.cwd)
    else:
        transcript = replace(transcript, cwd=str(call.folder))
    with open_project_log(call) as log:
        try:
            with log.transaction():
                pass  # meet a lock here, once, and not half-way through
            session = catch_up(log, transcript)
            bind_notes(log, call.project)
        except sqlite3.OperationalError as error:
            call.trouble = str(explain(error, log.path))
            if not _can_read(log):
                raise
            log.writable = False
            session = catch_up(log, transcript)
            bind_notes(log, call.project)
        yield Live(log, session, transcript if lags else None)


def _can_read(log: Log) -> bool:
    """Copying a database waits without end for a writer that shuts readers out."""
    try:
        log.get("")
    except sqlite3.OperationalError:
        return False
    return True
