"""The same conversation, written as each provider takes it."""

import json

from support import rules

from satchel import Window
from satchel.base import tokens
from satchel.window.tracking.journal import Thread

FORMATS = ("anthropic", "chat", "responses")
PICTURE = "iVBORw0KGgo" * 3000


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
            for key in ("content", "text", "thinking", "summary", "output", "arguments", "tool_calls", "function"):
                yield from strings(value.get(key))
            if "input" in value:
                yield json.dumps(value["input"])

    return "\n".join(strings(messages))


def size(messages):
    return tokens.count(text_of(messages)) + 3 * len(messages)


def briefs(view):
    return [message["content"] for message in view if str(message.get("content")).startswith("Satchel brief:")]


def logged(window, *kinds):
    return list(window._journal.log.events(window._journal.session, kinds))


def restarted(window):
    """A new Window on the same log, which may be in memory."""
    window._close.detach()
    return Window(window.budget, session=Thread(window._journal.log, window._journal.session))


class Conversation:
    """Builds a history. With a window, each reply follows a request, and its thinking is signed against that."""

    def __init__(self, format, task="Fix the cart totals. Never use Decimal.", window=None):
        self.format, self.window, self.views = format, window, []
        self.system = "You are careful." if format == "anthropic" else None
        self.messages = [] if self.system else [{"role": "system", "content": "You are careful."}]
        self.user(task)

    def fit(self, window=None):
        view = (window or self.window).fit(self.messages, system=self.system)
        assert rules.problems(self.format, view) == []
        if self.format == "anthropic" and window is None:
            assert rules.unbound(self.system, None, view) == []
        self.views.append(view)
        return view

    def user(self, text, image=False):
        picture = {
            "anthropic": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PICTURE}},
            "chat": {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PICTURE}"}},
            "responses": {"type": "input_image", "image_url": f"data:image/png;base64,{PICTURE}"},
        }[self.format]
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
        if self.format == "anthropic":
            signature = rules.sign(self.system, None, seen) if thinking else ""
            content = [{"type": "thinking", "thinking": thinking, "signature": signature}] * bool(thinking)
            content += [{"type": "text", "text": text}] * bool(text)
            content += [{"type": "tool_use", "id": id, "name": name, "input": given} for id, name, given, _ in made]
            results = [{"type": "tool_result", "tool_use_id": id, "content": output} for id, _, _, output in made]
            self.messages += [{"role": "assistant", "content": content}]
            self.messages += [{"role": "user", "content": results}] * bool(made)
        elif self.format == "chat":
            declared = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
                for id, name, given, _ in made
            ]
            self.messages += [
                {"role": "assistant", "content": text or None} | ({"tool_calls": declared} if made else {})
            ]
            self.messages += [{"role": "tool", "tool_call_id": id, "content": output} for id, _, _, output in made]
        else:
            summary = [{"type": "summary_text", "text": thinking}]
            self.messages += [{"type": "reasoning", "id": f"rs_{place}", "summary": summary}] * bool(thinking)
            said = [{"type": "output_text", "text": text}]
            self.messages += [{"type": "message", "id": f"m{place}", "role": "assistant", "content": said}] * bool(text)
            self.messages += [
                {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(given)}
                for id, name, given, _ in made
            ]
            self.messages += [{"type": "function_call_output", "call_id": id, "output": out} for id, _, _, out in made]

    def breaks(self):
        """How many views did not begin with the one before."""
        return sum(after[: len(before)] != before for before, after in zip(self.views, self.views[1:], strict=False))
