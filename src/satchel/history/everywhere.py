"""Sessions of any project, for a person."""

from bisect import insort
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from satchel.base.errors import UnknownNameError
from satchel.base.progress import Progress, no_progress
from satchel.base.project import Project
from satchel.harnesses.transcript import Transcript
from satchel.history.ingest import catch_up
from satchel.history.listing import ListedSession, is_listed, listed_session
from satchel.history.projects import locate, open_keyed, project_folder, unread_by_log
from satchel.history.sessions import expire, open_log, open_session
from satchel.log.store import Log, Session
from satchel.recall.query import Filter
from satchel.recall.transcript import TOLD


def recent_sessions(
    only: Filter, limit: int | None, project: Project | None = None, progress: Progress = no_progress
) -> tuple[list[ListedSession], bool]:
    """The newest sessions of one project or all, and whether there may be more. Older transcripts are not read."""
    chosen, more = _newest(only, limit, project, progress)
    found: list[ListedSession] = []
    for path, run in groupby(chosen, key=lambda entry: entry[0]):
        with open_log(path) as log:
            expire(log)
            folder = str(project.root if project else project_folder(log))
            for _, session in run:
                progress("Reading what they did", len(found), len(chosen))
                found.append(replace(listed_session(log, session), project=folder, project_key=path.parent.name))
    return found, more


def _newest(
    only: Filter, limit: int | None, project: Project | None, progress: Progress
) -> tuple[list[tuple[Path, Session]], bool]:
    queue: list[tuple[float, Path, Transcript | Session]] = []
    for path, transcripts in unread_by_log(project).items():
        queue += [(transcript.modified, path, transcript) for transcript in transcripts]
        if path.exists():
            with open_log(path) as log:
                queue += [(session.updated, path, session) for session in log.sessions()]
    # Nothing in a file is newer than the file, so the reading can stop at one that is too old.
    queue = sorted((entry for entry in queue if entry[0] >= (only.since or 0)), key=lambda entry: -entry[0])
    found: list[tuple[Path, Session]] = []
    seen: set[tuple[Path, int]] = set()
    for path, run in groupby(enumerate(queue), key=lambda entry: entry[1][1]):
        with open_log(path) as log:
            for done, (moment, _, item) in run:
                if limit and len(found) >= limit and moment <= found[limit - 1][1].updated:
                    return found[:limit], True
                progress("Reading transcripts", done, len(queue))
                session = catch_up(log, item) if isinstance(item, Transcript) else item
                if (path, session.id) not in seen and log.holds(session, *TOLD) and is_listed(log, session, only):
                    insort(found, (path, session), key=lambda entry: -entry[1].updated)
                seen.add((path, session.id))
    return found[:limit], len(found) > (limit or len(found))


@contextmanager
def open_anywhere(name: str | None) -> Iterator[tuple[Log, Session]]:
    """As `open_session`, but a name that this project lacks is looked for in the others."""
    with ExitStack() as stack:
        try:
            opened = stack.enter_context(open_session(name))
        except UnknownNameError:
            assert name
            opened = stack.enter_context(open_keyed(locate(name).parent.name, name))
        yield opened
