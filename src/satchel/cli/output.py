"""Writing a command's result to a file, which must not be one of the user's own."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from satchel.base.errors import SatchelError

F = TypeVar("F", bound=Callable[..., Any])

# How each kind of file that Satchel writes begins.
_OURS = re.compile(
    rb"""Satchel\ handoff: | \{\s*"session":[^\n]*\s*"harness":[^\n]*\s*"state":[^\n]*\s*"goal":
    | <pack>\n<note> | \#\ Pack\n\n | \{"note":
    | <!doctype\ html>.*<title>Context\ of\ session""",
    re.VERBOSE | re.DOTALL,
)


def force_option(function: F) -> F:
    return click.option("--force", is_flag=True, help="Replace a file that Satchel did not write.")(function)


def require_replaceable(path: Path | None, force: bool) -> None:
    if path and path.is_file() and not force:
        with path.open("rb") as file:
            opening = file.read(1000)
        if opening and not _OURS.match(opening):
            raise SatchelError(f"{path} exists, and Satchel did not write it. Give another name, or add --force.")
