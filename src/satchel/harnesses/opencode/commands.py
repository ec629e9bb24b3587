"""OpenCode stores a command's filled-in template as the user's message. The templates tell what was typed."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from satchel.harnesses.instructions.templates import arguments_of, templates_in
from satchel.harnesses.opencode import config
from satchel.harnesses.settings.values import first_setting

_REST = "!`the rest`"
_BUILT_IN = {
    "init": f"Create or update `AGENTS.md` for this repository.{_REST}(honor these):\n$ARGUMENTS\n\n## {_REST}",
}


def typed(text: str, folder: str, name: str = "") -> str:
    """`/name arguments` if the text is a command's template, or else empty."""
    for command, template in _templates(Path(folder)) if folder else _BUILT_IN.items():
        if name in ("", command) and (arguments := arguments_of(template, text)) is not None:
            return f"/{command} {arguments}".strip()
    return ""


@lru_cache(maxsize=8)
def _templates(start: Path) -> list[tuple[str, str]]:
    return [*(pair for path in config.settings_files(start) for pair in _beside(path)), *_BUILT_IN.items()]


def _beside(settings: Path) -> Iterator[tuple[str, str]]:
    listed = first_setting([settings], "command")
    for name, command in listed.items() if isinstance(listed, dict) else ():
        yield name, str(command.get("template", "")) if isinstance(command, dict) else ""
    if settings.suffix == ".json" and settings.parent.name in (".opencode", "opencode"):
        for folder in (settings.with_name("command"), settings.with_name("commands")):
            yield from templates_in(folder)
