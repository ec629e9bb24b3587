"""The code tools, for trees large enough that an index helps."""

import re
from pathlib import Path

from satchel.code import show as showing
from satchel.code.find import search as finding
from satchel.code.index.progress import without_waiting
from satchel.code.map.skeleton import code_map

_FIND_TOKENS = 2000


def map(focus: str = "") -> str:
    """Code skeleton. focus: paths or symbols."""
    return without_waiting(lambda: code_map(Path(), focus.split()))


def find(query: str, refs: bool = False, path: str = "", page: int = 0) -> str:
    """Code by words, "exact text" or /regex/. refs: a symbol's uses."""
    mode: finding.Mode = "refs" if refs else "words"
    if not refs and (marked := re.fullmatch(r'"(.+)"|/(.+)/', query.strip())):
        mode, query = ("exact", marked[1]) if marked[1] else ("regex", marked[2])
    paths = [path] if path else []
    return without_waiting(lambda: finding.find(Path(), query, _FIND_TOKENS, mode=mode, paths=paths, page=max(page, 1)))


def show(ref: str) -> str:
    """Code by path, path#40-60, path:Class.method or symbol."""
    return without_waiting(lambda: showing.show(Path(), [ref]))
