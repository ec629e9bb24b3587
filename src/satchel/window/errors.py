"""What a Window raises, and refusing a bad option when it is given."""

from collections.abc import Iterable, Sequence

from satchel.base.errors import SatchelError


class WindowError(SatchelError):
    """The window cannot do what was asked, most often because something will not fit."""


class HistoryError(WindowError):
    """A message is malformed, or the provider would refuse the history."""


def require(name: str, value: object, *, valid: bool, wanted: str) -> None:
    if not valid:
        raise WindowError(f"The {name} is {value!r:.80}. Give {wanted}.")


def require_tokens(**counts: object) -> None:
    """Only the budget may not be None."""
    for name, count in counts.items():
        valid = (type(count) is int and count > 0) or (count is None and name != "budget")
        require(name, count, valid=valid, wanted="a whole number of tokens, such as 100_000")


def require_text(**texts: object) -> None:
    for name, text in texts.items():
        require(name, text, valid=isinstance(text, str), wanted="a string")


def require_among(what: str, values: Iterable[object], known: Sequence[str]) -> None:
    for value in values:
        if value not in known:
            raise WindowError(f"{value!r} is not a known {what}. Use one of {', '.join(known)}.")
