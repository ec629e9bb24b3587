"""Reading files for the index on every core."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

from satchel.base.errors import SatchelError
from satchel.code.index.contents import Contents

BATCH_FILES = 40
BATCH_BYTES = 1_000_000  # a folder of large generated headers must not be in memory all at once


def in_parallel(root: Path, paths: list[str], read: Callable[[list[str]], list[Contents]]) -> Iterator[list[Contents]]:
    """Batches in order. Few are under way at once, so that memory does not grow with the tree."""
    batches = list(_batches(root, paths))
    cores = min(len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1, len(batches))
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    try:
        pool = ProcessPoolExecutor(cores, multiprocessing.get_context("fork" if can_fork else "spawn"), _start_worker)
    except (OSError, NotImplementedError):  # a sandbox without shared memory
        yield from map(read, batches)
        return
    waiting: deque[Future[list[Contents]]] = deque()
    try:
        for batch in batches:
            waiting.append(pool.submit(read, batch))
            if len(waiting) > cores * 4:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    except BrokenExecutor as error:
        raise SatchelError("An indexing process was killed. Run the command again to go on from there.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(root: Path, paths: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for path in paths:
        if len(batch) == BATCH_FILES or size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(path)
        with suppress(OSError):
            size += os.lstat(f"{root}/{path}").st_size
    yield batch


def _start_worker() -> None:
    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=leave_with_parent, daemon=True).start()
