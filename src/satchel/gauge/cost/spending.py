"""Tokens and cost over many sessions, with each request counted once."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import cache

import msgspec
from msgspec import Struct

from satchel.gauge.cost.prices import Prices
from satchel.log.events import Usage
from satchel.log.store import Log, Session

UNKNOWN = "(unknown)"
QUARTER = 900

_COUNTS = "input, output, cache_read, cache_write, cache_write_1h"
_SUMS = f"""
    SELECT session, quarter, model, branch, least, most, requests, {_COUNTS} FROM quarters
    WHERE quarter >= ? AND session = ifnull(?, session)
"""
_EACH = f"SELECT event, time, {_COUNTS} FROM requests WHERE (session, quarter, model, branch) = (?, ?, ?, ?)"
_AMONG = "SELECT event, session FROM requests WHERE request IN (SELECT value FROM json_each(?))"
# Of a request's copies the fullest counts, and of equal ones that in the session which had it first.
_COPIES = """
    SELECT event, session FROM (
        SELECT event, session, row_number() OVER (
            PARTITION BY request
            ORDER BY input + output + cache_read + cache_write DESC, time, sessions.started, session
        ) AS rank
        FROM requests JOIN sessions ON sessions.id = session
        WHERE request IN (SELECT request FROM requests GROUP BY request HAVING count(*) > 1)
    ) WHERE rank > 1
"""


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
    repeats = _repeats(log, seen)
    repeating = set(repeats.values())
    names = dict(log.db.execute("SELECT id, name FROM sessions"))
    tiers = cache(prices.tiers)
    spends = []

    def add(owner: int, model: str, branch: str, time: float, size: int, count: int, counts: Sequence[float]) -> None:
        if any(counts):
            usage = Usage(request="", model=model, branch=branch, time=time)
            usage.input, usage.output, usage.cache_read, usage.cache_write, usage.cache_write_1h = map(int, counts)
            rates = prices.rates(model, time, size)
            spends.append(Spend(names[owner], count, usage, rates.cost(usage) if rates else None))

    for row in log.db.execute(_SUMS, [since // QUARTER, session and session.id]).fetchall():
        owner, quarter, model, branch, least, most, count = row[:7]
        # The sum will not do if only some of its requests count, or if they have different rates.
        if each or owner in repeating or quarter * QUARTER < since or any(least <= t < most for t in tiers(model)):
            for event, time, *counts in log.db.execute(_EACH, row[:4]).fetchall():
                if event not in repeats and time >= since:
                    add(owner, model, branch, time, counts[0] + counts[2] + counts[3], 1, counts)
        else:
            add(owner, model, branch, quarter * QUARTER, least, count, row[7:])
    return spends


def _repeats(log: Log, seen: set[str] | None) -> dict[int, int]:
    """The rows that repeat a request, each with its session. `seen` gains this log's requests."""
    ids = msgspec.json.decode(log.db.execute("SELECT json_group_array(request) FROM requests").fetchone()[0])
    seen = set() if seen is None else seen
    elsewhere, before = seen.intersection(ids), len(seen)
    seen.update(ids)
    if len(seen) == before + len(ids):
        return {}
    return dict([*log.db.execute(_COPIES), *log.db.execute(_AMONG, [msgspec.json.encode(elsewhere).decode()])])


def unmetered(log: Log, since: float = 0) -> int:
    """How many sessions hold replies or calls and no usage record."""
    holds = "EXISTS (SELECT 1 FROM events WHERE session = sessions.id AND kind IN ({}))".format
    query = f"""SELECT count(*) FROM sessions WHERE updated >= ? AND NOT {holds("'usage'")}
        AND {holds("'reply', 'call'")}"""
    return int(log.db.execute(query, [since]).fetchone()[0])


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
