"""Gemini CLI."""

from satchel.harnesses.gemini import config
from satchel.harnesses.gemini.transcripts import GeminiTranscripts
from satchel.harnesses.harness import Harness, lazy

HARNESS = Harness(
    name="gemini",
    title="Gemini CLI",
    transcripts=GeminiTranscripts(),
    reader=lazy(f"{__name__}.reader", "GeminiReader"),
    hooks=lazy(f"{__name__}.hooks", "HOOKS"),
    setup=lazy(f"{__name__}.install", "SETUP"),
    instructions=lazy(f"{__name__}.instructions", "INSTRUCTIONS"),
    compacts_at=config.compacts_at,
    start=("gemini", "--prompt-interactive"),
    start_headless=("gemini", "--prompt"),
    start_anywhere=("gemini", "--skip-trust", "--prompt"),
    resume=("gemini", "--resume"),
)
