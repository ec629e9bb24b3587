"""Tool calls paired with their results, and what each did."""

import posixpath
import re
from collections.abc import Sequence

from msgspec import Struct

from satchel.activity.checks.verdicts import check_parts, verdict
from satchel.activity.shell.effects import effects
from satchel.base.text import one_line
from satchel.log.events import Call, Compaction, Event, Prompt, Reply, Result, Thought


class Step(Struct):
    call: Call
    window: int  # compactions before it
    turn: int  # prompts before it
    said: str  # the turn's prompt, and the agent's words just before the call
    result: Result | None = None
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    checks: frozenset[str] = frozenset()  # their kinds: test, lint or build
    verdict: str = ""  # of those checks

    @property
    def number(self) -> int:
        return (self.result or self.call).number

    @property
    def commits(self) -> bool:
        line, result = self.call.command, self.result
        made = r"(?m)^\[\S+(?: \(root-commit\))? [0-9a-f]{7,40}\] "
        return "commit" in line and "commit" in effects(line).git and bool(result and re.search(made, result.text))


def pair(events: Sequence[Event], cwd: str) -> list[Step]:
    steps: dict[str, Step] = {}
    window = turn = 0
    prompt, words = "", ["", ""]
    for event in events:
        if isinstance(event, Compaction):
            window += 1
        elif isinstance(event, Prompt):
            turn, prompt = turn + 1, event.text
        elif isinstance(event, Reply | Thought):
            words = [words[1], event.text]
        elif isinstance(event, Call):
            steps[event.call] = Step(event, window, turn, "\n".join([prompt[:2000], *words]))
        elif isinstance(event, Result) and (step := steps.get(event.call)):
            step.result, step.reads = event, files_read(step.call, cwd)
            step.writes = _written(step.call, event, cwd)
            if parts := check_parts(step.call.command):
                step.checks, step.verdict = frozenset(part.kind for part in parts), verdict(step.call.command, event)[0]
    return list(steps.values())


def files_read(call: Call, cwd: str) -> tuple[str, ...]:
    if call.action == "shell":
        return tuple(dict.fromkeys(relative(path, cwd, call.cwd) for path, _ in effects(call.command).reads))
    return tuple(relative(path, cwd, call.cwd) for path in call.paths) if call.action == "read" else ()


def _written(call: Call, result: Result, cwd: str) -> tuple[str, ...]:
    edited = call.paths if call.action == "edit" and result.outcome == "ok" else ()
    paths = effects(call.command).writes if call.command else edited
    return tuple(relative(path, cwd, call.cwd) for path in paths if not path.startswith("/tmp/") or call.paths)


def relative(path: str, cwd: str, folder: str = "") -> str:
    """A path from the session's folder, if it lies there. `folder` is where the call ran."""
    path, cwd, folder = (part.replace("\\", "/") for part in (path, cwd, folder))
    whole = path if path[1:2] == ":" else posixpath.join(folder, path)
    return posixpath.normpath(whole).removeprefix(cwd.rstrip("/") + "/" if cwd else "")


def describe(call: Call, cwd: str) -> str:
    paths = ", ".join(relative(path, cwd, call.cwd) for path in call.paths)
    lines = f"#{call.lines[0]}-{call.lines[1] or ''}" if call.lines else ""
    subject = call.command or (call.label if call.action == "search" else paths + lines) or call.label
    return one_line(f"{call.tool} {subject}", 80)
