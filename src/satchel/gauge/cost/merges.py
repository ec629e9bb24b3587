"""The pull requests that git's history shows as merged, and the branches that they came from."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from satchel.base.git import GitError, git
from satchel.gauge.cost.reflog import Reflog

# How the forges word a merge: GitHub, GitLab, Bitbucket, Gitea and Azure; then a squash, which names no branch.
_MESSAGES = (
    r"Merge pull request #(?P<number>\d+) from (?:[^/\s]+/)?(?P<branch>\S+)\s*(?P<title>.*)",
    r"Merge branch '(?P<branch>[^']+)' into .*\s*(?P<title>.*)(?s:.*)See merge request \S*!(?P<number>\d+)",
    r"Merged in (?P<branch>\S+) \(pull request #(?P<number>\d+)\)\s*(?P<title>.*)",
    r"Merge pull request '(?P<title>.*)' \(#(?P<number>\d+)\) from (?:\S+:)?(?P<branch>\S+) into",
    r"Merged PR (?P<number>\d+): (?P<title>.*)",
    r"(?P<title>.*) \([#!](?P<number>\d+)\)(?:\n|$)",
)
_WITH_FILES = ("--name-only", "--no-renames", "--no-show-signature", "--ignore-missing")


class Merge(Struct):
    number: int  # 0 if unknown: a rebase leaves none in the history
    title: str
    branch: str  # empty until something shows it
    time: float
    commit: str
    subjects: frozenset[str] = frozenset()  # the title, and the commits that a squash lists
    files: frozenset[str] = frozenset()


def trunk(root: Path) -> str:
    """The branch that pull requests are merged into."""
    with suppress(GitError):
        return git(root, "symbolic-ref", "--short", "refs/remotes/origin/HEAD").strip().removeprefix("origin/")
    local = git(root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
    return next((name for name in ("main", "master", "trunk", "develop") if name in local), "HEAD")


def merges(root: Path, since: float, branches: Collection[str], opened: Mapping[int, str]) -> list[Merge]:
    """Merges since a time, oldest first. Those that name no branch are sought among `branches`.

    `opened` gives the branches of known pull requests, by number.
    """
    name, reflog = trunk(root), Reflog(root)
    bases, sought = _existing(root, name) or ["HEAD"], set(branches) - {name, "HEAD", ""}
    found = {merge.number: merge for merge in _read(root, bases, since)}
    squashes = [merge for merge in found.values() if not merge.branch]
    for merge in squashes:
        merge.branch = opened.get(merge.number, "")
    if unnamed := [merge for merge in squashes if not merge.branch]:
        _name_squashes(root, bases, unnamed, sought, reflog)
    rest = sought - {merge.branch for merge in found.values()}
    rebases = list(_rebases(root, bases, since, rest, reflog)) if rest else []
    numbers = {branch: number for number, branch in sorted(opened.items()) if number not in found}
    for merge in rebases:
        merge.number = numbers.get(merge.branch, 0)
    return sorted([*found.values(), *rebases], key=lambda merge: (merge.time, merge.number))


def _tips(root: Path, branch: str, reflog: Reflog) -> set[str]:
    return {*_existing(root, branch), *list(reflog.commits[branch])[-1:]}


def _rebases(root: Path, bases: list[str], since: float, branches: set[str], reflog: Reflog) -> Iterator[Merge]:
    """Branches whose last commit is on the trunk, as it was or rebased."""
    landed = _identities(root, f"--max-age={int(since)}", *bases)
    for branch in sorted(branches):
        tips = _tips(root, branch, reflog)
        for key, tip in _identities(root, "--no-walk", *sorted(tips)).items() if tips else ():
            # A branch with no commit of its own ends at one of the trunk's, and has merged nothing.
            if key in landed and (landed[key].commit != tip.commit or tip.commit in reflog.commits[branch]):
                yield replace(landed[key], branch=branch)
                break


def _identities(root: Path, *revisions: str) -> dict[tuple[str, ...], Merge]:
    """Commits by what a rebase keeps: the author's time, the subject and the names of the files."""
    history = git(root, "log", "--format=%x01%H %ct %at %s%x02", *_WITH_FILES, *revisions, "--")
    return {
        (authored, subject, files.strip()): Merge(0, subject, "", float(time), commit)
        for commit, time, authored, subject, files in re.findall(r"\x01(\w+) (\d+) (\d+) (.*)\x02([^\x01]*)", history)
    }


def _existing(root: Path, branch: str) -> list[str]:
    refs = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
    return [ref for ref in git(root, "for-each-ref", "--format=%(refname)", *refs).split() if ref in refs]


def _read(root: Path, bases: list[str], since: float) -> Iterator[Merge]:
    history = git(root, "log", "--format=%x01%H %ct%x02%B%x02", *_WITH_FILES, f"--max-age={int(since)}", *bases, "--")
    for commit, time, message, files in re.findall(r"\x01(\w+) (\d+)\x02([^\x02]*)\x02([^\x01]*)", history):
        if match := next(filter(None, (re.match(pattern, message) for pattern in _MESSAGES)), None):
            title, branch = match["title"], match.groupdict().get("branch", "")
            subjects = frozenset([title, *re.findall(r"(?m)^\* (.+)", message)])
            changed = frozenset(files.split("\n")) - {""}
            yield Merge(int(match["number"]), title, branch, float(time), commit, subjects, changed)


def _name_squashes(root: Path, bases: list[str], squashes: list[Merge], branches: set[str], reflog: Reflog) -> None:
    """Find each squash's branch by its change, or else by its commits' subjects. Two candidates are none."""
    subjects = {branch: set(reflog.commits[branch].values()) for branch in branches}
    same_change: dict[int, set[str]] = defaultdict(set)
    for branch in branches:
        for tip in _tips(root, branch, reflog):
            with suppress(GitError):  # its commits may have been pruned, or share no history with the trunk
                subjects[branch].update(git(root, "log", "--format=%s", tip, "--not", *bases, "--").splitlines())
                start = git(root, "merge-base", tip, *bases).strip()
                files = frozenset(git(root, "diff", "--name-only", "--no-renames", start, tip, "--").splitlines())
                for merge in squashes:
                    if files and merge.files == files and _change(root, start, tip) == _change(root, *_span(merge)):
                        same_change[merge.number].add(branch)
    # "Fix tests" in two pull requests tells neither from the other.
    uses = Counter(subject for merge in squashes for subject in merge.subjects)
    for merge in squashes:
        telling = {subject for subject in merge.subjects if uses[subject] == 1}
        listed = {branch for branch in branches if 2 * len(telling & subjects[branch]) >= max(len(telling) - 1, 1)}
        candidates = same_change[merge.number] or listed
        merge.branch = candidates.pop() if len(candidates) == 1 else ""


def _span(merge: Merge) -> tuple[str, str]:
    return f"{merge.commit}^", merge.commit


def _change(root: Path, start: str, end: str) -> list[str]:
    """A diff without its line numbers and hashes, which move with the trunk."""
    diff = git(root, "diff", "-U0", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv", start, end, "--")
    return [line for line in diff.split("\n") if line.startswith(("+", "-"))]
