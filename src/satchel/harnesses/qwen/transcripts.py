"""Qwen Code's sessions: projects/FOLDER/chats/ID.jsonl, with subagents/ID/ beside the chats."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from satchel.harnesses import records
from satchel.harnesses.transcript import Json, Layout, Transcript, Transcripts, home, modified


class QwenTranscripts(Transcripts):
    def identify(self, path: Path, layout: Layout, head: Sequence[Json]) -> list[Transcript]:
        if not any("uuid" in one and ("systemPayload" in one or "parts" in one.get("message", ())) for one in head):
            return []
        first = head[0]
        agent, branch = first.get("agentId", ""), first.get("gitBranch", "")
        return [
            Transcript("qwen", path, first["sessionId"], first["cwd"], modified(path), layout, agent, branch=branch)
        ]

    def places(self) -> list[Path]:
        return [home("QWEN_RUNTIME_DIR" if os.environ.get("QWEN_RUNTIME_DIR") else "QWEN_HOME", ".qwen") / "projects"]

    def discover(self, roots: Sequence[Path] | None) -> Iterator[Transcript]:
        starts = ("",) if roots is None else tuple(re.sub("[^A-Za-z0-9]", "-", str(root)).lower() for root in roots)
        folders = [folder for folder in self.places()[0].glob("*") if folder.name.lower().startswith(starts)]
        paths = (path for folder in folders for path in folder.glob("chats/**/*.jsonl"))  # also chats/archive
        return records.newest_first("qwen", self, (path for path in paths if "." not in path.stem))

    def subagents(self, transcript: Transcript) -> list[Transcript]:
        chats = next((folder for folder in transcript.path.parents[:2] if folder.name == "chats"), None)
        paths = sorted((chats.parent / "subagents" / transcript.path.stem).glob("agent-*.jsonl")) if chats else []
        return [
            replace(transcript, path=path, modified=modified(path), agent=path.stem.removeprefix("agent-"))
            for path in paths
        ]
