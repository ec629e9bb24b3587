"""Window as a plugin for Google's ADK: `App(name=..., root_agent=agent, plugins=[WindowPlugin(100_000)])`."""

import asyncio
import json
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext
from google.genai import types

from satchel.window import tools
from satchel.window.conversations import RETRIES, Conversation, Conversations, changes
from satchel.window.errors import is_overflow
from satchel.window.formats.messages import Json
from satchel.window.window import Window

__all__ = ["WindowPlugin"]


class WindowPlugin(BasePlugin):
    """Fits each model request, and leaves the session's events whole. `options` are Window's.

    A conversation is one agent's part of a session. Its state goes into the session's state.
    """

    def __init__(self, budget: int, *, tools: bool = True, **options: Any) -> None:
        super().__init__("satchel_window")
        self._conversations = Conversations(budget, {"format": "gemini", **options})
        self._adds_tools = tools

    def window(self, app_name: str, user_id: str, session_id: str, agent_name: str) -> Window:
        return self._conversations.get(json.dumps([app_name, user_id, session_id, agent_name])).window

    async def before_model_callback(self, *, callback_context: CallbackContext, llm_request: LlmRequest) -> None:
        conversation = await asyncio.to_thread(self._find, callback_context)
        conversation.history = history = list(llm_request.contents)
        if self._adds_tools:
            declared = tools.definitions("gemini")[0]["function_declarations"]
            llm_request.append_tools([_Tool(one, conversation, history) for one in declared])
        await _fit(conversation, llm_request)

    async def after_model_callback(self, *, callback_context: CallbackContext, llm_response: LlmResponse) -> None:
        if llm_response.partial:
            return
        conversation, model = self._find(callback_context), llm_response.model_version or ""
        # The reply is taken in with the next request, as ADK has by then stored it.
        state = await asyncio.to_thread(conversation.answered, conversation.history, llm_response.usage_metadata, model)
        for name, value in changes(state, _stored(callback_context)).items():
            callback_context.state[_prefix(callback_context) + name] = value

    async def on_model_error_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest, error: Exception
    ) -> LlmResponse | None:
        """ADK cannot be told to ask again, so this asks the agent's model itself, without streaming."""
        agent, conversation = callback_context.get_invocation_context().agent, self._find(callback_context)
        for _ in range(RETRIES):
            if not (is_overflow(error) and isinstance(agent, LlmAgent)):
                break
            conversation.window.overflowed()
            await _fit(conversation, llm_request)
            try:
                return [response async for response in agent.canonical_model.generate_content_async(llm_request)][-1]
            except Exception as again:
                error = again
        return None

    def _find(self, context: CallbackContext) -> Conversation:
        session = context.session
        conversation = self._conversations.get(
            json.dumps([session.app_name, session.user_id, session.id, context.agent_name])
        )
        conversation.restore(_stored(context))
        return conversation


class _Tool(BaseTool):
    """It is made for one request, and sees that request's history alone."""

    def __init__(self, declared: Json, conversation: Conversation, history: list[types.Content]) -> None:
        super().__init__(name=declared["name"], description=declared["description"])
        self._declared, self._conversation, self._history = declared, conversation, history

    def _get_declaration(self) -> types.FunctionDeclaration:
        return types.FunctionDeclaration(**self._declared)

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> str:
        return await asyncio.to_thread(self._conversation.run_tool, self._history, self.name, args)


async def _fit(conversation: Conversation, request: LlmRequest) -> None:
    config = request.config
    view = await conversation.window.afit(conversation.history, system=config.system_instruction, tools=config.tools)
    request.contents = [types.Content.model_validate(content) for content in view]


def _prefix(context: CallbackContext) -> str:
    return f"window_state.{context.agent_name}."


def _stored(context: CallbackContext) -> Json:
    prefix = _prefix(context)
    return {key.removeprefix(prefix): value for key, value in context.state.to_dict().items() if key.startswith(prefix)}
