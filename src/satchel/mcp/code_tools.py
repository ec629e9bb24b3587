"""The code tools, for trees large enough that an index helps."""

from pathlib import Path

from satchel.base.errors import SatchelError
from satchel.code import show as showing
from satchel.code.find import search as finding
from satchel.code.index.progress import without_waiting
from satchel.code.map.skeleton import code_map

_FIND_TOKENS = 2000
_MODES: dict[str, finding.Mode] = {"": "words", "exact": "exact", "regex": "regex"}


def map(focus: str = "") -> str:
    """The codebase's skeleton. focus: paths or symbols."""
    return without_waiting(lambda: code_map(Path(), focus.split()))


def find(query: str, refs: bool = False, match: str = "", path: str = "", page: int = 1) -> str:
    """Ranked code for an identifier, question or bug report. match="exact" or "regex" lists every line.
    refs lists a symbol's uses."""
    if not (mode := "refs" if refs else _MODES.get(match)):
        raise SatchelError('`match` is "exact" or "regex". Leave it out for a ranked search.')
    paths = [path] if path else []
    return without_waiting(lambda: finding.find(Path(), query, _FIND_TOKENS, mode=mode, paths=paths, page=max(page, 1)))


def show(ref: str) -> str:
    """Code by path, path#40-60, path:Class.method or symbol."""
    return without_waiting(lambda: showing.show(Path(), [ref]))
