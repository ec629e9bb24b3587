"""The requests of a session that the log has not read yet. Skimming for these takes a twentieth of the time."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
from msgspec import Raw, Struct

from satchel.gauge.cost.prices import prompt_size
from satchel.log.events import Quota, Usage
from satchel.log.tables.requests import QUARTER

Counts = tuple[int, int, int, int, int]


class Quarter(Struct, array_like=True, gc=False):
    """The sum of one model's requests in a quarter of an hour, as the log keeps it too."""

    quarter: int
    model: str
    least: int  # bounds on the size of their prompts, on which a rate can depend
    most: int
    requests: list[str]
    counts: Counts
    packed: Raw  # the time and the counts of each, which are seldom needed

    def each(self) -> Iterable[tuple[str, tuple[float, Counts]]]:
        return zip(self.requests, msgspec.msgpack.decode(self.packed), strict=True)


class Tally(Struct, array_like=True):
    harness: str
    session: str  # the harness's id
    cwd: str
    stamps: dict[str, str]  # of the files that it was made from
    quarters: list[Quarter]
    quotas: list[Quota]


def quarters(requests: Iterable[Usage]) -> list[Quarter]:
    groups: dict[tuple[int, str], dict[str, Usage]] = defaultdict(dict)
    for usage in requests:
        groups[int(usage.time // QUARTER), usage.model][usage.request or usage.key] = usage
    return [_sum(*place, group) for place, group in groups.items()]


def _sum(quarter: int, model: str, group: dict[str, Usage]) -> Quarter:
    sizes = list(map(prompt_size, group.values()))
    each = [(u.time, (u.input, u.output, u.cache_read, u.cache_write, u.cache_write_1h)) for u in group.values()]
    a, b, c, d, e = map(sum, zip(*(counts for _, counts in each), strict=True))
    packed = Raw(msgspec.msgpack.encode(each))
    return Quarter(quarter, model, min(sizes), max(sizes), list(group), (a, b, c, d, e), packed)
