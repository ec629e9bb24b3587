"""Amazon Bedrock's Converse messages, whose blocks each have one key that names their kind."""

from functools import partial

from satchel.base.text import decode
from satchel.window.formats.media import Media
from satchel.window.formats.messages import FRAME, Count, Json, Message, dump

_FILES = ("image", "document", "video", "audio")
_TEXT_FORMATS = ("txt", "md", "csv", "html")


def read(data: Json, count: Count) -> Message:
    if data["role"] not in ("user", "assistant", "system"):
        raise ValueError(f"has the unknown role {data['role']!r}")
    message = Message(data["role"], count, "bedrock")
    message.add(message.role, FRAME)
    for block in data["content"]:
        _read_block(message, block)
    return message


def drop_thinking(data: Json) -> bool:
    """Returns whether anything is left."""
    data["content"] = [block for block in data["content"] if "reasoningContent" not in block]
    return any("cachePoint" not in block for block in data["content"])


def _read_block(message: Message, block: Json) -> None:
    if "text" in block:
        message.add_text(block["text"])
    elif reasoning := block.get("reasoningContent"):
        readable = reasoning.get("reasoningText") or {}
        seal = readable.get("signature") or reasoning.get("redactedContent")
        message.add_thought(readable.get("text", ""), seal, bound=bool(seal))
    elif call := block.get("toolUse"):
        message.add_call(
            call["toolUseId"], call["name"], call["input"], on_server=call.get("type") == "server_tool_use"
        )
    elif result := block.get("toolResult"):
        _add_result(message, result)
    elif cited := block.get("citationsContent"):
        message.add_text("".join(part["text"] for part in cited.get("content") or ()))
        message.add("other", message.count(dump(cited.get("citations"))))
    elif block.keys() & _FILES:
        put = partial(_put_text, block) if message.role == "user" else None
        message.add_output("attachment", "", [_part(block)], put, name=block.get("document", {}).get("name", ""))
        message.outputs[-1].load["documents"] = int("document" in block)  # a text one counts against the limit too
    elif "cachePoint" not in block:
        message.add("other", message.count(dump(block)))


def _part(block: Json) -> str | Media:
    kind = next((kind for kind in _FILES if kind in block), None)
    if kind is None:
        return block["text"] if "text" in block else dump(block.get("json", block))
    source = block[kind]["source"]
    file = Media(f"{kind}/", source.get("bytes", ""))
    if file.data and block[kind].get("format") in _TEXT_FORMATS:
        return decode(file.content())
    return source.get("text") or "\n".join(part["text"] for part in source.get("content", ())) or file


def _add_result(message: Message, result: Json) -> None:
    blocks = result["content"]
    parts = [_part(block) for block in blocks]

    def put(text: str, media: bool) -> None:
        kept = (block for block, part in zip(blocks, parts, strict=True) if media and isinstance(part, Media))
        result["content"] = [{"text": text}, *kept]

    failed = {"error": True, "success": False}.get(result.get("status", ""))
    message.add_output(
        "server" if message.role == "assistant" else "tool", result["toolUseId"], parts, put, failed=failed
    )


def _put_text(block: Json, text: str, _: bool) -> None:
    block.clear()
    block["text"] = text
