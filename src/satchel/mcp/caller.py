"""Which session is calling. One server can outlive a session, and several sessions can share a worktree."""

import time
from collections.abc import Mapping
from itertools import takewhile

from satchel.base.errors import SatchelError
from satchel.base.project import Project, find_project
from satchel.harnesses import registry
from satchel.harnesses.harness import Caller
from satchel.harnesses.transcript import Transcript
from satchel.history.ingest import catch_up, wait_for
from satchel.history.listing import listed_session
from satchel.history.sessions import discover, open_log, unanswered
from satchel.log.events import Call
from satchel.log.notes import WORKTREE

ACTIVE_SECONDS = 3600
LAG_SECONDS = 1  # transcripts are written in the background


def calling_session(tool: str, words: str, meta: Mapping[str, object], client: str = "") -> str | None:
    """The session that waits for this call, or None if that cannot be told.

    Some harnesses name the session or the call in `meta`. For the others, the tool and its words must tell, or else
    the name that the `client` gave, if only one session of that harness is in the middle of a turn.
    """
    caller = next(filter(None, (harness.caller(meta) for harness in registry.harnesses())), Caller())
    harness = next(
        (name for name, title in registry.titles().items() if client.startswith(title.lower().replace(" ", "-"))), ""
    )

    def is_this(call: Call) -> bool:
        if caller.call:
            return call.call == caller.call
        return "satchel" in call.tool and call.tool.endswith(tool) and words in call.text

    def waiting() -> set[str]:
        active = [catch_up(log, transcript) for transcript in _active(project)]
        sessions = [session for session in active if harness in ("", session.harness)]
        if caller.session:
            return {session.name for session in sessions if session.native_id == caller.session}
        names = {session.name for session in sessions if any(map(is_this, unanswered(log, session)))}
        if names or caller.call or not harness:
            return names
        here = [session for session in sessions if find_project(session.cwd).root == project.root]
        at_work = {one.name for one in here if len(here) == 1 or listed_session(log, one).status == "working"}
        return at_work if len(at_work) == 1 else set()

    project = find_project()
    with open_log(project.log_path) as log:
        names = wait_for(waiting, LAG_SECONDS if harness or caller != Caller() or _active(project) else 0)
        if len(names) > 1:
            raise SatchelError("Two sessions here are making this same call. Try again, or pass `session`.")
    return min(names, default=None)


def unknown_caller() -> str:
    with open_log(find_project().log_path) as log:
        latest = [f"{one.name} ({one.harness})" for one in log.sessions() if one.harness != WORKTREE][:3]
    names = f" The latest here: {', '.join(latest)}." if latest else ""
    return f'Satchel cannot tell which session is yours. Name one in `session`, or recall with session="all".{names}'


def _active(project: Project) -> list[Transcript]:
    return list(takewhile(lambda one: one.modified > time.time() - ACTIVE_SECONDS, discover(project)))
