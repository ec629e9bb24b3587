"""The reference graph: which file uses which other's symbols, and PageRank over it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from operator import mul
from sys import intern

from satchel.code.index.store import Index, IndexedFile
from satchel.code.languages import language_of
from satchel.code.syntax.symbols import is_plain_word

DAMPING = 0.7
ROUNDS = 8
MAX_DEFINERS = 8  # a name that more files define says nothing about which is meant

ROLE_WEIGHT = {"source": 1.0, "aside": 0.1, "test": 0.1, "prose": 0.01, "data": 0.005}


class Graph:
    """References are matched by name, so each is weighed by how likely it is to mean that definition."""

    def __init__(self, index: Index) -> None:
        self.files = sorted(index.files.values(), key=lambda row: row.path)  # sums must not depend on the history
        self.number = {row.id: n for n, row in enumerate(self.files)}
        # For each file: who uses it, which of its names, and with what weight.
        self.users: list[list[int]] = [[] for _ in self.files]
        self.names: list[list[str]] = [[] for _ in self.files]
        self.weights: list[list[float]] = [[] for _ in self.files]
        self.outflow = [1.0] * len(self.files)  # above zero, or one doubtful reference would carry a file's whole rank
        links = sorted((self.number[file], defines, uses) for file, defines, uses in index.links())
        families: defaultdict[str, list[tuple[int, str, str]]] = defaultdict(list)
        for link in links:
            if language := language_of(self.files[link[0]].path):
                families[language.family or language.name].append(link)
        for family in families.values():
            self._link(family)

    def _link(self, links: list[tuple[int, str, str]]) -> None:
        definers: defaultdict[str, list[tuple[int, str, str, str, bool]]] = defaultdict(list)
        wanted = {name for _, _, uses in links for name in uses.split()}  # most names are never used, and cost memory
        for n, defines, _ in links:
            if self.files[n].role != "test":
                folder, _, file_name = self.files[n].path.rpartition("/")
                place = n, folder, file_name.partition(".")[0], folder.rpartition("/")[2]
                for name in defines.split():
                    if (plain := name.lstrip(".")) in wanted:
                        definers[plain].append((*place, name != plain))
        known = {name: places for name, places in definers.items() if len(places) <= MAX_DEFINERS}
        words = {name for name in known if is_plain_word(name)}
        for user, defines, uses in links:
            used, here = set(uses.split()), self.files[user].path.rpartition("/")[0]
            for name in sorted((known.keys() & used).difference(defines.split())):
                is_word, places = name in words, known[name]
                for n, folder, module, package, is_member in places:
                    is_near = module in used or folder == here or (not is_word and package in used)
                    if (is_near or not is_word) and n != user:
                        doubt = (1 if is_near else 4) * (1 if not is_member else 20 if is_word else 3)
                        weight = 1 / (doubt * len(places))
                        self.users[n].append(user)
                        self.names[n].append(intern(name))
                        self.weights[n].append(weight)
                        self.outflow[user] += weight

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
