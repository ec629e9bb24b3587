"""Runs as sessions. Each is copied to its project's log, where `sessions`, `recall`, `why` and `usage` find it."""

import os
import time
from contextlib import suppress
from hashlib import sha256

from satchel.base.errors import SatchelError
from satchel.base.project import Project, find_project
from satchel.history.sessions import open_log
from satchel.log.store import Log, Session
from satchel.tasks.config import COPIED, tasks_folder
from satchel.tasks.git.remotes import clone_path, own_checkout
from satchel.tasks.store.database import Database
from satchel.tasks.store.queries import get_run, get_task, last_position, replay
from satchel.tasks.store.records import Run, Task

HARNESS = "task"
_CLOCK_SLACK = 300  # seconds by which two machines may differ


def project_of(task: Task) -> Project | None:
    """The task's checkout, or else this machine's clone of its remote."""
    clone = clone_path(task.remote)
    return own_checkout(task) or (find_project(clone) if task.remote and clone.exists() else None)


def session_of(log: Log, task: Task, run: Run) -> Session:
    # Task numbers repeat between databases, and the end of a branch's name does not.
    return log.start(HARNESS, f"{run.session}-{task.branch[-6:]}", run.worktree or task.repo, run.session)


def copy_runs(db: Database, number: int) -> None:
    """Bring the copies of a task's runs up to date."""
    task = get_task(db, number)
    if project := project_of(task):
        with open_log(project.log_path) as log:
            copy_into(log, db, task)


def copy_into(log: Log, db: Database, task: Task) -> None:
    mark = f"task:{task.id}-{task.branch[-6:]}"
    if not log.writable or (log.get(mark) or 0) >= last_position(db, task.id):
        return
    with log.transaction():
        copied, last = log.get(mark) or 0, last_position(db, task.id)
        changed = "SELECT DISTINCT run FROM events WHERE task = :task AND position > :copied ORDER BY run"
        for (number,) in db.rows(changed, task=task.id, copied=copied):
            run = get_run(db, task.id, number)
            replay(db, run, log, session_of(log, task, run), after=copied)
        log.set(mark, last)


def copy_recent(db: Database) -> None:
    """Also the runs that another machine did, or an earlier Satchel. A log that is not usable is tried again later."""
    stamp = tasks_folder() / f"{COPIED}{sha256(str(db.url).encode()).hexdigest()[:12]}"
    began, is_whole = time.time(), True
    since = stamp.stat().st_mtime - _CLOCK_SLACK if stamp.exists() else 0
    changed = "SELECT id FROM tasks WHERE updated > :since AND EXISTS (SELECT 1 FROM events WHERE task = id)"
    for (task,) in db.rows(changed, since=since):
        try:
            copy_runs(db, task)
        except SatchelError:
            is_whole = False
    if is_whole:
        with suppress(OSError):
            stamp.touch()
            os.utime(stamp, (began, began))
