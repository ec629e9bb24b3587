"""Cursor's agent, in the editor and in the terminal. Its sessions are only read."""

from satchel.harnesses.cursor.transcripts import CursorTranscripts
from satchel.harnesses.harness import Harness, lazy

HARNESS = Harness(
    name="cursor",
    title="Cursor",
    transcripts=CursorTranscripts(),
    reader=lazy(f"{__name__}.reader", "CursorReader"),
)
