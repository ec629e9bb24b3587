"""What the index keeps of one file. Worker processes make these."""

from bisect import bisect_right
from collections import Counter, defaultdict
from pathlib import Path

from msgspec import Struct, msgpack

from satchel.code.files import File, read_files, split_lines
from satchel.code.index.chunks import chunk_spans
from satchel.code.syntax.symbols import Symbol
from satchel.recall.terms import terms

NAME = "^"  # before a term that is part of a name defined in the chunk
_FIRST_MARK = 32
_MAX_CHUNKS = 50_000  # marks stay below the surrogates


class Contents(Struct):
    """`postings` has a line for each term: the term, a tab, and its chunk's mark for each time that it occurs."""

    path: str
    left_out: str = ""
    names: list[str] = []
    symbols: bytes = msgpack.encode([])
    defines: str = ""  # the names that other files can use, with a dot before a member's
    uses: str = ""
    chunks: bytes = msgpack.encode([])  # each one's first line, last line and number of terms
    postings: bytes = b""
    length: int = 0
    document: str = ""


def read_contents(root: Path, paths: list[str], searchable: bool) -> list[Contents]:
    """Unless they are to be searchable, the work that only a search needs is skipped."""
    return [_contents(file, searchable) for file in read_files(root, paths)]


def _contents(file: File, searchable: bool) -> Contents:
    from satchel.code.syntax.parsing import parse

    if file.left_out:
        return Contents(file.path, file.left_out)
    if file.is_minified:
        return Contents(file.path, "minified")
    parsed = parse(file.path, file.text)
    symbols = parsed.symbols if parsed else []
    contents = Contents(file.path, "" if parsed else "too slow to parse", symbols=msgpack.encode(symbols))
    contents.names = sorted({symbol.name for symbol in symbols})
    shared = (symbol for symbol in symbols if symbol.is_definition and not symbol.local)
    contents.defines = "\n".join(dict.fromkeys(f".{s.name}" if s.is_member else s.name for s in shared))
    contents.uses = "\n".join(parsed.uses) if parsed else ""
    if searchable:
        _add_terms(contents, split_lines(file.text), symbols)
    return contents


def _add_terms(contents: Contents, lines: list[str], symbols: list[Symbol]) -> None:
    marks: defaultdict[str, list[str]] = defaultdict(list)
    chunks: list[tuple[int, int, int]] = []
    for start, end in chunk_spans(len(lines), symbols):
        if len(chunks) < _MAX_CHUNKS and (found := terms("\n".join(lines[start - 1 : end]))):
            mark = chr(_FIRST_MARK + len(chunks))
            for term in found:
                marks[term].append(mark)
            chunks.append((start, end, len(found)))
    starts = [start for start, _, _ in chunks]
    for symbol in symbols:
        mark = chr(_FIRST_MARK + max(bisect_right(starts, symbol.line) - 1, 0))
        for term in terms(symbol.name):
            marks[NAME + term].append(mark)
    contents.chunks = msgpack.encode(chunks)
    contents.length = sum(length for _, _, length in chunks)
    contents.postings = "".join(f"\n{term}\t{''.join(places)}" for term, places in marks.items()).encode() + b"\n"
    contents.document = document(contents.path, contents.postings)


def document(path: str, postings: bytes) -> str:
    """The file as the full-text table sees it. Deleting it there takes the same text again."""
    words = [f"{term} " * 6 for term in terms(path)]
    for line in postings.decode().split("\n")[1:-1]:
        term, _, places = line.partition("\t")
        words.append(f"{term} " * min(len(places), 12))
    return "".join(words)


def occurrences(postings: bytes, term: str) -> dict[int, int]:
    """How often the term occurs in each chunk, by the chunk's number."""
    key = f"\n{term}\t".encode()
    if (start := postings.find(key)) < 0:
        return {}
    places = postings[start + len(key) : postings.index(b"\n", start + 1)].decode()
    return {ord(mark) - _FIRST_MARK: count for mark, count in Counter(places).items()}
