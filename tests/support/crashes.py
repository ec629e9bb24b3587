"""What `kill -9` would leave at each write, in the manner of SQLite's own crash tests.

A killed process leaves the files as they are at that moment. So one run, with the files copied before each write, gives
the outcome of every kill. SQLite's writes are seen through its table of system calls, and Python's through a profiler.
"""

import _sqlite3
import ctypes
import io
import os
import shutil
import sys
from contextlib import contextmanager
from ctypes import CFUNCTYPE, c_char_p, c_int, c_ssize_t, c_void_p
from pathlib import Path

import pytest

_SYSTEM_CALLS = {b"write": 3, b"pwrite": 4, b"pwrite64": 4, b"ftruncate": 2, b"unlink": 1}  # and their arguments
_PYTHON_CALLS = {"write", "flush", "truncate", "replace", "rename", "unlink", "mkdir", "rmdir", "chmod", "sendfile"}


class _Vfs(ctypes.Structure):
    _fields_ = (
        ("sizes", c_int * 3),
        ("others", c_void_p * 16),
        ("set_call", CFUNCTYPE(c_int, c_void_p, c_char_p, c_void_p)),
        ("get_call", CFUNCTYPE(c_void_p, c_void_p, c_char_p)),
    )


def files_in(folders):
    """Each file's bytes, and None for each folder."""
    found = {}
    for top in folders:
        for folder, _, names in os.walk(top):
            found[Path(folder)] = None
            found |= {Path(folder, name): Path(folder, name).read_bytes() for name in names if ".probe-" not in name}
    return found


def restore(folders, files):
    for top in folders:
        shutil.rmtree(top, ignore_errors=True)
    for path, data in files.items():
        path.mkdir(parents=True, exist_ok=True) if data is None else path.write_bytes(data)


def kills(folders, work):
    """Run `work`, and return each state in which a kill could leave the folders, from first to last."""
    states = [files_in(folders)]

    def note():
        profiler = sys.getprofile()
        sys.setprofile(None)
        if (now := files_in(folders)) != states[-1]:
            states.append(now)
        sys.setprofile(profiler)

    def on_call(frame, event, function):
        is_write = event == "c_call" and function.__name__ in _PYTHON_CALLS
        if is_write and (function.__module__ == os.name or isinstance(function.__self__, io.IOBase)):
            note()

    with _before_sqlite_writes(note):
        sys.setprofile(on_call)
        try:
            work()
        finally:
            sys.setprofile(None)
    note()
    return states


@contextmanager
def _before_sqlite_writes(note):
    find = getattr(ctypes.CDLL(getattr(_sqlite3, "__file__", None)), "sqlite3_vfs_find", None)
    if sys.platform == "win32" or not find:
        pytest.skip("this Python's SQLite cannot be watched")
    find.restype, find.argtypes = ctypes.POINTER(_Vfs), [c_char_p]
    vfs, wrappers = find(None), {}
    for name, count in _SYSTEM_CALLS.items():
        if address := vfs.contents.get_call(vfs, name):
            kind = CFUNCTYPE(c_ssize_t, *[c_void_p] * count)
            wrappers[name] = kind(lambda *args, real=kind(address): note() or real(*args)), address  # noqa: B008
            vfs.contents.set_call(vfs, name, ctypes.cast(wrappers[name][0], c_void_p))
    try:
        yield
    finally:
        for name, (_, address) in wrappers.items():
            vfs.contents.set_call(vfs, name, address)
