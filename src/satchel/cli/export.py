"""`satchel export`."""

from pathlib import Path

import click

from satchel.base.text import plural
from satchel.cli.options import Date, output_option
from satchel.cli.output import force_option, require_replaceable, writing

EXAMPLES = """\b
Examples:
  satchel export -o shop.satchel
  satchel export 7655bedd bbbbbbbb -o refunds.satchel
"""


@click.command("export", epilog=EXAMPLES)
@click.argument("names", metavar="[SESSION]...", nargs=-1)
@click.option("--since", type=Date(), help="Only sessions that were active since a date, or an age such as 30d.")
@output_option
@force_option
def command(names: tuple[str, ...], since: float | None, output: Path | None, force: bool) -> None:
    """Write this project's sessions and notes to one masked file, for `satchel import`."""
    from satchel.base.errors import NotFoundError
    from satchel.base.project import find_project
    from satchel.history.keeping.exports import write_export
    from satchel.history.sessions import named_session, open_project

    require_replaceable(output, force)
    project = find_project()
    with open_project(project) as log:
        sessions = dict.fromkeys(named_session(log, project, name) for name in names) or reversed(log.sessions())
        if not (chosen := [session for session in sessions if session.updated >= (since or 0)]):
            raise NotFoundError("There is no session or note to export. `satchel sessions` lists this project's.")
        with writing(output) as stream:
            moved = write_export(log, chosen, project.main_root, stream)
    click.echo(f"Exported {plural(moved.sessions, 'session')} and {plural(moved.events, 'event')}.", err=True)
