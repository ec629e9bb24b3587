"""References: `7655bedd:e212` names one event for good."""

import re

from satchel.base.errors import NotFoundError, SatchelError
from satchel.base.text import one_line
from satchel.log.events import Call, Event, Note, Notice, Prompt, Result, kind_of
from satchel.log.store import Log, Session

_KINDS = {
    "prompt": "the user",
    "reply": "the agent",
    "thought": "the agent's reasoning",
    "summary": "a model's summary",
}


def parse_reference(text: str) -> tuple[str, int] | None:
    """The session's name, which may be empty, and the number. Brackets copied from a brief do no harm."""
    match = re.fullmatch(r"[\[`'\"]?(?:([^\s\[\]`'\"]{1,200}):)?e([0-9]{1,15})[\]`'\"]?[.,]?", text.strip())
    return (match[1] or "", int(match[2])) if match else None


def reference(session: Session, number: int) -> str:
    return f"{session.name}:e{number}"


def resolve(log: Log, sessions: list[Session], name: str, number: int) -> tuple[Session, Event]:
    """The event that a reference names, in the named session or else in the only one given."""
    if name:
        session = next((session for session in sessions if session.name == name), None) or log.find(name)
    elif len(sessions) > 1:
        raise SatchelError(f"e{number} is in many sessions. Write it as SESSION:e{number}.")
    else:
        session = sessions[0] if sessions else None
    if session is None:
        raise NotFoundError(f"There is no session {name} here. If it came from a file, add --session FILE.")
    if event := log.event(session, number):
        return session, event
    last = log.last_number(session)
    cause = "was forgotten" if 0 < number <= last else f"does not exist: the session ends at e{last}"
    raise NotFoundError(f"{reference(session, number)} {cause}.")


def describe(log: Log, session: Session, event: Event) -> str:
    """Who or what an event came from, so that data is never read as an order."""
    label = _KINDS.get(kind_of(event), kind_of(event))
    if isinstance(event, Call):
        label = f"call to {one_line(event.tool, 60)}"
    elif isinstance(event, Result):
        call = log.event(session, log.number_of(session, f"call:{event.call}") or 0)
        label = f"output (data) of {call_title(call) if isinstance(call, Call) else 'a tool'}: {event.outcome}"
        label += f", exit {event.exit_code}" if event.exit_code else ""
    elif isinstance(event, Notice):
        label = f"{event.source} text (not the user's) {one_line(event.path, 100)}".rstrip()
    elif isinstance(event, Note):
        label = f"note, {event.type}"
    elif isinstance(event, Prompt) and event.via == "answer":
        label += f', asked "{one_line(event.about, 200)}"'
    return label + (", in a subagent" if event.agent else "") + (", since rewound" if event.undone else "")


def call_title(call: Call, limit: int = 100) -> str:
    if call.command:
        return f"`{one_line(call.command, limit)}`"
    if call.action == "subagent":
        return f'subagent "{one_line(call.label, limit)}"'
    subject = call.label if call.action == "search" else ", ".join(call.paths) or call.label
    return one_line(f"{call.tool} {subject}", limit + 20)
