"""The tools, and which of them an agent gets."""

from satchel.agent.agent import Role
from satchel.agent.host import Host
from satchel.agent.instructions import system_prompt
from satchel.agent.tools import code, context, fetch, files, servers, shell
from satchel.agent.tools.subagents import subagent
from satchel.agent.tools.tool import Tool
from satchel.base.errors import SatchelError

LOOKING = (
    Tool(files.read, "read"),
    Tool(code.grep, "search"),
    Tool(code.code_map, "search", "map"),
    Tool(code.find, "search"),
    Tool(code.show, "read"),
)
READ_ONLY = (*LOOKING, Tool(context.recall, "search"))
ALL = (
    *READ_ONLY,
    Tool(files.edit, "edit"),
    Tool(files.write, "edit"),
    Tool(shell.shell, "shell"),
    Tool(fetch.fetch, "other"),
    Tool(context.note, "other"),
    Tool(context.todo, "plan"),
    Tool(context.skill, "other"),
    Tool(subagent, "subagent"),
    Tool(context.rewind, "other"),
)


def main_role(host: Host, *, read_only: bool = False) -> Role:
    system = system_prompt(host.folder)
    tools: tuple[Tool, ...] = READ_ONLY if read_only else ALL
    try:
        names = [] if read_only else list(host.servers.listed())
    except SatchelError as error:  # the agent is of use without them
        names = []
        host.display.progress(f"satchel: {error}")
    if names:
        system, tools = f"{system}\n\nMCP servers: {', '.join(names)}", (*tools, Tool(servers.mcp, "other"))
    return Role(system, tools, host.config.max_turns)
