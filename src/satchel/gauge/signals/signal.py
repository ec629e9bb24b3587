"""A sign that a session is going bad, or that now is a good time to act."""

from msgspec import Struct


class Signal(Struct):
    name: str
    headline: str  # a few words, for the status line
    evidence: str
    next_step: str
    events: list[int]  # what shows it, by number; it fires at the last
    active: bool = True  # it still applies
