"""`satchel note`."""

import sys
from pathlib import Path
from typing import get_args

import click

from satchel.cli.options import json_option, print_json, session_option
from satchel.log.events import NoteKind

EXAMPLES = """\b
Examples:
  satchel note --evidence cart.py:12 "Totals are rounded once a line"
  satchel note --kind rejected "Rounding at the end, because it drifts on long carts"
  satchel note --list
  satchel note --close 7655bedd:e19
"""


@click.command("note", epilog=EXAMPLES)
@click.argument("words", metavar="TEXT", nargs=-1)
@click.option("--kind", type=click.Choice(get_args(NoteKind)), default="finding", show_default=True)
@click.option("--evidence", multiple=True, metavar="PATH:LINE|REF", help="What shows it. May be repeated.")
@click.option("--list", "listing", is_flag=True, help="List the open notes of the worktree and its latest session.")
@click.option("--close", metavar="REF", help="Close a note that no longer holds.")
@session_option("List or close in this session.")
@json_option
def command(
    words: tuple[str, ...],
    kind: NoteKind,
    evidence: tuple[str, ...],
    listing: bool,
    close: str | None,
    name: str | None,
    as_json: bool,
) -> None:
    """Keep a finding, decision, rejected approach, question or next step for every later brief."""
    from satchel.history import notes as scratchpad

    if bool(words) + listing + bool(close) != 1:
        raise click.UsageError("Give the note's text, or --list, or --close REF.")
    if not listing:
        if close:
            answer = scratchpad.close(close, name, Path())
        else:
            caller: scratchpad.Caller = "person" if sys.stdout.isatty() else "unknown"
            answer = scratchpad.add(" ".join(words), kind, evidence, Path(), caller)
        if as_json:
            print_json({"text": answer})
        else:
            print(answer)
    elif as_json:
        print_json({"notes": scratchpad.listed(name, Path())})
    else:
        print("\n".join(f"{note.ref}  {note.line}" for note in scratchpad.listed(name, Path())) or "No open notes.")
