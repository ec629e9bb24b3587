"""Telling a project from any other, wherever it lies, without writing in it.

A mark is the time at which something was made that is never changed afterwards. A move keeps it, and a clone or a new
folder at the same path has another.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

_FROM_TEMPLATE = ("description", "hooks/update.sample")  # git writes them once, and no tool has a use for them
_AT_FDCWD, _STATX_BTIME = -100, 0x800


def git_marks(git_dir: Path) -> list[str]:
    """These are quick to read, and also survive a move to another disk."""
    marks = []
    for name in _FROM_TEMPLATE:
        with suppress(OSError):
            if (made := (git_dir / name).stat().st_mtime_ns) % 10**9:  # archives give many files one whole second
                marks.append(f"{made} {name}")
    return marks


def folder_marks(folder: Path) -> list[str]:
    """An inode alone would not do, since the next new folder may be given it."""
    with suppress(OSError):
        if made := born(folder):
            return [f"{made} {folder.stat().st_ino}"]
    return []


def made_at(marks: list[str]) -> float:
    return min((int(mark.split()[0]) / 1e9 for mark in marks), default=0)


def born(path: Path) -> int:
    """When a file was made, in nanoseconds, or 0 if that is not known."""
    if sys.platform == "linux":  # Python has no call for it there
        import ctypes
        import struct

        found, statx = ctypes.create_string_buffer(256), getattr(ctypes.CDLL(None), "statx", None)
        if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, found):
            return 0
        known, seconds, nanoseconds = struct.unpack_from("I76xqI", found)
        return int(seconds * 10**9 + nanoseconds) if known & _STATX_BTIME else 0
    with suppress(OSError):
        status = path.stat()
        return int(getattr(status, "st_birthtime", status.st_ctime) * 1e9)  # on Windows, ctime is the creation
    return 0
