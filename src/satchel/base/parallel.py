"""Work on every core."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import TypeVar

from satchel.base.errors import SatchelError

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], batches: Sequence[T]) -> Iterator[R]:
    """Results in order. Few are under way at once, so that memory does not grow with their number."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    cores = max(min(cores, len(batches), 60), 1)  # Windows allows no more
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    try:
        pool = ProcessPoolExecutor(cores, multiprocessing.get_context("fork" if can_fork else "spawn"), _start_worker)
    except (OSError, NotImplementedError):  # a sandbox without shared memory
        yield from map(work, batches)
        return
    waiting: deque[Future[R]] = deque()
    try:
        for batch in batches:
            waiting.append(pool.submit(work, batch))
            if len(waiting) > cores * 4:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenExecutor as error:
        raise SatchelError("A worker process was killed. Run the command again to go on from there.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=leave_with_parent, daemon=True).start()
