"""Gemini CLI's settings."""

from pathlib import Path

from satchel.harnesses.settings.values import amount, first_setting
from satchel.harnesses.transcript import home


def folder() -> Path:
    return home("GEMINI_CLI_HOME", "") / ".gemini"


def settings_files(start: Path) -> list[Path]:
    """Those of a session that starts in this folder, the one that wins first."""
    return [start / ".gemini/settings.json", folder() / "settings.json"]


def compacts_at(window: int, start: Path) -> int:
    return int(window * min(amount(first_setting(settings_files(start), "model", "compressionThreshold")) or 0.5, 1))
