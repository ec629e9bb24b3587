"""Reading and changing files, inside the project only."""

import difflib
from collections.abc import Callable
from pathlib import Path

from satchel.agent.agent import Agent
from satchel.base import saving
from satchel.base.errors import SatchelError
from satchel.base.masking import MASK
from satchel.base.text import decode, plural, shorten

LARGEST_FILE = 20_000_000  # bytes
PAGE = 24_000  # characters that one read returns
LONGEST_LINE = 2_000


def load(path: Path) -> bytes:
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        raise SatchelError(f"{path} {cause}. Look for it with find or map.")
    if (size := path.stat().st_size) > LARGEST_FILE:
        raise SatchelError(f"{path} has {size:,} bytes, and the limit is {LARGEST_FILE:,}. Use grep or the shell.")
    data = path.read_bytes()
    if "\0" in decode(data[:8000]):
        raise SatchelError(f"{path} is not text. Use the shell to look at it.")
    return data


def lines_of(path: Path) -> list[str]:
    text = decode(load(path)).replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def numbered(path: Path, start: int = 1, end: int = 0, limit: int = PAGE) -> str:
    """A range of lines, with their numbers, and where to go on if it was too long."""
    lines = lines_of(path)
    start = max(start, 1)
    if not lines:
        return "The file is empty."
    if start > len(lines) or 0 < end < start:
        raise SatchelError(f"{path.name} has {plural(len(lines), 'line')}. Choose a range within them.")
    shown = []
    for number, line in enumerate(lines[start - 1 : end if end > 0 else None], start):
        if limit <= 0:
            shown.append(f"[{len(lines):,} lines in all. Read on with start={number}.]")
            break
        shown.append(f"{number}\t{shorten(line, LONGEST_LINE, ' [… line shortened …] ')}")
        limit -= len(shown[-1]) + 1
    return "\n".join(shown)


def listing(folder: Path) -> str:
    return shorten("\n".join(sorted(entry.name + "/" * entry.is_dir() for entry in folder.iterdir())), PAGE)


async def read(agent: Agent, path: str, start: int = 1, end: int = 0) -> str:
    file = agent.touch(path)
    return listing(file) if file.is_dir() else numbered(file, start, end, min(PAGE, agent.window.budget // 2))


async def edit(agent: Agent, path: str, old: str, new: str, all: bool = False) -> str:
    def change(text: str) -> str:
        # The model sees and writes LF, whatever the file has.
        forms = [(_crlf(old), _crlf(new)), (old, new)] if "\r\n" in text else [(old, new)]
        before, after = next((form for form in forms if form[0] in text), forms[0])
        found = text.count(before) if old else 0
        if not found:
            raise SatchelError(f"`old` is not in {path}. Read the file again, and copy the text exactly.")
        if found > 1 and not all:
            raise SatchelError(f"`old` is in {path} {found} times. Add lines around it, or set `all`.")
        return text.replace(before, after)

    return await _change(agent, path, change, must_exist=True)


async def write(agent: Agent, path: str, content: str) -> str:
    return await _change(agent, path, lambda text: _crlf(content) if "\r\n" in text else content, must_exist=False)


async def _change(agent: Agent, name: str, change: Callable[[str], str], *, must_exist: bool) -> str:
    path = agent.touch(name)
    if ".git" in (part.lower() for part in path.relative_to(agent.host.root).parts):
        raise SatchelError("Files in .git can run commands, so file tools do not change them. Use git.")
    file = saving.UserFile(path, load(path) if must_exist or path.exists() else None)
    saving.require_writable(path)
    before = file.text
    after = change(before)
    if after.count(MASK) > before.count(MASK):
        raise SatchelError(f"The new text holds {MASK}, which would replace a real value. Read the file itself.")
    diff = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=2))[2:]
    await agent.host.approvals.require("edit", "\n".join([str(path.relative_to(agent.host.root)), *diff]))
    # A package manager's hard link leads out of the project, to a store that others share.
    file.save(after, hard_links=False)
    added, removed = (sum(line.startswith(sign) for line in diff) for sign in "+-")
    return f"{'Created' if file.data is None else 'Changed'} {name}: +{added} -{removed} lines."


def _crlf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n")
