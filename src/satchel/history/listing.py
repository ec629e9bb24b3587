"""A project's sessions, a line each."""

import re
import time
from typing import Literal

from msgspec import Struct

from satchel.activity.steps import Step
from satchel.base.project import find_project
from satchel.brief.facts import State
from satchel.brief.fold import fold
from satchel.harnesses.transcript import is_folder_name
from satchel.history.sessions import unanswered
from satchel.log.events import Call, Prompt, Reply, Stop
from satchel.log.notes import WORKTREE
from satchel.log.store import Log, Session
from satchel.recall.conversation import overview, passes
from satchel.recall.query import Filter

_TAIL = 200
_QUIET_SECONDS = 900  # after this long without a record, a turn that has not ended is taken to be cut off

Status = Literal["working", "waits for you", "cut off", "done"]


class ListedSession(Struct, kw_only=True):
    name: str
    harness: str
    id: str  # the harness's own
    title: str
    status: Status
    state: State  # how its last turn ended
    started: float
    updated: float
    folder: str  # where it began
    worktree: str  # where it last worked
    branch: str
    pull_request: int | None
    request: str  # the first
    last_request: str
    events: int
    skipped: int
    project: str = ""  # its folder
    project_key: str = ""


def is_listed(log: Log, session: Session, only: Filter) -> bool:
    return session.harness != WORKTREE and passes(log, session, only)


def listed_session(log: Log, session: Session) -> ListedSession:
    last, about = log.last_number(session), overview(log, session)
    state = _state(log, session, last - _TAIL)
    state = _state(log, session, 0) if state == "empty" else state  # the end may all be a subagent's
    return ListedSession(
        name=session.name,
        harness=session.harness,
        id=session.native_id,
        title=about.title,
        status=_status(log, session, state),
        state=state,
        started=session.started,
        updated=session.updated,
        folder=session.cwd,
        worktree=_worktree(about.folder, session.cwd),
        branch=about.branch,
        pull_request=about.pull_request,
        request=about.request,
        last_request=about.last_request,
        events=last,
        skipped=log.skipped(session),
    )


def _worktree(latest: str, first: str) -> str:
    """A call's folder counts if it is in a repository, and not some scratch folder."""
    if is_folder_name(latest) and (project := find_project(latest)).git_dir:
        return str(project.root)
    return first


def _status(log: Log, session: Session, state: State) -> Status:
    if state == "working":
        # Every harness's tool for asking the user takes an argument of this name.
        if any(
            call.action == "propose" or call.text.startswith("questions:") for call in unanswered(log, session)[-1:]
        ):
            return "waits for you"
        return "working" if session.updated > time.time() - _QUIET_SECONDS else "cut off"
    if state == "answered" and (reply := log.last(session, Reply)):
        closing = re.split(r"\n\s*\n(?![-*\d])", reply.text.strip())[-1]  # a list of choices goes with its question
        return "waits for you" if re.search(r"(?m)[?？][*_)]*(?:$| )", closing) else "done"
    return "cut off" if state in ("interrupted", "error") else "done"


def _state(log: Log, session: Session, after: int) -> State:
    """That calls were made is enough for this, so what they did is not worked out."""
    calls = (call for call in log.events(session, [Call], after=after, texts=()) if isinstance(call, Call))
    said = log.events(session, (Prompt, Reply, Stop), after=after, texts=[Reply])
    return fold(session, said, (Step(call, (call.time, call.number), "") for call in calls)).state
