"""Claude Code transcripts with chosen token counts, where Claude Code would keep them."""

import json
import re
import uuid
from datetime import UTC, datetime
from pathlib import Path

START = datetime(2026, 6, 1, 12, tzinfo=UTC).timestamp()
MODEL = "claude-opus-4-5"  # $5 in, $25 out, a window of 200,000


class Claude:
    def __init__(self, cwd, name="a", *, agent="", time=START):
        self.cwd, self.agent, self.time, self.branch = cwd, agent, time, "main"
        self.id = f"{(name * 8)[:8]}-0000-4000-8000-000000000000"
        folder = Path.home() / ".claude" / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd))
        self.path = folder / (f"{self.id}/subagents/agent-{agent}.jsonl" if agent else f"{self.id}.jsonl")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._parent = None

    def record(self, kind, **fields):
        self.time += 1
        record = {
            "type": kind,
            "uuid": str(uuid.uuid4()),
            "parentUuid": self._parent,
            "sessionId": self.id,
            "cwd": str(self.cwd),
            "gitBranch": self.branch,
            "timestamp": datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds")[:-6] + "Z",
            **({"isSidechain": True, "agentId": self.agent} if self.agent else {}),
            **fields,
        }
        self._parent = record["uuid"]
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")
        return self

    def prompt(self, text="Fix the totals."):
        return self.record("user", message={"role": "user", "content": text})

    def reply(self, input=None, output=10, *, read=0, write=0, content="Done.", id=None, model=MODEL, **usage):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        message = {"id": id or f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": model, "content": blocks}
        message["stop_reason"] = "end_turn" if isinstance(content, str) else None
        if input is not None:
            counts = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write}
            message["usage"] = {"input_tokens": input, "output_tokens": output, **counts, **usage}
        return self.record("assistant", message=message, requestId=f"req_{message['id']}")

    def tool(self, name, arguments, result, input=None, *, error=False, **usage):
        call = f"toolu_{uuid.uuid4().hex}"
        self.reply(input, content=[{"type": "tool_use", "id": call, "name": name, "input": arguments}], **usage)
        block = {"type": "tool_result", "tool_use_id": call, "content": result, "is_error": error}
        return self.record("user", message={"role": "user", "content": [block]})

    def compact(self, before, summary=""):
        self.record("system", subtype="compact_boundary", compactMetadata={"trigger": "auto", "preTokens": before})
        if summary:
            self.record("user", isCompactSummary=True, message={"role": "user", "content": summary})
        return self
