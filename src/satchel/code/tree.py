"""Which files a tree holds by git's ignore rules, and whether each has changed."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from satchel.base.project import find_project
from satchel.base.text import read_text, well_formed

_UNREADABLE = 1
_NOT_FILES = frozenset({".git", ".hg", ".svn"})
_Rules = list[tuple[int, Callable[[str], bool | None]]]  # innermost first, each with the length of its folder's path


class Scan:
    """A look at a tree. Git starts listing it at once, so that the caller can do other work meanwhile."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._listed: list[str] = []
        self._lister = Thread(target=self._ask_git) if find_project(root).git_dir else None
        if self._lister:
            self._lister.start()

    def stamps(self, expected: Iterable[str] = ()) -> dict[str, int]:
        """For each file a stamp that changes when the file does. A stamp of 0 proves nothing."""
        if not self._lister:
            return _walk(self.root)
        base, now = f"{self.root}/", time.time_ns()
        early = {path: _stamp(base + path, now) for path in expected}  # while git is still at work
        self._lister.join()
        stamps = {}
        for path in self._listed:
            if (stamp := early.get(path) or _stamp(base + path, now)) is not None:
                stamps[path] = stamp
            elif path != "./" and os.path.exists(f"{base}{path}/.git"):  # noqa: PTH110 - which never raises
                inner = Scan(self.root / path).stamps()  # a submodule, or a repository inside this one
                stamps |= {f"{path.rstrip('/')}/{name}": stamp for name, stamp in inner.items()}
        # Git lists nothing in a folder that it ignores as a whole, and that is then a tree of its own.
        return stamps or _walk(self.root)

    def _ask_git(self) -> None:
        from satchel.base.git import GitError, git

        with suppress(GitError):  # no git, or one that distrusts the folder's owner
            self._listed = git(self.root, "ls-files", "-coz", "--exclude-standard").split("\0")[:-1]


def ignore_rules(patterns: Iterable[str]) -> Callable[[str], bool | None]:
    """Patterns as in .gitignore. Like git, it passes over one that is malformed. None means that none matches."""
    from pathspec import GitIgnoreSpec

    valid: list[Any] = []
    for pattern in patterns:
        with suppress(ValueError, re.error):
            valid += GitIgnoreSpec.from_lines([pattern], backend="simple").patterns
    spec = GitIgnoreSpec(valid)
    return lambda path: spec.check_file(well_formed(path)).include


def _stamp(path: str, now: int) -> int | None:
    """None for a folder, or for a file that is gone."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return _UNREADABLE
    if stat.S_ISDIR(status.st_mode):
        return None
    changed = status.st_ctime_ns
    # A second write within one tick of the file system's clock would leave the times as they are.
    if -(10**10) < now - changed < (20_000_000 if changed % 1_000_000_000 else 2_000_000_000):
        return 0
    return hash((status.st_size, status.st_mtime_ns, changed, status.st_ino))


def _walk(top: Path) -> dict[str, int]:
    root, now = os.path.join(top, ""), time.time_ns()  # noqa: PTH118
    stamps, folders = {}, [("", _rules_above(top))]
    while folders:
        folder, rules = folders.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(root + folder)}
        except OSError:
            if not folder:
                raise
            stamps[folder.rstrip("/")] = _UNREADABLE
            continue
        if ".gitignore" in entries:
            rules = _rules_in(root + folder, Path(root, folder, ".gitignore")) + rules
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            if name in _NOT_FILES or (rules and _is_ignored(entry.path + "/" * is_folder, rules)):
                continue
            if is_folder:
                folders.append((f"{folder}{name}/", rules))
            elif (stamp := _stamp(entry.path, now)) is not None:
                stamps[folder + name] = stamp
    return stamps


def _rules_above(root: Path) -> _Rules:
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111
    own = rules = _rules_in(f"{root}/", Path(config, "git/ignore").resolve())
    for folder in [*reversed(root.parents), root]:
        above = f"{folder}/".replace("//", "/")
        if len(rules) > len(own) and (_is_ignored(above, rules[: len(rules) - len(own)]) or (folder / ".git").exists()):
            rules = own
        if folder != root:
            rules = _rules_in(above, folder / ".gitignore") + rules
    return rules


def _rules_in(folder: str, path: Path) -> _Rules:
    with suppress(OSError):
        if stat.S_ISREG(path.lstat().st_mode):
            return [(len(folder), ignore_rules(read_text(path).splitlines()))]
    return []


def _is_ignored(path: str, rules: _Rules) -> bool:
    """The innermost ignore file that has an opinion decides."""
    for start, ignores in rules:
        if (verdict := ignores(path[start:])) is not None:
            return verdict
    return False
