"""Which source file uses which other's names, each use weighed by how sure it is."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from sys import intern

from msgspec import msgpack

from satchel.code.index.store import Index, IndexedFile
from satchel.code.refs.resolver import Definition, Resolver
from satchel.code.scopes.facts import Expr, plain
from satchel.code.syntax.symbols import is_plain_word

MAX_DEFINERS = 8  # a name that more files define says nothing about which is meant

Link = tuple[IndexedFile, IndexedFile, str, float]  # the user, the file that it uses, the name and the weight
_EXPRS = msgpack.Decoder(list[Expr])


def links(index: Index, files: list[IndexedFile]) -> Iterator[Link]:
    families = defaultdict(list)
    for row in files:
        if row.role == "source" and row.language and not row.left_out:
            families[row.family].append(row)
    for rows in families.values():
        yield from _resolved(index, rows) if rows[0].is_resolved else _by_name(index, rows)


def _member_weight(name: str) -> float:
    return 1 / 20 if is_plain_word(name) else 1 / 3


def _resolved(index: Index, rows: list[IndexedFile]) -> Iterator[Link]:
    """Types are not inferred for a whole tree. A method that a file calls is looked for in the files that it uses."""
    resolver, names_in = Resolver(index), cache(index.names_in)
    members = cache(lambda file: {name[1:] for name in names_in(file)[0] if name[0] == "."})
    for user in rows:
        source = resolver.source(user.path)
        meanings = (
            meaning for expr in _EXPRS.decode(source.facts.outward) for meaning in resolver.meanings(expr, source)
        )
        places = {
            (m.source.path, plain(m.key)) for m in meanings if isinstance(m, Definition) and m.source is not source
        }
        yield from ((user, index.by_path[path], name, 1.0) for path, name in sorted(places))
        called = set(names_in(user.id)[1])
        for used in (index.by_path[path] for path in sorted({path for path, _ in places})):
            for name in sorted(called & members(used.id)):
                if (used.path, name) not in places:
                    yield user, used, name, _member_weight(name)


def _by_name(index: Index, rows: list[IndexedFile]) -> Iterator[Link]:
    definers: defaultdict[str, list[tuple[IndexedFile, str, str, str, bool]]] = defaultdict(list)
    wanted = {name for row in rows for name in index.names_in(row.id)[1]}  # most are never used, and cost memory
    for row in rows:
        folder = row.path.rpartition("/")[0]
        place = row, folder, row.module, folder.rpartition("/")[2]
        for name in index.names_in(row.id)[0]:
            if (bare := name.lstrip(".")) in wanted:
                definers[bare].append((*place, name != bare))
    known = {name: places for name, places in definers.items() if len(places) <= MAX_DEFINERS}
    for user in rows:
        defines, uses = index.names_in(user.id)
        used, here = set(uses), user.path.rpartition("/")[0]
        for name in sorted((known.keys() & used).difference(defines)):
            is_word, places = is_plain_word(name), known[name]
            for row, folder, module, package, is_member in places:
                is_near = module in used or folder == here or (not is_word and package in used)
                if (is_near or not is_word) and row is not user:
                    weight = (1 if is_near else 1 / 4) * (_member_weight(name) if is_member else 1) / len(places)
                    yield user, row, intern(name), weight
