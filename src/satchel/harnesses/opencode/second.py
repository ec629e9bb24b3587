"""OpenCode 2's messages, in the shape that OpenCode 1 gives them."""

from collections.abc import Iterator

from satchel.harnesses.transcript import Json

USER_RAN = "The following tool was executed by the user"


def reshaped(message: Json) -> Iterator[Json]:
    name, kind = message["id"], message["type"]
    info = {**message, "modelID": (message.get("model") or {}).get("id", ""), "summary": False}

    def one(role: str, *parts: Json, **more: object) -> Json:
        numbered = [{**part, "id": f"{name}:{role}{index}"} for index, part in enumerate(parts)]
        return {"info": {**info, "role": role, **more}, "parts": numbered}

    match kind:
        case "user":
            yield one("user", {"type": "text", "text": message["text"]})
        case "synthetic" | "system" | "skill":
            text = {"type": "text", "text": message["text"], "synthetic": True, "ended": message.get("metadata")}
            yield one("user", text)
        case "assistant":
            yield one("assistant", *(_tool(part) if part["type"] == "tool" else part for part in message["content"]))
        case "compaction" if message["status"] == "completed":
            yield one("user", {"type": "compaction", "auto": message["reason"] == "auto"})
            yield one("assistant", {"type": "text", "text": message["summary"]}, summary=True)
        case "shell":
            status = "running" if message["status"] == "running" else "completed"
            output = (message.get("output") or {}).get("output", "")
            state = {"status": status, "input": {"command": message["command"]}, "output": output, "metadata": message}
            yield one("user", {"type": "text", "text": USER_RAN, "synthetic": True})
            yield one("assistant", {"type": "tool", "tool": "shell", "state": state}, parentID=name)
        case _ if kind not in ("compaction", "idle") and not kind.endswith("-switched"):
            raise ValueError(f"unknown message {kind}")


def _tool(part: Json) -> Json:
    state, times = part["state"], part.get("time") or {}
    output = "\n".join(one.get("text") or f"[{one['type']}]" for one in state.get("content") or [])
    state = state | {
        "input": state["input"] if isinstance(state.get("input"), dict) else {},  # text while it streams
        "output": output,
        "error": (state.get("error") or {}).get("message", ""),
        "time": {"start": times.get("created", 0), "end": times.get("completed", 0)},
    }
    return {"type": "tool", "tool": part["name"], "state": state}
