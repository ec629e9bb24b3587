"""`satchel recall`."""

import re

import click

from satchel.cli.options import budget_option, json_option, print_json, session_option

DEFAULT_BYTES = 7000  # a limit in bytes needs no tokenizer, which takes longer to load than a search does to run
EXAMPLES = """\b
Examples:
  satchel recall 7655bedd:e41 --lines 100-160
  satchel recall '"off by a cent"' rounding
  satchel recall --all test_refund
  satchel recall --about src/cart.py
"""


def line_range(ctx: click.Context, param: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    span = re.fullmatch(r"([0-9]{1,9})(?:([-:,–])([0-9]{0,9}))?", value.strip())
    if span:
        first, last = int(span[1]), int(span[3] or 10**9) if span[2] else int(span[1])
        if 1 <= first <= last:
            return first, last
    raise click.BadParameter(f"{value!r} is not a range of lines. Write it as 40-60.")


@click.command("recall", epilog=EXAMPLES)
@click.argument("words", metavar="REF|QUERY", nargs=-1)
@session_option("Look here, and not in this worktree's latest session.")
@click.option("--all", "everywhere", is_flag=True, help="Search every session of this project.")
@click.option(
    "--about", "path", type=click.Path(readable=False), help="List the threads that changed or name this path."
)
@click.option("--lines", metavar="A-B", callback=line_range, help="Only these lines of a reference.")
@click.option("--page", type=click.IntRange(1, 100_000), default=1, metavar="N", help="Which page of a long result.")
@budget_option(None, f"At most this many tokens, such as 4000 or 50k.  [default: {DEFAULT_BYTES:,} bytes]")
@json_option
def command(
    words: tuple[str, ...],
    name: str | None,
    everywhere: bool,
    path: str | None,
    lines: tuple[int, int] | None,
    page: int,
    budget: int | None,
    as_json: bool,
) -> None:
    """Open a reference, or search what was said, run and decided."""
    from satchel.base.budget import Budget
    from satchel.base.errors import NotFoundError
    from satchel.history.lookup import look_up
    from satchel.recall.answers import Answer

    if name and everywhere:
        raise click.UsageError("Give --session or --all, not both.")
    if path is not None and (name or everywhere or lines):
        raise click.UsageError("--about lists threads from the sources, so it takes no --session, --all or --lines.")
    query, room = " ".join(words), Budget(budget) if budget else Budget(size=DEFAULT_BYTES)
    try:
        answer = look_up(query, room, name=name, everywhere=everywhere, about=path, lines=lines, page=page)
    except NotFoundError:
        if as_json:
            print_json(Answer("", [], 0, None))
        raise
    if as_json:
        print_json(answer)
    else:
        print(answer.text, end="")
