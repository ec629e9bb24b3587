"""What sets one kind of agent apart from another, and the window that each gets."""

from collections.abc import Awaitable, Callable

from msgspec import Struct, structs

from satchel import Window
from satchel.agent.config import COMPACT_AT, parse_threshold
from satchel.agent.host import Host
from satchel.agent.models.api import Client, Json, Request, user_message
from satchel.agent.prompts import prompt, tool_descriptions
from satchel.agent.tools.tool import Tool
from satchel.base.errors import SatchelError
from satchel.harnesses.instructions.loading import compact_instructions
from satchel.window.compaction.policy import THRESHOLD
from satchel.window.journal import Thread


class Role(Struct, frozen=True):
    system: str
    tools: tuple[Tool, ...]
    turns: int  # model requests for one prompt
    must_answer: bool = False  # tools are off in the last of them
    calls: int = 64  # in one turn

    def definitions(self, client: Client) -> list[Json]:
        return [client.tool(tool.name, tool_descriptions()[tool.name], tool.schema()) for tool in self.tools]


def open_window(host: Host, role: Role, name: str) -> Window:
    window = Window(
        host.budget,
        format=host.model.api,
        session=Thread(host.log, host.session, name),
        root=host.root,
        actions={tool.name: tool.action for tool in role.tools},
        summarizer=summarizer(host) if host.config.cheap_model else None,
        compact_instructions=compact_instructions(host.folder),
    )
    window.threshold = min(int(host.budget * THRESHOLD), COMPACT_AT)
    if host.config.autocompact is not None:
        set_threshold(window, host.config.autocompact)
    return window


def set_threshold(window: Window, value: int | str) -> None:
    threshold = parse_threshold(value)
    if threshold and threshold > window.budget:
        raise SatchelError(f"A request holds at most {window.budget:,} tokens. Compact below that, or raise --budget.")
    window.auto_compact, window.threshold = threshold is not None, threshold or window.threshold


def summarizer(host: Host) -> Callable[[str], Awaitable[str]]:
    model = structs.replace(host.model, name=host.config.cheap_model or host.model.name)

    async def summarize(text: str) -> str:
        return await host.ask_aside(Request(prompt("summarizer"), [user_message(text)]), model)

    return summarize
