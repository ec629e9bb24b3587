"""`satchel worker`."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from satchel.base.text import printable
from satchel.cli.options import yes_option

EXAMPLES = """\b
Examples:
  satchel worker
  SATCHEL_DATABASE_URL=postgresql://satchel@db.internal/tasks satchel worker --yes
"""


def say(line: str) -> None:
    click.echo(f"{time.strftime('%H:%M:%S')} {printable(line)}", err=True)


@contextmanager
def stop_on_terminate() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C, so that a service manager's stop also saves the runs in progress."""
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


@click.command("worker", epilog=EXAMPLES)
@yes_option("Allow tickets to start tasks, which run commands without asking.")
def command(yes: bool) -> None:
    """Run queued tasks, and poll trackers and pull requests, until stopped."""
    from satchel.tasks.worker.engine import Worker

    with stop_on_terminate(), Worker(yes=yes, say=say) as worker, suppress(KeyboardInterrupt):
        say(f"Worker {worker.id} is ready. Ctrl-C stops it, and leaves its runs for the next worker.")
        threading.Event().wait()
