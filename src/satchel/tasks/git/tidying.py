"""Removing the worktrees that no task needs. One that holds work which is on no branch is never removed."""

from contextlib import suppress
from pathlib import Path

from satchel.base.git import GitError
from satchel.tasks.actions import lock
from satchel.tasks.config import worktree_folders
from satchel.tasks.git.worktree import Worktree
from satchel.tasks.store.database import Database, atomic
from satchel.tasks.store.queries import task_on
from satchel.tasks.store.records import DELIVERED, Task


def tidy(db: Database, only: int | None = None) -> None:
    for root in [git.parent for folder in worktree_folders() for git in folder.glob(f"{only or '*'}-*/*/.git")]:
        with suppress(GitError, OSError):
            task = task_on(db, root.with_name("branch").read_text("utf-8"))
            if task and not task.active and _is_spare(db, task, root):
                Worktree(root, task.remote).remove()


def _is_spare(db: Database, task: Task, root: Path) -> bool:
    if task.worktree != str(root):  # left by a worker that was replaced
        return not root.with_name("ready").exists() or _all_on_a_branch(task, root)
    is_delivered = task.state in ("done", "merged", "closed") or task.problem in DELIVERED
    return is_delivered and _all_on_a_branch(task, root) and _give_up(db, task)


def _all_on_a_branch(task: Task, root: Path) -> bool:
    worktree = Worktree(root, task.remote)
    kept = "--branches", "--glob=refs/worktree/fetched", *filter(None, [task.head])
    return not worktree.git("rev-list", "-1", "--ignore-missing", "HEAD", "--not", *kept) and worktree.is_clean()


@atomic
def _give_up(db: Database, task: Task) -> bool:
    """From here a new run makes a worktree of its own. False if one was asked for meanwhile."""
    if lock(db, task.id).run != task.run:
        return False
    db.update("work", {"task": task.id}, bundle="")
    return db.update("tasks", {"id": task.id}, worktree="")
