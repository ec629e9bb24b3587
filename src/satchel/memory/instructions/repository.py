"""What a working tree holds, for checking what instruction files say about it."""

import json
import re
from collections.abc import Collection
from functools import cached_property
from pathlib import Path, PurePosixPath

from satchel.base.git import ask
from satchel.base.project import find_project
from satchel.code.files import list_files
from satchel.harnesses.instructions.files import read

MAKEFILES = ("makefile", "gnumakefile")
JUSTFILES = ("justfile", ".justfile")
_PROSE = (".md", ".mdx", ".mdc", ".rst")
_RECENT_COMMITS = 500


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.in_git = find_project(root).git_dir is not None

    @cached_property
    def files(self) -> list[str]:
        """Every file that is there and is not ignored, relative to the root."""
        return list_files(self.root)

    @cached_property
    def _listing(self) -> str:
        return "".join(f"/{name}/\n" for name in self.files)

    def holds(self, path: str, *, stem: bool = False) -> bool:
        """Whether this is any stretch of a real path. People write `models/user.py` for `src/app/models/user.py`.

        A `stem` is a file's path without its ending.
        """
        return f"/{path.strip('/')}{'.' if stem else '/'}" in self._listing

    def ignores(self, path: str) -> bool:
        """Whether git ignores it, as it does build output and personal files, which a fresh checkout lacks."""
        # A rule for a folder matches only what is below it, since the folder is not there to be seen.
        return bool(self._git("check-ignore", "--no-index", "--", path.rstrip("/"), f"{path.rstrip('/')}/_"))

    @cached_property
    def _deleted(self) -> str:
        names = self._git("log", "-1000", "--format=", "--name-only", "--no-renames", "--diff-filter=D").split("\n")
        return "".join(f"/{name}/\n" for name in [*names, *self._git("ls-files", "--deleted").split("\n")])

    def once_held(self, path: str) -> bool:
        return f"/{path.strip('/')}/" in self._deleted

    def once_named(self, words: Collection[str]) -> set[str]:
        """Those of the words that a recent commit, or a change not yet committed, took out of the code."""
        if not words:
            return set()
        options = ["-U0", "--no-color", "--no-ext-diff", "--no-textconv", f"-G{'|'.join(sorted(words))}"]
        code = ["--", *(f":!*{suffix}" for suffix in _PROSE)]
        since = self._git("rev-list", "--first-parent", f"--skip={_RECENT_COMMITS}", "-1", "HEAD")
        history = self._git("log", "-p", "--format=", *options, f"{since}..HEAD" if since else "HEAD", *code)
        removed = re.findall(r"^-.*", "\n".join([self._git("diff", *options, "HEAD", *code), history]), re.MULTILINE)
        return set(words).intersection(re.findall(r"\w+", "\n".join(removed)))

    def absent(self, words: Collection[str]) -> set[str]:
        """Those of the words that no code or settings file has. Prose is no proof, since it goes stale too."""
        left = set(words)
        for name in self.files:
            if left and not name.lower().endswith(_PROSE):
                text = read(self.root / name)
                left -= {word for word in left if word in text and re.search(rf"\b{re.escape(word)}\b", text)}
        return left

    def named(self, names: Collection[str], suffix: str = "\0") -> list[Path]:
        """The files with one of these names, in any case, or with this ending."""
        wanted = (name for name in self.files if PurePosixPath(name).name.lower() in names or name.endswith(suffix))
        return [self.root / name for name in wanted]

    def _git(self, *args: str) -> str:
        return ask(self.root, *args, timeout=10) if self.in_git else ""


def targets(path: Path) -> list[str]:
    """What a Makefile or a justfile defines."""
    if path.name.lower() in JUSTFILES or path.suffix == ".just":
        return re.findall(r"^(?:@|alias +|mod\?? +)?([\w-]+)(?:[^\n]*:|(?= |$))", read(path), re.MULTILINE)
    return [name for names in re.findall(r"^([^\s#:=][^#:=\n]*):(?!:?=)", read(path), re.M) for name in names.split()]


def scripts(path: Path, key: str = "scripts") -> dict[str, str]:
    """The scripts of a package.json, or of a file like it."""
    try:
        return {name: str(line) for name, line in json.loads(read(path))[key].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
