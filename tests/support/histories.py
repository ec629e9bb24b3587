"""The same conversation, written as each provider takes it."""

import json
from itertools import pairwise

from support import rules

from satchel import Window
from satchel.base import tokens

FORMATS = ("anthropic", "chat", "responses", "gemini", "bedrock")
SIGNING = ("anthropic", "bedrock", "litellm")  # the last is Chat, with Claude's thinking blocks beside it
PICTURE = "iVBORw0KGgo" * 3000
READABLE = ["content", "text", "thinking", "summary", "output", "arguments", "tool_calls", "function", "parts"]
READABLE += ["thinking_blocks", "functionCall", "functionResponse", "response", "result"]
READABLE += ["toolUse", "toolResult", "reasoningContent", "reasoningText"]


def filler(label, lines):
    """About ten tokens a line."""
    return "\n".join(f"{label} line {number} holds some ordinary words" for number in range(lines))


def text_of(messages):
    """Every string that a model would read."""

    def strings(value):
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            for item in value:
                yield from strings(item)
        elif isinstance(value, dict):
            for key in READABLE:
                yield from strings(value.get(key))
            yield from (json.dumps(value[key]) for key in ("input", "args") if key in value)

    return "\n".join(strings(messages))


def size(messages):
    return tokens.count(text_of(messages)) + 3 * len(messages)


def briefs(view):
    contents = (message.get("content") or message.get("parts") or [] for message in view)
    texts = ([content] if isinstance(content, str) else [b.get("text", "") for b in content] for content in contents)
    return [text for held in texts for text in held if text.startswith("Satchel brief:")]


def logged(window, *kinds):
    """From its session's log, or without one, the events that it has read from the history."""
    if window._journal:
        return list(window._journal.events(*kinds))
    events = (event for entry in window._history.entries for event in entry.events)
    return [event for event in events if not kinds or isinstance(event, kinds)]


def restarted(window):
    """A new Window, as another process would make it from the stored state."""
    return Window(window.budget, state=json.loads(json.dumps(window.state)))


def flat(view):
    """Bedrock joins messages of one role, so there a view grows by blocks."""
    if view and rules.is_bedrock(view[0]):
        return [(message["role"], block) for message in view for block in message["content"]]
    return view


class Conversation:
    """Builds a history. With a window, each reply follows a request, and its thinking is signed against that."""

    def __init__(self, format, task="Fix the cart totals. Never use Decimal.", window=None):
        self.format, self.window, self.views = format, window, []
        self.system = "You are careful." if format in ("anthropic", "gemini", "bedrock") else None
        self.messages = [] if self.system else [{"role": "system", "content": "You are careful."}]
        self.user(task)

    def fit(self, window=None):
        view = (window or self.window).fit(self.messages, system=self.system)
        assert rules.problems(self.format, view) == []
        if window is None:
            assert rules.unbound(self.system, None, view) == []
        self.views.append(view)
        return view

    def user(self, text, image=False):
        url = f"data:image/png;base64,{PICTURE}"
        picture = {
            "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PICTURE}},
            "responses": {"type": "input_image", "image_url": url},
            "gemini": {"inlineData": {"mimeType": "image/png", "data": PICTURE}},
            "bedrock": {"image": {"format": "png", "source": {"bytes": PICTURE.encode()}}},
        }.get(self.format, {"type": "image_url", "image_url": {"url": url}})
        if self.format == "gemini":
            self.messages.append({"role": "user", "parts": [{"text": text}, *[picture] * image]})
        elif self.format == "bedrock":
            self.messages.append({"role": "user", "content": [{"text": text}, *[picture] * image]})
        else:
            words = {"type": "input_text" if self.format == "responses" else "text", "text": text}
            self.messages.append({"role": "user", "content": [words, picture] if image else text})

    def reply(self, text="Done.", thinking=""):
        self.turn([], text, thinking)

    def shell(self, command, output, text="", thinking=""):
        self.turn([("bash", {"command": command}, output)], text, thinking)

    def work(self, turns, lines=30, calls=1, thinking="", words=0):
        for _ in range(turns):
            names = [f"part{len(self.messages)}x{number}" for number in range(calls)]
            made = [("bash", {"command": f"cat {name}"}, filler(name, lines)) for name in names]
            self.turn(made, filler("thought", words), thinking)

    def turn(self, calls, text="", thinking=""):
        """`calls` are a tool's name, its arguments and its output."""
        seen = self.fit() if self.window else self.messages
        place = len(self.messages)
        made = [(f"call_{place}_{number}", *call) for number, call in enumerate(calls)]
        signature = rules.sign(self.system, None, seen) if thinking and self.format in SIGNING else ""
        self.messages += WRITERS[self.format](made, text, thinking, signature, place)

    def breaks(self):
        """How many views did not begin with the one before."""
        return sum(after[: len(before)] != before for before, after in pairwise(map(flat, self.views)))


