"""Which session is calling. One server can outlive a session, and several sessions can share a worktree."""

import os
import time
from collections.abc import Mapping
from itertools import takewhile

from satchel.base.errors import SatchelError
from satchel.base.project import Project, find_project
from satchel.harnesses.transcript import Transcript
from satchel.history.ingest import catch_up
from satchel.history.sessions import discover, open_log, unanswered
from satchel.log.events import Call

ACTIVE_SECONDS = 3600
LAG_SECONDS = 1  # transcripts are written in the background


def calling_session(tool: str, words: str, meta: Mapping[str, object]) -> str | None:
    """The session that waits for this call, or None for the worktree's latest.

    In `meta`, Codex names the session and Claude Code the call. For the others, the tool and its words must tell.
    """

    def is_this(call: Call) -> bool:
        if use := meta.get("claudecode/toolUseId"):
            return call.call == use
        return "satchel" in call.tool and call.tool.endswith(tool) and words in call.text

    project = find_project()
    active = _active(project)
    # Claude Code's first call can come before its transcript is on disk, when the only one there is another's.
    launcher = os.environ.get("CLAUDE_CODE_SESSION_ID")
    may_be_unwritten = "claudecode/toolUseId" in meta and [one.session for one in active] != [launcher]
    if len(active) < 2 and not may_be_unwritten:
        return None
    if stated := next((one.session for one in active if one.session == meta.get("sessionId")), None):
        return stated
    until = time.monotonic() + LAG_SECONDS
    with open_log(project.log_path) as log:
        while True:
            is_last_try = time.monotonic() > until
            sessions = [catch_up(log, transcript) for transcript in _active(project)]
            names = {session.name for session in sessions if any(map(is_this, unanswered(log, session)))}
            if len(names) > 1:
                raise SatchelError("Two sessions here are making this same call. Try again, or pass `session`.")
            if names or is_last_try:
                return min(names, default=None)
            time.sleep(0.05)


def _active(project: Project) -> list[Transcript]:
    recent = takewhile(lambda one: one.modified > time.time() - ACTIVE_SECONDS, discover(project))
    return [one for one in recent if find_project(one.cwd).root == project.root]
