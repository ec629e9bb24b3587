"""`satchel explore`."""

from pathlib import Path

import click

from satchel.base.text import printable
from satchel.cli.options import json_option, print_json

EXAMPLES = """\b
Examples:
  satchel explore "where is tax added to a cart?"
  satchel explore "who calls Cart.total, and why?" --json
"""


@click.command("explore", epilog=EXAMPLES)
@click.argument("question", nargs=-1, required=True)
@click.option("--model", default="", help="The model to ask.  [default: the cheap one]")
@json_option
def command(question: tuple[str, ...], model: str, as_json: bool) -> None:
    """Have a cheap model search the code, and print only its answer.

    It can only read. Every file range in the answer is checked to exist. It needs a model key, as `satchel chat` does.
    """
    from satchel.agent.display import Display
    from satchel.agent.explore import explore

    found = explore(" ".join(question), Path.cwd(), model=model, display=Display())
    if as_json:
        print_json(found)
    else:
        print(printable(found.text))
