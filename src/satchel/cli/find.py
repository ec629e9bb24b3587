"""satchel find"""

import sys
from pathlib import Path

import click

from satchel.base.text import decode
from satchel.cli.options import budget_option, json_option

EXAMPLES = """\b
Examples:
  satchel find "where is tax added" --budget 2k
  satchel find - --files < bug-report.txt
  satchel find --refs Cart.total
"""


@click.command("find", epilog=EXAMPLES)
@click.argument("words", metavar="QUERY|-", nargs=-1, required=True)
@click.option(
    "--limit", type=click.IntRange(1, 10_000), metavar="N", help="At most N hits.  [default: 10, or 100 uses]"
)
@click.option("--files", is_flag=True, help="Rank files, not spans.")
@click.option("--refs", is_flag=True, help="List the uses of a symbol.")
@budget_option(None, "At most this many tokens. Room that is left shows the best hits in full.")
@json_option
def command(
    words: tuple[str, ...], limit: int | None, files: bool, refs: bool, budget: int | None, as_json: bool
) -> None:
    """Find code by an identifier, a question or a whole bug report.

    It searches the current folder. A query of - is read from standard input.
    """
    from satchel.code.find.search import find
    from satchel.code.output import EmptyAnswerError

    query = decode(sys.stdin.buffer.read()) if words == ("-",) else " ".join(words)
    try:
        print(find(Path.cwd(), query, budget, limit=limit, files=files, refs=refs, as_json=as_json))
    except EmptyAnswerError as error:
        if as_json:
            print(error.json)
        raise
