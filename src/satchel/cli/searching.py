"""What the commands that look through sessions share: their filters."""

from collections.abc import Callable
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
