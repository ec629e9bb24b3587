"""The server's own worker. It starts once there is a task or a tracker, so that reading sessions never pays for it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from satchel.base.errors import SatchelError
from satchel.tasks.config import has_database, user_settings
from satchel.web.pages import Site

_LOOK, _RETRY = 0.5, 30  # seconds


@contextmanager
def working(site: Site, say: Callable[[str], object]) -> Iterator[None]:
    """A fault that is there at the start is raised. A later one is said, and the pages go on."""
    stopping = threading.Event()

    def start() -> bool:
        if wanted := user_settings().has_trackers or _has_tasks(site):
            from satchel.tasks.worker.engine import Worker

            stack.enter_context(Worker(yes=site.yes, say=say))
        return wanted

    def start_later() -> None:
        pause: float = _LOOK
        while not stopping.wait(pause):
            try:
                if start():
                    return
            except SatchelError as error:
                say(str(error))
                pause = _RETRY

    with ExitStack() as stack:
        if has_database():
            from satchel.tasks.plans.proposals import carry_on

            carry_on(site.db)
        waiting = threading.Thread(target=(lambda: None) if start() else start_later)
        waiting.start()
        try:
            yield
        finally:
            stopping.set()
            waiting.join()


def _has_tasks(site: Site) -> bool:
    return has_database() and bool(site.db.value("SELECT max(id) FROM tasks"))
