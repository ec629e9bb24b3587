"""`satchel sessions`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from satchel.base.progress import progress_line
from satchel.base.text import one_line, plural
from satchel.cli.options import json_option, print_json, terminal_width
from satchel.cli.searching import everywhere_option, filter_options, make_filter

if TYPE_CHECKING:
    from satchel.history.listing import ListedSession

EXAMPLES = """\b
Examples:
  satchel sessions
  satchel sessions --everywhere --since 7d
  satchel sessions --file src/cart.py --json
"""
_EVERYWHERE = 20


@click.command("sessions", epilog=EXAMPLES)
@everywhere_option("List the sessions of every project.")
@filter_options
@click.option(
    "--limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"At most N.  [default: all, or {_EVERYWHERE} with --everywhere]",
)
@json_option
def command(everywhere: bool, limit: int | None, as_json: bool, **filters: Any) -> None:
    """List this project's sessions, newest first, with where each stands."""
    from satchel.base.project import find_project
    from satchel.history.everywhere import recent_sessions
    from satchel.history.sessions import no_sessions, unreadable_sessions
    from satchel.recall.query import ANY

    project, only = find_project(), make_filter(**filters)
    with progress_line() as progress:
        sessions, more = recent_sessions(
            only, limit or (_EVERYWHERE if everywhere else None), None if everywhere else project, progress
        )
    size = project.log_path.stat().st_size if project.log_path.exists() else 0
    for sentence in unreadable_sessions(None if everywhere else project):
        click.echo(one_line(f"Warning: {sentence}.", 600), err=True)
    if as_json:
        print_json({"sessions": sessions, "more": more, "log": {"path": project.log_path, "bytes": size}})
    elif not sessions:
        click.echo(
            "No session is within those filters." if only != ANY else no_sessions(None if everywhere else project),
            err=True,
        )
    else:
        names, harnesses = (max(len(getattr(one, field)) for one in sessions) for field in ("name", "harness"))
        for one in sessions:
            head = f"{one.name:{names}}  {one.harness:{harnesses}}  {age(one.updated):>4}  {one.status:13}  "
            _print_session(head, one, "" if everywhere else str(project.root))
        kept = "" if everywhere else f"; the log takes {size / 1e6:,.1f} MB in {project.log_path}"
        print(f"\n{plural(len(sessions), 'session')}{kept}" + ". Raise --limit for older ones." * more)


def _print_session(head: str, one: "ListedSession", here: str) -> None:
    room = max((terminal_width() or 160) - len(head), 30)
    place = "" if one.worktree == here else one.worktree.replace(str(Path.home()), "~", 1)
    facts = [
        place,
        one.branch,
        f"PR #{one.pull_request}" * bool(one.pull_request),
        f"{plural(one.skipped, 'record')} skipped" * bool(one.skipped),
    ]
    last = f"last: {one.last_request}" if one.last_request not in ("", one.title) else ""
    lines = [one_line(line, room) for line in (one.title, ", ".join(filter(None, facts)), last) if line]
    print(head + f"\n{' ' * len(head)}".join(lines))


def age(moment: float) -> str:
    seconds = max(time.time() - moment, 0)
    unit, length = next((pair for pair in (("d", 86_400), ("h", 3600)) if seconds >= pair[1]), ("m", 60))
    return f"{seconds // length:.0f}{unit}" if moment else "?"
