"""Recall for a project: deciding where a reference or a query is looked for."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from satchel.base.budget import Budget
from satchel.base.errors import NotFoundError
from satchel.base.project import find_project
from satchel.history.sessions import open_log, open_project, open_session
from satchel.log.notes import WORKTREE
from satchel.log.references import parse_reference
from satchel.log.store import Log, Session
from satchel.log.tables.threads import sources
from satchel.recall.about import threads_about
from satchel.recall.answers import Answer, Hit, open_hit, recall
from satchel.recall.search import search
from satchel.recall.threads import parse_thread_reference, search_threads, whole


def look_up(
    query: str,
    budget: Budget,
    *,
    name: str | None = None,
    everywhere: bool = False,
    about: str | None = None,
    lines: tuple[int, int] | None = None,
    page: int = 1,
    folder: Path = Path(),
) -> Answer:
    """Look in the sources, and in the named session, in all of the project's, or else in the worktree's latest.

    With a path to ask `about`, look only at the sources' threads that changed or name it.
    """
    if about is not None:
        with open_log(find_project(folder).log_path) as log:
            return threads_about(log, about, query, budget, page, folder)
    if thread := parse_thread_reference(query):
        with open_log(find_project(folder).log_path) as log:
            return open_hit(whole(log, *thread), budget, lines=lines, page=page)
    named = parse_reference(query)
    name = name or (named and named[0]) or None
    with _sessions(name, folder, everywhere=everywhere, searching=not named) as (log, sessions):
        more = [] if named or lines else _outside(log, sessions, query)
        return recall(log, sessions, query, budget, lines=lines, page=page, more=more)


@contextmanager
def _sessions(
    name: str | None, folder: Path, *, everywhere: bool, searching: bool
) -> Iterator[tuple[Log, list[Session]]]:
    project = find_project(folder)
    if everywhere:
        with open_project(project) as log:
            yield log, log.sessions()
        return
    with ExitStack() as stack:
        try:
            log, *sessions = stack.enter_context(open_session(name, folder))
        except NotFoundError:  # no agent has run here yet, and the sources may still answer
            log, sessions = stack.enter_context(open_log(project.log_path)), []
            if name or not searching or not sources(log):
                raise
        notes = log.session(WORKTREE, str(project.root)) if searching else None
        yield log, [*sessions, *filter(None, [notes])]


def _outside(log: Log, sessions: list[Session], query: str) -> list[Hit]:
    """Threads with only some of the words would crowd out a session's hits that have them all."""
    hits, complete = search_threads(log, query)
    return [] if hits and not complete and search(log, sessions, query)[1] else hits
