"""satchel find"""

import sys
from pathlib import Path

import click

from satchel.base.errors import SatchelError
from satchel.base.text import decode
from satchel.cli.options import budget_option, json_option

EXAMPLES = """\b
Examples:
  satchel find "where is tax added" --budget 2k
  satchel find - --files < bug-report.txt
  satchel find --refs cart.py:Cart.total
  satchel find --exact "impl Backend for" --path src
"""


@click.command("find", epilog=EXAMPLES)
@click.argument("words", metavar="QUERY|-", nargs=-1, required=True)
@click.option(
    "--limit", type=click.IntRange(1, 10_000), metavar="N", help="N hits a page.  [default: 10, or 100 lines]"
)
@click.option("--files", is_flag=True, help="Rank files, not spans.")
@click.option("--refs", is_flag=True, help="List the uses of a symbol: the certain ones, then the possible ones.")
@click.option("--exact", is_flag=True, help="List every line that holds this text.")
@click.option("--regex", is_flag=True, help="List every line that matches this regular expression.")
@click.option("--path", "paths", multiple=True, type=click.Path(readable=False), help="Only in this file or folder.")
@click.option("--page", type=click.IntRange(1, 100_000), default=1, metavar="N", help="Which page of a long result.")
@budget_option(None, "At most this many tokens. Room that is left shows the best hits in full.")
@json_option
def command(
    words: tuple[str, ...],
    limit: int | None,
    files: bool,
    refs: bool,
    exact: bool,
    regex: bool,
    paths: tuple[str, ...],
    page: int,
    budget: int | None,
    as_json: bool,
) -> None:
    """Find code by an identifier, a question or a whole bug report.

    It searches the current folder. A query of - is read from standard input.
    """
    from satchel.code.find.search import Mode, find
    from satchel.code.output import EmptyAnswerError

    if refs + exact + regex > 1:
        raise SatchelError("--refs, --exact and --regex are different searches. Give one of them.")
    mode: Mode = "refs" if refs else "exact" if exact else "regex" if regex else "words"
    query = decode(sys.stdin.buffer.read()) if words == ("-",) else " ".join(words)
    try:
        print(
            find(
                Path.cwd(), query, budget, limit=limit, files=files, mode=mode, paths=paths, page=page, as_json=as_json
            )
        )
    except EmptyAnswerError as error:
        if as_json:
            print(error.json)
        raise