def anthropic_turn(made, text, thinking, signature, _):
    content = [{"type": "thinking", "thinking": thinking, "signature": signature}] * bool(thinking)
    content += [{"type": "text", "text": text}] * bool(text)
    content += [{"type": "tool_use", "id": id, "name": name, "input": given} for id, name, given, _ in made]
    results = [{"type": "tool_result", "tool_use_id": id, "content": output} for id, _, _, output in made]
    return [{"role": "assistant", "content": content}, *[{"role": "user", "content": results}] * bool(made)]


def chat_turn(made, text, thinking, signature, _):
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for id, name, given, _ in made
    ]
    reply = {"role": "assistant", "content": text or None} | ({"tool_calls": calls} if made else {})
    if signature:
        reply["thinking_blocks"] = [{"type": "thinking", "thinking": thinking, "signature": signature}]
        reply["reasoning_content"] = thinking
    return [reply, *({"role": "tool", "tool_call_id": id, "content": output} for id, _, _, output in made)]


def responses_turn(made, text, thinking, _, place):
    summary, said = [{"type": "summary_text", "text": thinking}], [{"type": "output_text", "text": text}]
    items = [{"type": "reasoning", "id": f"rs_{place}", "summary": summary}] * bool(thinking)
    items += [{"type": "message", "id": f"m{place}", "role": "assistant", "content": said}] * bool(text)
    items += [
        {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(given)}
        for id, name, given, _ in made
    ]
    return items + [{"type": "function_call_output", "call_id": id, "output": output} for id, _, _, output in made]


def gemini_turn(made, text, thinking, *_):
    calls = [{"functionCall": {"name": name, "args": given}} for _, name, given, _ in made]
    for call in calls[:1]:
        call["thoughtSignature"] = "c2lnbmVk"
    parts = [{"text": thinking, "thought": True}] * bool(thinking) + [{"text": text}] * bool(text) + calls
    results = [{"functionResponse": {"name": name, "response": {"output": output}}} for _, name, _, output in made]
    return [{"role": "model", "parts": parts}, *[{"role": "user", "parts": results}] * bool(made)]


def bedrock_turn(made, text, thinking, signature, _):
    content = [{"reasoningContent": {"reasoningText": {"text": thinking, "signature": signature}}}] * bool(thinking)
    content += [{"text": text}] * bool(text)
    content += [{"toolUse": {"toolUseId": id, "name": name, "input": given}} for id, name, given, _ in made]
    results = [{"toolResult": {"toolUseId": id, "content": [{"text": output}]}} for id, _, _, output in made]
    return [{"role": "assistant", "content": content}, *[{"role": "user", "content": results}] * bool(made)]


WRITERS = {
    "anthropic": anthropic_turn,
    "chat": chat_turn,
    "litellm": chat_turn,
    "responses": responses_turn,
    "gemini": gemini_turn,
    "bedrock": bedrock_turn,
}
