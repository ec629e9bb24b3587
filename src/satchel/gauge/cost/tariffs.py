"""What a model charges, as plain records that can be kept and applied to sums."""

from typing import Annotated

from msgspec import Meta, Struct

from satchel.log.events import Usage

Dollars = Annotated[float, Meta(ge=0, le=1e6)]
DAY = 86_400


class Rates(Struct, frozen=True, forbid_unknown_fields=True):
    """US dollars for a million tokens. A cache rate that is not given is the input rate."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None

    def cost(self, usage: Usage) -> float:
        read = self.input if self.cache_read is None else self.cache_read
        write = self.input if self.cache_write is None else self.cache_write
        hour = write if self.cache_write_1h is None else self.cache_write_1h
        kept = min(usage.cache_write_1h, usage.cache_write)
        sent = usage.input * self.input + usage.cache_read * read + (usage.cache_write - kept) * write + kept * hour
        return (sent + usage.output * self.output) / 1e6


class Tariff(Struct, frozen=True):
    """Rates that hold from a date, for prompts above a size, between two times of the UTC day."""

    rates: Rates
    since: float = 0
    above: int = -1
    hours: tuple[int, int] = (0, DAY)

    def holds(self, time: float, prompt: int) -> bool:
        start, end = self.hours
        return time >= self.since and prompt > self.above and (time - start) % DAY < ((end - start) % DAY or DAY)


class Model(Struct, frozen=True):
    window: int | None = None
    tariffs: tuple[Tariff, ...] = ()  # the last that holds is the one
