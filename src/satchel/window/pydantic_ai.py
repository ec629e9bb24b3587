"""Window as a pydantic-ai capability: `Agent(model, capabilities=[WindowCapability(100_000)])`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from pydantic_ai import FunctionToolset, RetryModelRequest, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ModelContextWindowExceededError
from pydantic_ai.messages import BaseToolReturnPart, ModelMessage, ModelRequest, ModelResponse, UserPromptPart
from pydantic_ai.models import ModelRequestContext

from satchel.log.events import NoteKind
from satchel.window.compaction.texts import prompt
from satchel.window.conversations import Conversations
from satchel.window.formats.messages import Json
from satchel.window.window import Window

__all__ = ["WindowCapability"]

_CALLS = ("tool-call", "tool-search-call", "capability-load-call")
_BINDS_THINKING = (None, "anthropic", "bedrock")  # other providers need theirs back beside the calls that it led to
_EPOCH = datetime.fromtimestamp(0, UTC)  # so that the same view makes equal messages


class WindowCapability(AbstractCapability[Any]):
    """Fits each model request, and leaves the stored history whole. `options` are Window's."""

    def __init__(self, budget: int, *, tools: bool = True, **options: Any) -> None:
        self._conversations = Conversations(budget, options)
        self._toolset = self._tools() if tools else None
        self._asked: dict[str | None, Sequence[ModelMessage]] = {}  # the whole history of each request under way

    def window(self, conversation_id: str | None) -> Window:
        return self._conversations.get(str(conversation_id))

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return self._toolset

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        messages, parameters = request_context.messages, request_context.model_request_parameters
        system = [part.content for message in messages for part in message.parts if part.part_kind == "system-prompt"]
        system += [part.content for part in parameters.instruction_parts or ()]
        declared = [*parameters.function_tools, *parameters.output_tools]
        tools = [[tool.name, tool.description, tool.parameters_json_schema] for tool in declared]
        view = await self.window(ctx.conversation_id).afit(_convert(messages), system="\n\n".join(system), tools=tools)
        self._asked[ctx.conversation_id] = list(messages)
        return replace(request_context, messages=_restore(view, messages))

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        window = self.window(ctx.conversation_id)
        if asked := self._asked.pop(ctx.conversation_id, None):
            window.track(_convert([*asked, response]))
        window.record(response.usage, model=response.model_name or "")
        return response

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        self._asked.pop(ctx.conversation_id, None)
        if isinstance(error, ModelContextWindowExceededError):
            self.window(ctx.conversation_id).overflowed()
            if request_context.attempt == 1:
                raise RetryModelRequest from error
        raise error

    def _tools(self) -> FunctionToolset[Any]:
        def recall(ctx: RunContext[Any], query: str, line: int = 0, page: int = 1) -> str:
            return self.window(ctx.conversation_id).run_tool("recall", {"query": query, "line": line, "page": page})

        def note(ctx: RunContext[Any], text: str, kind: NoteKind = "finding") -> str:
            return self.window(ctx.conversation_id).run_tool("note", {"text": text, "kind": kind})

        return FunctionToolset([Tool(recall, description=prompt("recall")), Tool(note, description=prompt("note"))])


def _convert(messages: Sequence[ModelMessage]) -> list[Json]:
    """As Chat messages: one for a response, and one for each part of a request, its results first."""
    found = []
    for index, message in enumerate(messages):
        if isinstance(message, ModelResponse):
            calls: list[Any] = [part for part in message.parts if part.part_kind in _CALLS]
            content = [_block(part) for part in message.parts if part.part_kind not in _CALLS]
            made = [{"id": c.tool_call_id, "function": {"name": c.tool_name, "arguments": c.args or {}}} for c in calls]
            found.append({"role": "assistant", "content": content, "tool_calls": made, "origin": [index, 0]})
        else:
            items = [(_request_part(part), place) for place, part in enumerate(message.parts)]
            converted = [{**item, "origin": [index, place]} for item, place in items if item]
            found += sorted(converted, key=lambda item: item["role"] != "tool")
    return found


