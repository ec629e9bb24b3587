"""A project's sessions, a line each."""

from msgspec import Struct

from satchel.base.text import one_line
from satchel.brief.facts import State
from satchel.brief.fold import fold
from satchel.log.events import Call, Prompt, Reply, Stop
from satchel.log.notes import WORKTREE
from satchel.log.store import Log, Session

_TAIL = 200


class ListedSession(Struct):
    name: str
    harness: str
    id: str  # the harness's own
    folder: str
    started: float
    updated: float
    state: State
    request: str  # the first
    events: int
    skipped: int


def list_sessions(log: Log) -> list[ListedSession]:
    return [_listed(log, session) for session in log.sessions() if session.harness != WORKTREE]


def _listed(log: Log, session: Session) -> ListedSession:
    last = log.last_number(session)
    first = next((prompt.text for prompt in log.events(session, [Prompt]) if not prompt.undone), "")
    kinds = (Prompt, Reply, Call, Stop)
    state = fold(session, log.events(session, kinds, after=last - _TAIL, texts=[Reply])).state
    if state == "empty":  # the end may all be a subagent's
        state = fold(session, log.events(session, kinds, texts=())).state
    identity = (session.name, session.harness, session.native_id, session.cwd, session.started, session.updated)
    return ListedSession(*identity, state, one_line(first, 200), last, log.skipped(session))
