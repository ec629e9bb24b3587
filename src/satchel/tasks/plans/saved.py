"""Plans: small tasks with their dependencies, as TOML that a person edits."""

import re
import time
import tomllib
from collections.abc import Collection, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import msgspec
from msgspec import Struct

from satchel.base import tokens
from satchel.base.errors import NotFoundError, SatchelError
from satchel.base.text import read_text
from satchel.tasks.actions import add_task
from satchel.tasks.config import require_opt_in
from satchel.tasks.git.repos import ask, find_repository
from satchel.tasks.store.database import Database, as_id, atomic
from satchel.tasks.store.records import Task

MOST_TASKS = 200
LONGEST_PLAN = 1_000_000
_FIXED_TOKENS = 8000  # instructions, tools, searches and test output
_MOST_READ = 2_000_000  # bytes; more than this is estimated unread


class PlannedTask(Struct, forbid_unknown_fields=True):
    name: str
    repo: str
    prompt: str
    files: list[str] = []
    check: str = ""  # a command that passes when the task is done
    after: list[str] = []  # names of the tasks that it depends on
    context: int = 0  # an estimate of the tokens that it needs


class Plan(Struct, forbid_unknown_fields=True):
    request: str
    tasks: list[PlannedTask] = msgspec.field(name="task")


class SavedPlan(Struct, frozen=True):
    id: int
    request: str
    text: str
    folder: str  # that its relative paths start from
    created: float
    updated: float


def parse_plan(text: str) -> Plan:
    """A checked plan, each task after those that it depends on."""
    if len(text) > LONGEST_PLAN:
        raise SatchelError(f"The plan is over {LONGEST_PLAN:,} characters. Split it.")
    try:
        return check_plan(msgspec.convert(tomllib.loads(re.sub(r"\r+\n?", "\n", text)), Plan, strict=False))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SatchelError(f"The plan is not valid TOML: {error}. Correct it.") from error
    except msgspec.ValidationError as error:
        form = f"It takes a `request`, and [[task]] tables with {', '.join(PlannedTask.__struct_fields__)}."
        raise SatchelError(f"The plan cannot be used: {str(error).replace('`$.', '`')}. {form}") from error


def check_plan(plan: Plan) -> Plan:
    if not 0 < len(plan.tasks) <= MOST_TASKS:
        raise SatchelError(f"The plan has {len(plan.tasks)} tasks. Give it from 1 to {MOST_TASKS}.")
    named: dict[str, PlannedTask] = {}
    for task in plan.tasks:
        if not re.fullmatch(r"\w[\w.-]{0,59}", task.name):
            raise SatchelError(f"{task.name[:70]!r} cannot name a task. Use up to 60 letters, digits and dashes.")
        if named.setdefault(task.name, task) is not task:
            raise SatchelError(f"Two tasks are named {task.name}. Rename one.")
        if not task.prompt.strip():
            raise SatchelError(f"Task {task.name} has an empty prompt. Say what the agent should do.")
    for task in plan.tasks:
        if unknown := [name for name in task.after if name not in named]:
            raise SatchelError(f"Task {task.name} comes after {unknown[0]}, which is not in the plan. Correct `after`.")
    try:
        order = list(TopologicalSorter({task.name: task.after for task in plan.tasks}).static_order())
    except CycleError as error:
        cycle = " after ".join(reversed(error.args[1]))
        raise SatchelError(f"The plan has a cycle: {cycle}. Remove one of these from an `after`.") from error
    return Plan(plan.request, [named[name] for name in order])


def plan_text(plan: Plan, window: int) -> str:
    import tomlkit

    parts = [tomlkit.dumps({"request": plan.request})]
    for task in plan.tasks:
        fields = msgspec.to_builtins(task)
        fields["prompt"] = tomlkit.string(task.prompt, multiline="\n" in task.prompt.strip())
        flag = f"# Too big for a window of {window:,} tokens: split it.\n" if task.context > window else ""
        parts.append(f"{flag}[[task]]\n{tomlkit.dumps(fields)}")
    return "\n".join(parts)


