"""The Agent Client Protocol's session updates, as events."""

from typing import Any

from satchel.log.calls import exit_outcome, make_call, make_todo
from satchel.log.events import Action, Call, Event, Outcome, Plan, Reply, Result, Thought, Usage

Json = dict[str, Any]

_ACTIONS: dict[str, Action] = {
    "read": "read",
    "edit": "edit",
    "delete": "edit",
    "move": "edit",
    "search": "search",
    "execute": "shell",
}
_TEXTS: dict[str, type[Reply | Thought]] = {"agent_message_chunk": Reply, "agent_thought_chunk": Thought}


class Updates:
    """Text comes in chunks, and a tool call in parts; each becomes one event."""

    def __init__(self, name: str) -> None:
        self.name = name  # of this connection, since ids are unique only within one
        self.reply = ""
        self.cost: float | None = None  # US dollars so far
        self._kind, self._message, self._chunks = "", "", list[str]()
        self._calls: dict[str, Json] = {}
        self._requests = self._used = 0

    def read(self, update: Json, time: float) -> list[Event]:
        kind = update["sessionUpdate"]
        if kind in _TEXTS:
            message = update.get("messageId", "")
            events = self.flush(time) if (kind, message) != (self._kind, self._message) else []
            self._kind, self._message = kind, message
            self._chunks.append(update["content"].get("text", ""))
            return events
        if kind in ("tool_call", "tool_call_update"):
            return [*self.flush(time, interim=True), *self._tool(update, time)]
        if kind == "plan":
            return [Plan(steps=tuple(map(make_todo, update["entries"])), time=time)]
        if kind == "usage_update":
            if (cost := update.get("cost")) and cost["currency"] == "USD":
                self.cost = cost["amount"]
            if (used := update["used"]) == self._used:  # said again, with the cost perhaps, and no new request
                return []
            self._used, self._requests = used, self._requests + 1
            request = f"{self.name}:{self._requests}"
            return [Usage(request=request, input=used, fill=used, window=update["size"], time=time)]
        return []

    def flush(self, time: float, *, interim: bool = False) -> list[Event]:
        text, self._chunks = "".join(self._chunks), []
        if not text.strip():
            return []
        event = _TEXTS[self._kind](text=text, time=time)
        if isinstance(event, Reply):
            self.reply, event.interim = text, interim
        return [event]

    def _tool(self, update: Json, time: float) -> list[Event]:
        name = f"{self.name.rpartition(':')[2]}-{update['toolCallId']}"
        parts = self._calls.setdefault(name, {"tool": update.get("name") or update.get("title", "tool"), "time": time})
        before = _call(name, parts) if "toolCallId" in parts else None
        parts |= update
        call = _call(name, parts)
        events: list[Event] = [call] if call != before else []
        if update.get("status") in ("completed", "failed"):
            events.append(_result(call, parts, time))
        return events


def _call(name: str, parts: Json) -> Call:
    arguments = dict(parts["rawInput"]) if isinstance(parts.get("rawInput"), dict) else {}
    diffs = [item for item in parts.get("content", []) if item["type"] == "diff"]
    call = make_call(
        name,
        parts["tool"],
        _ACTIONS.get(parts.get("kind", ""), "other"),
        arguments or next(iter(diffs), {}),
        parts["time"],
    )
    if call.action in ("read", "edit") and not call.paths:
        call.paths = tuple(dict.fromkeys(item["path"] for item in [*diffs, *parts.get("locations", [])]))
    call.label = call.label or parts.get("title", "")
    return call


def _result(call: Call, parts: Json, time: float) -> Result:
    raw = parts.get("rawOutput")
    blocks = [item["content"].get("text", "") for item in parts.get("content", []) if item["type"] == "content"]
    code = _exit_code(raw)
    # `completed` says that the tool ran, and not that its command passed.
    outcome: Outcome = "failed" if parts["status"] == "failed" else "unknown" if call.action == "shell" else "ok"
    return Result(
        call=call.call,
        key=f"result:{call.call}",
        text="\n".join(blocks) or str(raw or ""),
        outcome=outcome if code is None else exit_outcome(code),
        exit_code=code,
        time=time,
    )


def _exit_code(raw: object) -> int | None:
    """The protocol has no field for it. These are the ones that agents use."""
    if not isinstance(raw, dict):
        return None
    codes = [raw[name] for name in ("exit", "exit_code", "exitCode") if type(raw.get(name)) is int]
    return codes[0] if codes else _exit_code(raw.get("metadata"))
