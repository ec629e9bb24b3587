"""`satchel sessions`."""

import time

import click

from satchel.base.text import one_line, plural
from satchel.cli.options import json_option, print_json, terminal_width

_ENDINGS = {"empty": "no request", "working": "unfinished"}


@click.command("sessions", epilog="\b\nExample:\n  satchel sessions --json")
@json_option
def command(as_json: bool) -> None:
    """List this project's sessions, newest first."""
    from satchel.base.project import find_project
    from satchel.history.listing import list_sessions
    from satchel.history.sessions import open_project

    project = find_project()
    with open_project(project) as log:
        sessions = list_sessions(log)
    size = project.log_path.stat().st_size if project.log_path.exists() else 0
    if as_json:
        print_json({"sessions": sessions, "log": {"path": project.log_path, "bytes": size}})
        return
    if not sessions:
        click.echo(f"No agent session has run in {project.root}. Its log is {project.log_path}.", err=True)
        return
    width = terminal_width() or 160
    names = max(len(session.name) for session in sessions)
    for session in sessions:
        ending = _ENDINGS.get(session.state, session.state)
        line = f"{session.name:{names}}  {session.harness:8}  {age(session.updated):>4}  {ending:11}  "
        damage = f" ({plural(session.skipped, 'record')} skipped)" if session.skipped else ""
        print(line + one_line(session.request, max(width - len(line + damage), 20)) + damage)
    print(f"\n{plural(len(sessions), 'session')}; the log takes {size / 1e6:,.1f} MB in {project.log_path}")


def age(moment: float) -> str:
    seconds = max(time.time() - moment, 0)
    unit, length = next((pair for pair in (("d", 86_400), ("h", 3600)) if seconds >= pair[1]), ("m", 60))
    return f"{seconds // length:.0f}{unit}" if moment else "?"
