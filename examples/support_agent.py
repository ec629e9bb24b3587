"""A support agent that remembers its refunds and its promises, however long the conversation gets.

export ANTHROPIC_API_KEY=...
python examples/support_agent.py MODEL     # then type as the customer
"""

import json
import sys
from typing import Any

import anthropic

from satchel import Window

SYSTEM = "You help the customers of a lamp shop. Look an order up before you refund it."
ORDER = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
TOOLS: list[Any] = [
    {"name": "look_up", "description": "Show an order.", "input_schema": ORDER},
    {"name": "refund", "description": "Refund an order in full.", "input_schema": ORDER},
]


def open_window(state: dict[str, Any] | None = None) -> Window:
    # `refund` is not said to only read, so each of its calls stays in the view, with its result.
    return Window(8000, format="anthropic", actions={"look_up": "read"}, state=state)


def run_shop_tool(name: str, order: object) -> str:
    if name == "refund":
        return json.dumps({"refunded": "48.00 EUR", "receipt": f"R-{order}"})
    scans = [{"day": day, "place": f"depot {day}", "status": "in transit"} for day in range(1, 30)]
    return json.dumps({"order": order, "total": "48.00 EUR", "scans": scans})


def answer(client: anthropic.Anthropic, model: str, window: Window, messages: list[Any]) -> str:
    """Carry the conversation on until the agent replies. Its messages are appended."""
    tools = [*TOOLS, *window.tools()]
    while True:
        sent = window.fit(messages, system=SYSTEM, tools=tools)
        with client.messages.stream(model=model, max_tokens=2000, system=SYSTEM, tools=tools, messages=sent) as stream:
            reply = stream.get_final_message()
        window.record(reply)
        messages.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
        results = []
        for call in (block for block in reply.content if block.type == "tool_use"):
            is_own = call.name in ("recall", "note")
            text = window.run_tool(call.name, call.input) if is_own else run_shop_tool(call.name, call.input["order"])
            results.append({"type": "tool_result", "tool_use_id": call.id, "content": text})
        if not results:
            return "".join(block.text for block in reply.content if block.type == "text")
        messages.append({"role": "user", "content": results})


def main(model: str) -> None:
    client, window, messages = anthropic.Anthropic(), open_window(), []
    for line in filter(None, map(str.strip, sys.stdin)):
        messages.append({"role": "user", "content": line})
        print(answer(client, model, window, messages), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
