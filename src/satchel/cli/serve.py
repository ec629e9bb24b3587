"""`satchel serve`."""

from contextlib import suppress
from pathlib import Path

import click

from satchel.cli.options import yes_option
from satchel.cli.worker import say, stop_on_terminate


@click.command("serve", epilog="\b\nExample:\n  satchel serve --port 9000 --yes")
@click.option("--port", type=click.IntRange(0, 65535), default=7655, show_default=True, help="0 takes any free one.")
@yes_option("Allow tasks, from the pages and from tickets, to run commands without asking.")
def command(port: int, yes: bool) -> None:
    """Serve the web interface for tasks on this machine, with a worker and the polling."""
    from satchel.tasks.worker.engine import Worker
    from satchel.web.app import listen, serve
    from satchel.web.pages import Site

    with listen(port) as listener, stop_on_terminate(), Worker(yes=yes, say=say) as worker, suppress(KeyboardInterrupt):
        say("Open this link. Ctrl-C stops the server, and leaves its runs for the next worker.")
        serve(Site(worker.db, Path.cwd(), yes), listener, lambda link: print(link, flush=True))
