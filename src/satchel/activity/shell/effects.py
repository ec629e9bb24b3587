"""Which files a shell line reads and writes, as far as its text shows."""

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from satchel.activity.shell.parsing import Command, operands, split

_REWRITING_GIT = {"merge", "rebase", "pull", "cherry-pick", "revert", "apply", "am", "restore", "checkout", "switch"}
_LOOKING_GIT = {"status", "diff", "log", "show", "add", "commit", "push", "branch"}  # these leave the files alone
_EXPANDED = frozenset("$*?`{\n")
_NO_REWRITE = {"--check", "--dry-run", "--diff", "--help", "-b", "--staged"}
_FORMATTERS = {"black", "isort", "rustfmt", "patch", "apply_patch"}
_REWRITING_WORDS = {"fmt", "format", "--fix", "--write", "lint:fix", "fix"}
_LOOKERS = {"gh", "grep", "rg", "echo", "printf", "ls", "wc", "sort", "jq", "sleep", "pwd", "which", "satchel"}
_NOT_TOOLS = _LOOKERS | {"git", "cat", "cd", "find", "sed", "head", "tail"}


class Effects(Struct):
    reads: list[tuple[str, tuple[int, int] | None]] = []  # each with its range of lines
    writes: list[str] = []
    sure_writes: list[str] = []  # those that were done even if the line then failed
    removes: list[str] = []
    rewrite: str = ""  # a command that may have changed files that it does not name
    git: list[str] = []  # the git subcommands
    folder: str = ""  # where `cd` led


@lru_cache(maxsize=4096)
def effects(line: str) -> Effects:
    found, conditional = Effects(), False
    for command in split(line):
        program, names = command.words[0] if command.words else "", operands(command)
        if program == "cd":
            found.folder = posixpath.join(found.folder, names[0] if names else "~")
            continue
        if program == "git":
            found.git.append(git_subcommand(command))
        was_conditional = conditional
        conditional = command.then in ("&&", "||") or (conditional and command.then == "|")
        if not command.outputs and (program in _LOOKERS or (program == "git" and found.git[-1] in _LOOKING_GIT)):
            continue
        written = _literal([*command.outputs, *_written(command, names, line)], found.folder)
        found.writes += written
        if program == "rm" or command.words[:2] == ("git", "rm"):
            found.removes += written
        elif (program == "mv" or command.words[:2] == ("git", "mv")) and len(written) == len(names) - (
            program == "git"
        ):
            found.removes = [*(path for path in found.removes if path not in written), *written[:-1]]
        else:
            found.removes = [path for path in found.removes if path not in written]
        found.sure_writes += written if command.then and not was_conditional else []
        if read := _read(command, names):
            found.reads += [(path, _range(command)) for path in _literal(read, found.folder)]
        if not written and _rewrites(command, line):
            found.rewrite = " ".join(command.words[:3])
    return found


def changes_files(commands: Iterable[Command]) -> str:
    """The first of these commands that edits files in place, or rewrites them unnamed."""
    return next((" ".join(command.words[:3]) for command in commands if _rewrites(command, "")), "")


def git_subcommand(command: Command) -> str:
    words = list(command.words[1:])
    while words and words[0].startswith("-"):
        del words[: 2 if words[0] in ("-C", "-c") else 1]
    return words[0] if words else ""


def _written(command: Command, names: list[str], line: str) -> list[str]:
    words = command.words
    program = words[0] if words else ""
    if program == "git" and names[:1] in (["rm"], ["mv"]) and "--cached" not in words:
        return names[1:]
    if program in ("rm", "mv", "touch", "tee", "unlink"):
        return names
    if program == "cp":
        return names[-1:]
    if _in_place(command):
        scripts = {words[index + 1] for index, word in enumerate(words[:-1]) if word in ("-e", "-pe", "--expression")}
        names = [name for name in names if name and name not in scripts]
        return names if scripts else names[1:]
    if program == "gofmt" and "-w" in words:
        return [name for name in names if name.endswith(".go")]
    if program == "apply_patch":
        return re.findall(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)", line)
    return _written_by_script(line) if program.startswith(("python", "node")) else []


def _written_by_script(script: str) -> list[str]:
    if "write" not in script:
        return []
    target = r"""(['"][^'"\n]{1,200}['"]|\w+)"""
    calls = rf"""open\({target},\s*['"][wa]|Path\({target}\)\.write_|\b(\w+)\.write_[tb]|writeFileSync\({target}"""
    paths = []
    for name in dict.fromkeys("".join(groups) for groups in re.findall(calls, script)):
        if name[0] in "'\"":
            paths.append(name[1:-1])
        else:
            paths += re.findall(
                rf"""\b{name}\s*=\s*(?:(?:pathlib\.)?Path\()?['"]([^'"\n]+)['"]\)?\s*(?:;|\n)""", script
            )
    return paths


def _in_place(command: Command) -> bool:
    return command.words[:1] in (("sed",), ("perl",)) and any(
        word.startswith(("-i", "--in-place", "-pi", "-Ei", "-ri", "-0pi")) for word in command.words
    )


def _rewrites(command: Command, line: str) -> bool:
    words = command.words
    if not words or not _NO_REWRITE.isdisjoint(words):
        return False
    if words[0] == "git":
        name = git_subcommand(command)
        return (
            (name in _REWRITING_GIT and (name, "-c" in words) != ("switch", True))
            or "--hard" in words
            or (name == "stash" and not {"list", "show", "drop"} & set(words))
        )
    if _in_place(command) or (words[0] in ("xargs", "find") and "sed" in words and "-i" in words):
        return True
    if words[0].startswith(("python", "node")):
        return ".write_text(" in line or "writeFileSync(" in line
    return words[0] in _FORMATTERS or (words[0] not in _NOT_TOOLS and bool(_REWRITING_WORDS & set(words[1:5])))


def _read(command: Command, names: list[str]) -> list[str]:
    program = command.words[0] if command.words else ""
    if command.outputs and command.outputs != ("/dev/null",):
        return []
    if program in ("cat", "nl", "bat", "head", "tail"):
        return [name for name in names if not name.lstrip("+").isdigit()]
    return names[1:] if program == "sed" and "-n" in command.words else []


def _range(command: Command) -> tuple[int, int] | None:
    arguments = " ".join(command.words)
    if span := re.match(r"sed -n (\d{1,9}),(\d{1,9})p", arguments):
        return int(span[1]), int(span[2])
    count = re.match(r"head -(?:n ?)?(\d{1,9})", arguments)
    return (1, int(count[1])) if count else None


def _literal(names: list[str], folder: str) -> list[str]:
    """Paths that need no shell to tell what they name."""
    if not names:
        return []
    paths = (posixpath.join("" if name.startswith("~") else folder, name) for name in names if name)
    return [path for path in paths if _EXPANDED.isdisjoint(path) and not path.startswith("/dev/")]
