"""Reading a line of PowerShell, with its cmdlets put as the POSIX commands that do the same. Nothing is run.

It is by hand because tree-sitter's grammar for it fails on `--name=value`, `--` and `>file`, which are common.
"""

import re
from collections.abc import Iterator

from satchel.activity.shell.syntax import LONGEST, Unit

_QUOTED = r"""@'\r?\n.*?\n'@|@"\r?\n.*?\n"@|'(?:[^']|'')*+'|"(?:[^"`]|`.|"")*+\""""
_TOKEN = r"""(?s)(?:[ \t\r]|`\r?\n|<#.*?#>|#[^\n]*)*+(&&|\|\||[|;\n(){}&]|[$@][({](?!\w+:?\w*})|[\d*]?>>?(?:&\d)?|"""
_TOKEN += rf"""(?:{_QUOTED}|\$\{{\w+:?\w*}}|`.|[^\s|;(){{}}&>'"`])++|.|\Z)"""
_JOINTS = {"&&", "||", "|", ";", "\n", ""}
_KEYWORDS = {"if", "elseif", "else", "foreach", "for", "while", "do", "switch", "try", "catch", "finally", "function"}
_CMDLETS = {
    "cd": "set-location cd sl chdir",
    "pushd": "push-location pushd",
    "popd": "pop-location popd",
    "tee": "set-content add-content out-file tee-object clear-content ac tee",
    "touch": "new-item ni",
    "rm": "remove-item rm del erase ri rd rmdir",
    "mv": "move-item mv move mi rename-item ren",
    "cp": "copy-item cp copy cpi",
    "cat": "get-content cat gc type out-string out-host",
    "head": "select-object select",
    "echo": "write-output write-host echo",
    "grep": "select-string sls where-object where ? foreach-object % out-null findstr",
    "ls": "get-childitem ls dir gci get-item test-path get-location get-command resolve-path join-path split-path "
    "measure-object sort-object format-table format-list start-sleep get-date get-process mkdir md",
}
_POSIX = {name: program for program, names in _CMDLETS.items() for name in names.split()}
_PATHS = ("-path", "-literalpath", "-filepath", "-destination", "-newname", "-name")
_SWITCHES = ("-force", "-recurse", "-append", "-nonewline", "-raw", "-passthru", "-confirm", "-noclobber", "-r", "-fo")
_EXIT_IF_FAILED = r"(?i)\s*[;\n]\s*if ?\(\$LASTEXITCODE(?: -ne 0)?\) ?\{\s*exit (?:\$LASTEXITCODE|[1-9])\s*\}"


def parse(line: str) -> list[Unit]:
    line = re.sub(_EXIT_IF_FAILED, " || exit 1", line) if "LASTEXITCODE" in line.upper() else line
    units = _script(re.finditer(_TOKEN, line[:LONGEST]), line)
    return [Unit("branch", body=units)] if len(line) > LONGEST else units


def _script(tokens: Iterator[re.Match[str]], line: str) -> list[Unit]:
    """Up to the bracket that closes it."""
    units: list[Unit] = []
    unit, words, arrow, span = Unit(), list[str](), "", list[int]()
    for match in tokens:
        token = match[1]
        if token in _JOINTS or token in ")}" or (token == "&" and words):
            if words or unit.body:
                unit.typed = line[span[0] : span[-1]] if span else ""
                units.append(_finished(unit, words, token))
            if token in ")}":
                break
            unit, words, arrow, span = Unit(), [], "", []
        elif token[-1] in "({" and len(token) < 3:
            unit.body.append(Unit("branch" if token[-1] == "{" else "group", body=_script(tokens, line)))
            words.append("$(…)")
        elif token.lstrip("0123456789*").startswith(">"):
            arrow = "" if "&" in token else token
        elif arrow:
            unit.outputs += (
                []
                if (token, arrow[0]) == ("$null", "2")
                else ["/dev/null" if token == "$null" else _value(unit, token)]
            )
            arrow = ""
        else:
            words.append(token)
            span += match.span(1)
    return units


def _finished(unit: Unit, words: list[str], joint: str) -> Unit:
    unit.joint, name = joint if joint in ("&&", "||", "|", "&") else ";", words[0].lower()
    if name in _KEYWORDS:
        return Unit("branch", body=unit.body, joint=unit.joint)
    if name[0] == "$" and words[1:2] == ["="] and words[2:]:
        return Unit(words=[":"], body=[*unit.body, _finished(Unit(typed=unit.typed), words[2:], ";")], joint=unit.joint)
    if name[0] in "$'\"@[" or name.isdigit():  # an expression, which gives its value
        unit.words = ["echo", *(_value(unit, word) for word in words)]
        return unit
    given = [_value(unit, word) for word in words[name in ("&", ".") :]]
    unit.words = _as_posix(_POSIX[name], name, given[1:]) if name in _POSIX else given
    unit.vague += [part for word in unit.vague for part in word.split(",")]
    return unit


def _value(unit: Unit, word: str) -> str:
    if word.startswith(("@'", '@"')):
        return word[2:-2].strip("\r\n")

    def unquoted(match: re.Match[str]) -> str:
        quote, inner = match[0][0], match[0][1:-1]
        return inner.replace("''", "'") if quote == "'" else re.sub(r'`(.)|"(")', r"\1\2", inner)

    value = re.sub(_QUOTED, unquoted, word)
    unit.vague += [value] if re.search(r"[$*?]", re.sub(r"'[^']*'", "", word)) else []
    return value


def _as_posix(program: str, cmdlet: str, words: list[str]) -> list[str]:
    named: dict[str, str] = {}
    plain, rest = [], iter(words)
    for word in rest:
        name, colon, value = word.partition(":")
        if word.startswith("-") and len(word) > 1:
            named[name.lower()] = value if colon or name.lower() in _SWITCHES else next(rest, "")
        else:
            plain.append(word)
    if program in ("echo", "grep", "ls") or "-whatif" in named or named.get("-itemtype", "").lower() == "directory":
        return ["echo", *words] if program == "echo" else ["ls"]
    names = [*(named[name] for name in _PATHS[:3] if name in named), *plain]
    names += [named[name] for name in _PATHS[3:] if name in named]
    if program in ("cat", "head"):
        first = named.get("-first") or named.get("-totalcount") or named.get("-head")
        files = names[:1] * (program == "cat")
        return (
            ["head", f"-{first}", *files]
            if first
            else ["tail" if "-last" in named else "cat" if program == "cat" else "grep", *files]
        )
    if cmdlet.startswith("ren") and len(names) == 2:  # the new name is beside the old
        names[1] = re.sub(r"[^/\\]*$", "", names[0]) + names[1]
    if "-name" in named:
        names = ["/".join(names)]
    count = {"mv": 2, "cp": 2, "rm": len(names)}.get(program, 1)
    return [program, *(part for name in names[:count] for part in name.split(",") if part)]
