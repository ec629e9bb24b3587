"""Searching with long patterns. RE2 compiles them far quicker than `re`, and takes linear time on any text."""

from functools import lru_cache
from typing import Any


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    import re2

    return re2.compile(pattern.encode())


def holds(text: str, pattern: str) -> bool:
    """RE2 has no look-around, and its classes of letters and digits are ASCII."""
    return _compiled(pattern).search(text.encode("utf-8", "replace")) is not None


def without(text: str, pattern: str) -> str:
    return str(_compiled(pattern).sub(b" ", text.encode("utf-8", "replace")).decode())


def literal(text: str) -> str:
    """A pattern for just this text."""
    return "".join(f"\\x{{{ord(character):x}}}" for character in text.encode("utf-8", "replace").decode())
