"""`satchel statusline`. Claude Code runs it after every message, so `main` starts without click."""

import gc
import os
import sys
import time
from _thread import allocate_lock, start_new_thread
from typing import Any, NoReturn

DEADLINE_SECONDS = 2
MAX_INPUT_BYTES = 1 << 20
EXAMPLES = """\b
`satchel install` offers to set it up. By hand, in .claude/settings.json:
  "statusLine": {"type": "command", "command": "satchel statusline"}
"""


def main() -> NoReturn:
    gc.disable()  # the process is too short-lived to need it
    from satchel.base.errors import SatchelError

    ending = allocate_lock()

    def finish(text: str) -> NoReturn:
        with ending:
            try:
                os.write(1, f"{text}\n".encode("utf-8", "replace"))
            finally:
                os._exit(0)

    def watch() -> None:
        time.sleep(DEADLINE_SECONDS)
        finish(line.bare())  # a long transcript is read in batches, and the next run goes on from there

    from satchel.hooks.statusline import StatusLine

    try:
        line = StatusLine(_input())
    except SatchelError as error:
        print(f"satchel: {error}", file=sys.stderr)
        sys.exit(2)
    start_new_thread(watch, ())
    finish(line.whole())


def _input() -> bytes:
    return b"" if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_INPUT_BYTES)


def __getattr__(name: str) -> Any:
    if name != "command":
        raise AttributeError(name)
    import click

    @click.command("statusline", epilog=EXAMPLES)
    def command() -> None:
        """Print Claude Code's status line: fill, last jump, cache and the most urgent signal."""
        from satchel.hooks.statusline import StatusLine

        click.echo(StatusLine(_input()).whole())

    return command
