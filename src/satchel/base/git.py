"""Running git."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from satchel.base.errors import SatchelError


class GitError(SatchelError):
    """Git is missing, took too long or refused."""


def git(folder: Path, *args: str, timeout: float = 60, env: Mapping[str, str] | None = None) -> str:
    """Git's output. File names in it that are not UTF-8 still open their files."""
    # Without optional locks, `status` never writes the user's index.
    command = ["git", "--no-optional-locks", "-c", "core.quotepath=off", *args]
    try:
        done = subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git {args[0]} did not run in {folder}: {error}") from error
    if done.returncode:
        reason = " ".join((done.stderr or done.stdout).decode("utf-8", "replace").split())
        raise GitError(f"git {args[0]} failed: {reason}")
    return done.stdout.decode("utf-8", "surrogateescape")


def ask(folder: Path, *args: str, timeout: float = 60) -> str:
    """Git's answer to a question, without its last line break, or nothing if it has none."""
    try:
        return git(folder, *args, timeout=timeout).removesuffix("\n")
    except GitError:
        return ""
