"""Which project a folder belongs to, and where Satchel keeps its files."""

import os
import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Literal

from msgspec import Struct

from satchel.base import paths
from satchel.base.project.place import Place, Places, Stay


def satchel_folder(kind: Literal["data", "cache", "config"]) -> Path:
    """The user's folder of that kind, or one under SATCHEL_HOME. It may not exist yet."""
    if home := os.environ.get("SATCHEL_HOME"):
        return Path(home).expanduser().absolute() / kind
    if sys.platform == "linux":  # the same answer as below, without 12 ms of imports in every hook
        default = {"data": "~/.local/share", "cache": "~/.cache", "config": "~/.config"}[kind]
        named = os.environ.get(f"XDG_{kind.upper()}_HOME", "").strip()
        return Path(named if named.startswith("/") else default).expanduser() / "satchel"
    import platformdirs

    return Path(getattr(platformdirs, f"user_{kind}_dir")("satchel", appauthor=False))


def folder_key(path: Path) -> str:
    """A file name that stands for this path alone, and that a person can still recognise."""
    name = (path.parent if path.name == ".git" else path).name
    label = "".join(character if character.isalnum() else "-" for character in name)[:40]
    return f"{label}-{sha256(os.fsencode(path)).hexdigest()[:12]}"


class Project(Struct, frozen=True):
    """A git repository with all its worktrees, or a plain folder outside git."""

    root: Path  # this worktree
    git_dir: Path | None = None  # what the worktrees share

    @property
    def key(self) -> str:
        return folder_key(self.git_dir or self.root)

    @property
    def log_path(self) -> Path:
        return places().log_path(self.place.name)

    @property
    def place(self) -> Place:
        """Where it is and has been. Asking is what notices a move."""
        return places().find(self.key, self.git_dir or self.root, self.main_root)

    @property
    def main_root(self) -> Path:
        """The repository's main checkout, when this is a linked worktree."""
        return self.git_dir.parent if self.git_dir and self.git_dir.name == ".git" else self.root

    def session_folders(self) -> list[Path]:
        """Its worktrees, and the folders that it has moved from."""
        return list(dict.fromkeys([*self.worktrees(), *(Path(stay.root) for stay in self.place.stays)]))

    def owner_test(self) -> Callable[[str, float], bool]:
        """A test of whether a session that ran in a folder, and last changed at a time, is this project's."""
        place = self.place
        if len(place.stays) > 1 or place.stays[0].since:
            owner, own = owner_of_sessions(), self.log_path
            return lambda cwd, changed: owner(cwd, changed) == own
        is_own = cache(
            lambda cwd: paths.same((other := find_project(cwd)).git_dir or other.root, self.git_dir or self.root)
        )
        return lambda cwd, _: is_own(cwd)

    def is_worktree_of(self, folder: str) -> bool:
        return paths.same(find_project(folder).root, self.root)

    def worktrees(self) -> list[Path]:
        roots = [self.root, self.main_root]
        if self.git_dir:
            roots += [_follow(link).parent for link in sorted(self.git_dir.glob("worktrees/*/gitdir"))]
        return list(dict.fromkeys(roots))


def places() -> Places:
    return Places(satchel_folder("data"))


def owner_of_sessions() -> Callable[[str, float], Path]:
    """A function that gives the log for a session that ran in a folder, and last changed at a time.

    That is the log of the project which was there then, and which may have moved or gone since.
    """
    known = places().every()

    @cache
    def stays(cwd: str) -> list[tuple[Stay, str]]:
        here = find_project(cwd)
        place = here.place
        found = [(Stay(str(here.root), place.stays[-1].since), place.name)] if os.path.isdir(here.root) else []  # noqa: PTH112
        for other in known:
            holds = paths.same if other.is_plain else paths.inside
            held = [stay for stay in other.stays if holds(cwd, stay.root)]
            found += [(stay, other.name) for stay in held if not (stay is other.stays[-1] and other.is_there())]
        found.sort(key=lambda pair: (len(pair[0].root), pair[0].since), reverse=True)
        return [*found, (Stay(cwd, -1), place.name)]

    def owner(cwd: str, changed: float) -> Path:
        return places().log_path(next(name for stay, name in stays(cwd) if stay.since <= max(changed, 0) < stay.until))

    return owner


def find_project(folder: Path | str = ".") -> Project:
    """Read git's own pointer files, which is much quicker than starting git."""
    start = Path(os.path.realpath(paths.spelled(folder) if paths.is_absolute(str(folder)) else folder))
    for root in (start, *start.parents):
        try:
            git_dir = own_git_dir(root)
            if (git_dir / "HEAD").is_file():
                shared = git_dir / "commondir"
                return Project(root, _follow(shared) if shared.is_file() else git_dir.resolve())
        except (OSError, ValueError):
            continue  # a folder that we may not enter is no repository of ours
    return Project(start)


def own_git_dir(root: Path) -> Path:
    """Where git keeps this worktree's HEAD and index."""
    return _follow(entry) if (entry := root / ".git").is_file() else entry


def _follow(pointer: Path) -> Path:
    target = os.fsdecode(pointer.read_bytes()).removeprefix("gitdir:").strip()
    return (pointer.parent / target).resolve()
