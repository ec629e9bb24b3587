"""Qwen Code. Its sessions are only read."""

from satchel.harnesses.harness import Harness, lazy
from satchel.harnesses.qwen.transcripts import QwenTranscripts

HARNESS = Harness(
    name="qwen",
    title="Qwen Code",
    transcripts=QwenTranscripts(),
    reader=lazy(f"{__name__}.reader", "QwenReader"),
    resume=("qwen", "--resume"),
)
