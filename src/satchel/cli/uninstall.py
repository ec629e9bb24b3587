"""`satchel uninstall`."""

from typing import Any

import click

from satchel.cli.install import carry_out, common_options, feature_options

EXAMPLES = """\b
Examples:
  satchel uninstall                from every agent, in this project
  satchel uninstall claude --user

To drop one option and keep the rest, install again with its --no- form.
"""


@click.command("uninstall", epilog=EXAMPLES)
@common_options
@feature_options(hidden=True)  # so that an install line can be undone by changing its verb
def command(names: tuple[str, ...], user: bool, yes: bool, dry_run: bool, **_: Any) -> None:
    """Take Satchel out of your agents' settings, keeping whatever else is there."""
    from functools import partial

    from satchel.base.project import find_project
    from satchel.harnesses.settings.program import find_program
    from satchel.harnesses.settings.setup import Target
    from satchel.install.plan import all_setups, plan_uninstall

    target, setups = Target(find_project(), user, find_program()), all_setups()
    planners = {name: partial(plan_uninstall, setups[name], target) for name in names or setups}
    nothing = "Not installed in your user settings." if user else "Not installed in this project (see --user)."
    if carry_out(dict(planners), nothing, yes=yes, dry_run=dry_run):
        click.echo("Done. The log is kept; `satchel forget` deletes from it.")
