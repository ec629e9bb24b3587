"""The code that pointers stand for, with line numbers."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from satchel.base.errors import NotFoundError, SatchelError
from satchel.base.masking import MASK
from satchel.base.text import plural, printable
from satchel.code.files import CELLS, MAX_NAMED_BYTES, File, list_files, read_file, split_lines
from satchel.code.index.store import with_index
from satchel.code.output import fit, label
from satchel.code.pointers import Pointer, UnclearPointerError, definitions, read_pointer, symbols_in
from satchel.code.syntax.symbols import Symbol, outline

DEFAULT_BUDGET = 8000


class Excerpt(Struct, frozen=True):
    path: str
    start: int
    end: int
    view: str  # code, outline or folder
    text: str
    note: str = ""  # what was cut or masked


class Problem(Struct, frozen=True):
    ref: str
    error: str
    candidates: list[str]


class Shown(Struct, frozen=True):
    parts: list[Excerpt]
    problems: list[Problem]

    def as_text(self) -> str:
        blocks = []
        for part in self.parts:
            lines = part.text.split("\n") if part.end else []
            if part.view == "code":
                lines = [f"{number}\t{line}" for number, line in enumerate(lines, part.start)]
            place = f"#{part.start}-{part.end}" if part.end and part.view != "folder" else ""
            blocks.append("\n".join([label(part.path) + place, *lines, *filter(None, [part.note])]))
        return "\n\n".join([*blocks, *(problem.error for problem in self.problems)])


_Sized = Callable[[int], Excerpt]  # a part in at most so many characters


def show(root: Path, refs: Sequence[str], budget: int = DEFAULT_BUDGET) -> str:
    """A pointer that leads nowhere is explained in the text, or by an error if none leads anywhere."""
    return show_and_check(root, refs, budget)[0]


def show_and_check(root: Path, refs: Sequence[str], budget: int, *, as_json: bool = False) -> tuple[str, bool]:
    """The text, and whether every pointer was found."""
    parts: list[_Sized] = []
    problems = []
    for ref in dict.fromkeys(refs):
        try:
            parts += _parts(root, read_pointer(root, ref), budget)
        except NotFoundError as error:
            problems.append(Problem(ref, str(error), getattr(error, "candidates", [])))
    if not parts and not as_json:
        raise NotFoundError(" ".join(problem.error for problem in problems) or "Name a path or a symbol to show.")
    # Each part gets the same allowance, so small ones come whole and large ones share the rest.
    text = fit(lambda size: Shown([part(size) for part in parts], problems), budget * 20, budget, as_json)
    return text, not problems


def _parts(root: Path, pointer: Pointer, budget: int) -> list[_Sized]:
    if not pointer.path:
        found = with_index(root, lambda index: definitions(index, pointer.symbol))
        if len(places := dict.fromkeys((row.path, symbol.qualified) for row, symbol in found)) > 1:
            raise UnclearPointerError(f"{pointer.symbol} is ambiguous.", [":".join(place) for place in places])
        pointer = Pointer(found[0][0].path, found[0][1].qualified)
    if (root / pointer.path).is_dir():
        return [_folder(pointer.path, list_files(root / pointer.path))]
    file = read_file(root, pointer.path, MAX_NAMED_BYTES)
    if file.left_out:
        raise NotFoundError(f"{label(file.path)} cannot be shown: it is {file.left_out}.")
    lines = split_lines(file.text)
    if pointer.lines:
        start, end = pointer.lines
        if not 1 <= start <= min(end, len(lines)):
            raise SatchelError(f"{label(file.path)} has {plural(len(lines), 'line')}. Give a range such as #1-40.")
        return [_span(file, lines, start, min(end, len(lines)), [])]
    symbols = file.symbols()
    if not pointer.symbol:
        return [_span(file, lines, 1, len(lines), symbols)]
    chosen = symbols_in(file.path, symbols, pointer.symbol)
    if len(names := dict.fromkeys(symbol.qualified for symbol in chosen)) > 1:
        raise UnclearPointerError(f"{pointer.symbol} is ambiguous.", [f"{file.path}:{name}" for name in names])
    return [
        _span(file, lines, s.start, s.end, [inner for inner in symbols if s.start <= inner.start <= s.end])
        for s in chosen
    ]


def _span(file: File, lines: list[str], start: int, end: int, symbols: list[Symbol]) -> _Sized:
    code = lines[start - 1 : end]
    # An outline that is too long loses its members before its classes, so that it still spans the file.
    symbols = sorted((s for s in symbols if not s.local), key=lambda s: (s.kind == "variable", s.depth))
    code_sizes, outline_sizes = _sizes(code), _sizes(outline(symbols))
    path = label(file.path)

    def sized(size: int) -> Excerpt:
        count = bisect_right(code_sizes, size)
        if count == len(code):
            part = Excerpt(file.path, start, end, "code", "\n".join(code))
        elif len(symbols) > 1 or (symbols and symbols[0].end - symbols[0].start <= len(code) / 2):
            shown = outline(sorted(symbols[: bisect_right(outline_sizes, size)], key=lambda s: (s.start, s.depth)))
            cut = f", less {plural(len(symbols) - len(shown), 'symbol')}" if len(shown) < len(symbols) else ""
            note = f"[Over the budget, so this is the outline{cut}. Show {path}:SYMBOL or {path}#START-END.]"
            part = Excerpt(file.path, start, end, "outline", "\n".join(shown), note)
        elif count:
            note = f"[Cut at the budget. The rest: {path}#{start + count}-{end}]"
            part = Excerpt(file.path, start, start + count - 1, "code", "\n".join(code[:count]), note)
        else:
            note = f"[Line {start} is cut after {size:,} of {len(code[0]):,} characters. Raise the budget for more.]"
            part = Excerpt(file.path, start, start, "code", code[0][:size], note)
        notes = [part.note]
        if file.masked and MASK in part.text:
            notes.append("[Secrets are masked here; the file holds the real values.]")
        if file.altered == CELLS or (file.altered and "\ufffd" in part.text):
            notes.append(f"[Not as the file has it: {file.altered}.]")
        return replace(part, note=" ".join(notes).strip())

    return sized


def _folder(path: str, files: list[str]) -> _Sized:
    names = [label(name) for name in dict.fromkeys("".join(file.partition("/")[:2]) for file in files)]

    def sized(size: int) -> Excerpt:
        count = bisect_right(_sizes(names), size)
        note = f"[{len(names) - count:,} more entries]" if count < len(names) else ""
        return Excerpt(path + "/", 1, count, "folder", printable("\n".join(names[:count])), note)

    return sized


def _sizes(lines: list[str]) -> list[int]:
    return list(accumulate(len(line) + 1 for line in lines))
