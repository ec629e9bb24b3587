"""Codex's settings, and what it tells its MCP servers."""

from collections.abc import Mapping
from pathlib import Path

from satchel.base.project import find_project
from satchel.harnesses.harness import Caller
from satchel.harnesses.settings.values import amount, first_setting
from satchel.harnesses.transcript import home


def folder() -> Path:
    return home("CODEX_HOME", ".codex")


def settings_files(start: Path) -> list[Path]:
    """Those of a session that starts in this folder, the one that wins first."""
    root = find_project(start).root
    own = [parent / ".codex" for parent in (start, *start.parents) if parent.is_relative_to(root)]
    return [place / "config.toml" for place in (*own, folder())]


def compacts_at(window: int, start: Path) -> int:
    """It reports 95% of the model's window, and compacts at 90% unless told to do it sooner."""
    chosen = int(amount(first_setting(settings_files(start), "model_auto_compact_token_limit")))
    return min(chosen or window, window * 90 // 95)


def caller(meta: Mapping[str, object]) -> Caller | None:
    return Caller(session=str(meta["sessionId"])) if meta.get("sessionId") else None
