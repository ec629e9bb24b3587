"""Which project a folder belongs to, and where Satchel keeps its files."""

import os
import sys
from hashlib import sha256
from pathlib import Path
from typing import Literal

from msgspec import Struct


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
        return satchel_folder("data") / "projects" / self.key / "log.db"

    @property
    def main_root(self) -> Path:
        """The repository's main checkout, when this is a linked worktree."""
        return self.git_dir.parent if self.git_dir and self.git_dir.name == ".git" else self.root

    def worktrees(self) -> list[Path]:
        roots = [self.root, self.main_root]
        if self.git_dir:
            roots += [_follow(link).parent for link in sorted(self.git_dir.glob("worktrees/*/gitdir"))]
        return list(dict.fromkeys(roots))


def find_project(folder: Path | str = ".") -> Project:
    """Read git's own pointer files, which is much quicker than starting git."""
    start = Path(os.path.realpath(folder))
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
