"""A provider's message, reduced to what a window must know about it."""

import json
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, Literal

from msgspec import Struct

from satchel.base import tokens

Format = Literal["anthropic", "chat", "responses"]
Role = Literal["system", "user", "assistant", "tool"]
Json = dict[str, Any]

FRAME = 4  # tokens that a provider puts around a message, a call or a result
_CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: Json
    written: str = ""  # the arguments, if they came as a string


class Output(Struct, frozen=True):
    """What a tool returned."""

    call: str
    text: str
    tokens: int  # of the text
    media: int = 0  # tokens of its images and files
    failed: bool | None = None  # None where the message does not say
    editable: bool = True


class Message(Struct):
    role: Role
    format: Format | None = None  # None if all three write it this way
    texts: list[str] = []
    thoughts: list[str] = []
    calls: list[ToolCall] = []
    outputs: list[Output] = []
    sizes: dict[str, int] = {}  # tokens by kind
    signed: int = 0  # tokens of thinking that is bound to all that came before it
    leads: str = ""  # its type, if it may not be parted from the message after it
    server_calls: set[str] = set()  # started here, or ended, with the other half in another message
    boundary: bool = False  # the provider compacted here
    summary: str = ""  # the provider's, if it can be read

    def add(self, kind: str, count: int) -> None:
        self.sizes[kind] = self.sizes.get(kind, 0) + count

    def add_call(self, call: str, name: str, arguments: object) -> None:
        text = arguments if isinstance(arguments, str) else dump(arguments)
        self.calls.append(ToolCall(call, name, parse_arguments(arguments), text if text is arguments else ""))
        self.add("calls", tokens.count(name) + tokens.count(text) + FRAME)

    def add_output(self, output: Output) -> None:
        self.outputs.append(output)
        self.add("results", output.tokens + output.media + FRAME)


def plain(value: Any) -> Any:
    """A copy made of dicts and lists, whatever SDK objects it held."""
    if isinstance(value, str | int | float) or value is None:
        return value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    if hasattr(value, "to_dict") and not isinstance(value, type):  # a tool made by Anthropic's decorator
        return plain(value.to_dict())
    return value


def dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def parse_arguments(arguments: object) -> Json:
    """Models do write broken JSON, and free-form tools take none."""
    try:
        parsed = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        parsed = None
    return dict(parsed) if isinstance(parsed, Mapping) else {"input": arguments}


def digest(value: object) -> str:
    """The same for plain values that differ only in their cache marks."""
    text = json.dumps(_essence(value), sort_keys=True, default=str)
    return blake2b(text.encode(), digest_size=12).hexdigest()


def _essence(value: object) -> object:
    if isinstance(value, dict):
        return {str(key): _essence(item) for key, item in value.items() if item is not None and key not in _CACHE_MARKS}
    if not isinstance(value, list):
        return value
    items = [_essence(item) for item in value]
    # A string must become a text block in order to carry a mark.
    match items:
        case [{"type": "text" | "input_text", "text": text, **rest}] if not rest:
            return text
    return items
