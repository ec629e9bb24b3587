"""`satchel forget`."""

import click

from satchel.base.text import plural
from satchel.cli.options import Date, json_option, print_json, session_option

EXAMPLES = """\b
Examples:
  satchel forget 7655bedd
  satchel forget 7655bedd:e41
  satchel forget --before 2026-06-01
"""


@click.command("forget", epilog=EXAMPLES)
@click.argument("target", metavar="[SESSION|FILE|REF]", type=click.Path(), required=False)
@session_option("The session of a reference that names none.")
@click.option("--before", type=Date(), help="Everything in this project before a date, or an age such as 90d.")
@json_option
def command(target: str | None, name: str | None, before: float | None, as_json: bool) -> None:
    """Remove a session, a reference or all before a date from the log, for good.

    The harness's own transcript is left alone, and reading it again brings nothing back.
    """
    from satchel.base.project import find_project
    from satchel.history.sessions import open_project, open_session
    from satchel.log import forget
    from satchel.log.references import parse_reference, resolve

    if bool(target) == bool(before):
        raise click.UsageError("Name one session or reference, or give --before DATE.")
    named = parse_reference(target or "")
    if named and not (named[0] or name):
        raise click.UsageError(f"Say which session, as in SESSION:e{named[1]}, since this cannot be undone.")
    if before:
        with open_project(find_project()) as log, forget.for_good(log):
            count = forget.forget_before(log, before)
    else:
        with open_session((name or named[0]) if named else target) as (log, session), forget.for_good(log):
            if named:
                count = forget.forget_event(log, resolve(log, [session], *named)[0], named[1])
            else:
                count = forget.forget_session(log, session)
    if as_json:
        print_json({"forgotten": count})
    else:
        print(f"Forgot {plural(count, 'event')}.")
