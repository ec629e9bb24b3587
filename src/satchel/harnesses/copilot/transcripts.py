"""Copilot CLI's sessions: a folder each, with one file of events for all its threads."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from satchel.base.text import read_text
from satchel.harnesses import records
from satchel.harnesses.transcript import Json, Layout, Transcript, Transcripts, home, modified


def folder() -> Path:
    return home("COPILOT_HOME", ".copilot")


class CopilotTranscripts(Transcripts):
    def identify(self, path: Path, layout: Layout, head: Sequence[Json]) -> list[Transcript]:
        if not head or head[0].get("type") != "session.start":
            return []
        start = head[0]["data"]
        context = start.get("context") or {}
        cwd, branch = context.get("cwd") or _described(path, "cwd"), str(context.get("branch") or "")
        return [Transcript("copilot", path, start["sessionId"], cwd, modified(path), layout, branch=branch)]

    def places(self) -> list[Path]:
        return [folder() / "session-state"]

    def discover(self, roots: Sequence[Path] | None) -> Iterator[Transcript]:
        return records.newest_first("copilot", self, self.places()[0].glob("*/events.jsonl"))

    def title(self, transcript: Transcript) -> str:
        return _described(transcript.path, "name")


def _described(path: Path, field: str) -> str:
    """A value in the YAML file beside a transcript, if it is on one line."""
    with suppress(OSError):
        found = re.search(rf"""(?m)^{field}: (['"]?)(?![|>])(.+?)\1\r?$""", read_text(path.with_name("workspace.yaml")))
        return found[2] if found else ""
    return ""
