"""Opens the task database again and again, killed one write later each time, and prints how often."""

import os
import signal
from itertools import count

import sqlalchemy as sa

from satchel.tasks.store.database import Database


def open_and_die_after(statements):
    left = count(statements, -1)

    @sa.event.listens_for(sa.Engine, "after_cursor_execute")
    def die(connection, cursor, statement, *_):
        if not statement.startswith("SELECT") and not next(left):
            os.kill(os.getpid(), signal.SIGKILL)

    Database()
    os._exit(0)


if __name__ == "__main__":
    for kills in count():
        if not os.fork():
            open_and_die_after(kills)
        if (ending := os.waitstatus_to_exitcode(os.wait()[1])) != -signal.SIGKILL:
            print(kills)
            raise SystemExit(ending)
