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
from satchel.history.sessions import discover, open_log, unanswered
from satchel.log.events import Call

ACTIVE_SECONDS = 3600
LAG_SECONDS = 1  # transcripts are written in the background


def calling_session(tool: str, words: str, meta: Mapping[str, object]) -> str | None:
    """The session that waits for this call, or None for the worktree's latest.

    Some harnesses name the session or the call in `meta`. For the others, the tool and its words must tell.
    """
    caller = next(filter(None, (harness.caller(meta) for harness in registry.harnesses())), Caller())

    def is_this(call: Call) -> bool:
        if caller.call:
            return call.call == caller.call
        return "satchel" in call.tool and call.tool.endswith(tool) and words in call.text

    def waiting() -> set[str]:
        sessions = [catch_up(log, transcript) for transcript in _active(project)]
        return {session.name for session in sessions if any(map(is_this, unanswered(log, session)))}

    project = find_project()
    active = [transcript.session for transcript in _active(project)]
    # A first call can come before its transcript is on disk, when the only one there is another's.
    if len(active) < 2 and not (caller.call and active != [caller.launcher]):
        return None
    if caller.session in active:
        return caller.session
    with open_log(project.log_path) as log:
        names = wait_for(waiting, LAG_SECONDS)
    if len(names) > 1:
        raise SatchelError("Two sessions here are making this same call. Try again, or pass `session`.")
    return min(names, default=None)


def _active(project: Project) -> list[Transcript]:
    recent = takewhile(lambda one: one.modified > time.time() - ACTIVE_SECONDS, discover(project))
    return [one for one in recent if find_project(one.cwd).root == project.root]
