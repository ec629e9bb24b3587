"""What a change touches: the changed symbols, their callers and their tests."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from msgspec import Struct

from satchel.base.errors import SatchelError
from satchel.base.git import GitError, git
from satchel.base.project import find_project
from satchel.base.text import plural
from satchel.code.files import File, file_from, read_file, split_lines
from satchel.code.index.store import Index, IndexedFile, with_index
from satchel.code.languages import language_of
from satchel.code.output import EmptyAnswerError, fit, label
from satchel.code.pointers import is_below, locate
from satchel.code.roles import role_of, tested_name
from satchel.code.syntax.parsing import lines_using
from satchel.code.syntax.symbols import Symbol, innermost, is_plain_word

MAX_FILES = 300  # that are compared, and that are searched for callers


class SymbolChange(Struct):
    path: str
    status: str  # changed, added or removed
    symbol: str = ""  # none for a change outside every symbol
    line: int = 0
    callers: list[str] = []
    tests: list[str] = []
    more: int = 0  # callers and tests that are not listed


class Diff(Struct, frozen=True):
    since: str
    changes: list[SymbolChange]
    total_changes: int

    def as_text(self) -> str:
        lines, path = [], None
        for change in self.changes:
            if change.path != path:
                lines.append(label(change.path) + ("" if change.symbol else f" ({change.status})"))
            path = change.path
            if change.symbol:
                lines.append(f"  {change.status} {change.symbol}" + (f" (line {change.line})" if change.line else ""))
            for title, places in (("callers", change.callers), ("tests", change.tests)):
                lines += [f"    {title}: {', '.join(map(label, places))}"] if places else []
            lines += [f"    and {change.more:,} more"] if change.more else []
        return "\n".join(
            [
                *lines,
                f"{len(self.changes):,} of {plural(self.total_changes, 'change')} since {self.since}. "
                "Callers are matched by name; `satchel find --refs SYMBOL` lists every use.",
            ]
        )


def diff_map(root: Path, revision: str, focus: Sequence[str], budget: int, as_json: bool) -> str:
    base, statuses = _changed_files(root, revision)

    def gather(index: Index) -> list[SymbolChange]:
        wanted = [row.path for pointer in focus for row, _ in locate(index, pointer)] or ["."]
        paths = [path for path in statuses if any(is_below(path, top) for top in wanted)]
        # What existed can break its callers, so it comes before what is new.
        paths.sort(key=lambda p: (not language_of(p), role_of(p) != "source", statuses[p] == "added", p))
        changes = []
        for n, path in enumerate(paths):
            found = _compare(index, base, path, statuses[path]) if n < MAX_FILES and language_of(path) else []
            changes += found or [SymbolChange(path, statuses[path])]
        _add_users(index, [change for change in changes[:budget] if change.symbol])
        return changes

    changes = with_index(root, gather, search=True)
    if not changes:
        message = f"Nothing has changed since {revision}. Name an earlier revision, as in --diff HEAD~1."
        raise EmptyAnswerError(message, Diff(revision, [], 0))

    def build(step: int) -> Diff:
        """First every change with one caller and one test, and then more of those."""
        most = 1 + max(step - len(changes), 0)
        return Diff(revision, [_shortened(change, most) for change in changes[:step]], len(changes))

    return fit(build, len(changes) + max(len(c.callers) + len(c.tests) for c in changes), budget, as_json)


def _shortened(change: SymbolChange, most: int) -> SymbolChange:
    callers, tests = change.callers[:most], change.tests[:most]
    more = len(change.callers) + len(change.tests) - len(callers) - len(tests)
    return SymbolChange(change.path, change.status, change.symbol, change.line, callers, tests, more)


def _changed_files(root: Path, revision: str) -> tuple[str, dict[str, str]]:
    """The commit where the revision and HEAD parted, and how each file differs from it now."""
    if not find_project(root).git_dir:
        raise SatchelError(f"--diff needs a git repository, and {root} is in none.")
    try:
        base = git(root, "merge-base", "--end-of-options", revision, "HEAD").strip()
    except GitError as error:
        if revision != "HEAD":
            raise SatchelError(
                f"{revision!r} is no commit that shares history with HEAD. Give a branch, tag or commit."
            ) from error
        base = git(root, "hash-object", "-t", "tree", "--stdin").strip()  # no commit yet: the empty tree
    fields = git(root, "diff", "--name-status", "--no-renames", "--relative", "-z", base, "--").split("\0")[:-1]
    words = {"A": "added", "D": "removed"}
    statuses = {path: words.get(status, "changed") for status, path in zip(fields[::2], fields[1::2], strict=True)}
    for path in git(root, "ls-files", "-oz", "--exclude-standard").split("\0")[:-1]:
        statuses[path] = "changed" if path in statuses else "added"
    return base, statuses


def _compare(index: Index, base: str, path: str, status: str) -> list[SymbolChange]:
    new = read_file(index.root, path)
    if new.left_out and status != "removed":
        return []
    old = "" if status == "added" else git(index.root, "cat-file", "-p", f"{base}:./{path}")
    before = _own_lines(file_from(path, old.encode("utf-8", "surrogateescape")))
    after = _own_lines(new)
    changes = [SymbolChange(path, status)] if status != "changed" or before[""][1] != after[""][1] else []
    for name, (line, text) in after.items():
        owner = name.rpartition(".")[0]
        is_implied = owner in after and owner not in before  # a new class stands for its members
        if name and not is_implied and (name not in before or before[name][1] != text):
            changes.append(SymbolChange(path, "changed" if name in before else "added", name, line))
    return changes + [SymbolChange(path, "removed", name) for name in before if name not in after]


def _own_lines(file: File) -> dict[str, tuple[int, list[str]]]:
    """For each symbol, where it is and the lines that belong to none of its members. "" has the rest of the file."""
    lines = split_lines(file.text)
    owners = [""] * len(lines)
    found: dict[str, tuple[int, list[str]]] = {"": (0, [])}
    for symbol in file.symbols():
        if not symbol.local:
            owners[symbol.start - 1 : symbol.end] = [symbol.qualified] * (symbol.end - symbol.start + 1)
            found.setdefault(symbol.qualified, (symbol.line, []))
    for owner, line in zip(owners, lines, strict=False):
        if line.strip():
            found[owner][1].append(line)
    return found


def _add_users(index: Index, changes: list[SymbolChange]) -> None:
    wanted: defaultdict[int, defaultdict[str, list[SymbolChange]]] = defaultdict(lambda: defaultdict(list))
    names_in = cache(index.names_in)
    for change in changes:
        *owners, name = change.symbol.split(".")
        language = language_of(change.path)
        if language and name == language.constructor and owners:
            name = owners.pop()
        # A name such as `run` means this symbol only in a file that also names its class or its module.
        is_vague = is_plain_word(name) or sum(_offers(index, file, name) for file in index.defining(name)[:20]) > 1
        path = PurePosixPath(change.path)
        homes = {*owners[-1:], path.parent.name if path.stem in ("__init__", "index", "mod") else path.stem}
        shares_folder = not (language and language.imports_files)
        homes |= {path.parent.name} if shares_folder else set()
        for row in (index.files[file] for file in index.holding(name)):
            is_near = row.path == change.path or (shares_folder and PurePosixPath(row.path).parent == path.parent)
            if language_of(row.path) and (is_near or not is_vague or not homes.isdisjoint(names_in(row.id))):
                wanted[row.id][name].append(change)
    for row in sorted((index.files[file] for file in wanted), key=lambda row: (row.role, row.path))[:MAX_FILES]:
        symbols = [symbol for symbol in index.symbols(row.id) if not symbol.local]
        for line, name in lines_using(row.path, read_file(index.root, row.path).text, wanted[row.id]):
            for change in wanted[row.id][name]:
                _note_use(change, row, symbols, line, name)
    for change in changes:
        for places in (change.callers, change.tests):  # a file's import says nothing beside its symbols that call
            files_with_symbol = {place.rpartition(":")[0] for place in places}
            places[:] = [place for place in dict.fromkeys(places) if place not in files_with_symbol]
    _add_tests_by_name(index, changes)


def _offers(index: Index, file: int, name: str) -> bool:
    return index.files[file].role != "test" and any(s.name == name and not s.local for s in index.symbols(file))


def _add_tests_by_name(index: Index, changes: list[SymbolChange]) -> None:
    """A symbol that no test names is most likely run by the test file that is named after its own."""
    tests = defaultdict(list)
    for row in index.files.values():
        if row.role == "test":
            tests[tested_name(row.path)].append(row.path)
    sources = Counter(row.path.rpartition("/")[2] for row in index.files.values() if row.role == "source")
    for change in changes:
        name = change.path.rpartition("/")[2]
        if not change.tests and sources[name] == 1:
            change.tests = sorted(path for path in tests[name] if path != change.path)


def _note_use(change: SymbolChange, row: IndexedFile, symbols: list[Symbol], line: int, name: str) -> None:
    user = innermost(symbols, line)
    if user and (
        (user.name == name and user.line == line) or (row.path, user.qualified) == (change.path, change.symbol)
    ):
        return
    (change.tests if row.role == "test" else change.callers).append(
        f"{row.path}:{user.qualified}" if user else row.path
    )