def _block(part: Any) -> Json:
    content = getattr(part, "content", None) or getattr(part, "args", "")
    if part.part_kind == "text":
        return {"type": "text", "text": content}
    if part.part_kind == "thinking":
        kind = "thinking" if part.provider_name in _BINDS_THINKING else "reasoning"
        return {"type": kind, "thinking": content, "signature": part.signature}
    if part.part_kind == "compaction":
        return {"type": "compaction", "content": content, "encrypted_content": part.encrypted_content}
    return {"type": "image"} if part.part_kind == "file" else {"type": "other", "content": str(content)}


def _request_part(part: Any) -> Json | None:
    """None for a part that sets the conversation up, such as a system prompt. Those always stay."""
    if isinstance(part, BaseToolReturnPart):
        content = [{"type": "text", "text": part.model_response_str()}, *({"type": "image"} for _ in part.files)]
        failed = part.outcome != "success" or None
        return {"role": "tool", "tool_call_id": part.tool_call_id, "content": content, "is_error": failed}
    if part.part_kind == "retry-prompt" and part.tool_name:
        return {"role": "tool", "tool_call_id": part.tool_call_id, "content": part.model_response(), "is_error": True}
    if part.part_kind in ("retry-prompt", "retry-feedback"):
        return {"role": "user", "content": f"<system-reminder>{part.content}</system-reminder>"}
    if part.part_kind == "compaction":
        return {"role": "user", "content": [_block(part)]}
    if isinstance(part, UserPromptPart):
        items = [part.content] if isinstance(part.content, str) else part.content
        return {"role": "user", "content": list(_user_blocks(items))}
    return None


def _user_blocks(items: Sequence[Any]) -> Iterator[Json]:
    for item in items:
        text = item if isinstance(item, str) else getattr(item, "content", None)
        if text is not None:
            yield {"type": "text", "text": str(text)}
        elif item.kind != "cache-point":
            yield {"type": "image"}


def _restore(view: Sequence[Json], messages: Sequence[ModelMessage]) -> list[ModelMessage]:
    parts: list[tuple[tuple[int, int], Any]] = [
        ((index, place), part)
        for index, message in enumerate(messages)
        if isinstance(message, ModelRequest)
        for place, part in enumerate(message.parts)
        if _request_part(part) is None
    ]
    # A text of Window's own goes just ahead of the message that follows it in the view.
    following = (len(messages), 0)
    for item in reversed(view):
        if "origin" in item:
            following = item["origin"][0], item["origin"][1]
            parts.insert(0, (following, _changed(item, messages[following[0]], following[1])))
        elif following[0] < len(messages) and isinstance(messages[following[0]], ModelRequest):
            parts.insert(0, (following, UserPromptPart(item["content"], timestamp=_EPOCH)))
        else:
            parts.insert(0, ((following[0], -1), ModelRequest([UserPromptPart(item["content"], timestamp=_EPOCH)])))
    parts.sort(key=lambda entry: entry[0])
    found: list[ModelMessage] = []
    for index, group in groupby(parts, key=lambda entry: entry[0][0]):
        held: list[Any] = [part for _, part in group]
        whole = isinstance(held[0], ModelRequest | ModelResponse)
        found += held if whole else [replace(messages[index], parts=held)]
    return found


def _changed(item: Json, message: Any, place: int) -> Any:
    """The response, or the request's part, as the view has it."""
    if isinstance(message, ModelResponse):
        if len(item["content"]) + len(item["tool_calls"]) == len(message.parts):
            return message
        return replace(message, parts=[part for part in message.parts if _block(part)["type"] != "thinking"])
    part, content = message.parts[place], item["content"]
    if item["role"] != "tool" or content == (_request_part(part) or {})["content"]:
        return part
    if part.part_kind not in ("tool-return", "retry-prompt"):
        return part  # the framework reads the others' content itself
    return replace(part, content=content if isinstance(content, str) else [content[0]["text"], *part.files])
