"""`satchel doctor`."""

import click

from satchel.cli.options import json_option, print_json, print_wrapped
from satchel.harnesses.registry import titles

TITLES = titles("setup")
EXAMPLES = """\b
Examples:
  satchel doctor
  satchel doctor codex --json

It exits 1 if it finds a fault.
"""
MARKS = {"ok": "ok", "fault": "FAULT", "unknown": "-"}


@click.command("doctor", epilog=EXAMPLES)
@click.argument("names", metavar=f"[{'|'.join(TITLES)}]...", nargs=-1, type=click.Choice(list(TITLES), False))
@json_option
def command(names: tuple[str, ...], as_json: bool) -> int:
    """Check that the hooks are installed, approved and firing, and that the last brief reached the model."""
    from satchel.base.project import find_project
    from satchel.install.doctor import examine

    report = examine(find_project(), names)
    if as_json:
        print_json(report)
    for name, findings in () if as_json else report.items():
        print(TITLES.get(name, "This project"))
        for finding in findings:
            print_wrapped(f"  {MARKS[finding.status]:6}{finding.check:10} {finding.detail}")
            if finding.next_step:
                print_wrapped(f"{'':19}{finding.next_step}")
    return int(any(finding.status == "fault" for findings in report.values() for finding in findings))
