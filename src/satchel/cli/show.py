"""satchel show"""

import sys
from pathlib import Path

import click

from satchel.base.text import printable
from satchel.cli.options import budget_option, json_option

EXAMPLES = """\b
Examples:
  satchel show cart.py
  satchel show cart.py#40-60 tax.py:Rate.apply
  satchel show @Cart.total
"""


@click.command("show", epilog=EXAMPLES)
@click.argument("refs", metavar="REF...", nargs=-1, required=True, type=click.Path(readable=False))
@budget_option(8000)
@json_option
def command(refs: tuple[str, ...], budget: int, as_json: bool) -> None:
    """Show a file, some of its lines or a symbol, with line numbers.

    A REF is path, path#40-60, path:Class.method or a bare symbol. A file over the budget comes back as its outline.
    """
    from satchel.code.show import show_and_check

    text, found_all = show_and_check(Path.cwd(), refs, budget, as_json=as_json)
    print(printable(text) if sys.stdout.isatty() else text)
    if not found_all:
        raise click.exceptions.Exit(1)
