"""Hiding secrets. A name such as `password` is no proof of one, so the value must look the part too."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from satchel.base.masking.patterns import PLACES, SHAPES

MASK = "[masked secret]"
VERSION = 2  # of the rules. What was stored under older ones is masked again.


@cache
def _pattern() -> Any:
    import re2

    return re2.compile("|".join([*SHAPES, *(pattern for pattern, _ in PLACES)]).encode())


def find_secrets(data: bytes) -> Iterator[tuple[int, int]]:
    """The byte spans of the secrets in UTF-8 text."""
    position = 0
    while match := _pattern().search(data, position):
        span = match.span(match.lastindex)
        if match.lastindex > len(SHAPES):
            from satchel.base.masking.values import secret_at

            position = span[0]
            span = secret_at(data, match.start(), position, PLACES[match.lastindex - len(SHAPES) - 1][1])
        if span:
            yield span
            position = span[1]


def mask(text: str) -> str:
    """Replace each secret with MASK. Line numbers stay as they were."""
    if len(text) < 12:
        return text
    data = text.encode("utf-8", "replace")
    parts, position = [], 0
    for start, end in find_secrets(data):
        parts += [data[position:start], MASK.encode(), b"\n" * data.count(b"\n", start, end)]
        position = end
    return b"".join([*parts, data[position:]]).decode("utf-8", "replace") if parts else text
