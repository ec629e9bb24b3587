"""`satchel serve`."""

from contextlib import nullcontext, suppress
from pathlib import Path

import click

from satchel.cli.options import yes_option
from satchel.cli.worker import say, stop_on_terminate


@click.command("serve", epilog="\b\nExample:\n  satchel serve --port 9000 --yes")
@click.option("--port", type=click.IntRange(0, 65535), default=7655, show_default=True, help="0 takes any free one.")
@yes_option("Allow tasks, from the pages and from tickets, to run commands without asking.")
def command(port: int, yes: bool) -> None:
    """Read and search sessions in the browser. With the extra `tasks`, also add tasks and run them."""
    from satchel.cli.extras import missing_extra
    from satchel.web.app import listen, serve
    from satchel.web.pages import Site
    from satchel.web.worker import working

    site = Site(Path.cwd(), yes=yes, no_tasks=missing_extra("task", "tasks"))
    worker = nullcontext() if site.no_tasks else working(site, say)
    with listen(port) as listener, stop_on_terminate(), worker, suppress(KeyboardInterrupt):
        say("Open this link. Ctrl-C stops the server, and leaves any runs for the next worker.")
        serve(site, listener, lambda link: print(link, flush=True))
