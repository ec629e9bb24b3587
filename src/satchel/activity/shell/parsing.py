"""Splitting a shell line into its simple commands. It reads what agents write, and runs nothing."""

import re
from functools import lru_cache
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

MAX_LINE = 20_000
_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*\\?['"]?(\w+)['"]?([^\n]*)\n(?:.*?\n)??[ \t]*\1(?=\n|\Z|\))""", re.DOTALL)
_TOKEN = re.compile(
    r"""(?:[ \t]|\\\n)*+(?:\#[^\n]*
    |(\d?>>?&[\d-]|&>>?|\d?>[>|]?|<<<|<)
    |(&&|\|\||\|&?|[;&\n()])
    |((?:[^\s'"\\;&|()<>$`]++|'[^']*+'|"(?:[^"\\]++|\\.)*+"|\\.|\$\((?:[^()]++|\([^()]*+\))*+\)|`[^`]*+`|[$'"`])++)
    |.|\Z)""",
    re.DOTALL | re.VERBOSE,
)
_OPENERS = {"{", "if", "while", "until", "for", "case"}
_SYNTAX = _OPENERS | {"then", "do", "else", "elif", "!", "time"}
# Each of these runs the command after it.
_LAUNCHERS = (_SYNTAX - {"for", "case"}) | {"sudo", "env", "nice", "nohup", "command", "exec", "stdbuf", "rtk"}
_LAUNCHERS |= {"corepack", "npx", "bunx", "pnpx", "uvx", "xvfb-run", "cross-env", "dotenv"}
_LAUNCH_PAIRS = {(name, "run") for name in ("uv", "poetry", "pipenv", "pdm", "rye", "conda", "coverage")}
_LAUNCH_PAIRS |= {(name, "exec") for name in ("bundle", "pnpm", "npm", "yarn", "mise")} | {("nix", "develop")}
_PLAIN = {"git", "cd", "echo", "grep", "head", "tail", "cat", "sed", "ls", "rg"}  # most commands, so tried first
_TAKES_VALUE = {"--with", "--python", "--extra", "--group", "--project", "--directory", "--package"}
_TAKES_VALUE |= {"-u", "-n", "-k", "-s", "-p", "-e"}


class Command(Struct, frozen=True):
    words: tuple[str, ...]  # from the program's base name on, past variables and launchers
    outputs: tuple[str, ...]  # files that it is redirected to
    then: str  # what joins it to the next: && || | ; & or nothing
    ends_group: bool = False  # so what joins it to the next joins the whole group
    tested: bool = False  # it may not run, or `if` or `!` takes its exit status
    depth: int = 0  # how many groups and blocks it stands in


@lru_cache(maxsize=4096)
def split(line: str) -> tuple[Command, ...]:
    if "<<" in line:
        line = _HEREDOC.sub(r"\2", line) if line.count("<<") < 50 else line.partition("<<")[0]
    if len(line) > MAX_LINE:
        line = f"{line[:MAX_LINE]}\n…"  # so that what was read does not pass for the line's end
    commands: list[Command] = []
    words: list[str] = []
    outputs: list[str] = []
    blocks: list[str] = []  # what opened each one that is still open
    redirect = ""
    for arrow, joint, word in [*_TOKEN.findall(line), ("", ";", "")]:
        if word and redirect:
            outputs += [_unquote(word)] if ">" in redirect else []
            redirect = ""
        elif word:
            words.append(_unquote(word))
        elif arrow:
            redirect = "" if ">&" in arrow else arrow
        elif joint:
            then = {"\n": ";", "(": ";", ")": ";", "|&": "|"}.get(joint, joint)
            if words or outputs:
                _follow(blocks, words, joint)
                commands += _commands(words, tuple(outputs), then, blocks)
            elif commands and commands[-1].then == ";":  # after a closing bracket
                commands[-1] = replace(commands[-1], then=then, ends_group=True)
            if joint == "(":
                blocks.append("(")
            elif joint == ")" and blocks[-1:] == ["("]:
                blocks.pop()
            words, outputs, redirect = [], [], ""
    if commands and commands[-1].then == ";":
        commands[-1] = replace(commands[-1], then="")
    return tuple(commands)


def _follow(blocks: list[str], words: list[str], joint: str) -> None:
    """Note the blocks that these words open or close."""
    if not words or (words[0] in _PLAIN):
        return
    if words[0] in ("}", "fi", "done", "esac") and blocks:
        blocks.pop()
    elif words[0] == "function" or (joint == "(" and len(words) == 1 and words[0] not in _SYNTAX):
        blocks.append("function")  # which may never be called, so nothing after it is sure
    blocks += [word for word in takewhile(_SYNTAX.__contains__, words) if word in _OPENERS]


def _commands(words: list[str], outputs: tuple[str, ...], then: str, blocks: list[str]) -> list[Command]:
    tested = "!" in words[:3] or (bool(blocks) and not {"(", "{", "for"}.issuperset(blocks))
    words = unwrap(words)
    is_shell = len(words) > 2 and words[0] in ("bash", "sh", "zsh") and words[-2] in ("-c", "-lc", "-ec")
    if is_shell and (inner := split(words[-1])):
        inner = tuple(replace(c, tested=c.tested or tested, depth=c.depth + len(blocks) + 1) for c in inner)
        return [*inner[:-1], replace(inner[-1], then="&" if inner[-1].then == "&" else then, ends_group=True)]
    return [Command(tuple(words), outputs, then, tested=tested, depth=len(blocks))]


def unwrap(words: list[str]) -> list[str]:
    """A command from its program's base name on, past variables and launchers."""
    while words:
        if words[0] in _PLAIN:
            return words
        first = words[0].rpartition("/")[2].rpartition("\\")[2].removesuffix(".exe").removesuffix(".cmd")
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


def _unquote(word: str) -> str:
    if word[0] in "'\"" and word[-1] == word[0] and len(word) > 1:
        return word[1:-1]
    return word.replace("\\ ", " ")


def operands(command: Command) -> list[str]:
    """Its arguments that are not options."""
    return [word for word in command.words[1:] if not word.startswith("-")]
