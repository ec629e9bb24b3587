"""Reading and rewriting messages of Anthropic Messages, OpenAI Chat and OpenAI Responses.

Where the three differ, their shapes do not overlap, so each message tells its own format.
Blocks of an unknown type are counted and passed on. Reading raises ValueError or KeyError for a malformed message.
"""

from collections.abc import Mapping
from typing import Any

from satchel.base import tokens
from satchel.window.formats.messages import FRAME, Format, Json, Message, Output, Role, dump

IMAGE = 1600  # tokens; about the most that a provider charges for one at its standard size
THINKING = ("thinking", "redacted_thinking")
_TEXT = ("text", "input_text", "output_text")
_IMAGES = ("image", "image_url", "input_image", "computer_screenshot", "image_generation_call")
_FILES = ("document", "file", "input_file", "input_audio")
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_BLOCK_FORMATS: dict[str, Format] = {
    **dict.fromkeys(("tool_use", "tool_result", "image", "document", "compaction", *THINKING), "anthropic"),
    **dict.fromkeys(("input_text", "output_text", "input_image", "input_file"), "responses"),
    "image_url": "chat",
}


def is_system(message: Any) -> bool:
    role = message.get("role") if isinstance(message, Mapping) else getattr(message, "role", None)
    return role in ("system", "developer")


def user_message(text: str) -> Json:
    return {"role": "user", "content": text}


def read(data: object) -> Message:
    if not isinstance(data, dict):
        raise ValueError(f"is a {type(data).__name__}, not a dict or an SDK's message")
    if "role" not in data and ("type" in data or data.keys() == {"id"}):
        return _read_item({"type": "item_reference", **data})  # a reference may leave its type out
    if data["role"] not in _ROLES:
        raise ValueError(f"has the unknown role {data['role']!r}")
    message = Message(_ROLES[data["role"]])
    if message.role == "tool":
        message.format = "chat"
        call = data["name" if data["role"] == "function" else "tool_call_id"]
        message.add_output(_output(call, data["content"], data.get("is_error")))
        return message
    message.add(message.role, FRAME)
    for block in _blocks(data.get("content") if message.role == "assistant" else data["content"]):
        _read_block(message, block)
    _read_chat_fields(message, data)
    return message


def rewrite(data: Json, outputs: Mapping[str, str], *, media: bool, thinking: bool) -> Json | None:
    """The message with new texts for some results, and without their media or its thinking. None if nothing is left."""

    def replaced(holder: Json, field: str, call: object, kind: str) -> Json:
        if not isinstance(call, str) or call not in outputs:
            return holder
        others = [block for block in _blocks(holder.get(field)) if media and _is_media(block)]
        return {**holder, field: [{"type": kind, "text": outputs[call]}, *others] if others else outputs[call]}

    if "role" not in data:
        return replaced(data, "output", data.get("call_id") or data.get("id"), "input_text")
    if _ROLES[data["role"]] == "tool":
        return replaced(data, "content", data.get("tool_call_id") or data.get("name"), "text")
    content = [
        replaced(block, "content", block.get("tool_use_id"), "text")
        for block in _blocks(data["content"])
        if thinking or block["type"] not in THINKING
    ]
    return {**data, "content": content} if content or data.get("tool_calls") else None


def _blocks(content: object) -> list[Json]:
    if content is None or isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    if not isinstance(content, list) or not all(isinstance(block, dict) and "type" in block for block in content):
        raise ValueError("has content that is neither a string nor a list of typed blocks")
    return content


def _string(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"has {type(value).__name__} where a string belongs")
    return value


