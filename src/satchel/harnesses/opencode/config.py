"""OpenCode's settings."""

from pathlib import Path

from satchel.base.project import find_project
from satchel.harnesses.settings.values import first_setting
from satchel.harnesses.transcript import home

_OUTPUT_LIMIT = 32_000


def folder() -> Path:
    return home("XDG_CONFIG_HOME", ".config") / "opencode"


def settings_files(start: Path) -> list[Path]:
    """Those of a session that starts in this folder, the one that wins first."""
    root = find_project(start).root
    chain = [parent for parent in (start, *start.parents) if parent.is_relative_to(root)]
    places = [*(parent / ".opencode" for parent in chain), *chain, folder()]
    return [place / name for place in places for name in ("opencode.jsonc", "opencode.json")]


def compacts_at(window: int, start: Path) -> int:
    return 0 if first_setting(settings_files(start), "compaction", "auto") is False else max(window - _OUTPUT_LIMIT, 0)
