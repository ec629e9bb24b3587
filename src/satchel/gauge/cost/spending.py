"""Tokens and cost over many sessions, with each request counted once."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import cache

from msgspec import Struct

from satchel.gauge.cost.prices import Prices
from satchel.log.events import Usage
from satchel.log.store import Log, Session
from satchel.log.tables import requests
from satchel.log.tables.requests import QUARTER

UNKNOWN = "(unknown)"


class Spend(Struct):
    """The sum of some requests of one session that share a model, a branch and a price."""

    session: str
    requests: int
    usage: Usage
    cost: float | None


class Total(Struct):
    requests: int = 0
    input: int = 0  # not from the cache
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = 0.0  # None as soon as one price is unknown
    known_cost: float = 0.0  # of the requests that have a price
    unpriced: list[str] = []  # the models that have none

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


def spending(
    log: Log,
    prices: Prices,
    *,
    session: Session | None = None,
    since: float = 0,
    each: bool = False,
    seen: set[str] | None = None,
) -> list[Spend]:
    """A log's requests, summed by the quarter hour or `each` alone. Those `seen` in other logs are left out."""
    repeats = requests.repeats(log, set() if seen is None else seen)
    repeating = set(repeats.values())
    names = {one.id: one.name for one in log.every_session()}
    tiers = cache(prices.tiers)
    spends = []

    def add(owner: int, model: str, branch: str, time: float, size: int, count: int, counts: Sequence[float]) -> None:
        if any(counts):
            usage = Usage(request="", model=model, branch=branch, time=time)
            usage.input, usage.output, usage.cache_read, usage.cache_write, usage.cache_write_1h = map(int, counts)
            rates = prices.rates(model, time, size)
            spends.append(Spend(names[owner], count, usage, rates.cost(usage) if rates else None))

    for row in requests.quarters(log, since, session):
        owner, quarter, model, branch, least, most, count = row[:7]
        # The sum will not do if only some of its requests count, or if they have different rates.
        if each or owner in repeating or quarter * QUARTER < since or any(least <= t < most for t in tiers(model)):
            for event, time, *counts in requests.within(log, row):
                if event not in repeats and time >= since:
                    add(owner, model, branch, time, counts[0] + counts[2] + counts[3], 1, counts)
        else:
            add(owner, model, branch, quarter * QUARTER, least, count, row[7:])
    return spends


def total(spends: Iterable[Spend]) -> Total:
    whole = Total()
    for spend in spends:
        usage = spend.usage
        whole.requests += spend.requests
        whole.input += usage.input
        whole.output += usage.output
        whole.cache_read += usage.cache_read
        whole.cache_write += usage.cache_write
        whole.known_cost += spend.cost or 0
        if spend.cost is None:
            whole.unpriced = sorted({*whole.unpriced, usage.model or UNKNOWN})
    whole.known_cost = round(whole.known_cost, 8)
    whole.cost = None if whole.unpriced else whole.known_cost
    return whole


KEYS: dict[str, Callable[[Spend], str]] = {
    "day": lambda spend: date.fromtimestamp(spend.usage.time).isoformat() if 0 < spend.usage.time < 1e11 else "",
    "session": lambda spend: spend.session,
    "model": lambda spend: spend.usage.model,
    "branch": lambda spend: spend.usage.branch,
}
