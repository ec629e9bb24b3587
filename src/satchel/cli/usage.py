"""`satchel usage`."""

import click

from satchel.cli.options import Date, json_option, print_json, session_argument

EXAMPLES = """\b
Examples:
  satchel usage                        this project, by day
  satchel usage --all --by project --since 30d
  satchel usage --by pr                tokens for each merged pull request
  satchel usage 7655bedd --json        one session and its subagents
"""
GROUPS = ["day", "session", "model", "project", "branch", "pr"]


@click.command("usage", epilog=EXAMPLES)
@session_argument
@click.option("--by", type=click.Choice(GROUPS), help="How to group.  [default: day, or model for one session]")
@click.option("--since", type=Date(), help="Only requests from this date on, such as 2026-12-01 or 30d.")
@click.option("--all", "everywhere", is_flag=True, help="Cover every project.")
@json_option
def command(name: str | None, by: str | None, since: float | None, everywhere: bool, as_json: bool) -> None:
    """Add up tokens and cost, counting each request once."""
    from satchel.base.project import find_project
    from satchel.gauge.cost.prices import Prices
    from satchel.gauge.cost.statement import Statement, render
    from satchel.history.projects import visit_projects
    from satchel.history.sessions import names_file, open_session

    if name and everywhere:
        raise click.UsageError("Name a session or give --all, not both.", click.get_current_context())
    project = find_project()
    statement = Statement(by or ("model" if name else "day"), since or 0, Prices(project.root), several=everywhere)
    if name:
        with open_session(name) as (log, session):
            statement.add(log, find_project(session.cwd).root if names_file(name) else project.root, session)
    else:
        visit_projects(None if everywhere else project, statement.add)
    if as_json:
        print_json(statement.report())
    else:
        click.echo(render(statement.report()))
