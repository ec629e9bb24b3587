"""The command line by which a harness starts Satchel."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

_MODULE = ["-P", "-m", "satchel"]
_CALL = "& "  # without it, PowerShell reads a quoted path as a string
_POWERSHELL = "powershell -NoProfile -Command "
_OR_TRUE = " || true"


def find_program() -> list[str]:
    """An absolute path, since an editor's PATH may lack it. Links are not followed: they outlive upgrades."""
    beside = shutil.which("satchel", path=str(Path(sys.executable).parent))
    running = shutil.which(sys.argv[0]) if _is_satchel(sys.argv[0]) else beside
    if not running:
        return [sys.executable, *_MODULE]
    listed = shutil.which("satchel")
    return [os.path.abspath(listed if listed and Path(listed).samefile(running) else running)]  # noqa: PTH100


def program_at(executable: str) -> list[str]:
    """The words that start Satchel with an executable that `program_of` gave."""
    return [executable] if _is_satchel(executable) else [executable, *_MODULE]


def is_temporary(program: Sequence[str]) -> bool:
    """Whether it is in a cache, as under `uvx` and `pipx run`. A virtual environment may carry the same tag itself."""
    return any((folder / "CACHEDIR.TAG").exists() for folder in Path(program[0]).parents[2:])


def command_line(program: Sequence[str], *args: str, powershell: bool = False, never_fail: bool = False) -> str:
    """`never_fail` hides a POSIX shell's status 127 for a program that is gone. PowerShell has no such status."""
    if powershell:
        return _CALL + " ".join(["'" + program[0].replace("'", "''") + "'", *program[1:], *args])
    return shlex.join([*program, *args]) + _OR_TRUE * never_fail


def either_shell(program: Sequence[str], *args: str) -> str:
    """A line for a harness that, on Windows, may run it in Git Bash or in PowerShell. They share no quoting."""
    if sys.platform != "win32":
        return command_line(program, *args)
    words = [program[0].replace("\\", "/"), *program[1:]]
    if re.fullmatch(r"[\w:/.-]+", words[0]):
        return " ".join([*words, *args])
    return f'{_POWERSHELL}"{command_line(words, *args, powershell=True)}"'


def program_of(command: object, *args: str) -> str | None:
    """The executable, if this line or list of words runs Satchel with these first arguments and does no more."""
    try:
        words = _split(command) if isinstance(command, str) else command
    except ValueError:
        return None
    if not (isinstance(words, list) and words and all(isinstance(word, str) for word in words)):
        return None
    rest = words[1:] if _is_satchel(words[0]) else words[4:] if words[1:4] == _MODULE else []
    is_ours = rest[: len(args)] == list(args) and all(word.startswith("--") for word in rest[len(args) :])
    return str(words[0]) if is_ours else None


def _split(line: str) -> list[str]:
    line = line.removeprefix(_POWERSHELL).strip('"') if line.startswith(_POWERSHELL) else line
    if line.startswith(_CALL):
        line = line.removeprefix(_CALL).replace("''", "'\\''")
    return shlex.split(line.removesuffix(_OR_TRUE))


def _is_satchel(path: str) -> bool:
    return PureWindowsPath(path).name.lower().removesuffix(".exe") == "satchel"
