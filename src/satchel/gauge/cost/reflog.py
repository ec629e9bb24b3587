"""What a worktree's reflog remembers: the branch that it was on at any time, and the commits made on each."""

import re
from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path

from satchel.base.git import GitError, git
from satchel.gauge.cost.spending import Spend
from satchel.log.events import Usage
from satchel.log.store import Log


class Reflog:
    """HEAD's reflog, which outlives a deleted branch. Empty for a folder that is gone or outside git."""

    def __init__(self, folder: Path) -> None:
        self.commits: dict[str, dict[str, str]] = defaultdict(dict)  # by branch: each hash and its subject, in order
        self._stays: list[tuple[int, str]] = []  # from when, and on which branch
        with suppress(GitError):
            self._read(folder)

    def branch_at(self, time: float) -> tuple[float, str]:
        """Since when the worktree had been on its branch, and that branch. Empty if it is unknown or detached."""
        index = bisect_right(self._stays, time, key=lambda stay: stay[0])
        since, branch = self._stays[index - 1] if index else (0, "")
        return since, "" if re.fullmatch(r"[0-9a-f]{7,64}|HEAD", branch) else branch

    def _read(self, folder: Path) -> None:
        shape = ("--date=unix", "--format=%H %gd %gs", "--no-show-signature", "--ignore-missing")
        entries = re.findall(r"(?m)^(\w+) HEAD@\{(\d+)\} (.*)", git(folder, "log", "-g", *shape, "HEAD", "--"))[::-1]
        moves = [re.match(r"checkout: moving from (\S+) to (\S+)", action) for _, _, action in entries]
        first = next(filter(None, moves), None)
        branch = first[1] if first else git(folder, "branch", "--show-current").strip()
        for (commit, time, action), move in zip(entries, moves, strict=True):
            branch = move[2] if move else branch
            if move or not self._stays:
                self._stays.append((int(time), branch))
            if made := re.match(r"commit(?: \(amend\))?: (.*)", action):
                self.commits[branch][commit] = made[1]


def add_branches(spends: list[Spend], log: Log) -> None:
    """Give each request its worktree's branch, where the harness records none or only the session's first."""
    reflog = cache(Reflog)
    sessions = {
        session.name: session
        for session in log.sessions()
        if session.cwd and not getattr(next(log.events(session, [Usage]), None), "branch", "")
    }
    for spend in spends:
        if session := sessions.get(spend.session):
            since, branch = reflog(Path(session.cwd)).branch_at(spend.usage.time)
            if branch and (not spend.usage.branch or since > session.started):
                spend.usage.branch = branch
