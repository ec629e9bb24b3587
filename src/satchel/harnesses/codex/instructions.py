"""What Codex CLI loads."""

import tomllib
from pathlib import Path
from typing import Any

from satchel.harnesses.instructions.files import (
    Fault,
    InstructionFile,
    Place,
    existing,
    home,
    read,
    read_raw,
    skills,
    unique,
    whole,
)

FILE = "AGENTS.md"
SIGNS = (".codex", "AGENTS.override.md")
SKILLS = ".agents/skills"
OWN = ("AGENTS.override.md", "AGENTS.md")
CAP = 32 * 1024


def load(place: Place) -> list[InstructionFile]:
    user = home("CODEX_HOME", ".codex")
    configs = [user, *(folder / ".codex" for folder in place.chain)]
    settings = {name: value for folder in configs for name, value in _settings(folder / "config.toml").items()}
    cap, more = settings.get("project_doc_max_bytes"), settings.get("project_doc_fallback_filenames")
    cap = cap if isinstance(cap, int) and cap >= 0 else CAP
    names = [*OWN, *(map(str, more) if isinstance(more, list) else [])]

    files = [whole(path) for path in existing(user, OWN) if read(path).strip()][:1]
    room = cap
    for path in (path for folder in place.chain for path in existing(folder, names)[:1]):
        data = read_raw(path).encode()
        files.append(whole(path) if len(data.rstrip()) <= room else _cut(path, data, room, cap))
        room = max(room - len(data), 0)
    shared = [folder / SKILLS for folder in [Path.home(), *place.chain]]
    listed = skills(
        [*(folder / "skills" for folder in configs), *shared], "- {name}: (file: {name}/SKILL.md)", deep=True
    )
    return unique([*files, *listed])


def _cut(path: Path, data: bytes, room: int, cap: int) -> InstructionFile:
    line = data.count(b"\n", 0, room) + 1
    message = (
        f"Codex CLI stops reading here: it loads {cap:,} bytes of AGENTS.md files in all, from the root down,"
        f" so the last {len(data) - room:,} bytes of this one will not load"
    )
    return InstructionFile(
        path,
        data[:room].decode("utf-8", "ignore").replace("\r\n", "\n"),
        when="always" if room else "never",
        note=f"cut at line {line}" if room else f"past the cap of {cap:,} bytes",
        faults=(Fault(path, line, "cap", message),),
    )


def _settings(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read(path))
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}
