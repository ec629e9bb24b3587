"""What failed on a commit, in words for the agent that has to fix it."""

import re
from typing import Any

from satchel.base.remote.github import GitHub
from satchel.base.remote.http import RemoteError
from satchel.base.text import decode, printable, shorten

_LONGEST_FAILURE = 4000
_LONGEST_LOG = 3000


def failed_checks(github: GitHub, repo: str, sha: str, *, logs: bool) -> str:
    """Empty until the commit's check runs have all ended, and if nothing failed."""
    commit = f"/repos/{repo}/commits/{sha}"
    runs = list(github.pages(f"{commit}/check-runs", key="check_runs"))
    if any(run["status"] != "completed" for run in runs):
        return ""
    failures = []
    for run in runs:
        if run["conclusion"] in ("failure", "timed_out"):
            output = [run["output"].get(part) for part in ("title", "summary", "text")]
            failures.append(
                _failure(run["name"], run["html_url"], *output, _job_log(github, repo, run) if logs else "")
            )
    for status in github.pages(f"{commit}/status", key="statuses"):
        if status["state"] in ("failure", "error"):
            failures.append(_failure(status["context"], status.get("target_url"), status.get("description")))
    return "\n\n".join(failures)


def _failure(name: str, *details: str | None) -> str:
    return shorten("\n".join([f"The check {name} failed.", *filter(None, details)]), _LONGEST_FAILURE)


def _job_log(github: GitHub, repo: str, run: dict[str, Any]) -> str:
    """The log of a GitHub Actions job, up to its last error. Such a job's check run has no output of its own."""
    if not (job := re.search(r"/actions/runs/\d+/job/(\d+)", run["html_url"] or "")):
        return ""
    try:
        log = decode(github.request("GET", f"/repos/{repo}/actions/jobs/{job[1]}/logs").content)
    except RemoteError as error:
        return f"Its log could not be read: {error}"
    steps, mark, rest = log.rpartition("##[error]")  # the runner's clean-up follows
    log = steps + mark + rest.partition("\n")[0] if mark else log
    lines = re.sub(r"(?m)^\d{4}-\S+Z ", "", printable(log[-4 * _LONGEST_LOG :]))
    return f"The end of its log:\n{lines[-_LONGEST_LOG:]}"
