"""Cline. Its sessions are only read."""

from satchel.harnesses.cline.transcripts import ClineTranscripts
from satchel.harnesses.harness import Harness, lazy

HARNESS = Harness(
    name="cline",
    title="Cline",
    transcripts=ClineTranscripts(),
    reader=lazy(f"{__name__}.reader", "ClineReader"),
    resume=("cline", "--id"),
)
