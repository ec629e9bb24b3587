"""What the adapters share. One adapter serves many conversations, and its Windows are only a cache."""

from collections.abc import Mapping, Sequence
from threading import RLock
from typing import Any
from uuid import uuid4

from msgspec import Struct

from satchel.window.errors import WindowError
from satchel.window.formats.messages import Json
from satchel.window.window import Window

KEPT = 200  # the one used longest ago goes first; if it comes back, its history and its state give the same view
RETRIES = 3  # after an overflow, each with a smaller view


class Conversation(Struct):
    """Each method takes the history that it is about, so nothing reaches it from another that had the same name."""

    window: Window
    history: list[Any] = []  # as Window reads it, at the latest request
    source: list[Any] = []  # the framework's own messages then
    known: list[Json] = []  # the states that the framework last gave and was given
    owner: object = None  # the caller's own object for the latest request, where only a history identifies it

    def restore(self, stored: Json | None) -> Window:
        """Take up the state that the framework has kept, unless the Window is as far already."""
        if stored and stored not in self.known:
            self.window.state = stored
            self.known = [stored]
        return self.window

    def answered(self, history: Sequence[Any], usage: object, model: str) -> Json:
        """Log a reply, and return the state to keep."""
        with self.window.lock:
            self.window.track(history)
            self.window.record(usage, model=model)
            self.known = [*self.known[-1:], self.window.state]
            return self.known[-1]

    def run_tool(self, history: Sequence[Any], name: str, arguments: object) -> str:
        if name == "note":  # it is only checked: the call in the history is the note
            return Window(self.window.budget).run_tool(name, arguments)
        with self.window.lock:
            self.window.track(history)
            return self.window.run_tool(name, arguments)

    def continues(self, source: Sequence[Any]) -> bool:
        """Whether these messages of the framework's are the latest request's, and more."""
        return bool(self.source) and list(source[: len(self.source)]) == self.source

    def is_open_to(self, source: Sequence[Any], owner: object, stored: Json | None) -> bool:
        """Two customers may write the same words, so pins and notes never pass from one owner to another."""
        if self.owner is None or self.owner is owner:
            return True
        states = self.window.state, stored or {}
        return len(source) > len(self.source) and not any(one.get("pins") or one.get("notes") for one in states)


class Conversations:
    """`options` are Window's. A `session` becomes the start of each conversation's session name."""

    def __init__(self, budget: int, options: dict[str, Any]) -> None:
        if "state" in options:
            raise WindowError("An adapter keeps each conversation's state itself. Leave state= out.")
        self._budget, self._options = budget, dict(options)
        self._session = self._options.pop("session", None)
        Window(budget, **self._options).close()  # a bad option fails now, not in the first run
        self._held: dict[str, Conversation] = {}
        self._lock = RLock()

    def get(self, name: str) -> Conversation:
        with self._lock:
            session = self._session and f"{self._session}-{name}"
            found = self._held.pop(name, None) or Conversation(Window(self._budget, session=session, **self._options))
            self._held[name] = found
            if len(self._held) > KEPT:
                del self._held[next(iter(self._held))]
            return found

    def identify(self, history: Sequence[Any], owner: object, stored: Json | None, *, is_anyones: bool) -> Conversation:
        """Where a framework names no conversation: the longest one that this history continues, or a new one."""
        with self._lock:
            found = [
                (len(one.source), one.owner is owner, name)
                for name, one in self._held.items()
                if one.continues(history) and (is_anyones or one.is_open_to(history, owner, stored))
            ]
            conversation = self.get(max(found)[-1] if found else uuid4().hex[:8])
            conversation.source, conversation.owner = list(history), owner
            return conversation


def changes(state: Json, stored: Mapping[str, Any]) -> Json:
    """For a framework that keeps every value that it is ever given: the fields of a state that are new."""
    return {name: value for name, value in state.items() if stored.get(name) != value}
