"""`satchel hook HARNESS`, which harnesses call with an event on stdin. It exits 0 in time, whatever happens."""

import gc
import os
import sys
import time
from _thread import allocate_lock, start_new_thread
from typing import NoReturn

DEADLINE_SECONDS = 5


def main() -> NoReturn:
    gc.disable()  # the process is too short-lived to need it
    ending = allocate_lock()  # the answer or the deadline, never half of each
    try:
        from satchel.hooks.run import HookRun

        run = HookRun("".join(sys.argv[2:3]), DEADLINE_SECONDS)

        def prepare() -> None:
            time.sleep(0.3 * DEADLINE_SECONDS)  # early, since a hook that is slow by then is on a busy machine
            run.prepare_fallback()

        def watch() -> None:
            time.sleep(DEADLINE_SECONDS)
            try:
                if ending.acquire(blocking=False):
                    _print(run.give_up(f"It was stopped at its deadline of {DEADLINE_SECONDS} seconds."))
            finally:
                os._exit(0)  # SQLite rolls back what was open, and the next hook goes on from there

        start_new_thread(prepare, ())
        start_new_thread(watch, ())
        answer = run.answer(sys.stdin.buffer)
        ending.acquire()
        _print(answer)
    finally:
        os._exit(0)


def _print(answer: bytes) -> None:
    sys.stdout.buffer.write(answer)
    sys.stdout.flush()
