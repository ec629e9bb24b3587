"""Which symbols an edit touched, read from indentation alone. Hooks have no time for a parser or the index."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from satchel.base.text import read_text
from satchel.code.languages import language_of

if TYPE_CHECKING:
    from satchel.log.patches import Change

MAX_BYTES = 1_000_000
MAX_LINES = 400  # of one change; a longer one is named by its opening

_KEYWORD = (
    r"(?:(?:export|default|declare|pub(?:\(\w+\))?|public|private|protected|internal|static|abstract|final|sealed"
    r"|partial|async|unsafe|typedef) )*(?:(?:def|class|fn|function\*?|interface|trait|module|record|func|type)"
    r" (?:self\.)?(\w+[?!]?)|(?:struct|enum(?: class)?|union) (\w+)\s*(?:[{<:]|$)"
    r"|impl(?:<.*?>)? (?:.* for )?(?:\w+::)*(\w+)|func \((?:\w+ )?\*?(\w+).*?\) (\w+)"
    r"|(?:const|let|var) (\w+)(?::[^=]+)? = (?:async )?(?:function|\($|.*=>))"
)
# A type or modifiers, then a name and its parameters: C, Java and their kin, and methods in JavaScript.
_HEADER = r"((?:[\w<>\[\],:*&?]+ +)*)[*&]*((?:\w+::)*~?\w+) ?\((?:[^()]*|.*\)[^;()]*\{|[^;]*\)[\w ]*)$"
_STATEMENTS = frozenset(
    {"if", "else", "for", "foreach", "while", "switch", "case", "catch", "return", "new", "throw", "await", "using"}
    | {"lock", "try", "synchronized", "function", "yield", "do", "import", "async", "super"}
)
_NO_BLOCK = ("#", "//", "/*", "*", ")", "]", "{", "}", "where", "public:", "private:", "protected:")


def touched_symbols(path: Path, changes: Iterable["Change"]) -> list[str]:
    """Names such as `Cart.total`, in the file as it is now. A change that cannot be placed names nothing."""
    language = language_of(path.name)
    try:
        if not language or not path.is_file() or path.stat().st_size > MAX_BYTES:
            return []
        text = read_text(path).replace("\r\n", "\n")
    except (OSError, ValueError):
        return []
    lines = text.split("\n")
    names: dict[str, None] = {}
    for change in changes:
        for number in _changed_lines(text, change):
            if name := _symbol_at(lines, number, language, outermost=change.old is None):
                names[name] = None
    return [name for name in names if not any(other.startswith(name + ".") for other in names)]


def defined_symbols(path: str, changes: Iterable["Change"]) -> list[str]:
    """The names that the changes' own new lines define, for a file that cannot be read."""
    language = language_of(path.rpartition("/")[2])
    names: dict[str, None] = {}
    for change in changes if language else ():
        kept = set((change.old or "").split("\n"))
        for line in change.new.split("\n", MAX_LINES)[:MAX_LINES]:
            is_code = len(line) < 300 and not line.lstrip().startswith(_NO_BLOCK)
            if is_code and line not in kept and _indent(line) <= (0 if language == "go" else 4):
                names[_defined(line.strip(), language or "", [])] = None
    return [name for name in names if name]


def _changed_lines(text: str, change: "Change") -> Iterator[int]:
    """Where the lines that differ now stand, less those that lie deeper in the block of the line before."""
    new = change.new.replace("\r\n", "\n")
    start = text.find(new) if new.strip() else -1
    if start < 0 or text.find(new, start + 1) >= 0:
        return
    first = text.count("\n", 0, start)
    after, before = new.split("\n", MAX_LINES)[:MAX_LINES], (change.old or "").replace("\r\n", "\n").split("\n")
    kept = set(before)
    changed = [n for n, line in enumerate(after) if line not in kept and line.strip()]
    if not changed:  # lines were only removed or moved: take the line above, if they lay in its block
        n = next((n for n, (a, b) in enumerate(zip([*after, None], before, strict=False)) if a != b), 0)
        removed = next((line for line in before[n:] if line.strip()), "")
        inside = n and _indent(removed) and _indent(removed) >= _indent(after[n - 1]) and after[n - 1].strip()
        changed = [n - 1] if inside else []
    depth, previous = 0, -2
    for n in changed:
        indent = _indent(after[n])
        if change.old is None and indent:
            continue
        if n != previous + 1 or not 0 < depth <= indent or "(" in after[n][-1:] or after[n].endswith((":", "{")):
            depth = indent
            yield first + n
        previous = n


def _symbol_at(lines: list[str], number: int, language: str, *, outermost: bool) -> str:
    names: list[str] = []
    depth = _indent(lines[number]) + 1
    for n in range(number, -1, -1):
        line = lines[n]
        if line[:depth].isspace() or not line:  # the usual case, and the quick one
            continue
        code = line.strip()
        if code.startswith(_NO_BLOCK):
            continue
        depth = _indent(line)
        if len(code) < 300 and (name := _defined(code, language, lines[n + 1 : n + 2])):
            names.insert(0, name)
        if not depth or outermost:
            break
    return ".".join(names)


def _defined(code: str, language: str, following: list[str]) -> str:
    if language in ("python", "ruby"):
        match = re.match(r"(?:async )?(?:def|class|module) (?:self\.)?(\w+[?!]?)(?:\s*[(:\[<;]|$)", code)
        return match[1] if match else ""
    if match := re.match(_KEYWORD, code):
        return ".".join(filter(None, match.groups()))
    if language in ("go", "rust", "php") or not (match := re.match(_HEADER, code)):
        return ""
    opens = code.endswith("{") or [line.strip() for line in following] == ["{"]
    is_call = "=>" in code or "->" in code or "function" in code.replace("(", " ").split()
    if is_call or not (opens or (match[1] and not code.endswith(")"))):
        return ""
    return "" if {match[2], *match[1].split()} - {"async"} & _STATEMENTS else match[2].replace("::", ".")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
