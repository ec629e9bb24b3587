"""A project's sessions, a line each."""

from msgspec import Struct

from satchel.activity.steps import Step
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
    state = _state(log, session, last - _TAIL)
    state = _state(log, session, 0) if state == "empty" else state  # the end may all be a subagent's
    identity = (session.name, session.harness, session.native_id, session.cwd, session.started, session.updated)
    return ListedSession(*identity, state, one_line(first, 200), last, log.skipped(session))


def _state(log: Log, session: Session, after: int) -> State:
    """That calls were made is enough for this, so what they did is not worked out."""
    calls = (call for call in log.events(session, [Call], after=after, texts=()) if isinstance(call, Call))
    said = log.events(session, (Prompt, Reply, Stop), after=after, texts=[Reply])
    return fold(session, said, (Step(call, (call.time, call.number), "") for call in calls)).state
