"""The messages of a view. Between compactions it only grows, so only the new ones cost any work."""

from typing import Any

from satchel.window.compaction import view
from satchel.window.formats import content
from satchel.window.formats.messages import plain
from satchel.window.history import History
from satchel.window.state import Span


class Rendering:
    def __init__(self, history: History) -> None:
        self._history = history
        self._start(None)

    def size(self) -> int:
        self._update()
        return self._size

    def messages(self) -> list[Any]:
        """Any that needs no change is the caller's own object."""
        self._update()
        pool = self._history.body + self._made[::-1]
        sent = [pool[place] for place in self._places]
        self._history.remember(sent, self._places)
        return sent

    def _start(self, basis: object) -> None:
        self._basis, self._length, self._size = basis, 0, 0
        self._places: list[int] = []  # a position in the history, or -1 for the first made message, -2 for the next
        self._made: list[Any] = []
        self._copies: list[Any] = []  # to notice a caller's changes to them, such as a cache mark

    def _update(self) -> None:
        entries, state = self._history.entries, self._history.journal.state
        basis = self._history.edits, list(state.spans), state.unsigned, state.compactions
        parts: Any = range(self._length, len(entries))
        if basis != self._basis or self._made != self._copies:
            self._start(basis)
            parts = view.layout(state, len(entries))
        self._length = len(entries)
        self._size += view.size(entries, state, parts)
        for part in parts:
            if isinstance(part, Span):
                self._add(content.user_message(self._history.journal.text(part.event)) if part.event else None)
                continue
            limit = state.limits.get(part)
            outputs = {} if limit is None else view.shortened(entries[part], limit)[0]
            unsigned = part < state.unsigned and entries[part].message.signed > 0
            if outputs or unsigned:
                data = plain(self._history.body[part])
                self._add(content.rewrite(data, outputs, media=limit != 0, thinking=not unsigned))
            else:
                self._places.append(part)

    def _add(self, message: Any) -> None:
        if message is not None:
            self._made.append(message)
            self._copies.append(plain(message))
            self._places.append(-len(self._made))
