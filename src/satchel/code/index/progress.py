"""Telling how far indexing has got, and answering meanwhile where a caller cannot wait."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Condition

from satchel.base.errors import NotFoundError
from satchel.base.progress import progress_line

PATIENCE = 5.0  # seconds
as_it_stands = ContextVar("as_it_stands", default=False)  # answer without bringing the index up to date
_under_way: dict[object, tuple[int, int]] = {}  # for each build in this process, the files done and the files in all
_ended = Condition()


@contextmanager
def progress(total: int, *, is_build: bool) -> Iterator[Callable[[int], None]]:
    def tell(done: int) -> None:
        if is_build:
            _under_way[tell] = done, total
        show("Indexing files", done, total)

    try:
        with progress_line() as show:
            tell(0)
            yield tell
    finally:
        with _ended:
            _under_way.pop(tell, None)
            _ended.notify_all()


def without_waiting(ask: Callable[[], str]) -> str:
    """If indexing outlasts our patience it goes on in its thread, and the answer is from what is there."""
    from concurrent.futures import ThreadPoolExecutor, wait

    with _ended:
        _ended.wait_for(lambda: not _under_way, PATIENCE)
    future = None
    while not (builds := list(_under_way.values())):
        if not future:
            future = (thread := ThreadPoolExecutor(1)).submit(ask)
            thread.shutdown(wait=False)
        if wait([future], PATIENCE).done:
            return future.result()
    note = f"The index is still being built ({builds[0][0]:,} of {builds[0][1]:,} files)"
    token = as_it_stands.set(True)
    try:
        return f"{note}, so this answer is incomplete. Ask again soon.\n{ask()}"
    except NotFoundError:
        return f"{note}, and has no answer yet. Ask again soon."
    finally:
        as_it_stands.reset(token)
