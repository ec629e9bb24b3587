"""Cline's sessions: sessions/ID/ID.messages.json, written anew each time, with the folder and the title in ID.json."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from satchel.harnesses import records
from satchel.harnesses.transcript import Json, Layout, Transcript, Transcripts, home, may_be_in, modified, unreadable

_SUFFIX = ".messages.json"


class ClineTranscripts(Transcripts):
    def identify(self, path: Path, layout: Layout, head: Sequence[Json]) -> list[Transcript]:
        if not head or not {"version", "agent", "sessionId", "messages"} <= set(head[0]):
            return []
        session, _, agent = head[0]["sessionId"].partition("__")
        cwd = records.sidecar(path.with_name(f"{path.parent.name}.json")).get("cwd", "")
        return [Transcript("cline", path, session, cwd, modified(path), "document", agent)]

    def places(self) -> list[Path]:
        data = Path(os.environ.get("CLINE_DATA_DIR") or home("CLINE_DIR", ".cline") / "data")
        return [Path(os.environ.get("CLINE_SESSION_DATA_DIR") or data / "sessions").absolute()]

    def discover(self, roots: Sequence[Path] | None) -> Iterator[Transcript]:
        """From the small file beside each, since the messages can only be read whole."""
        paths = (folder / f"{folder.name}{_SUFFIX}" for folder in self.places()[0].glob("*"))
        for time, path in sorted(((modified(path), path) for path in paths), reverse=True):
            about = beside(path, "json") if time else {}
            if about.get("version", 1) != 1:
                yield unreadable("cline", path)
            elif isinstance(cwd := about.get("cwd"), str) and may_be_in(cwd, roots):
                yield Transcript("cline", path, path.parent.name, cwd, time, "document")

    def title(self, transcript: Transcript) -> str:
        """Until the user names it, the title is the start of the first prompt, or of its template."""
        about = beside(transcript.path, "json")
        title = str((about.get("metadata") or {}).get("title") or "")
        return "" if " ".join(title.split()) in " ".join(str(about.get("prompt")).split()) else title

    def split(self, record: Json) -> Iterator[Json | None]:
        """Each message, with its place and with the calls that it may answer."""
        calls: dict[str, Json] = {}
        messages: list[Json] = record["messages"] if isinstance(record.get("messages"), list) else [{}]
        for place, message in enumerate(messages, 1):
            try:
                blocks = message["content"]
                blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
                for index, block in enumerate(blocks):
                    if block["type"] == "tool_use":
                        block["key"] = f"{message.get('id', place)}.{index}"  # some models use the same ids again
                        calls[block["id"]] = block
                    elif block["type"] == "tool_result":
                        block["call"] = calls.get(block["tool_use_id"])
                yield {**message, "content": blocks, "place": place, "origin": record.get("origin") or {}}
            except records.MALFORMED:
                yield None

    def subagents(self, transcript: Transcript) -> list[Transcript]:
        main = transcript.path
        paths = sorted(main.parent.glob(f"*{_SUFFIX}")) if main.name == main.parent.name + _SUFFIX else []
        return [
            replace(transcript, path=path, modified=modified(path), agent=path.name.removesuffix(_SUFFIX))
            for path in paths
            if path != main
        ]


def beside(messages: Path, ending: str) -> Json:
    return records.sidecar(messages.with_name(f"{messages.name.removesuffix(_SUFFIX)}.{ending}"))
