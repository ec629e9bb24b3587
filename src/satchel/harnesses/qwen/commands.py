"""With no terminal, Qwen Code stores a slash command's filled-in template as the user's message, with no mark."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from satchel.harnesses.instructions.files import walk
from satchel.harnesses.instructions.templates import arguments_of, templates_in
from satchel.harnesses.settings.values import first_setting
from satchel.harnesses.transcript import home

_SKILL = r"Base directory for this skill: [^\n]*?([^/\\\n]+)\n"
_INIT = "You are Qwen Code, an interactive CLI agent. Analyze the current directory"


def typed(text: str, folder: str) -> str:
    """`/name arguments` if the text is a command's template, or else empty."""
    if text.startswith(_INIT):
        return "/init"
    if skill := re.match(_SKILL, text):
        given = re.search(r"(?s)<skill-args>(.*)</skill-args>", text)
        return _line(skill[1], given[1] if given else "", text)
    for name, template in _templates(home("QWEN_HOME", ".qwen"), folder):
        if (arguments := arguments_of(template, text)) is not None:
            return _line(name, arguments, text)
    return ""


def _line(name: str, arguments: str, text: str) -> str:
    """A template with no place for arguments is followed by the whole line."""
    _, found, rest = text.rpartition(f"\n/{name} ")
    return f"/{name} {rest if found and '<skill-args>' not in rest else arguments}".strip()


@lru_cache(maxsize=8)
def _templates(own: Path, folder: str) -> list[tuple[str, str]]:
    places = [own, Path(folder, ".qwen")] if folder else [own]
    return [
        (name.replace("/", ":"), re.sub(r"[!@]\{[^}]*\}", "!`output`", text.replace("{{args}}", "$ARGUMENTS")))
        for place in places
        for name, text in _written(place / "commands")
    ]


def _written(folder: Path) -> Iterator[tuple[str, str]]:
    yield from templates_in(folder)
    for path in walk(folder, "*.toml"):
        yield path.relative_to(folder).with_suffix("").as_posix(), str(first_setting([path], "prompt") or "")
