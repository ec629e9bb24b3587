"""OpenCode stores a command's filled-in template as the user's message. The templates tell what was typed."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from satchel.base import markdown
from satchel.harnesses.instructions.files import read, walk
from satchel.harnesses.opencode import config
from satchel.harnesses.settings.values import first_setting

_GAP = r"(\$ARGUMENTS|\$\d+|!`[^`]+`)"  # for the arguments, or a command's output
_REST = "!`the rest`"
_BUILT_IN = {
    "init": f"Create or update `AGENTS.md` for this repository.{_REST}(honor these):\n$ARGUMENTS\n\n## {_REST}",
}
_LEAST_FIXED = 20  # characters; a shorter template could match what someone typed


def typed(text: str, folder: str, name: str = "") -> str:
    """`/name arguments` if the text is a command's template, or else empty."""
    for command, template in _templates(Path(folder)) if folder else _BUILT_IN.items():
        if name in ("", command) and (arguments := _arguments(template, text)) is not None:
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
            for path in walk(folder, "*.md"):
                yield path.relative_to(folder).with_suffix("").as_posix(), markdown.front_matter(read(path))[1]


def _arguments(template: str, text: str) -> str | None:
    """Each fixed part must come in its turn. With no place for them, the arguments follow the template."""
    template = template.strip()
    takes = re.search(r"\$ARGUMENTS|\$\d", template)
    first, *rest = re.split(_GAP, template if takes else f"{template}$ARGUMENTS")
    if len(first + "".join(rest[1::2])) < _LEAST_FIXED or not text.startswith(first.rstrip()):
        return None
    position, filled = len(first.rstrip()), {}
    for index, (gap, fixed) in enumerate(zip(rest[::2], rest[1::2], strict=True), 1):
        is_last = 2 * index == len(rest)
        end = text.rfind(fixed.rstrip(), position) if is_last else text.find(fixed, position)
        if end < 0:
            return None
        filled[gap], position = text[position:end].strip(), end + len(fixed.rstrip() if is_last else fixed)
    return filled.get("$ARGUMENTS") or " ".join(filled[gap] for gap in sorted(filled) if gap.startswith("$")).strip()
