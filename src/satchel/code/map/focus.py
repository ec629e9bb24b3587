"""What a map is drawn towards: the named files and symbols, and the symbols that use or are used by those."""

import re
from collections import defaultdict
from collections.abc import Sequence

from satchel.code.files import read_file, split_lines
from satchel.code.index.store import Index, IndexedFile
from satchel.code.map.graph import ROLE_WEIGHT, Graph
from satchel.code.pointers import locate, read_pointer
from satchel.code.syntax.symbols import Symbol, innermost, is_plain_word

MAX_DEFINITIONS = 10  # of a name with more, the neighbours say little
MAX_USERS = 12  # files that are searched for the callers of one definition


class Focus:
    def __init__(self, index: Index, graph: Graph, pointers: Sequence[str]) -> None:
        self.index, self.graph = index, graph
        self.start: defaultdict[int, float] = defaultdict(float)  # where the walk over the graph starts, by file
        self.named: defaultdict[int, list[Symbol]] = defaultdict(list)  # every named file is a key
        self.near: defaultdict[int, set[Symbol]] = defaultdict(set)
        for pointer in pointers:
            places = locate(index, read_pointer(index.root, pointer))
            total = sum(ROLE_WEIGHT[row.role] for row, _ in places)
            for row, symbol in places:
                self.start[row.id] += ROLE_WEIGHT[row.role] / total
                self.named[row.id] += [symbol] if symbol else []
            for row, symbol in places[:MAX_DEFINITIONS]:
                if symbol:
                    self._add_callers(row, symbol)
                    self._add_callees(row, symbol)
        for file, symbols in sorted(self.named.items(), key=lambda item: graph.number[item[0]]):
            users = [row for row in graph.users_of(file, {s.name for s in symbols}) if row.id not in self.named]
            for row in users:
                self.start[row.id] += 0.3 * self.start[file] * ROLE_WEIGHT[row.role] / len(users)

    def _add_callers(self, row: IndexedFile, symbol: Symbol) -> None:
        from satchel.code.refs.targets import targets_of
        from satchel.code.refs.uses import TEXT, UseFinder

        users, finder = self.graph.users_of(row.id, {symbol.name})[:MAX_USERS], UseFinder(self.index)
        targets = targets_of(finder.resolver, [(row, symbol)])
        for use in finder.find(symbol.name, targets, [user.id for user in (row, *users)]).found:
            symbols = [s for s in self.index.symbols(use.file.id) if not s.local]
            if use.doubt != TEXT and (caller := innermost(symbols, use.line)):
                self.near[use.file.id].add(caller)

    def _add_callees(self, row: IndexedFile, symbol: Symbol) -> None:
        lines = split_lines(read_file(self.index.root, row.path).text)[symbol.line - 1 : symbol.end]
        called = set(re.findall(r"\b([\w$]+)\(", "\n".join(lines)))
        self.near[row.id].update(
            s
            for s in self.index.symbols(row.id)
            if s.name in called and (s.owner in ("", symbol.owner) or not is_plain_word(s.name))
        )
        for file, name in self.graph.used_by(row.id):
            if name in called:
                named = (s for s in self.index.symbols(file) if s.name == name)
                self.near[file].update(s for s in named if not (s.is_member and is_plain_word(name)))
