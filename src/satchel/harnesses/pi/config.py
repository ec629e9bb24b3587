"""pi's settings."""

from pathlib import Path

from satchel.harnesses.settings.values import amount, first_setting
from satchel.harnesses.transcript import home

_RESERVE = 16_384


def folder() -> Path:
    return home("PI_CODING_AGENT_DIR", ".pi/agent")


def settings_files(start: Path) -> list[Path]:
    """Those of a session that starts in this folder, the one that wins first."""
    return [start / ".pi/settings.json", folder() / "settings.json"]


def compacts_at(window: int, start: Path) -> int:
    files = settings_files(start)
    if first_setting(files, "compaction", "enabled") is False:
        return 0
    return max(window - int(amount(first_setting(files, "compaction", "reserveTokens")) or _RESERVE), 0)
