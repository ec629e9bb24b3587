"""The reference graph: which file uses which other's symbols, and PageRank over it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from operator import mul

from msgspec import Struct, msgpack

from satchel.code.index.store import Index, IndexedFile

DAMPING = 0.7
ROUNDS = 8
ROLE_WEIGHT = {"source": 1.0, "aside": 0.1, "test": 0.1, "prose": 0.01, "data": 0.005}


class _Kept(Struct, array_like=True):
    state: tuple[int, int]
    # For each file: who uses it, which of its names, and with what weight.
    users: list[list[int]]
    names: list[list[str]]
    weights: list[list[float]]
    outflow: list[float]


class Graph:
    """It is kept in the index until a file changes."""

    def __init__(self, index: Index) -> None:
        self.files = sorted(index.files.values(), key=lambda row: row.path)  # sums must not depend on the history
        self.number = {row.id: n for n, row in enumerate(self.files)}
        state = len(self.files), max(index.files, default=0)  # no id is given twice
        kept = msgpack.decode(data, type=_Kept) if (data := index.stored("graph", 0)) else None
        if not kept or kept.state != state:
            kept = self._resolve(index, state)
            index.keep("graph", 0, msgpack.encode(kept))
        self.users, self.names, self.weights, self.outflow = kept.users, kept.names, kept.weights, kept.outflow

    def _resolve(self, index: Index, state: tuple[int, int]) -> _Kept:
        from satchel.code.map.links import links

        # The outflow starts above zero, or one doubtful reference would carry a file's whole rank.
        kept = _Kept(
            state, [[] for _ in self.files], [[] for _ in self.files], [[] for _ in self.files], [1.0] * len(self.files)
        )
        for user, used, name, weight in links(index, self.files):
            n = self.number[used.id]
            kept.users[n].append(self.number[user.id])
            kept.names[n].append(name)
            kept.weights[n].append(weight)
            kept.outflow[self.number[user.id]] += weight
        return kept

    def users_of(self, file: int, names: Collection[str]) -> list[IndexedFile]:
        """The files that use one of these names from a file, or any of its names if none is given."""
        links = zip(self.users[self.number[file]], self.names[self.number[file]], strict=True)
        return [self.files[user] for user in dict.fromkeys(user for user, name in links if not names or name in names)]

    def used_by(self, file: int) -> Iterator[tuple[int, str]]:
        """Each file and name that a file uses."""
        wanted = self.number[file]
        for row, users, names in zip(self.files, self.users, self.names, strict=True):
            if wanted in users:
                yield from ((row.id, name) for user, name in zip(users, names, strict=True) if user == wanted)

    def rank(self, start: Mapping[int, float]) -> list[float]:
        """Each file's PageRank, for a walk that keeps starting again at `start`, or anywhere if that is empty."""
        base = [start.get(row.id, 0.0) + ROLE_WEIGHT[row.role] * (0.05 / len(self.files)) for row in self.files]
        ranks, used = base, [n for n, users in enumerate(self.users) if users]
        for _ in range(ROUNDS):
            share = [rank / outflow for rank, outflow in zip(ranks, self.outflow, strict=True)].__getitem__
            ranks = base.copy()
            for n in used:
                ranks[n] += DAMPING * sum(map(mul, map(share, self.users[n]), self.weights[n]))
        return ranks

    def inflow(self, n: int, ranks: list[float]) -> dict[str, float]:
        """How much rank reaches a file through each of its names."""
        flow: defaultdict[str, float] = defaultdict(float)
        for user, name, weight in zip(self.users[n], self.names[n], self.weights[n], strict=True):
            flow[name] += ranks[user] * weight / self.outflow[user]
        return flow
