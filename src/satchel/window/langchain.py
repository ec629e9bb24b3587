"""Window as LangChain middleware: `create_agent(model, tools, middleware=[WindowMiddleware(100_000)])`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from satchel.log.events import NoteKind
from satchel.window.compaction.texts import prompt
from satchel.window.conversations import Conversations
from satchel.window.formats.content import THINKING
from satchel.window.formats.messages import Json
from satchel.window.window import Window

__all__ = ["WindowMiddleware"]

_ROLES = {"human": "user", "system": "system", "ai": "assistant", "AIMessageChunk": "assistant", "tool": "tool"}
_CALL_BLOCKS = ("tool_use", "tool_call", "function_call", "custom_tool_call")  # `tool_calls` repeats these


class WindowMiddleware(AgentMiddleware[Any, Any]):
    """Fits each model request, and leaves the stored history whole. `options` are Window's.

    A conversation is a thread, or without one, the messages that began with the same first message.
    """

    def __init__(self, budget: int, *, tools: bool = True, **options: Any) -> None:
        self._conversations = Conversations(budget, options)
        self.tools = self._tools() if tools else []

    def window(self, thread_id: object) -> Window:
        return self._conversations.get(str(thread_id))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        window, messages, fixed = self._prepare(request)
        try:
            response = handler(_with_view(request, window.fit(messages, **fixed)))
        except ContextOverflowError:
            window.overflowed()
            response = handler(_with_view(request, window.fit(messages, **fixed)))
        return _record(window, request, response)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        window, messages, fixed = self._prepare(request)
        try:
            response = await handler(_with_view(request, await window.afit(messages, **fixed)))
        except ContextOverflowError:
            window.overflowed()
            response = await handler(_with_view(request, await window.afit(messages, **fixed)))
        return _record(window, request, response)

    def _prepare(self, request: ModelRequest[Any]) -> tuple[Window, list[Json], Json]:
        fixed = {
            "system": request.system_message and _content(request.system_message),
            "tools": [item if isinstance(item, dict) else convert_to_openai_tool(item) for item in request.tools],
        }
        return self._find(request.runtime, request.state), _convert(request.messages), fixed

    def _find(self, runtime: Any, state: Any) -> Window:
        thread = getattr(getattr(runtime, "execution_info", None), "thread_id", None)
        return self.window(thread or next((message.id for message in state["messages"]), ""))

    def _tools(self) -> list[BaseTool]:
        @tool(description=prompt("recall"))
        def recall(query: str, runtime: ToolRuntime[Any, Any], line: int = 0, page: int = 1) -> str:
            return self._find(runtime, runtime.state).run_tool("recall", {"query": query, "line": line, "page": page})

        @tool(description=prompt("note"))
        def note(text: str, runtime: ToolRuntime[Any, Any], kind: NoteKind = "finding") -> str:
            return self._find(runtime, runtime.state).run_tool("note", {"text": text, "kind": kind})

        return [recall, note]


def _content(message: BaseMessage) -> str | list[Json]:
    if isinstance(message.content, str):
        return message.content
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in message.content]
    return [{**block, "type": _kind(message, block)} for block in blocks if block.get("type") not in _CALL_BLOCKS]


def _kind(message: BaseMessage, block: Json) -> str:
    kind = str(block.get("type"))
    is_claude = message.response_metadata.get("model_provider") == "anthropic"
    return "thinking" if kind == "reasoning" and is_claude else kind  # as LangChain's standard blocks call it


def _convert(messages: Sequence[BaseMessage]) -> list[Json]:
    """As Chat messages, each with its index, by which it is found again."""
    found = []
    for index, message in enumerate(messages):
        role = _ROLES.get(message.type) or getattr(message, "role", "user")
        item: Json = {"role": role, "content": _content(message), "origin": index}
        if isinstance(message, ToolMessage):
            item |= {"tool_call_id": message.tool_call_id, "is_error": message.status == "error" or None}
        elif isinstance(message, AIMessage):
            answered = {getattr(later, "tool_call_id", None) for later in messages[index + 1 : index + 50]}
            calls = [*message.tool_calls, *(call for call in message.invalid_tool_calls if call["id"] in answered)]
            item["tool_calls"] = [
                {"id": call["id"], "function": {"name": call["name"] or "", "arguments": call["args"]}}
                for call in calls
            ]
        found.append(item)
    return found


def _with_view(request: ModelRequest[Any], view: Sequence[Json]) -> ModelRequest[Any]:
    return request.override(messages=[_restore(item, request.messages) for item in view])


def _restore(item: Json, messages: Sequence[AnyMessage]) -> AnyMessage:
    if "origin" not in item:
        return HumanMessage(item["content"])
    message: AnyMessage = messages[item["origin"]]
    if item["content"] == _content(message):
        return message
    if isinstance(message, ToolMessage):
        return message.model_copy(update={"content": item["content"]})
    content = [block for block in message.content if isinstance(block, str) or _kind(message, block) not in THINKING]
    return message.model_copy(update={"content": content})


def _record(window: Window, request: ModelRequest[Any], response: ModelResponse[Any]) -> ModelResponse[Any]:
    window.track(_convert([*request.messages, *response.result]))
    for message in response.result:
        if isinstance(message, AIMessage):
            window.record(message.usage_metadata, model=message.response_metadata.get("model_name", ""))
    return response
