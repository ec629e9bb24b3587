"""Edits as text. The log keeps every edit in the `apply_patch` format, whichever tool made it."""

import re
from collections.abc import Iterable

from msgspec import Struct

_HEADER = r"\*\*\* (Add File|Update File|Delete File|Move to): (.+)"


class Change(Struct, frozen=True):
    path: str
    old: str | None  # None when the whole file was written
    new: str


def write_patch(changes: Iterable[Change]) -> str:
    lines = []
    for change in changes:
        lines += [f"*** Add File: {change.path}"] if change.old is None else [f"*** Update File: {change.path}", "@@"]
        for sign, text in (("-", change.old), ("+", change.new)):
            if text:
                lines.append(sign + text.replace("\n", "\n" + sign))
    return "\n".join(lines)


def patch_paths(patch: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path.strip() for _, path in re.findall(f"(?m)^{_HEADER}", patch)))


def removed_paths(patch: str) -> set[str]:
    """The files that it deletes, or moves elsewhere, and does not make again."""
    if "*** Delete File: " not in patch and "*** Move to: " not in patch:
        return set()
    removed, last = set[str](), ""
    for action, path in re.findall(f"(?m)^{_HEADER}", patch):
        removed |= {last} if action == "Move to" else set()
        last = path.strip()
        removed = removed | {last} if action == "Delete File" else removed - {last}
    return removed


def read_patch(patch: str) -> list[Change]:
    """One change for each hunk, its context lines on both sides."""
    hunks: list[tuple[str, bool, list[str]]] = []
    for line in patch.split("\n"):
        if header := re.match(_HEADER, line):
            hunks.append((header[2].strip(), header[1] == "Add File", []))
        elif hunks and line.startswith("@@"):
            hunks.append((hunks[-1][0], False, []))
        elif hunks and line.startswith(("+", "-", " ")):
            hunks[-1][2].append(line)
    return [
        Change(path, None if whole else _side(lines, "+"), _side(lines, "-")) for path, whole, lines in hunks if lines
    ]


def _side(lines: list[str], without: str) -> str:
    return "\n".join(line[1:] for line in lines if line[0] != without)
