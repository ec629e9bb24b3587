"""satchel map"""

from pathlib import Path

import click

from satchel.cli.options import budget_option, json_option

EXAMPLES = """\b
Examples:
  satchel map
  satchel map src/billing Cart.total --budget 2k
  satchel map --diff main
"""


@click.command("map", epilog=EXAMPLES)
@click.argument("focus", metavar="[PATH|SYMBOL]...", nargs=-1, type=click.Path(readable=False))
@budget_option(1000)
@click.option(
    "--diff",
    metavar="[REV]",
    is_flag=False,
    flag_value="HEAD",
    help="Show the symbols changed since REV (default HEAD), with their callers and tests.",
)
@json_option
def command(focus: tuple[str, ...], budget: int, diff: str | None, as_json: bool) -> None:
    """Show the skeleton of the code in this folder.

    Symbols are ranked by how the files use each other, and drawn towards the paths and symbols that you name.
    """
    from satchel.code.map.skeleton import code_map
    from satchel.code.output import EmptyAnswerError

    try:
        print(code_map(Path.cwd(), focus, budget, diff=diff, as_json=as_json))
    except EmptyAnswerError as error:
        if as_json:
            print(error.json)
        raise
