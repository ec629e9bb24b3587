"""The session that called a hook, with its log up to date."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from satchel.base.errors import SatchelError
from satchel.base.project import find_project
from satchel.harnesses.hooks import HookCall
from satchel.harnesses.transcript import Transcript
from satchel.history.ingest import catch_up, wait_for
from satchel.history.sessions import bind_notes, open_log
from satchel.log.events import BRIEF_OPENING, Base, Event, Notice
from satchel.log.file import explain
from satchel.log.store import Log, Session
from satchel.log.tables import hook_texts

LOCK_SECONDS = 1
_NO_LOG = " The log could not be opened, so notes may be missing and references may be off: search with recall."


class Live(Struct):
    log: Log
    session: Session
    transcript: Transcript
    lags: bool = False  # the transcript may be behind the hook
    caveat: str = ""  # what a brief must say of how it was made

    def wait(self, is_logged: Callable[[], object]) -> None:
        if self.lags:
            wait_for(lambda: is_logged() or (catch_up(self.log, self.transcript) and is_logged()))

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
    """A locked or full log is copied, and one that cannot be read is done without. The model still gets its text."""
    if transcript.cwd and Path(transcript.cwd).is_dir():  # a session belongs where it started, wherever its shell is
        call.folder, call.project = Path(transcript.cwd), find_project(transcript.cwd)
    else:
        transcript = replace(transcript, cwd=str(call.folder))
    with ExitStack() as stack:
        try:
            log, caveat = stack.enter_context(open_project_log(call)), ""
            session = _caught_up(call, log, transcript)
        except (SatchelError, sqlite3.Error) as error:
            call.trouble = call.trouble or str(error)
            log, caveat = stack.enter_context(Log()), _NO_LOG
            log.writable = False
            session = catch_up(log, transcript)
        yield Live(log, session, transcript, lags, caveat)


def _caught_up(call: HookCall, log: Log, transcript: Transcript) -> Session:
    try:
        with log.transaction():
            pass  # meet a lock here, once, and not half-way through
        session = catch_up(log, transcript)
        bind_notes(log, call.project)
    except sqlite3.OperationalError as error:
        call.trouble = str(explain(error, log.path))
        log.get("")  # fail now if readers are shut out too, since a copy would wait without end
        log.writable = False
        session = catch_up(log, transcript)
        bind_notes(log, call.project)
    return session
