"""The checks in a shell line, and what the record shows of how they went."""

import re
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from satchel.activity.checks import outputs, runners
from satchel.activity.checks.runners import Kind
from satchel.activity.shell.parsing import Command, operands, split
from satchel.base.text import printable
from satchel.log.calls import exit_outcome
from satchel.log.events import Result

Verdict = Literal["passed", "failed", "killed", "unknown"]

_QUIET = {"cd", "echo", "export", "set", "source", ".", "printf", "true"}
_PRINT_NO_RESULTS = _QUIET | {"git", "ls", "rm", "wc", "}", "fi"}
_MOST_COMMANDS = 200  # a longer script is not followed
_READ_CHARACTERS = 200_000  # from the end of an output


class Part(Struct, frozen=True):
    """One check in a line."""

    kind: Kind
    command: Command
    decides: bool  # the line cannot exit 0 unless this did
    filters: tuple[Command, ...]  # what its output is piped through
    rest: tuple[Command, ...]  # what follows those

    @property
    def words(self) -> tuple[str, ...]:
        return self.command.words


def kind_of_check(command: Command) -> Kind | None:
    return runners.kind_of(command.words)


@lru_cache(maxsize=4096)
def check_parts(line: str) -> tuple[Part, ...]:
    commands, parts = split(line), []
    for index, command in enumerate(commands[:_MOST_COMMANDS]):
        if kind := runners.kind_of(command.words):
            end = next((i for i in range(index, len(commands)) if commands[i].then != "|"), len(commands) - 1)
            filters, rest = commands[index + 1 : end + 1], commands[end + 1 :]
            parts.append(Part(kind, command, _decides(commands, index, end), filters, rest))
    return tuple(parts)


def _decides(commands: tuple[Command, ...], index: int, end: int) -> bool:
    if len(commands) > _MOST_COMMANDS:
        return False
    before, check = commands[:index], commands[index]
    # What leads to it in its own statement. A `;` between two commands of a group does not end that.
    ends = (i + 1 for i, c in enumerate(before) if c.then == ";" and not min(c.depth, commands[i + 1].depth))
    leading = {command.then for command in before[max(ends, default=0) :]}
    if check.tested or "||" in leading or any(c.words in (("exit",), ("exit", "0")) for c in before):
        return False
    options = _options(before)
    if "e" in options and commands[end].then == ";" and not check.depth and "&&" not in leading:
        joints = commands[index:end]  # the shell stops here if it fails
    else:  # a pipe further on hides only its own commands' status, since it binds tighter than &&
        rest = enumerate(commands[index:], index)
        joints = tuple(c for i, c in rest if i <= end or c.then != "|" or c.ends_group or c.depth)
    return {command.then for command in joints} <= {"", "&&", "|" if "pipefail" in options else ""}


def _options(commands: tuple[Command, ...]) -> set[str]:
    """Which of the shell's options these commands surely leave on."""
    options: set[str] = set()
    for index, command in enumerate(commands):
        is_sure = not command.depth and command.then in (";", "&&") and (not index or commands[index - 1].then == ";")
        sign = "-"
        for word in command.words[1:] if command.words[:1] == ("set",) else ():
            sign, named = (word[0], set(word[1:])) if word.startswith(("-", "+")) else (sign, {word})
            options = options - named if sign == "+" else options | named if is_sure else options
    return options


def verdict(line: str, result: Result | None) -> tuple[Verdict, str]:
    """How the line's checks went and, where that needs saying, why. The result must hold its text."""
    if result is None or result.outcome in ("running", "refused"):
        return "unknown", "no result seen"
    if result.outcome == "killed":
        return "killed", f"exit {result.exit_code}" if result.exit_code else ""
    parts, output = check_parts(line), printable(result.text[-_READ_CHARACTERS:]).strip()
    if echoed := _echoed_status(line, output):
        return verdict(echoed[0], replace(result, outcome=exit_outcome(echoed[1]), exit_code=echoed[1]))
    hidden = [part for part in parts if not part.decides or result.outcome == "unknown"]
    if result.outcome == "failed":
        others = (c for c in split(line) if c.words and c.words[0] not in _QUIET and not kind_of_check(c))
        alone = not hidden and all(c in part.filters for c in others for part in parts[-1:])
        if alone or outputs.shows_failure(output):
            return "failed", "exit 127, a command was not found" if result.exit_code == 127 else ""
        return "unknown", "the line exited non-zero, maybe elsewhere"
    tests = [part for part in parts if part.kind == "test"]
    if outputs.shows_failure(output):
        if not hidden:
            return "unknown", "exit 0, but its output reports errors"
        if len(parts) == 1 and outputs.ends_well(output, tests=bool(tests), lines=1):
            return "unknown", "its output reports both errors and success"
        return "failed", "by its output"
    if tests and outputs.shows_no_tests(output):
        return "unknown", "no tests ran"
    if any(runners.is_script(part.words) for part in tests) and outputs.is_empty(output):
        return "unknown", "exit 0, but nothing shows that a test ran"
    if not hidden:
        return "passed", ""
    last = parts[-1]
    if hidden == [last] and _shows_its_end(line, last, output) and outputs.ends_well(output, tests=last.kind == "test"):
        return "passed", "by its output"
    return "unknown", "exit status not seen"


def _echoed_status(line: str, output: str) -> tuple[str, int] | None:
    """The line before a closing `echo "exit $?"`, and the status that this printed."""
    if "$?" not in line or len(commands := split(line)) < 2 or commands[-2].then != ";":
        return None
    before, mark, after = " ".join(commands[-1].words[1:]).partition("$?")
    if commands[-1].words[:1] != ("echo",) or commands[-1].depth or not mark or line.count("$?") > 1:
        return None
    printed = re.fullmatch(rf"{re.escape(before)}(\d{{1,3}}){re.escape(after)}", output.rpartition("\n")[2])
    return printed and (line.rpartition("echo")[0], int(printed[1]))


def _shows_its_end(line: str, part: Part, output: str) -> bool:
    """Whether the output's last lines are surely the last of this check's one whole run."""
    if "timeout " in line.replace("-timeout ", "") or any(command.then == "&" for command in split(line)):
        return False
    saved = {*part.command.outputs, *(name for c in part.filters if c.words[:1] == ("tee",) for name in operands(c))}
    shown = [c for c in part.rest if c.words and c.words[0] not in _PRINT_NO_RESULTS]
    if any(saved.isdisjoint(command.words) for command in shown):
        return False
    return all(_keeps_the_end(command, output.count("\n") + 1) for command in (*part.filters, *shown))


def _keeps_the_end(command: Command, lines: int) -> bool:
    if limit := re.fullmatch(r"head -(?:n ?)?(\d{1,9})", " ".join(command.words)):
        return lines + 2 < int(limit[1])
    return command.words[:1] in (("tail",), ("tee",), ("cat",))
