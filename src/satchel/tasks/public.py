"""Tasks, runs and events as `--json` prints them. Scripts rely on these keys; the stored records may change."""

from satchel.log.events import Call, Result, kind_of
from satchel.recall.transcript import event_body
from satchel.tasks.store.queries import RunEvent
from satchel.tasks.store.records import Run, Task, masked

_OUTCOME = ("state", "problem", "message", "tokens", "cost")
_PLACES = ("repo", "base", "branch", "worktree", "pull_url", "ticket_url")


def task_json(task: Task) -> dict[str, object]:
    return _pick(task, "id", "title", *_OUTCOME, "warning", *_PLACES, "created", "updated")


def run_json(run: Run) -> dict[str, object]:
    fields = _pick(
        run, "number", *_OUTCOME, "prompt", "context", "author", "reply", "checks", "started", "ended", "fill"
    )
    return fields | {"window": run.capacity}


def event_json(task: int, entry: RunEvent) -> dict[str, object]:
    event = entry.event
    return {
        "ref": f"task{task}-run{entry.run}:e{event.number}",
        "kind": kind_of(event),
        "time": event.time,
        "tool": event.tool if isinstance(event, Call) else None,
        "outcome": event.outcome if isinstance(event, Result) else None,
        "text": event.text or event_body(event),
    }


def _pick(record: Task | Run, *names: str) -> dict[str, object]:
    shown = masked(record)
    return {name: getattr(shown, name) for name in names}
