"""Cutting a file into the spans that a search ranks."""

from collections.abc import Iterator
from itertools import pairwise

from satchel.code.syntax.symbols import Symbol

MAX_LINES = 60


def chunk_spans(lines: int, symbols: list[Symbol]) -> list[tuple[int, int]]:
    """Each function, and what lies between. A long one is cut at the functions inside it, then into windows."""
    cuts = {1, lines + 1}
    covered = 0  # the end of the last function that stays whole
    for symbol in symbols:
        length = symbol.end - symbol.start + 1
        if symbol.end > covered and (symbol.kind not in ("variable", "prototype") or length > 5):
            cuts |= {symbol.start, symbol.end + 1}
            if symbol.kind == "function" and length <= MAX_LINES:
                covered = symbol.end
    edges = sorted(cut for cut in cuts if cut <= lines + 1)
    return [span for start, after in pairwise(edges) for span in _windows(start, after - 1)]


def _windows(start: int, end: int) -> Iterator[tuple[int, int]]:
    length = end - start + 1
    count = -(-length // MAX_LINES)
    for n in range(count):
        yield start + length * n // count, start + length * (n + 1) // count - 1
