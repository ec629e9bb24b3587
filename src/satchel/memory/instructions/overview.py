"""What each harness loads from a folder, and what that costs."""

from collections import Counter
from pathlib import Path

from msgspec import Struct

from satchel.base.text import plural
from satchel.harnesses.instructions.files import InstructionFile, is_too_large, real
from satchel.harnesses.registry import titles
from satchel.memory.instructions.findings import shown
from satchel.memory.instructions.inventory import Inventory, cost, every_turn

_KINDS = {"instructions": "", "skill": "skill's entry, ", "memory": "auto memory, "}


class LoadedFile(Struct):
    path: Path
    kind: str
    loads: str  # always, on_read or never
    tokens: int
    survives_compaction: bool
    paths: list[str]  # whose reading loads it
    note: str


class Loading(Struct):
    harness: str
    tokens_per_turn: int
    files: list[LoadedFile]


def overview(folder: Path) -> list[Loading]:
    inventory = Inventory(folder)
    found = []
    for harness in titles("instructions"):
        files = inventory.load(harness, inventory.folder)
        known = {real(file.path) for file in files}
        here = (path for path in inventory.documents if inventory.folder.is_relative_to(path.parent))
        files += [InstructionFile(path, "", when="never") for path in here if real(path) not in known]
        files.sort(key=lambda file: ["always", "on_read", "never"].index(file.when))
        found.append(Loading(harness, every_turn(files), [_entry(file) for file in files]))
    return found


def start_up_load(harness: str, folder: Path) -> dict[str, int]:
    """The tokens of each file that a harness would load in this folder today. Skills' entries count as one."""
    sizes: Counter[str] = Counter()
    if harness in titles("instructions") and folder.is_absolute() and folder.is_dir():
        for file in Inventory(folder).load(harness, folder):
            if file.when == "always":
                sizes["the list of skills" if file.kind == "skill" else shown(file.path)] += cost(file)
    return sizes


def render(loadings: list[Loading]) -> str:
    lines = []
    width = min(max((len(shown(entry.path)) for loading in loadings for entry in loading.files), default=0), 52)
    for loading in loadings:
        lines.append(f"{titles()[loading.harness]}: {plural(loading.tokens_per_turn, 'token')} on every turn")
        for entry in loading.files:
            size = "-" if entry.loads == "never" else f"{entry.tokens:,}"
            lines.append(f"  {size:>7}  {shown(entry.path):{width}}  {_describe(entry)}")
        lines += [""] if loading.files else ["  No instruction files. `satchel memory init` writes one.", ""]
    return "\n".join([*lines, "Tokens are counted in o200k: exact for OpenAI's models, an estimate for others."])


def _entry(file: InstructionFile) -> LoadedFile:
    paths = [shown(file.base / pattern.lstrip("/")) for pattern in file.patterns or ["**"]] if file.base else []
    note = file.note or ("only its first MiB is counted" if is_too_large(file.path) else "")
    return LoadedFile(file.path, file.kind, file.when, cost(file), file.survives and file.when != "never", paths, note)


def _describe(entry: LoadedFile) -> str:
    note = f": {entry.note}" if entry.note else ""
    if entry.loads == "never":
        return f"not loaded{note}"
    kind = _KINDS.get(entry.kind, f"{entry.kind}, ")
    when = "every turn" if entry.loads == "always" else f"after a read of {', '.join(entry.paths)}"
    return f"{kind}{when}{note}; {'survives' if entry.survives_compaction else 'can be lost in'} compaction"
