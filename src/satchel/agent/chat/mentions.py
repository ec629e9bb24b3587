"""`@path`, `@path#40-60` and `@path#Symbol`: finding them as the user types, and reading what they name."""

import heapq
import os
import re
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from satchel.agent.agent import Agent
from satchel.agent.tools.files import listing, numbered
from satchel.base.errors import SatchelError
from satchel.code.files import list_files
from satchel.code.index.store import list_symbols
from satchel.code.show import show

SHOWN = 30  # completions
FRESH = 15  # seconds for which the list of files and symbols is kept
_MENTION = re.compile(r"(?<![^\s(])@(?:\"([^\"\n]+)\"|([^\s#]+))(?:#([\w.:$-]*\w))?")


def attachments(agent: Agent, text: str) -> Iterator[str]:
    """What each mention names. One that names no file, such as a decorator, is only text."""
    for quoted, bare, part in dict.fromkeys(_MENTION.findall(text)):
        names = [quoted] if quoted else [bare, bare.rstrip(".,;:!?)'\"") or bare]
        name = next((name for name in names if os.path.lexists(agent.host.folder / name)), None)
        if name is None:
            if "/" in bare or quoted or part:
                agent.host.display.progress(f"There is no file {names[-1]}, so nothing is attached for it.")
            continue
        path, room = agent.touch(name), agent.window.budget // 2
        if span := re.fullmatch(r"L?(\d{1,9})(?:-L?(\d{1,9}))?", part):
            body = numbered(path, int(span[1]), int(span[2] or span[1]), room)
        elif part:
            body = show(agent.host.folder, [f"{name}:{part}"], room // 4)
        else:
            body = listing(path) if path.is_dir() else numbered(path, limit=room)
        yield f"The user attached {name}{part and '#'}{part}:\n{body}"


def best_matches(query: str, names: Iterable[str]) -> list[str]:
    """Names that hold the query's characters in order: whole in the last part first, then whole, then the shortest."""
    query = query.lower()
    # Possessive, so that a miss costs one pass over the name.
    pattern = re.compile("".join(f"[^{re.escape(character)}]*+{re.escape(character)}" for character in query))

    def rank(name: str) -> tuple[bool, bool, bool, int, str]:
        lower = name.lower()
        return query not in re.split("[/#]", lower)[-1], query not in lower, "#" in name, len(name), name

    return heapq.nsmallest(SHOWN, (name for name in names if pattern.match(name.lower())), key=rank)


class Finder(Completer):
    def __init__(self, folder: Path, commands: dict[str, str]) -> None:
        self.folder, self.commands = folder, commands
        self._files: list[str] = []
        self._symbols: list[str] = []
        self._listed = -float("inf")
        self._indexing = threading.Thread()

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        word = document.get_word_before_cursor(WORD=True)
        if word.startswith("/") and word == document.text:
            for name, summary in self.commands.items():
                if name.startswith(word):
                    yield Completion(name, -len(word), display_meta=summary)
        elif word.startswith("@") and not re.search(r"#L?\d", word):
            self._refresh()
            for name in best_matches(word[1:], [*self._files, *self._symbols] if word[1:] else self._files):
                path, mark, symbol = name.partition("#")
                yield Completion(f'@"{path}"{mark}{symbol}' if " " in path else f"@{name}", -len(word), display=name)

    def _refresh(self) -> None:
        """Files are offered at once. Symbols join them when a first, slow indexing is done."""
        if time.monotonic() - self._listed < FRESH or self._indexing.is_alive():
            return
        self._listed = time.monotonic()
        self._files = [name for name in list_files(self.folder) if name.isprintable()]
        self._indexing = threading.Thread(target=self._index, daemon=True)
        self._indexing.start()
        self._indexing.join(1)

    def _index(self) -> None:
        with suppress(SatchelError, OSError):
            found = list_symbols(self.folder).items()
            self._symbols = [
                f"{path}#{one.qualified}" for path, symbols in found if path.isprintable() for one in symbols
            ]
