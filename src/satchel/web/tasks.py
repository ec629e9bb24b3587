"""The pages of tasks and their runs."""

from collections.abc import Sequence

from starlette.responses import Response

from satchel.base.budget import Budget
from satchel.base.errors import NotFoundError, SatchelError
from satchel.recall.transcript import is_told
from satchel.tasks import actions
from satchel.tasks.git.repos import find_repository
from satchel.tasks.store import queries
from satchel.web.pages import Form, Site, number, page, see

_LISTED = 50
_SHOWN_EVENTS = 500
_RECALL_TOKENS = 20_000


def index(site: Site, form: Form, error: str = "") -> Response:
    before = number(form, "before")
    tasks = queries.list_tasks(site.db, before=before, limit=_LISTED + 1)
    return page(
        "tasks.html",
        site=site,
        form=form,
        error=error,
        tasks=tasks[:_LISTED],
        before=before,
        older=len(tasks) > _LISTED,
        spending=queries.spending(site.db),
        polls=queries.failing_polls(site.db),
    )


def add(site: Site, form: Form) -> Response:
    try:
        repository = find_repository(form.get("repo") or str(site.folder), form.get("base", "").strip())
        task = actions.add_task(
            site.db, form.get("prompt", ""), repository, yes=site.opted_in(form), agent=form.get("agent", "")
        )
    except SatchelError as error:
        return index(site, form, str(error))
    return see(f"/tasks/{task.id}")


def show(site: Site, form: Form, task: int, error: str = "") -> Response:
    values = _progress(site, task, queries.all_entries(site.db, task), 0)
    return page("task.html", tab="runs", form=form, error=error, runs=queries.list_runs(site.db, task), **values)


def live(site: Site, form: Form, task: int) -> Response:
    """The task's state, and its events past a position, as pieces of its page."""
    after = number(form, "after")
    entries = queries.entries(site.db, queries.get_task(site.db, task).id, after=after)
    return page("live.html", **_progress(site, task, entries, after))


def _progress(site: Site, task: int, entries: Sequence[queries.RunEvent], after: int) -> dict[str, object]:
    found = queries.get_task(site.db, task)
    told = [entry for entry in entries if is_told(entry.event)]
    return {
        "task": found,
        "run": queries.get_run(site.db, task, found.run),
        "after": max((entry.position for entry in entries), default=after),
        "earlier": max(len(told) - _SHOWN_EVENTS, 0),
        "events": told[-_SHOWN_EVENTS:],
    }


def diff(site: Site, form: Form, task: int) -> Response:
    return _text_page(site, task, "diff", queries.task_diff(site.db, task), "It has changed nothing so far.")


def brief(site: Site, form: Form, task: int) -> Response:
    try:
        return _text_page(site, task, "brief", queries.run_brief(site.db, task, number(form, "run")))
    except NotFoundError as error:
        return _text_page(site, task, "brief", "", str(error))


def recall(site: Site, form: Form, task: int) -> Response:
    query, empty = form.get("q", "").strip(), "Open a reference, or search everything that was said and run."
    try:
        answer = query and queries.recall_in_task(
            site.db, task, query, Budget(_RECALL_TOKENS), number(form, "page") or 1
        )
    except SatchelError as error:
        answer, empty = "", str(error)
    text, more = ("", None) if isinstance(answer, str) else (answer.text, answer.next_page)
    return _text_page(site, task, "recall", text, empty, query=query, more=more)


def _text_page(site: Site, task: int, tab: str, text: str, empty: str = "", **values: object) -> Response:
    return page("text.html", tab=tab, text=text, empty=empty, **_progress(site, task, [], 0), **values)


def act(site: Site, form: Form, task: int) -> Response:
    """Send feedback, cancel or retry, by the button that was pressed."""
    try:
        if form.get("do") == "cancel":
            actions.cancel_task(site.db, task)
        elif form.get("do") == "retry":
            actions.retry_task(site.db, task)
        else:
            actions.continue_task(site.db, task, form.get("feedback", ""))
    except SatchelError as error:
        return show(site, form, task, str(error))
    return see(f"/tasks/{task}")
