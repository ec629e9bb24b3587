"""Running tasks in tests."""

import threading
import time

from satchel.base.project import satchel_folder
from satchel.tasks.store.queries import get_task, list_tasks
from satchel.tasks.worker.lease import Lease, claim
from satchel.tasks.worker.run import deliver_step, perform, work_step


def configure(text, folder=None):
    """Write the user's own [tasks] settings."""
    folder = folder or satchel_folder("config")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "satchel.toml").write_text(f"[tasks]\n{text}", encoding="utf-8")


def take(db, task, worker="here", stopping=None):
    """A lease on a task's current run, or None if that has ended."""
    claimed = claim(db, task, get_task(db, task).run, worker, lambda: True)
    return claimed and Lease(db, claimed, worker, stopping or threading.Event())


def finish(db, task, worker="here"):
    """Do a task's current run in this thread, without the engine."""
    number = get_task(db, task).run
    for step in (work_step, deliver_step):
        if get_task(db, task).run == number and (lease := take(db, task, worker)):
            perform(lease, step)
    return get_task(db, task)


def work(db):
    """Do all that is queued."""
    while queued := list_tasks(db, state="queued"):
        finish(db, queued[-1].id)


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return value
