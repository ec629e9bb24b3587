"""Where a session works, and that working tree as it is now."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from satchel.activity.steps import SCRATCH
from satchel.base import paths
from satchel.base.project import find_project, own_git_dir

_TIMEOUT = 2  # a brief without the git state is better than a hook that holds the session up
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}
# What git keeps in its folder while each of these waits to be finished.
_IN_PROGRESS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


class Tree(Struct):
    branch: str = ""
    uncommitted: list[str] = []  # paths from the session's folder
    written: dict[str, float] = {}  # when each of those, and each file that the session changed, was last written
    pushed: bool | None = None  # whether a remote has the branch's tip; None if that was not asked
    stopped: str = ""  # a merge, rebase or the like that is in progress
    conflicts: list[str] = []


def workplace(start: str, latest: str) -> str:
    """The folder that a session began in or, if its latest work was in another worktree or repository, that one."""
    if paths.inside(start, latest):
        return start
    if paths.is_absolute(latest) and os.path.isdir(latest):  # noqa: PTH112
        project = find_project(latest)
        return str(project.root) if project.git_dir and project.root != find_project(start).root else start
    if (nested := paths.nested_worktree(latest)) and not paths.inside(start, nested):
        return nested
    is_aside = latest.startswith(SCRATCH) and not start.startswith(SCRATCH)
    return start if is_aside or paths.inside(latest, start) or not paths.is_absolute(start) else latest


def look(folder: Path, changed: Iterable[str], *, ask_pushed: bool) -> Tree | None:
    """None outside git, or if git does not answer."""
    from satchel.base.git import GitError, git  # a hook with nothing to say runs no program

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
            tree.conflicts += [path] * entry.startswith("u")
    own = own_git_dir(project.root)
    tree.stopped = next((name for mark, name in _IN_PROGRESS.items() if (own / mark).exists()), "")
    for path in (*tree.uncommitted, *changed):
        with suppress(OSError, ValueError):
            tree.written[path] = 0 if path.endswith("/") else os.lstat(f"{start}/{path}").st_mtime
    return tree
