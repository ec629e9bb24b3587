"""What differs between Linux, macOS and Windows. A test of what a system lacks is marked `needs("posix")` or so."""

import os
import shutil
import sys
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"
GIT = shutil.which("git")
# Windows starts no program and opens no socket without these.
_NEEDED = ("SYSTEM", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "WINE")
_KEPT = {name: value for name, value in os.environ.items() if name.startswith(_NEEDED)}
# The installers need the caller's way to a package index, which the tests' own environment drops.
INDEX = {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(("PIP_", "UV_", "SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"))
}


@cache
def _makes_symlinks():
    with tempfile.TemporaryDirectory() as folder:
        try:
            (link := Path(folder, "link")).symlink_to(sys.executable)
        except OSError:
            return False
        return link.is_symlink()


_HAS = {
    "git": lambda: GIT,
    "symlinks": _makes_symlinks,
    "posix": lambda: not WINDOWS,  # the agent and tasks, file modes and limits, sh, named pipes, terminals
    "meaning": lambda: find_spec("onnxruntime"),  # the extra
    "linux": lambda: sys.platform == "linux",
}


def require(*features):
    for feature in features:
        if not _HAS[feature]():
            pytest.skip(f"needs {feature}", allow_module_level=True)


def environment(home):
    """All the variables that a test sees."""
    tools = [Path(sys.executable).parent, *([Path(GIT).parent] if WINDOWS and GIT else [])]
    path = os.pathsep.join([*map(str, tools), rf"{_KEPT['SYSTEMROOT']}\System32" if WINDOWS else os.defpath])
    return {**(_KEPT if WINDOWS else {}), "PATH": path, **home_variables(home)}


def home_variables(home):
    """Each system is told to keep Satchel's files under `.local`, `.cache` or `.config` in that home."""
    named = {"HOME": home}
    if WINDOWS:
        named |= {"USERPROFILE": home, "WIN_PD_OVERRIDE_LOCAL_APPDATA": home / ".local/share"}
    elif sys.platform == "darwin":
        named |= {"XDG_DATA_HOME": home / ".local/share", "XDG_CACHE_HOME": home / ".cache"}
        named |= {"XDG_CONFIG_HOME": home / ".config"}
    return {name: str(path) for name, path in named.items()}


def move_home(monkeypatch, home):
    for name, value in home_variables(home).items():
        monkeypatch.setenv(name, value)


def rename(folder, new):
    """It leaves the current folder first, which Windows lets nobody move."""
    os.chdir(Path.home())
    return folder.rename(new)


def remove(folder):
    """Windows deletes neither the current folder nor a read-only file, as git's are."""
    os.chdir(Path.home())
    for path in folder.rglob("*") if WINDOWS else []:
        path.chmod(0o700)
    shutil.rmtree(folder)
