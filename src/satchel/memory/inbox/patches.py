"""The change that a proposal would make to a file, and how to take it back."""

import difflib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from satchel.base import markdown
from satchel.base.errors import SatchelError
from satchel.base.saving import UserFile, open_file

HEADING = "## Learned"


class Applied(Struct, frozen=True):
    """What accepting changed: at `start`, `old` became `new`. Stored, so fields are only ever added."""

    path: str  # relative to the worktree
    start: int
    old: str
    new: str
    result: str  # a hash of the file afterwards
    created: bool  # this or an earlier accept made the file, so it goes with its last line


class Patch(Struct, frozen=True):
    document: UserFile
    start: int
    old: str
    new: str

    @property
    def after(self) -> str:
        text = self.document.text
        return text[: self.start] + self.new + text[self.start + len(self.old) :]

    def diff(self, name: str) -> str:
        before = "/dev/null" if self.document.data is None else name
        old, new = self.document.text.splitlines(), self.after.splitlines()
        return "\n".join(difflib.unified_diff(old, new, before, name, lineterm="", n=2))

    def record(self, root: Path, earlier: Iterable[Applied]) -> Applied:
        name = self.document.path.relative_to(root).as_posix()
        created = self.document.data is None or any(one.created and one.path == name for one in earlier)
        return Applied(name, self.start, self.old, self.new, _hash(self.after), created)


def add_line(document: UserFile, text: str) -> Patch:
    """A bullet at the end of our section, which is made at the end of the file if there is none."""
    lines = _lines(document.text)
    plain = "\n".join(line.rstrip("\r\n") for line in lines)
    section = next((found for found in markdown.sections(plain) if found.title == HEADING.lstrip("# ")), None)
    end = min(section.end, len(lines)) if section else len(lines)
    while section and not lines[end - 1].strip():
        end -= 1
    new = "\n" if end and not lines[end - 1].endswith(("\n", "\r")) else ""
    new += "\n" if end and lines[end - 1].strip() and not (section and section.body) else ""
    new += "" if section else f"{HEADING}\n\n"
    return Patch(document, len("".join(lines[:end])), "", f"{new}{bullet(text)}\n".replace("\n", document.newline))


def replace_line(document: UserFile, number: int, text: str) -> Patch:
    lines = _lines(document.text)
    old = lines[number - 1].rstrip("\r\n")
    return Patch(document, len("".join(lines[: number - 1])), old, bullet(text).replace("\n", document.newline))


def add_file(document: UserFile, text: str) -> Patch:
    if document.data is not None:
        raise SatchelError(f"{document.path} exists already. Give the skill another name, or name a file with --to.")
    return Patch(document, 0, "", f"{text.strip()}\n")


def bullet(text: str) -> str:
    """Text as a list item. A word that starts with @ goes in backticks, or a harness would import that file."""
    safe = re.sub(rf"{markdown.CODE_SPAN}|(?<![^\s*])@[^\s`]*[^\s`.,;:!?)]|<!--", _as_code, text.strip())
    return "- " + re.sub(r"^[-*] +", "", safe).replace("\n", "\n  ")


def revert(applied: Applied, root: Path) -> None:
    """Restore the file exactly. If it was edited since, take out only what we put in."""
    document = open_file(root / applied.path, root)
    text = document.text
    if _hash(text) == applied.result:
        before = text[: applied.start] + applied.old + text[applied.start + len(applied.new) :]
        document.save(None if applied.created and not before else before)
        if applied.created and document.path.name == "SKILL.md":
            with suppress(OSError):
                os.removedirs(document.path.parent)  # only those that are empty
        return
    added = [line for line in applied.new.strip().splitlines() if line != HEADING]
    pattern = r"(?:\r\n?|\n)".join(map(re.escape, "\n".join(added).strip().split("\n")))
    found = list(re.finditer(rf"(?<![^\r\n]){pattern}(\r\n?|\n|\Z)", text))
    if len(found) != 1 or Path(applied.path).name == "SKILL.md":
        raise SatchelError(f"What was accepted has since been edited in {applied.path}. Change that file by hand.")
    rest = text[: found[0].start()] + (applied.old and applied.old + found[0][1]) + text[found[0].end() :]
    rest = re.sub(rf"(?:\r?\n)?(?<![^\r\n]){HEADING}\s*\Z", "", rest)
    document.save(None if applied.created and not rest else rest)


def _as_code(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith("`") else f"`{match[0]}`"


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def _hash(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
