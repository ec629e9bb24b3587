"""What the commands that look through sessions share: their filters, and a line of progress."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from satchel.cli.options import Date, F

if TYPE_CHECKING:
    from satchel.recall.query import Filter

_FILTERS = [
    click.option("--since", type=Date(), help="Only from this date on, such as 2026-12-01 or 30d."),
    click.option("--until", type=Date(), help="Only before this date."),
    click.option("--harness", metavar="NAME", help="Only this agent's sessions, such as codex."),
    click.option("--branch", metavar="NAME", help="Only sessions that were on this branch."),
    click.option(
        "--file", type=click.Path(readable=False), help="Only sessions that read or changed this file or folder."
    ),
]


def filter_options(function: F) -> F:
    for option in reversed(_FILTERS):
        function = option(function)
    return function


def everywhere_option(help: str) -> Callable[[F], F]:
    return click.option("--everywhere", is_flag=True, help=help)


def make_filter(harness: str | None, file: str | None, **others: Any) -> "Filter":
    from pathlib import Path

    from satchel.base import paths
    from satchel.base.project import find_project
    from satchel.recall.query import Filter

    if file and (Path(file).exists() or paths.is_absolute(file)):  # or else it is taken to start at the root
        file = paths.relative(str(Path(file).resolve()), str(find_project().root))
    return Filter(harness=harness and harness.lower(), file=None if file == "." else file, **others)


@contextmanager
def progress_line() -> Iterator[Callable[[str, int, int], None]]:
    """Silent for work that ends within a second. A terminal gets one line that changes, and a file a few."""
    on_terminal, due, drawn = sys.stderr.isatty(), time.monotonic(), False
    due += 1 if on_terminal else 10

    def show(doing: str, done: int, total: int) -> None:
        nonlocal due, drawn
        if time.monotonic() >= due:
            due, drawn = time.monotonic() + (0.1 if on_terminal else 10), on_terminal
            click.echo(
                f"{doing}: {done:,} of {total:,}".ljust(50 * on_terminal) + "\r" * on_terminal,
                err=True,
                nl=not on_terminal,
            )

    try:
        yield show
    finally:
        if drawn:
            click.echo(" " * 50 + "\r", err=True, nl=False)
