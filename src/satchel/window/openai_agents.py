"""Window for the OpenAI Agents SDK: `RunConfig(call_model_input_filter=WindowFilter(100_000))`."""

import asyncio
from collections.abc import AsyncIterator, Callable, MutableMapping
from contextvars import ContextVar
from functools import partial
from itertools import count
from typing import Any

from agents import FunctionTool, Model, ModelResponse
from agents.run_config import CallModelData, ModelInputData
from agents.tool_context import ToolContext
from msgspec import Struct

from satchel.window import tools
from satchel.window.conversations import RETRIES, Conversation, Conversations
from satchel.window.errors import is_overflow
from satchel.window.formats.messages import Json
from satchel.window.window import Window

__all__ = ["WindowFilter"]

_STATE = "window_state"


class _Request(Struct):
    owner: "WindowFilter"
    conversation: Conversation
    history: list[Any]
    fixed: Json
    context: Any

    async def view(self) -> list[Any]:
        view = await self.conversation.window.afit(self.history, **self.fixed)
        await self.keep(None, "")
        return view

    async def keep(self, usage: object, model: str) -> None:
        state = await asyncio.to_thread(self.conversation.answered, self.history, usage, model)
        if isinstance(self.context, MutableMapping) and _STATE in self.context:
            self.context[_STATE] = state
        elif hasattr(self.context, _STATE):
            setattr(self.context, _STATE, state)


# A turn's model call and its tools run in tasks that descend from the one that called the filter.
_CURRENT: ContextVar[_Request | None] = ContextVar("request", default=None)


class WindowFilter:
    """Fits each model request, and leaves the stored history whole. `options` are Window's.

    The SDK does not tell a filter which conversation it serves, so a history belongs to the one that it continues.
    `conversation` names it from the run's context instead, which a session needs in order to survive a restart.
    A context that has a `window_state` key or attribute gets the state there.
    """

    def __init__(self, budget: int, *, conversation: Callable[[Any], str] | None = None, **options: Any) -> None:
        self._conversations = Conversations(budget, {"format": "responses", **options})
        self._name = conversation
        # A filter cannot add tools, so give these to the Agent.
        self.tools = [
            FunctionTool(
                tool["name"],
                tool["description"],
                tool["parameters"],
                partial(self._run_tool, tool["name"]),
                strict_json_schema=False,
            )
            for tool in tools.definitions("responses")
        ]

    def window(self, history: list[Any], context: Any = None) -> Window:
        return self._find(history, context, is_anyones=context is None).window

    def model(self, model: Model) -> Model:
        """A filter sees no reply. This model also records usage, and after an overflow asks again with less."""
        return _Retrying(model)

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        given = data.model_data
        functions = [tool for tool in data.agent.tools if isinstance(tool, FunctionTool)]
        declared = [[tool.name, tool.description, tool.params_json_schema] for tool in functions]
        conversation = await asyncio.to_thread(self._find, given.input, data.context)
        request = _Request(
            self, conversation, given.input, {"system": given.instructions, "tools": declared}, data.context
        )
        _CURRENT.set(request)
        return ModelInputData(input=await request.view(), instructions=given.instructions)

    def _find(self, history: list[Any], context: Any, *, is_anyones: bool = False) -> Conversation:
        stored = context.get(_STATE) if isinstance(context, MutableMapping) else getattr(context, _STATE, None)
        if self._name:
            found = self._conversations.get(self._name(context))
        else:
            found = self._conversations.identify(history, context, stored, is_anyones=is_anyones)
        found.restore(stored)
        return found

    async def _run_tool(self, name: str, context: ToolContext[Any], arguments: str) -> str:
        if (request := _CURRENT.get()) and request.owner is self and request.context is context.context:
            conversation, history = request.conversation, request.history
        else:  # the run was resumed at its tools
            conversation, history = self._find(context.turn_input, context.context), context.turn_input
        return await asyncio.to_thread(conversation.run_tool, history, name, arguments)


class _Retrying(Model):
    def __init__(self, inner: Model) -> None:
        self._inner, self.model = inner, getattr(inner, "model", "")
        for name in ("close", "get_default_model_settings", "get_live_input_mode", "get_retry_advice"):
            setattr(self, name, getattr(inner, name))

    async def get_response(self, system_instructions: str | None, input: Any, *rest: Any, **more: Any) -> ModelResponse:
        attempts = count()
        while True:
            try:
                response = await self._inner.get_response(system_instructions, input, *rest, **more)
            except Exception as error:
                input = await _smaller(error, next(attempts))
            else:
                await self._record(response.usage)
                return response

    async def stream_response(
        self, system_instructions: str | None, input: Any, *rest: Any, **more: Any
    ) -> AsyncIterator[Any]:
        attempts, has_begun = count(), False
        while True:
            try:
                async for event in self._inner.stream_response(system_instructions, input, *rest, **more):
                    has_begun |= event.type.startswith("response.output")  # what was shown cannot be taken back
                    if event.type == "response.completed":
                        await self._record(event.response.usage)
                    yield event
            except Exception as error:
                input = await _smaller(error, RETRIES if has_begun else next(attempts))
            else:
                return

    async def _record(self, usage: object) -> None:
        if request := _CURRENT.get():
            await request.keep(usage, str(self.model))


async def _smaller(error: Exception, attempt: int) -> list[Any]:
    if not (request := _CURRENT.get()) or attempt == RETRIES or not is_overflow(error):
        raise error
    request.conversation.window.overflowed()
    return await request.view()
