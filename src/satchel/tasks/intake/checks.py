"""What failed on a commit, in words for the agent that has to fix it.

GitHub keeps three lists, and a token may read only some: no fine-grained token can call the Checks API.
"""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from satchel.base.masking import mask
from satchel.base.remote.github import GitHub
from satchel.base.remote.http import RemoteError
from satchel.base.text import decode, epoch, printable, shorten

Json = dict[str, Any]

_LONGEST_FAILURE = 4000
_LONGEST_LOG = 3000
_DEFAULT_TIMEOUT = 360  # minutes, for a job whose workflow sets none
_WINDING_UP = 5  # minutes that a job gets to stop
_FAILED = ("failure", "timed_out")


def failed_checks(github: GitHub, repo: str, sha: str, *, logs: bool) -> str:
    """Empty until the commit's workflows and check runs have all ended, and if nothing failed."""
    refusals = []

    def listed(path: str, key: str, **query: str) -> list[Json] | None:
        try:
            return list(github.pages(f"/repos/{repo}/{path}", key=key, **query))
        except RemoteError as error:
            if error.passing or error.status not in (403, 404):
                raise
            refusals.append(error)
            return None

    workflows = listed("actions/runs", "workflow_runs", head_sha=sha)
    checks = listed(f"commits/{sha}/check-runs", "check_runs") or []
    statuses = listed(f"commits/{sha}/status", "statuses") or []
    if len(refusals) == 3:
        raise refusals[0]
    if workflows is not None:  # each of their jobs is a check run too
        checks = [run for run in checks if (run.get("app") or {}).get("slug") != "github-actions"]
    if any(run["status"] != "completed" for run in [*(workflows or []), *checks]):
        return ""
    latest = {(run["workflow_id"], run["event"]): run for run in sorted(workflows or [], key=lambda run: run["id"])}
    failures = [failure for run in latest.values() for failure in _failed_jobs(github, repo, run, logs)]
    for run in checks:
        if run["conclusion"] in _FAILED:
            output = [run["output"].get(part) for part in ("title", "summary", "text")]
            failures.append(_failure(run["name"], "failed", run["html_url"], *output))
    for status in statuses:
        if status["state"] in ("failure", "error"):
            failures.append(_failure(status["context"], "failed", status.get("target_url"), status.get("description")))
    return "\n\n".join(failures)


def _failed_jobs(github: GitHub, repo: str, workflow: Json, logs: bool) -> Iterator[str]:
    if workflow["conclusion"] not in (*_FAILED, "cancelled", "startup_failure"):
        return
    jobs = list(github.pages(f"/repos/{repo}/actions/runs/{workflow['id']}/jobs", key="jobs"))
    if not jobs and workflow["conclusion"] != "cancelled":
        yield _failure(workflow["path"], "could not start", workflow["html_url"])
    for job in jobs:
        is_late = job["conclusion"] == "cancelled" and _timed_out(github, repo, workflow, job)
        if is_late or job["conclusion"] in _FAILED:
            log = _job_log(github, repo, job) if logs else ""
            yield _failure(job["name"], "ran out of time" if is_late else "failed", job["html_url"], log)


def _timed_out(github: GitHub, repo: str, workflow: Json, job: Json) -> bool:
    """A job that times out concludes `cancelled`, as one that a person stops does. Only its length tells them apart."""
    minutes, text = (epoch(job["completed_at"]) - epoch(job["started_at"])) / 60, ""
    with suppress(RemoteError):
        path = quote(workflow["path"].partition("@")[0])
        text = decode(base64.b64decode(github.get(f"/repos/{repo}/contents/{path}", ref=job["head_sha"])["content"]))
    limits = [_DEFAULT_TIMEOUT, *map(int, re.findall(r"timeout-minutes: *[\"']?(\d{1,9})", text))]
    return any(limit <= minutes <= limit + _WINDING_UP for limit in limits)


def _failure(name: str, how: str, *details: str | None) -> str:
    return shorten("\n".join([f"The check {name} {how}.", *filter(None, details)]), _LONGEST_FAILURE)


def _job_log(github: GitHub, repo: str, job: Json) -> str:
    """A job's log, up to its last error."""
    try:
        log = decode(github.request("GET", f"/repos/{repo}/actions/jobs/{job['id']}/logs").content)
    except RemoteError as error:
        return f"Its log could not be read: {error}"
    steps, mark, rest = log.rpartition("##[error]")  # the runner's clean-up follows
    log = steps + mark + rest.partition("\n")[0] if mark else log
    lines = re.sub(r"(?m)^\d{4}-\S+Z ", "", mask(printable(log[-4 * _LONGEST_LOG :])))
    return f"The end of its log:\n{lines[-_LONGEST_LOG:]}"
