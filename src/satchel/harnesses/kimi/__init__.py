"""Kimi Code. Its sessions are only read."""

from satchel.harnesses.harness import Harness, lazy
from satchel.harnesses.kimi.transcripts import KimiTranscripts

HARNESS = Harness(
    name="kimi",
    title="Kimi Code",
    transcripts=KimiTranscripts(),
    reader=lazy(f"{__name__}.reader", "KimiReader"),
    resume=("kimi", "--session"),
)
