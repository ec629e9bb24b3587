"""A first AGENTS.md and WORKING.md. A file that exists is only ever added to, at its end."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from satchel.base.errors import SatchelError
from satchel.base.saving import open_file
from satchel.base.text import one_line, read_text
from satchel.harnesses.instructions.files import existing, read
from satchel.harnesses.instructions.loading import NAMES, SHARED, compact_instructions, instructions
from satchel.harnesses.registry import titles
from satchel.memory.instructions.commands import find_commands, is_main_folder
from satchel.memory.instructions.inventory import Inventory
from satchel.memory.instructions.unloaded import loaded_in, reaches

WORKING = "WORKING.md"


def init(folder: Path) -> list[str]:
    """Set up the project that holds this folder, and return what was done, a line each."""
    inventory = Inventory(folder)
    root = inventory.root
    said = "\n".join(read(path) for path in existing(root, NAMES))
    parts = {} if (root / SHARED).exists() else {"": _opening(inventory, said)}
    if WORKING not in said:
        parts[f"the line about {WORKING}"] = _template("keep_working")
    if not compact_instructions(root):
        parts['"Compact Instructions"'] = _template("compact")

    done = [_add(root, root / SHARED, "\n\n".join(parts.values()), " and ".join(parts))] if parts else []
    if not os.path.lexists(root / WORKING):
        done.append(_add(root, root / WORKING, _template("working"), ""))
    done += _connect(Inventory(root))
    if "" in parts and not find_commands(root):
        done.append(f"Found no build or test command. Add yours to {SHARED}.")
    return done or ["Nothing to add: the project is set up."]


def _opening(inventory: Inventory, said: str) -> str:
    root = inventory.root
    blocks = [f"# {one_line(root.name, 60)}"]
    # A harness that fell back on one of these stops reading it once there is an AGENTS.md.
    if older := [f"`{path.name}`" for path in existing(root, NAMES) if read(path).strip()]:
        blocks.append(f"More of this project's rules are in {' and '.join(older)}. Read them unless you have them.")
    commands = [
        f"- {job}: {', '.join(f'`{line}`' for line in lines)}"
        for job, lines in find_commands(root).items()
        if not all(line in said for line in lines)
    ]
    if commands:
        blocks += ["## Commands", "\n".join(commands)]
    tops = (name.partition("/")[0] for name in inventory.repository.files if "/" in name)
    folders = sorted(name for name, _ in Counter(filter(is_main_folder, tops)).most_common(8))
    if folders:
        blocks += ["## Layout", f"Main folders: {', '.join(f'`{name}/`' for name in folders)}."]
    return "\n\n".join(blocks)


def _connect(inventory: Inventory) -> Iterator[str]:
    """Import each AGENTS.md into the file of each harness that would not load it."""
    shared = [inventory.root / SHARED, *(path for path in inventory.documents if path.name == SHARED)]
    shared = list(dict.fromkeys(shared))
    for harness in inventory.settings.harnesses or instructions():
        name = instructions()[harness].file
        for path in shared if name != SHARED else []:
            # Falling back on AGENTS.md ends with anyone's first personal file, so a lone one is imported anyway.
            # With nested ones the fallback stays, since it loads them all.
            wanted = len(shared) == 1 and not (path.parent / name).exists()
            if wanted or not reaches(path, loaded_in(inventory, harness, path.parent)):
                if f"@{name}" in read(path):
                    yield f"Left {name} alone: {SHARED} imports it, so {titles()[harness]} cannot import {SHARED}."
                elif f"@{SHARED}" not in read(path.parent / name).split():
                    yield _add(inventory.root, path.parent / name, f"@{SHARED}", f"an import of {SHARED}")


def _add(root: Path, path: Path, text: str, what: str) -> str:
    name = path.relative_to(root).as_posix()
    try:
        document = open_file(path, root)
        document.append(text)
    except SatchelError as error:
        if path == root / SHARED:
            raise
        return f"Left {name} alone: {error}"
    return f"Created {name}" if document.data is None else f"Added {what} to the end of {name}"


def _template(name: str) -> str:
    return read_text(Path(__file__).with_name("templates") / f"{name}.md").strip()
