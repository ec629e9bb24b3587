"""The system prompt, and the rules that come with a path."""

from pathlib import Path

from satchel.agent.prompts import prompt
from satchel.harnesses.instructions.files import InstructionFile
from satchel.harnesses.instructions.loading import load_for_agent


def system_prompt(folder: Path) -> str:
    """It holds no date and no git status, so that it stays the same from request to request."""
    files = load_for_agent(folder)
    parts = [prompt("system", folder=folder), *(titled(file) for file in files if file.kind != "skill")]
    if skills := [f"- {file.name}: {file.description}" for file in files if file.kind == "skill"]:
        parts.append("\n".join(["Skills:", *skills]))
    return "\n\n".join(parts)


def rules_for(folder: Path, paths: list[Path]) -> list[InstructionFile]:
    return [file for file in load_for_agent(folder, paths) if file.when == "on_read"] if paths else []


def titled(file: InstructionFile) -> str:
    return f"Instructions from {file.path}:\n\n{file.text.strip()}"
