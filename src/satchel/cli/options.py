"""Options and output that are the same in every command."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

from satchel.base.budget import parse_tokens
from satchel.base.errors import SatchelError
from satchel.base.text import epoch, printable, well_formed

F = TypeVar("F", bound=Callable[..., Any])
_HOURS = {"h": 1, "d": 24, "w": 168}


class Tokens(click.ParamType[int]):
    name = "tokens"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return parse_tokens(str(value))
        except SatchelError as error:
            self.fail(str(error), param, ctx)


class Date(click.ParamType[float]):
    """A local date or time, or so many hours, days or weeks ago, as seconds since 1970."""

    name = "date"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        if text in ("today", "yesterday"):
            return epoch(date.today() - timedelta(days=text == "yesterday"))
        if text[-1:] in _HOURS and text[:-1].isdecimal() and len(text) < 6:
            return max(time.time() - 3600 * _HOURS[text[-1]] * int(text[:-1]), 1)
        return epoch(text) or self.fail(f"{text!r} is not a date. Write 2026-12-01, yesterday, 12h, 30d or 2w.")


def json_option(function: F) -> F:
    return click.option("--json", "as_json", is_flag=True, help="Print JSON.")(function)


def budget_option(
    default: int | None, help: str = "At most this many tokens, such as 4000 or 50k."
) -> Callable[[F], F]:
    return click.option("--budget", type=Tokens(), default=default, show_default=bool(default), help=help)


def output_option(function: F) -> F:
    def file(ctx: click.Context, param: click.Parameter, value: str | None) -> Path | None:
        return None if value in (None, "-") else Path(str(value))

    kind = click.Path(dir_okay=False, allow_dash=True)
    return click.option("-o", "--output", type=kind, callback=file, help="Write to this file.")(function)


def session_argument(function: F) -> F:
    return click.argument("name", metavar="[SESSION|FILE]", required=False, shell_complete=_sessions)(function)


def session_option(help: str) -> Callable[[F], F]:
    return click.option("--session", "name", metavar="SESSION|FILE", help=help, shell_complete=_sessions)


def yes_option(help: str) -> Callable[[F], F]:
    return click.option("-y", "--yes", is_flag=True, help=help)


def _sessions(ctx: click.Context, param: click.Parameter, typed: str) -> list[Any]:
    """For the shell to complete: the logged sessions whose names start so, or else a file."""
    from satchel.base.project import find_project
    from satchel.history.sessions import open_log

    names = []
    if (path := find_project().log_path).exists():
        with suppress(SatchelError), open_log(path, timeout=1) as log:
            names = [session.name for session in log.sessions() if session.name.startswith(typed)]
    return names or click.Path().shell_complete(ctx, param, typed)


def terminal_width() -> int | None:
    """None if the output is not for a terminal."""
    from shutil import get_terminal_size

    return get_terminal_size().columns if sys.stdout.isatty() else None


def print_wrapped(text: str) -> None:
    """On a narrow terminal, a row's last column wraps under itself, and the others stay readable."""
    width = terminal_width() or sys.maxsize
    for line in printable(text).split("\n"):
        if len(line) > width:
            from textwrap import fill

            gap = line.rfind("  ", 0, width * 2 // 3)
            line = fill(line, width, subsequent_indent=" " * (gap + 2 if gap >= 0 else 0))
        print(line)


def print_json(value: object) -> None:
    """Print records, paths and plain values as indented JSON."""
    import json

    def path(item: object) -> str:
        if isinstance(item, PathLike):
            return str(fspath(item))
        raise NotImplementedError(type(item))

    print(well_formed(json.dumps(msgspec.to_builtins(value, enc_hook=path), indent=2, ensure_ascii=False)))
