"""The working tree as it is now."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from satchel.base.git import GitError, git
from satchel.base.project import find_project

_TIMEOUT = 2  # a brief without the git state is better than a hook that holds the session up
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Tree(Struct):
    branch: str = ""
    uncommitted: list[str] = []  # paths from the session's folder
    written: dict[str, float] = {}  # when each of those, and each file that the session changed, was last written
    pushed: bool | None = None  # whether a remote has the branch's tip; None if that was not asked


def look(folder: Path, changed: Iterable[str], *, ask_pushed: bool) -> Tree | None:
    """None outside git, or if git does not answer."""
    project, tree = find_project(folder), Tree()
    if project.git_dir is None or not os.path.isdir(folder):  # noqa: PTH112
        return None
    try:
        # A transcript may name any folder, and a repository's file monitor is a program.
        status = git(
            folder, "-c", "core.fsmonitor=false", "status", "--porcelain=v2", "-bz", "--no-renames", timeout=_TIMEOUT
        )
        if ask_pushed and "# branch.oid (initial)" not in status:
            tree.pushed = not git(folder, "rev-list", "-n1", "HEAD", "--not", "--remotes", timeout=_TIMEOUT)
    except GitError:
        return None
    start = folder.resolve()
    for entry in status.split("\0"):
        if entry.startswith("# branch.head "):
            tree.branch = entry.split(" ", 2)[2]
        elif fields := _FIELDS_BEFORE_PATH.get(entry[:1]):
            name = entry.split(" ", fields)[fields]
            path = os.path.relpath(project.root / name, start).replace(os.sep, "/")
            tree.uncommitted.append(path + "/" * name.endswith("/"))
    for path in (*tree.uncommitted, *changed):
        with suppress(OSError, ValueError):
            tree.written[path] = 0 if path.endswith("/") else os.lstat(f"{start}/{path}").st_mtime
    return tree
