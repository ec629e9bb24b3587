"""Where each check stands now: its latest verdict, what changed since, and the error that is still open."""

import shlex
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from satchel.activity.checks.outputs import error_lines
from satchel.activity.checks.runners import Kind, stands_in, takes_in
from satchel.activity.checks.verdicts import Part, Verdict, check_parts, verdict
from satchel.activity.shell.effects import changes_files
from satchel.activity.shell.parsing import split
from satchel.base.text import one_line
from satchel.brief.facts import Facts, Run, check_key, is_outside
from satchel.brief.tree import Tree

TextOf = Callable[[int], str]  # an event's text, by its number

_MOST = 24
_CLOCK_SLACK = 2  # seconds between a harness's clock and a file's time


class Check(Struct):
    run: Run
    folder: str
    parts: tuple[Part, ...]
    verdict: Verdict
    why: str
    changed: list[str]  # files changed since it began
    rewrite: Run | None  # a command that may have changed others since
    last_passed: Run | None = None
    last_failed: Run | None = None  # where this run itself decided nothing
    changed_since_pass: list[str] = []
    rerun: "Check | None" = None  # a later run that repeats this one and has a verdict
    later_pass: "Check | None" = None  # a later pass of a part of it, or of the project's own command for it
    error: list[str] = []

    @property
    def kinds(self) -> set[Kind]:
        return {part.kind for part in self.parts}

    def shown(self, limit: int) -> str:
        """Its command line or, if that is too long, the checks in it."""
        line = self.run.call.command.strip()
        if len(line) > limit or "\n" in line:
            checks = " … ".join(shlex.join(part.words) for part in self.parts)
            line = line if len(self.parts) == len(split(line)) and "<<" not in line else f"… {checks}"
        return one_line(line.replace("\\\n", " ").replace("\n", " ; "), limit)

    def covers(self, other: "Check", part: Part, *, loosely: bool = False) -> bool:
        """Whether it runs that part of another check. `loosely`, `make test` stands for any test runner."""
        return self.folder == other.folder and any(
            own.kind == part.kind
            and (takes_in(own.words, part.words) or (loosely and stands_in(own.words, part.words)))
            for own in self.parts
        )


def check_status(facts: Facts, text_of: TextOf, tree: Tree | None = None) -> list[Check]:
    """The latest run of each check, newest first."""
    groups = {key: list(runs) for key, runs in facts.checks.items()}
    for run in facts.pending.values():
        if not run.call.undone and (key := check_key(facts, run.call)):
            groups.setdefault(key, []).append(run)
    latest = sorted((sorted(runs, key=lambda run: run.began) for runs in groups.values()), key=lambda r: r[-1].began)
    checks: list[Check] = []
    for *earlier, run in reversed(latest[-_MOST:]):
        folder, parts = check_key(facts, run.call)[0], check_parts(run.call.command)
        rewrite = next((later for later in reversed(facts.rewrites) if later.began > run.began), None)
        rewrite = rewrite or (run if run.finished and changes_files(parts[-1].rest) else None)
        check = Check(run, folder, parts, *_verdict(run, text_of), _changed_since(facts, run, folder, tree), rewrite)
        if check.verdict != "passed":
            _recall_earlier(check, earlier, text_of)
            if check.last_passed:
                check.changed_since_pass = _changed_since(facts, check.last_passed, folder, tree)
            failed = run if check.verdict == "failed" else check.last_failed
            if not _settle(check, checks) and failed:
                check.error = error_lines(text_of(failed.number))
        checks.append(check)
    return checks


def _verdict(run: Run, text_of: TextOf) -> tuple[Verdict, str]:
    return verdict(run.call.command, run.result and replace(run.result, text=text_of(run.result.number)))


def _recall_earlier(check: Check, earlier: list[Run], text_of: TextOf) -> None:
    for run in reversed(earlier):
        found = _verdict(run, text_of)[0]
        if found == "passed":
            check.last_passed = run
            return
        if found == "failed" and check.verdict != "failed":
            check.last_failed = run
            return


def _settle(check: Check, later: list[Check]) -> bool:
    """Note what later runs say of a check that did not pass. True if they leave nothing of it open."""
    exited = check.run.result is not None and check.run.result.outcome == "failed"
    suspects = [part for part in check.parts if exited and part.decides] or check.parts
    passed = [other for other in later if other.verdict == "passed"]
    # A line of several checks that failed may never have reached this one.
    decided = [
        other for other in later if other.verdict == "passed" or (other.verdict, len(other.parts)) == ("failed", 1)
    ]
    reruns = [next((other for other in decided if other.covers(check, part)), None) for part in suspects]
    if all(reruns):
        check.rerun = reruns[-1]
        return True
    passes = [next((other for other in passed if other.covers(check, part, loosely=True)), None) for part in suspects]
    check.later_pass = next(filter(None, passes), None)
    return all(passes)


def _changed_since(facts: Facts, run: Run, folder: str, tree: Tree | None) -> list[str]:
    is_away = is_outside(folder) and folder != facts.relative(".")
    later = sorted((touch.moment, path) for path, touch in facts.changes.items() if touch.moment > run.began)
    changed = [
        path for _, path in reversed(later) if (path.startswith(f"{folder}/") if is_away else not is_outside(path))
    ]
    ended = run.result.time if run.result else 0
    if tree and ended and not is_away:  # the user, or a script, may have changed more than the log shows
        changed += [path for path, time in tree.written.items() if time > ended + _CLOCK_SLACK]
    return list(dict.fromkeys(changed))
