"""Hard limits on output, and the ways to fit a text within one."""

import re
from collections.abc import Callable, Hashable

from msgspec import Struct

from satchel.base import tokens
from satchel.base.errors import SatchelError


class Budget(Struct, frozen=True):
    """A limit in tokens, in UTF-8 bytes, or in both. A limit in bytes alone needs no tokenizer."""

    tokens: int | None = None
    size: int | None = None

    def fits(self, text: str) -> bool:
        size = len(text.encode("utf-8", "replace"))
        if self.size is not None and size > self.size:
            return False
        return self.tokens is None or size <= self.tokens or tokens.count(text) <= self.tokens

    def most(self, render: Callable[[int], str], limit: int) -> int:
        """The largest n up to `limit` whose `render(n)` fits, for a text that grows with n. 0 if none does."""
        # Doubling first keeps the cost near the budget's size, however large the whole text is.
        low, high = 0, 1
        while high <= limit and self.fits(render(high)):
            low, high = high, high * 2
        high = min(high, limit + 1)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self.fits(render(middle)) else (low, middle)
        return low

    def fullest(self, render: Callable[[int], str], limit: int) -> str:
        """`render(n)` for the largest n that fits. `render(0)` if none does, which may itself be too large."""
        return render(self.most(render, limit))

    def head(self, text: str, onward: str) -> str:
        """The text, or as many of its first words as fit ahead of a line that says how to see the rest."""
        if self.fits(text):
            return text

        def opening(length: int) -> str:
            end = text.rfind("\n", length * 3 // 4, length + 1)
            end = end if end >= 0 else max(text.rfind(" ", 0, length + 1), length - 40, 0)
            return f"{text[:end]}\n[Cut here. {onward}]".lstrip("\n")

        return self.fullest(opening, len(text))


class Room:
    """A budget that is filled part by part, the most wanted first. Each part is counted with a line break."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._costs: dict[Hashable, tuple[int, int]] = {}
        self._tokens = self._size = 0

    def take(self, key: Hashable, text: str, share: float = 1) -> bool:
        """Take the part in place of any with its key, unless that would fill more than `share` of the budget."""
        had_tokens, had_size = self._costs.get(key, (0, 0))
        size = len(text.encode("utf-8", "replace")) + 1
        if self._budget.size is not None and self._size + size - had_size > self._budget.size * share:
            return False
        count = 0 if self._budget.tokens is None else tokens.count(text) + 1
        if self._budget.tokens is not None and self._tokens + count - had_tokens > self._budget.tokens * share:
            return False
        self._costs[key] = count, size
        self._tokens, self._size = self._tokens + count - had_tokens, self._size + size - had_size
        return True


def parse_tokens(text: str) -> int:
    """Read a count as people type it: 4000, 4,000, 50k or 1.5m."""
    match = re.fullmatch(r"(\d{1,3}(?:[,_]\d{3}){1,3}|\d{1,12})|(\d{1,9}(?:\.\d+)?)\s*([km])", text.strip().lower())
    if match:
        whole, number, unit = match.groups()
        count = int(re.sub("[,_]", "", whole)) if whole else round(float(number) * (1000 if unit == "k" else 1_000_000))
        if count > 0:
            return count
    raise SatchelError(f"{text!r} is not a number of tokens. Write it as 4000, 50k or 1m.")