def _read_block(message: Message, block: Json) -> None:
    kind = block["type"]
    message.format = message.format or _BLOCK_FORMATS.get(kind)
    if kind in _TEXT:
        message.texts.append(_string(block["text"]))
        message.add(message.role, tokens.count(block["text"]) + (len(message.texts) > 1))
    elif kind in THINKING:
        thought = block.get("thinking") or block.get("reasoning") or ""
        # What the model reads is inside the signature; the readable text may be only a summary of it.
        count = max(tokens.count(thought), _sealed(block.get("signature") or block.get("data")), 1)
        message.thoughts.append(thought)
        message.signed += count
        message.add("thinking", count)
    elif kind == "tool_use":
        message.add_call(_string(block["id"]), _string(block["name"]), block["input"])
    elif kind == "tool_result":
        if message.texts or "media" in message.sizes:
            raise ValueError("has a tool_result after other content; results must come first")
        message.add_output(_output(block["tool_use_id"], block.get("content"), block.get("is_error")))
    elif kind == "compaction":
        message.summary = block.get("content") or ""
        message.boundary = bool(message.summary or block.get("encrypted_content"))  # one with no content has failed
        message.add("brief", _opaque(block))
    else:
        message.add("media" if _is_media(block) else "other", _opaque(block))
        if kind.endswith(("_tool_use", "_tool_result")):
            message.server_calls ^= {str(block.get("tool_use_id") or block.get("id"))}


def _read_chat_fields(message: Message, data: Json) -> None:
    for call in data.get("tool_calls") or ():
        tool = call.get("custom") or call["function"]
        message.add_call(_string(call["id"]), _string(tool["name"]), tool.get("arguments", tool.get("input", "")))
        message.format = "chat"
    if tool := data.get("function_call"):
        message.add_call(_string(tool["name"]), tool["name"], tool.get("arguments", ""))
        message.format = "chat"
    if isinstance(thought := data.get("reasoning_content") or data.get("reasoning"), str):
        message.thoughts.append(thought)
        message.add("thinking", tokens.count(thought))


def _read_item(item: Json) -> Message:
    kind = _string(item["type"])
    message = Message("assistant", "responses")
    if kind.endswith("_call_output") or (kind == "tool_search_output" and item.get("call_id")):
        message.role = "tool"
        call, output = (
            item["id" if kind == "local_shell_call_output" else "call_id"],
            item.get("output", item.get("tools")),
        )
        if isinstance(output, str) or kind in ("function_call_output", "custom_tool_call_output"):
            message.add_output(_output(call, output))
        else:
            text = "[screenshot]" if _is_media(output) else dump(output)
            message.add_output(Output(call, text, _opaque(output), editable=False))
    elif kind in ("function_call", "custom_tool_call"):
        message.add_call(_string(item["call_id"]), _string(item["name"]), item.get("arguments", item.get("input", "")))
    elif kind.endswith("_call") and item.get("call_id"):
        message.add_call(
            item["call_id"], kind.removesuffix("_call"), item.get("action") or item.get("operation") or item
        )
    elif kind == "reasoning":
        message.thoughts = [part.get("text", "") for part in (item.get("summary") or []) + (item.get("content") or [])]
        readable = sum(map(tokens.count, message.thoughts))
        message.add("thinking", max(readable, _sealed(item.get("encrypted_content"))) + FRAME)
        message.leads = kind
    else:
        message.boundary = kind == "compaction"
        message.add("brief" if message.boundary else "other", _opaque(item) + FRAME)
        message.leads = "" if message.boundary else kind
    return message


def _output(call: object, content: object, failed: bool | None = None) -> Output:
    blocks = _blocks(content)
    parts = [_string(b["text"]) if b["type"] in _TEXT else dump(b) for b in blocks if not _is_media(b)]
    text = "\n".join(parts)
    media = sum(_opaque(block) for block in blocks if _is_media(block))
    return Output(_string(call), text, tokens.count(text), media, failed)


def _is_media(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") in _IMAGES + _FILES


def _sealed(data: object) -> int:
    """Encrypted text in base64 runs to about five characters a token."""
    return len(data) // 5 if isinstance(data, str) else 0


def _opaque(value: object) -> int:
    """A guess at the tokens of anything but plain text."""
    if isinstance(value, list):
        return sum(map(_opaque, value))
    if not isinstance(value, dict):
        return tokens.count(value) + 1 if isinstance(value, str) else 1
    if value.get("type") in _IMAGES:
        return IMAGE
    source = value.get("source")
    if value.get("type") in _FILES and not (isinstance(source, dict) and source.get("type") in ("text", "content")):
        return max(IMAGE, len(dump(value)) // 40)  # a page of PDF is some 60 KB and 2,000 tokens
    return sum(
        _sealed(item) if key.startswith(("encrypted", "signature")) else _opaque(item) for key, item in value.items()
    )
