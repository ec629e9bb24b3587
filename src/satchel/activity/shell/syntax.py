"""What the parsers make of a line, in no shell's own terms."""

from typing import Literal

from msgspec import Struct

LONGEST = 50_000  # characters of a line that are read, apart from its here-documents
# Each of these runs the command after it.
_LAUNCHERS = {"time", "sudo", "env", "nice", "nohup", "command", "exec", "stdbuf", "rtk"}
_LAUNCHERS |= {"corepack", "npx", "bunx", "pnpx", "uvx", "xvfb-run", "cross-env", "dotenv"}
_LAUNCH_PAIRS = {(name, "run") for name in ("uv", "poetry", "pipenv", "pdm", "rye", "conda", "coverage")}
_LAUNCH_PAIRS |= {(name, "exec") for name in ("bundle", "pnpm", "npm", "yarn")} | {("nix", "develop")}
_PLAIN = {"git", "cd", "echo", "grep", "head", "tail", "cat", "sed", "ls", "rg"}  # most commands, so tried first
_TAKES_VALUE = {"--with", "--python", "--extra", "--group", "--project", "--directory", "--package"}
_TAKES_VALUE |= {"-u", "-n", "-k", "-s", "-p", "-e"}


class Unit(Struct):
    """A simple command, or a block of them. A script is a list of these, each joined to the next."""

    # A `branch` may not run, or run many times. A `shell` is a new process, and its words are its options.
    kind: Literal["command", "group", "subshell", "shell", "branch"] = "command"
    words: list[str] = []
    typed: str = ""
    vague: list[str] = []  # those of its words and outputs that the shell would expand
    outputs: list[str] = []  # files that it is redirected to
    stdin: str = ""  # a here-document
    body: "list[Unit]" = []  # of a block; of a command, what its words substitute
    joint: str = ";"  # or && || | &
    negated: bool = False


def unwrap(words: list[str]) -> list[str]:
    """A command from its program's base name on, past variables and launchers."""
    while words:
        if words[0] in _PLAIN:
            return words
        first = words[0].rpartition("/")[2].rpartition("\\")[2]
        first = first[:-4] if first[-4:].lower() in (".exe", ".cmd", ".bat") else first
        if first == "command" and words[1:2] in (["-v"], ["-V"]):
            return ["which", *words[2:]]
        if first in _LAUNCHERS or ("=" in words[0] and words[0].partition("=")[0].isidentifier()):
            words = words[1:]
        elif words[0].startswith("-"):  # a launcher's own option
            words = words[2 if words[0] in _TAKES_VALUE else 1 :]
        elif (first, *words[1:2]) in _LAUNCH_PAIRS:
            words = words[2:]
        elif first.startswith("py") and first.rstrip("0123456789.") in ("py", "python") and (at := _module(words)):
            words = words[at:]
        elif first == "mise" and words[1:2] in (["x"], ["exec"]) and "--" in words:
            words = words[words.index("--") + 1 :]
        elif first in ("timeout", "gtimeout"):
            words = words[next((i + 1 for i, word in enumerate(words) if word[:1].isdigit()), 1) :]
        else:
            return [first, *words[1:]]
    return []


def _module(words: list[str]) -> int:
    """Where the module stands in `python -W error -m pytest`, or 0."""
    at = 1
    while at < len(words) and words[at].startswith("-") and words[at] not in ("-m", "-c", "-"):
        at += 2 if words[at] in ("-W", "-X") else 1
    return at + 1 if words[at : at + 1] == ["-m"] else 0
