"""The code tools, for trees large enough that an index helps."""

from pathlib import Path

from satchel.code import show as showing
from satchel.code.find import search as finding
from satchel.code.map.skeleton import code_map

_FIND_TOKENS = 2000


def map(focus: str = "") -> str:
    """The codebase's skeleton. focus: paths or symbols."""
    return code_map(Path(), focus.split())


def find(query: str, refs: bool = False) -> str:
    """Ranked code for an identifier, question or bug report. refs lists a symbol's uses."""
    return finding.find(Path(), query, _FIND_TOKENS, refs=refs)


def show(ref: str) -> str:
    """Code by path, path#40-60, path:Class.method or symbol."""
    return showing.show(Path(), [ref])
