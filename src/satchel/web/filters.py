"""How the templates show events, diffs and figures. All of these return plain text, which the template escapes."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from satchel.base.text import plural, printable
from satchel.gauge.figures import dollars, short
from satchel.log.events import Call, Event, Prompt, Reply, kind_of
from satchel.log.references import call_title
from satchel.recall.transcript import event_body

_WORDS, _OUTPUT = 6000, 2000  # characters shown of each; an event's link opens it whole


def _body(event: Event) -> str:
    return printable(event_body(event, _WORDS if isinstance(event, Prompt | Reply) else _OUTPUT))


def _call_title(call: Call) -> str:
    return f"$ {call_title(call)[1:-1]}" if call.command else call_title(call)


def _diff_lines(diff: str) -> Iterator[tuple[str, str]]:
    """Each line with its class. Within a hunk, `--- a` is a removed line and no heading."""
    in_hunk = False
    for line in printable(diff).split("\n"):
        if line.startswith("diff "):
            in_hunk = False
            yield "file", line
        elif line.startswith("@@"):
            in_hunk = True
            yield "quiet", line
        elif in_hunk:
            yield {"+": "added", "-": "removed"}.get(line[:1], ""), line
        elif line and not line.startswith(("index ", "--- ", "+++ ")):
            yield "quiet", line


FILTERS: dict[str, Callable[..., Any]] = {
    "body": _body,
    "call_title": _call_title,
    "diff_lines": _diff_lines,
    "dollars": dollars,
    "kind": kind_of,
    "lines": lambda text: plural(len(text.splitlines()), "line"),
    "printable": printable,
    "repo_name": lambda repo: re.split(r"[/:\\]", repo.rstrip("/"))[-1].removesuffix(".git"),
    "short": short,
    "split_code": lambda text: re.split("`([^`]+)`", text),
}
