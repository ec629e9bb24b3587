"""Searching a tree: ranked spans, ranked files, or the uses of a symbol."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from satchel.base.errors import SatchelError
from satchel.base.text import one_line
from satchel.code.files import read_file, split_lines
from satchel.code.find.query import Query, read_query
from satchel.code.find.ranking import rank_spans
from satchel.code.index.store import Index, with_index
from satchel.code.output import EmptyAnswerError, LeftOut, cut, fit, label, left_out
from satchel.code.roles import is_source
from satchel.code.syntax.symbols import innermost, symbol_name

PREVIEW_LINES = 5


class Hit(Struct, frozen=True):
    path: str
    start: int
    end: int
    symbol: str  # the one that holds the span, if any does
    score: float
    text: str  # numbered lines: the most telling ones, or all if the budget has room


class Found(Struct, frozen=True):
    hits: list[Hit]
    more: bool  # whether the limit or the budget held hits back
    left_out: LeftOut

    def as_text(self) -> str:
        lines: list[str] = []
        for hit in self.hits:
            lines += filter(None, [f"{label(hit.path)}#{hit.start}-{hit.end} {hit.symbol}".rstrip(), hit.text])
        more = "Raise the limit or the budget for more. " if self.more else ""
        return "\n".join([*lines, more + self.left_out.as_text()]).rstrip()


def find(
    root: Path,
    query: str,
    budget: int | None = None,
    *,
    limit: int | None = None,
    files: bool = False,
    refs: bool = False,
    as_json: bool = False,
) -> str:
    """The best `limit` hits: by default 10, or 100 uses. What room a budget has left goes to their whole text."""
    if not query.strip():
        raise SatchelError("The query is empty. Give an identifier, a question or a bug report.")
    most = limit or (100 if refs else 10)

    def search(index: Index) -> str:
        @cache
        def lines(path: str) -> list[str]:
            return split_lines(read_file(index.root, path).text)

        parsed = read_query(query)
        found = _uses(index, query, files) if refs else _ranked(index, parsed, most + 1, files)
        hits = list(islice(found, most + 1))
        missing = left_out(index.left_out(), budget)
        if not hits:
            what = "uses" if refs else "matches"
            hint = "Try other words." if index.files else "This folder is empty, or git's ignore rules cover all of it."
            message = f"Nothing {what} {one_line(query, 80)!r}. {hint} {missing.as_text()}"
            raise EmptyAnswerError(message.strip(), Found([], False, missing))

        @cache
        def filled(n: int, whole: bool) -> Hit:
            return hits[n] if files else replace(hits[n], text=_excerpt(hits[n], lines(hits[n].path), parsed, whole))

        count = min(len(hits), most)

        def build(step: int) -> Found:
            shown = [filled(n, n < step - count) for n in range(min(step, count))]
            return Found(shown, len(shown) < len(hits), missing)

        return fit(build, count * 2 if budget else count, budget, as_json)

    return with_index(root, search, search=True)


def _ranked(index: Index, query: Query, limit: int, by_file: bool) -> Iterator[Hit]:
    for span in rank_spans(index, query, limit, by_file=by_file):
        symbol = innermost(index.symbols(span.file.id), span.start, span.end)
        yield Hit(span.file.path, span.start, span.end, symbol.qualified if symbol else "", round(span.score, 2), "")


def _uses(index: Index, query: str, by_file: bool) -> Iterator[Hit]:
    from satchel.code.syntax.parsing import lines_using

    *owners, name = symbol_name(query).rpartition(":")[2].split(".")
    if not name or len(query.split()) > 1:
        raise SatchelError("--refs takes one symbol, such as total or Cart.total.")
    # Types are not known, so `Cart.total` is every `total`, first in the files that also name Cart.
    near = set(index.holding(owners[-1])) if owners else set()
    rows = [index.files[file] for file in index.holding(name) if is_source(index.files[file].path)]
    for row in sorted(rows, key=lambda row: (row.id not in near, row.role != "source", row.path)):
        symbols = index.symbols(row.id)
        defined = {symbol.line for symbol in symbols if symbol.name == name}
        for line, _ in lines_using(row.path, read_file(index.root, row.path).text, [name]):
            if line not in defined:
                user = innermost(symbols, line)
                yield Hit(row.path, line, line, user.qualified if user else "", 1.0, "")
                if by_file:
                    break


def _excerpt(hit: Hit, lines: list[str], query: Query, whole: bool) -> str:
    numbers = list(range(hit.start, min(hit.end, len(lines)) + 1))
    if not whole and len(numbers) > 1:
        name = hit.symbol.rpartition(".")[2]
        stems = [
            (term.rstrip("iz"), query.weights[term])
            for term in sorted(query.weights, key=query.weights.__getitem__)[-20:]
        ]
        header = next((n for n in numbers if name and name in lines[n - 1]), 0)
        framed = {line for path, line in query.paths if path.endswith(hit.path.rpartition("/")[2])}

        def worth(number: int) -> float:
            line = lines[number - 1][:1000].lower().replace("_", "")
            return 1000 * (number == header or number in framed) + sum(w for stem, w in stems if stem in line)

        telling = sorted((n for n in numbers if lines[n - 1].strip()), key=worth, reverse=True)[:PREVIEW_LINES]
        numbers = sorted(telling)
    return "\n".join(f"{number}\t{cut(lines[number - 1])}" for number in numbers)
