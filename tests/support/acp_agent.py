"""The least agent that speaks the Agent Client Protocol. It runs the last line of its prompt as a shell command."""

import json
import subprocess
import sys
from pathlib import Path


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s", "update": {"sessionUpdate": kind, **fields}})


def prompt(text):
    Path(Path.home() / "prompt.txt").write_text(text, encoding="utf-8")
    command = text.splitlines()[-1]
    update("tool_call", toolCallId="1", title="bash", kind="execute", status="pending", rawInput={})
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("reject_once", "allow_always", "allow_once")]
    asked = {"sessionId": "s", "toolCall": {"toolCallId": "1"}, "options": options}
    send(id="ask", method="session/request_permission", params=asked)
    assert json.loads(input())["result"]["outcome"]["optionId"] == "allow_once"
    update("tool_call_update", toolCallId="1", status="in_progress", rawInput={"command": command})
    update("usage_update", used=1200, size=50_000, cost={"amount": 0.25, "currency": "USD"})
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    content = [{"type": "content", "content": {"type": "text", "text": done.stdout + done.stderr}}]
    update("tool_call_update", toolCallId="1", status="completed", content=content, rawOutput={"exit": done.returncode})
    for chunk in ("All ", "done."):
        update("agent_message_chunk", content={"type": "text", "text": chunk})
    return {"stopReason": "end_turn"}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if request["method"] == "session/prompt":
            send(id=request["id"], result=prompt(request["params"]["prompt"][0]["text"]))
        elif "id" in request:
            send(id=request["id"], result={"protocolVersion": 1, "sessionId": "s"})
