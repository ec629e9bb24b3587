"""What the harness's summariser is asked to keep."""

from pathlib import Path

from satchel.base.text import read_text, shorten
from satchel.harnesses.instructions.loading import compact_instructions

PART_CHARACTERS = 4000  # two parts and our own stay within Claude Code's 10,000


def steering(folder: Path, focus: str = "") -> str:
    parts = {"The user's focus for this summary": focus, "The project's instructions": compact_instructions(folder)}
    asked = [f"{title}:\n{shorten(text, PART_CHARACTERS)}\n" for title, text in parts.items() if text]
    return "\n".join([read_text(Path(__file__).with_name("steering.md")), *asked])
