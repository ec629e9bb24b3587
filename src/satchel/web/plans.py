"""The pages of plans."""

from threading import Thread

from starlette.responses import Response

from satchel.base.errors import SatchelError
from satchel.tasks.actions import check_prompt
from satchel.tasks.config import task_window
from satchel.tasks.git.repos import find_repository
from satchel.tasks.plans import saved as plans
from satchel.tasks.plans.planner import propose_plan
from satchel.web.pages import Form, Proposal, Site, page, see


def index(site: Site, form: Form, error: str = "") -> Response:
    proposals = list(site.proposals)  # before the plans, so that one that has just ended is in one list or the other
    return page("plans.html", site=site, form=form, error=error, proposals=proposals, plans=plans.list_plans(site.db))


def propose(site: Site, form: Form) -> Response:
    proposal = Proposal(form.get("request", ""))
    repos = [line.strip() for line in form.get("repos", "").splitlines() if line.strip()] or [str(site.folder)]
    try:
        check_prompt(proposal.request)
        for repo in repos:
            find_repository(repo)
    except SatchelError as error:
        return index(site, form, str(error))
    site.proposals[:] = [proposal, *(other for other in site.proposals if not other.error)]
    Thread(target=_investigate, args=(site, proposal, repos), daemon=True).start()
    return see("/plans")


def _investigate(site: Site, proposal: Proposal, repos: list[str]) -> None:
    try:
        propose_plan(site.db, proposal.request, repos, say=lambda line: setattr(proposal, "progress", line))
    except Exception as error:  # nobody else would hear of it
        proposal.error = str(error) or type(error).__name__
    else:
        site.proposals.remove(proposal)


def show(site: Site, form: Form, plan: int, error: str = "") -> Response:
    saved = plans.get_plan(site.db, plan)
    parsed = plans.parse_plan(saved.text)
    return page(
        "plan.html",
        site=site,
        form=form,
        error=error,
        saved=saved,
        plan=parsed,
        sizes=plans.estimates(parsed, saved.folder),
        window=task_window(),
        started=plans.plan_tasks(site.db, plan),
    )


def act(site: Site, form: Form, plan: int) -> Response:
    """Save the plan as it was edited and, if that button was pressed, start the chosen tasks."""
    try:
        plans.save_plan(site.db, form.get("text", ""), plan)
        if form.get("do") == "start":
            if not (names := form.getlist("name")):
                raise SatchelError("No task is chosen. Tick those that should start.")
            plans.start_plan(site.db, plan, names, yes=site.opted_in(form))
    except SatchelError as error:
        return show(site, form, plan, str(error))
    return see(f"/plans/{plan}")
