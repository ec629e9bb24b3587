"""`install --trim`: a huge result is logged whole, and only then shortened."""

import time

from satchel.activity.shell.parsing import Command, operands, split
from satchel.harnesses.hooks import Returned
from satchel.hooks.live import Live
from satchel.log.events import Call, Result
from satchel.window.compaction.clip import clip

KEPT_CHARACTERS = 4_000
# Each with the number of operands from which one is a file.
_PRINTERS = {"cat": 1, "nl": 1, "bat": 1, "head": 1, "tail": 1, "less": 1, "more": 1, "sed": 2, "awk": 2, "jq": 2}


def is_trimmable(call: Call) -> bool:
    """File reads are left alone, by tool or by shell, since edits are matched against them. So is a recall."""
    if call.action not in ("shell", "search"):
        return False
    return not any(_reads(command) for command in split(call.command))


def _reads(command: Command) -> bool:
    """`head` and its kind read a file only if they name one; in a pipe they filter."""
    program = command.words[0] if command.words else ""
    names = [word for word in operands(command) if not word.lstrip("+").isdigit()]
    if program == "git":
        return bool({"show", "diff", "cat-file"}.intersection(names[:3]))
    return program == "satchel" or (program in _PRINTERS and len(names) >= _PRINTERS[program])


def shortened(live: Live, returned: Returned) -> str:
    """Log a call and its result, and return what to show for it. Empty if it has to stay as it is."""
    call = next(event for event in returned.events if isinstance(event, Call))
    result = next(event for event in returned.events if isinstance(event, Result))
    if not (live.log.writable and (returned.is_report or is_trimmable(call))):
        return ""
    live.wait(lambda: live.log.number_of(live.session, call.key))  # so that what was said before it is logged first
    call.time = result.time = time.time()
    status = f"\n[Exit status {result.exit_code}]" if result.exit_code else ""
    with live.log.transaction():
        number = live.log.append(live.session, [call, result])[1]
        short = clip(returned.shown, KEPT_CHARACTERS, f"`satchel recall {live.session.name}:e{number}`") + status
        result.size = len(short)
        live.log.append(live.session, [result])
    return short if live.log.event(live.session, number) else ""  # `forget` may have barred it
