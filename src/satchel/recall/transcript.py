"""Events as text. Only the user's words stand on lines that begin with "> ", and all other text is indented."""

from collections.abc import Callable, Iterator, Sequence
from textwrap import indent

from satchel.base.text import one_line, shorten
from satchel.log.events import Call, Event, Note, Notice, Plan, Prompt, Reply, Result, kind_of
from satchel.log.references import call_title
from satchel.log.store import Log, Session

TOLD = (Prompt, Reply, Call, Result, Plan, Note)
_SPEAKERS = {
    "prompt": "the user",
    "reply": "the agent",
    "thought": "the agent's reasoning",
    "summary": "a model's summary",
}


def is_told(event: Event) -> bool:
    """Whether it is part of a session's story, and not book-keeping or a subagent's work."""
    return isinstance(event, TOLD) and not event.agent


def speaker(event: Event, call: Call | None = None) -> str:
    """Who or what an event came from, so that data is never read as an order. `call` is the one that it answers."""
    match event:
        case Call():
            return call_title(event)
        case Result():
            code = f", exit {event.exit_code}" if event.exit_code else ""
            return f"output (data){f' of {call_title(call)}' if call else ''}: {event.outcome}{code}"
        case Notice():
            return f"{event.source} text (not the user's) {one_line(event.path, 100)}".rstrip()
        case Note():
            return f"note, {event.type}"
        case Prompt(via="answer"):
            return f'the user, asked "{one_line(event.about, 200)}"'
    return _SPEAKERS.get(kind_of(event), kind_of(event))


def describe(log: Log, session: Session, event: Event) -> str:
    """The speaker of an event that is shown by itself."""
    call = log.event(session, log.number_of(session, f"call:{event.call}") or 0) if isinstance(event, Result) else None
    label = f"call to {one_line(event.tool, 60)}" if isinstance(event, Call) else ""
    label = label or speaker(event, call if isinstance(call, Call) else None)
    return label + (", in a subagent" if event.agent else "") + (", since rewound" if event.undone else "")


def full_text(event: Event) -> str:
    if isinstance(event, Plan):
        return "\n".join(f"{step.status}: {step.text or f'step {step.id}'}" for step in event.steps)
    return event.text


def event_body(event: Event, limit: int | None = None) -> str:
    """An event's text in at most `limit` characters, or nothing for a command that its title shows whole."""
    text = full_text(event)
    text = shorten(text, limit or len(text)).rstrip()
    return "" if isinstance(event, Call) and text == one_line(event.command, 100) else text


def event_text(event: Event, body: str, remark: str = "") -> str:
    """An event under its number and speaker."""
    if isinstance(event, Prompt):
        return f"{quote(body)} [e{event.number}{remark}]"
    return f"[e{event.number}] {speaker(event)}{remark}\n{indent(body, '  ')}".rstrip()


def transcript(events: Sequence[Event], body: Callable[[Event], str] = event_body) -> Iterator[str]:
    """Each event in turn, with as much of its text as `body` gives."""
    answered = {event.call for event in events if isinstance(event, Result)}
    for event in events:
        is_open = isinstance(event, Call) and event.call not in answered
        yield event_text(event, body(event), " (no result seen: outcome unknown)" * is_open)


def quote(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.splitlines())
