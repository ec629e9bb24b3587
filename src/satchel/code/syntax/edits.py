"""Which symbols an edit touched. The parser is loaded only once there is something to name."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from satchel.base.text import read_text
from satchel.code.languages import language_of

if TYPE_CHECKING:
    from satchel.code.syntax.symbols import Symbol
    from satchel.log.patches import Change

MAX_BYTES = 300_000  # a hook waits for the parser, which reads ten megabytes a second


def touched_symbols(path: Path, changes: Iterable["Change"]) -> list[str]:
    """Names such as `Cart.total`, in the file as it is now. A change that cannot be placed names nothing."""
    try:
        if not language_of(path.name) or not path.is_file() or path.stat().st_size > MAX_BYTES:
            return []
        text = read_text(path).replace("\r\n", "\n")
    except (OSError, ValueError):
        return []
    changed = [(line, change.old is None) for change in changes for line in _changed_lines(text, change)]
    symbols = _symbols(path.name, text) if changed else []
    names: dict[str, None] = {}
    for line, is_whole_file in changed:
        if around := [symbol for symbol in symbols if symbol.start <= line <= symbol.end]:
            names[around[0 if is_whole_file else -1].qualified] = None
    return [name for name in names if not any(other.startswith(name + ".") for other in names)]


def defined_symbols(path: str, changes: Iterable["Change"]) -> list[str]:
    """The names that the changes' own new lines define, for a file that cannot be read."""
    names: dict[str, None] = {}
    for change in changes if language_of(path) else ():
        kept, lines = set((change.old or "").split("\n")), change.new.split("\n")
        # Deeper lines lie inside a function.
        if added := {n for n, line in enumerate(lines, 1) if line not in kept and line[:5].strip()}:
            found = (s for s in _symbols(path, change.new) if s.line in added and s.kind != "variable")
            names |= dict.fromkeys(symbol.qualified for symbol in found)
    return list(names)


def _symbols(path: str, text: str) -> list["Symbol"]:
    from satchel.code.syntax.parsing import parse

    parsed = parse(path, text)
    return [symbol for symbol in parsed.symbols if not symbol.local] if parsed else []


def _changed_lines(text: str, change: "Change") -> Iterator[int]:
    """Where the lines that differ now stand."""
    new = change.new.replace("\r\n", "\n")
    start = text.find(new) if new.strip() else -1
    if start < 0 or text.find(new, start + 1) >= 0:
        return
    after, before = new.split("\n"), (change.old or "").replace("\r\n", "\n").split("\n")
    kept = set(before)
    changed = [n for n, line in enumerate(after) if line not in kept and line.strip()]
    if not changed:  # lines were only removed or moved: take the line above, if they lay in its block
        n = next((n for n, (a, b) in enumerate(zip([*after, None], before, strict=False)) if a != b), 0)
        removed = next((line for line in before[n:] if line.strip()), "")
        inside = n and _indent(removed) and _indent(removed) >= _indent(after[n - 1]) and after[n - 1].strip()
        changed = [n - 1] if inside else []
    first = text.count("\n", 0, start) + 1
    yield from (first + n for n in changed)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
