"""pi."""

from satchel.harnesses.harness import Harness, lazy
from satchel.harnesses.pi import config
from satchel.harnesses.pi.transcripts import PiTranscripts

HARNESS = Harness(
    name="pi",
    title="pi",
    transcripts=PiTranscripts(),
    reader=lazy(f"{__name__}.reader", "PiReader"),
    hooks=lazy(f"{__name__}.hooks", "HOOKS"),
    setup=lazy(f"{__name__}.install", "SETUP"),
    compacts_at=config.compacts_at,
    start=("pi",),
    start_headless=("pi", "-p"),
    resume=("pi", "--session"),
)
