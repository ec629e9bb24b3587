"""Hard limits on output."""

import re
from collections.abc import Callable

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


def parse_tokens(text: str) -> int:
    """Read a count as people type it: 4000, 4,000, 50k or 1.5m."""
    match = re.fullmatch(r"(\d{1,3}(?:[,_]\d{3}){1,3}|\d{1,12})|(\d{1,9}(?:\.\d+)?)\s*([km])", text.strip().lower())
    if match:
        whole, number, unit = match.groups()
        count = int(re.sub("[,_]", "", whole)) if whole else round(float(number) * (1000 if unit == "k" else 1_000_000))
        if count > 0:
            return count
    raise SatchelError(f"{text!r} is not a number of tokens. Write it as 4000, 50k or 1m.")
