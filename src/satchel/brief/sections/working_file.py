"""WORKING.md, the file in which an agent keeps its own state."""

from pathlib import Path

from satchel.base.masking import mask
from satchel.base.paths import is_absolute
from satchel.base.project import find_project
from satchel.base.text import decode
from satchel.brief.facts import Facts
from satchel.brief.layout import URGENT, Section, indented, item, listed

NAME = "WORKING.md"
_MAX_BYTES = 200_000


def working_section(facts: Facts, folder: Path | None) -> Section:
    if folder is None:
        return Section(NAME, [])
    root = find_project(folder).root
    for path in (folder / NAME, root / NAME):
        try:
            if path.is_file() and path.resolve().is_relative_to(root):
                with path.open("rb") as file:
                    return _section(facts, mask(decode(file.read(_MAX_BYTES))), path.stat().st_mtime)
        except OSError:
            continue
    return Section(NAME, [])


def _section(facts: Facts, text: str, written: float) -> Section:
    if not any(line.strip() and not line.startswith(("#", "<!--")) for line in text.splitlines()):
        return Section(NAME, [])
    own = max((touch.moment for path, touch in facts.changes.items() if path.endswith(NAME)), default=(0.0, 0))
    since = max(own, (written, 10**15))
    changed = [path for path, touch in facts.changes.items() if touch.moment > since and not is_absolute(path)]
    asked = [said.prompt for said in facts.said if (said.prompt.time, said.prompt.number) > since]
    if changed:
        state = f"stale: {listed(changed)} changed since it was written"
    elif asked:
        state = f"stale: the user has spoken since it was written [e{asked[-1].number}]"
    else:
        state = "no request or edit since it was written"
    short, medium, full = (indented(text, limit) for limit in (400, 1500, 3000))
    entry = item(URGENT, short, (URGENT / 2, medium), (14, full))
    return Section(f"{NAME} (the agent's own; {state})", [entry], NAME)
