"""`satchel import`."""

from pathlib import Path

import click

from satchel.base.text import plural
from satchel.cli.options import json_option, print_json


@click.command("import", epilog="\b\nExample:\n  satchel import shop.satchel")
@click.argument("file", type=click.Path(path_type=Path))
@json_option
def command(file: Path, as_json: bool) -> None:
    """Add the sessions and notes of an export to this project."""
    from satchel.base.project import find_project
    from satchel.history.keeping.exports import read_export
    from satchel.history.sessions import open_project

    project = find_project()
    with open_project(project) as log:
        moved = read_export(log, file, project)
    if as_json:
        print_json(moved)
    elif moved.events:
        print(f"Imported {plural(moved.sessions, 'session')} and {plural(moved.events, 'event')}.")
    else:
        print("The file holds nothing new.")
