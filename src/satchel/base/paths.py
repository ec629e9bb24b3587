r"""Comparing paths as text, in any system's spelling: `c:\shop`, `/c/shop` and `file:///C:/shop` are one folder."""

import os
import posixpath
import re
import sys
from functools import lru_cache

Named = str | os.PathLike[str]


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "~", "\\\\", "file://")) or is_windows(path)


def spelled(path: Named, beside: str = "") -> str:
    """A path with forward slashes and no `..`. Beside a Windows path, Git Bash's `/c/` is a drive."""
    text = os.fspath(path)
    if text.startswith("file://"):
        from urllib.parse import unquote

        text = unquote(text.removeprefix("file://").removeprefix("localhost"))
        text = text[1:] if is_windows(text[1:]) else text if text.startswith("/") else f"//{text}"
    if not text.startswith("/") or is_windows(beside):  # elsewhere a backslash may be part of a name
        text = text.replace("\\", "/").replace("//?/UNC/", "//").removeprefix("//?/")
    if is_windows(beside) or sys.platform == "win32":
        bare = text.removeprefix("/cygdrive").removeprefix("/mnt")
        if bare[:1] == "/" and is_windows(drive := f"{bare[1:2]}:{bare[2:]}"):
            text = drive
    if is_windows(text):
        return f"{text[0].upper()}:{posixpath.normpath(text[2:] or '/')}"
    return text and posixpath.normpath(text)


@lru_cache(maxsize=4096)
def join(folder: str, name: str) -> str:
    """The path that a name has when it is used in that folder."""
    folder = spelled(folder)
    return spelled(name if is_absolute(name) else posixpath.join(folder, spelled(name)), folder)


def key(path: Named, beside: str = "") -> str:
    """Equal for all spellings of a path. Windows and macOS do not tell upper case from lower."""
    text = spelled(path, beside)
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFC", text)
    return text.lower() if is_windows(text) or is_windows(beside) or sys.platform in ("win32", "darwin") else text


def same(one: Named, other: Named) -> bool:
    return key(one, spelled(other)) == key(other, spelled(one))


def inside(path: Named, folder: Named) -> bool:
    """Whether it is the folder or lies in it."""
    own, base = key(path, spelled(folder)), key(folder, spelled(path))
    return bool(base) and (own == base or own.startswith(f"{base.rstrip('/')}/"))


@lru_cache(maxsize=4096)
def relative(path: str, root: str) -> str:
    """The path from `root` if it lies there, and otherwise the whole path."""
    whole = join(root, path)
    if not inside(whole, root):
        return whole or "."
    return "/".join(whole.split("/")[spelled(root, whole).rstrip("/").count("/") + 1 :]) or "."


def is_named(path: str, name: str) -> bool:
    """Whether its last part is this name."""
    return key(path.replace("\\", "/").rpartition("/")[2], path) == key(name, path)


def nested_worktree(path: str) -> str:
    """The worktree that holds a path, if it lies where harnesses put theirs. This holds after it is removed too."""
    nested = re.match(r".*/\.?worktrees/[^/]+", path)
    return nested[0] if nested else ""


def is_windows(path: str) -> bool:
    """Whether it starts with a drive."""
    return path[1:3] in (":", ":/", ":\\") and path[0].isascii() and path[0].isalpha()
