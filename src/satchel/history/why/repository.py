"""What git knows of a line or a commit. Outside git, and where git has no answer, nothing is known."""

import re
from pathlib import Path

from msgspec import Struct

from satchel.base.git import ask


class Revision(Struct):
    hash: str
    time: float
    subject: str
    path: str = ""  # the file that a blamed line was first written to


def blame(root: Path, path: str, number: int) -> Revision | None:
    """The commit that brought a line in, past changes of its layout and moves between files."""
    answer = _ask(root, "blame", "--porcelain", "--no-textconv", "-w", "-M", "-C", f"-L{number},{number}", "--", path)
    fields = {name: value for name, _, value in (line.partition(" ") for line in answer.split("\n"))}
    if not answer[:40].strip("0"):
        return None  # it is not committed yet
    return Revision(answer.partition(" ")[0], float(fields["committer-time"]), fields["summary"], fields["filename"])


def revision(root: Path, name: str) -> Revision | None:
    answer = _ask(root, "show", "-s", "--format=%H %ct %s", "--end-of-options", f"{name}^{{commit}}", "--")
    hash, time, subject = (*answer.split(" ", 2), "", "")[:3]
    return Revision(hash, float(time), subject) if time.isdigit() else None


def added_lines(root: Path, hash: str) -> dict[str, list[int]]:
    """The numbers of the lines that a commit added to each file. Of a merge, those that it brought in."""
    options = ("--format=", "-U0", "--no-ext-diff", "--no-textconv", "--no-color", "--diff-merges=first-parent")
    diff = _ask(root, "show", *options, "--dst-prefix=b/", hash)
    added, numbers = dict[str, list[int]](), list[int]()
    for path, start, count in re.findall(r"(?m)^\+\+\+ b/(.+?)\t?$|^@@ -\S+ \+(\d+)(?:,(\d+))? @@", diff):
        if path:
            numbers = added[path] = []
        else:
            numbers += range(int(start), int(start) + int(count or 1))
    return added


def text_at(root: Path, hash: str, path: str) -> str:
    return _ask(root, "cat-file", "blob", f"{hash}:{path}")


def _ask(root: Path, *words: str) -> str:
    return ask(root, "-c", "core.fsmonitor=false", "-c", "log.showSignature=false", *words, timeout=20)
