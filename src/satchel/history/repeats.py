"""Ids come again: some models number their calls afresh in each reply, and a side question repeats the main thread."""

from msgspec import Struct

from satchel.harnesses.content import remember
from satchel.log.events import Call, Event, Prompt, Result, Usage
from satchel.log.store import Log, Session


class CallNames(Struct):
    """What the log calls a thread's calls, by the id that each was given. It is kept between reads."""

    waiting: dict[str, list[str]] = {}  # those with no result yet, oldest first
    renamed: dict[str, str] = {}  # the latest, for an id that came again


class Repeats(Struct):
    """Keeps the events of one batch from taking the place of others."""

    log: Log
    session: Session
    names: CallNames
    is_first: bool  # the session has no events yet, so there is nothing to look up
    batch: dict[str, Event] = {}

    def tell_apart(self, events: list[Event]) -> list[Event]:
        """One record's events. A call whose id is taken becomes `ID@TIME`. A copy of another thread's is dropped."""
        for usage in (event for event in events if event.agent and isinstance(event, Usage)):
            if isinstance(other := self._in_other_thread(usage), Usage):
                if other.fill == usage.fill:
                    return []
                usage.request, usage.key = f"{usage.request}@{usage.agent}", f"{usage.key}@{usage.agent}"
        for event in events:
            self._follow(event)
            if self.names.renamed:
                self._rename(event)
        kept = [event for event in events if not (event.agent and self._in_other_thread(event))]
        self.batch.update((event.key, event) for event in kept)
        return kept

    def _follow(self, event: Event) -> None:
        waiting, renamed = self.names.waiting, self.names.renamed
        if isinstance(event, Prompt) and event.via == "prompt":
            waiting.clear()
        elif isinstance(event, Call):
            name, other = event.call, self._known(event.key)
            if other and (0 < other.time < event.time or (other.agent != event.agent and other.text != event.text)):
                name = f"{event.call}@{event.time:.3f}"
            if name != event.call or event.call in renamed:
                remember(renamed, event.call, name)
            remember(waiting, event.call, list(dict.fromkeys([*waiting.get(event.call, ()), name])), 50)
        elif isinstance(event, Result) and (names := waiting.pop(event.call, None)) and event.call in renamed:
            renamed[event.call], *rest = names
            if rest:
                waiting[event.call] = rest

    def _rename(self, event: Event) -> None:
        """The key of a call's event is its kind, the call's id, and perhaps more after a colon."""
        kind, _, rest = event.key.partition(":")
        for given, name in self.names.renamed.items():
            if isinstance(event, Call | Result) and event.call == given:
                event.call = name
            if rest == given or rest.startswith(f"{given}:"):
                event.key = f"{kind}:{name}{rest.removeprefix(given)}"

    def _in_other_thread(self, event: Event) -> Event | None:
        """What a subagent's event would replace. The main thread keeps what is its own."""
        other = self._known(event.key)
        return other if other and other.agent != event.agent else None

    def _known(self, key: str) -> Event | None:
        return self.batch.get(key) or (None if self.is_first else self.log.event_with(self.session, key))
