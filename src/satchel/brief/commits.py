"""The commits and pushes that a session made, from git's own answers."""

import re

from msgspec import Struct

from satchel.activity.shell.effects import effects, git_subcommand
from satchel.activity.shell.parsing import split
from satchel.base.patterns import holds
from satchel.base.text import printable
from satchel.brief.facts import Facts, Moment, Run
from satchel.brief.status import TextOf


class Commit(Struct):
    number: int
    moment: Moment
    branch: str = ""  # these two are unknown for a quiet commit
    hash: str = ""
    subject: str = ""


class Push(Struct):
    run: Run
    succeeded: bool | None


def commits(facts: Facts, text_of: TextOf) -> list[Commit]:
    found: list[Commit] = []
    for run in facts.git:
        if "commit" in effects(run.call.command).git:
            answer = r"(?m)^\[([^\s\]]+|detached HEAD)(?: \(root-commit\))? ([0-9a-f]{7,40})\] (.*)"
            made = [
                Commit(run.number, run.began, *parts) for parts in re.findall(answer, printable(text_of(run.number)))
            ]
            if not made and _succeeded(run, "commit"):
                message = re.search(r"""commit [^\n]*?-\w*m ?["'](?:\$\(cat <<\S+\s+)?([^"'\n]+)""", run.call.command)
                made = [Commit(run.number, run.began, subject=message[1] if message else "")]
            if made and "--amend" in run.call.command:
                same = [old for old in found if old.branch in (made[0].branch, "") or not made[0].branch]
                found = [old for old in found if old not in same[-1:]]
            found += made
    return found


def pushes(facts: Facts, text_of: TextOf) -> list[Push]:
    return [_push(run, text_of(run.number)) for run in facts.git if _sends_commits(run.call.command)]


def _sends_commits(line: str) -> bool:
    sent = [c for c in split(line) if c.words[:1] == ("git",) and git_subcommand(c) == "push"]
    return any({"--dry-run", "-n", "--delete", "-d", "--tags"}.isdisjoint(command.words) for command in sent)


def _push(run: Run, output: str) -> Push:
    refused = r"error: failed to push|! \[(?:remote )?rejected\]|fatal: .*(?:upstream|remote|access|Authentication)"
    if holds(output, refused):
        return Push(run, False)
    moved = r"(?m)^ [ *+] +(?:\[new branch\]|\w+\.\.\.?\w+) .* -> |^Everything up-to-date"
    return Push(run, True if _succeeded(run, "push") or holds(output, moved) else None)


def _succeeded(run: Run, subcommand: str) -> bool:
    """Whether the line's exit 0 speaks for that git command."""
    commands = split(run.call.command)
    start = max(i for i, c in enumerate(commands) if c.words[:1] == ("git",) and git_subcommand(c) == subcommand)
    joints = {command.then for command in commands[start:]}
    is_real = "--dry-run" not in commands[start].words
    return bool(run.result and run.result.outcome == "ok") and joints <= {"", "&&"} and is_real
