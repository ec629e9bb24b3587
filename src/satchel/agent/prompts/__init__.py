"""What the model is told, as files."""

import tomllib
from functools import cache
from pathlib import Path

from satchel.base.text import read_text


def prompt(name: str, /, **values: object) -> str:
    """A missing value is an error, never a gap in the text."""
    return read_text(Path(__file__).with_name(f"{name}.md")).strip().format(**values)


@cache
def tool_descriptions() -> dict[str, str]:
    return tomllib.loads(read_text(Path(__file__).with_name("tools.toml")))


def reminder(text: str) -> str:
    """Mark text under the user's role as not the user's. No file or output within can end the mark early."""
    inert = text.replace("</system-reminder>", "<\\/system-reminder>")
    return f"<system-reminder>\n{inert}\n</system-reminder>"