def estimate_context(task: PlannedTask, root: Path) -> int:
    """Its files read once, half as much again for edits and second looks, and what every run needs."""
    root = root.resolve()
    named = [path for name in task.files if "\0" not in name if (path := (root / name).resolve()).is_relative_to(root)]
    files = {file for path in named for file in _files(root, path)}
    sizes = {file: file.stat().st_size for file in files if file.is_file()}
    if sum(sizes.values()) > _MOST_READ:
        read = tokens.estimate(sum(sizes.values()))
    else:
        read = sum(tokens.count(read_text(file)) for file in sizes)
    return round(_FIXED_TOKENS + tokens.count(task.prompt) + read * 3 // 2, -3)


def estimates(plan: Plan, folder: str = "") -> dict[str, int]:
    """The context that each task needs. It is counted afresh where the repository is on this machine."""

    def estimate(task: PlannedTask) -> int:
        with suppress(OSError, RuntimeError, ValueError):
            if ((root := Path(folder, Path(task.repo).expanduser())) / ".git").exists():
                return estimate_context(task, root)
        return task.context

    return {task.name: estimate(task) for task in plan.tasks}


def _files(root: Path, path: Path) -> list[Path]:
    """The files that a name, a folder or a pattern stands for."""
    if not path.is_dir() and "*" not in str(path):
        return [path]
    return [root / name for name in ask(root, "ls-files", "-z", "--", str(path)).split("\0") if name]


def get_plan(db: Database, plan: int) -> SavedPlan:
    found = db.records(SavedPlan, "SELECT * FROM plans WHERE id = :id", id=as_id(plan))
    if not found:
        raise NotFoundError(f"There is no plan {plan}. `satchel plan list` shows them.")
    return found[0]


def list_plans(db: Database, limit: int = 50) -> list[SavedPlan]:
    return db.records(SavedPlan, "SELECT * FROM plans ORDER BY id DESC LIMIT :limit", limit=limit)


def plan_tasks(db: Database, plan: int) -> dict[str, Task]:
    """The tasks that have been started, by name."""
    return {task.name: task for task in db.records(Task, "SELECT * FROM tasks WHERE plan = :id ORDER BY id", id=plan)}


def save_plan(db: Database, text: str, plan: int | None = None) -> SavedPlan:
    """Check a plan's text, and store it as it is: as a new plan, or over an old one."""
    values = {"request": parse_plan(text).request, "text": text, "updated": time.time()}
    if plan is None:
        plan = int(db.insert("plans", "RETURNING id", folder=str(Path.cwd()), created=time.time(), **values))
    else:
        db.update("plans", {"id": get_plan(db, plan).id}, **values)
    return get_plan(db, plan)


def import_plan(db: Database, path: Path) -> SavedPlan:
    """Store a plan from a file. It replaces the newest plan with the same request, so that no task starts twice."""
    if path.stat().st_size > LONGEST_PLAN * 4:
        raise SatchelError(f"{path} is over {LONGEST_PLAN:,} characters. Split the plan.")
    text = read_text(path)
    same = db.value("SELECT max(id) FROM plans WHERE request = :request", request=parse_plan(text).request)
    plan = save_plan(db, text, same).id
    db.update("plans", {"id": plan}, folder=str(path.absolute().parent))
    return get_plan(db, plan)


@atomic
def start_plan(
    db: Database, plan: int, names: Collection[str] = (), *, yes: bool = False, agent: str = ""
) -> list[Task]:
    """Queue the named tasks, or all, and return them. One that was started before is not started again."""
    db.update("plans", {"id": get_plan(db, plan).id}, updated=time.time())  # one start at a time
    saved, started = get_plan(db, plan), plan_tasks(db, plan)
    parsed = parse_plan(saved.text)
    chosen = _choose(parsed.tasks, names, started)
    require_opt_in(yes)
    repositories = {repo: find_repository(repo, within=saved.folder) for repo in {task.repo for task in chosen}}
    for task in chosen:
        if task.name not in started:
            context = f"This task is one part of a larger request. Do only this part. The request was: {parsed.request}"
            started[task.name] = add_task(
                db,
                task.prompt,
                repositories[task.repo],
                yes=yes,
                agent=agent,
                context=context + (f"\nThe plan names these files: {', '.join(task.files)}" if task.files else ""),
                acceptance=task.check,
                after=[started[name].id for name in task.after],
                plan=plan,
                name=task.name,
            )
    return [started[task.name] for task in chosen]


def _choose(tasks: Sequence[PlannedTask], names: Collection[str], started: Collection[str]) -> list[PlannedTask]:
    known = [task.name for task in tasks]
    if unknown := [name for name in names if name not in known]:
        raise SatchelError(f"The plan has no task {unknown[0]}. Choose from {', '.join(known)}.")
    chosen = [task for task in tasks if task.name in (names or known)]
    for task in chosen:
        if missing := [name for name in task.after if name not in (names or known) and name not in started]:
            raise SatchelError(f"Task {task.name} comes after {missing[0]}. Start that too, or correct `after`.")
    return chosen
