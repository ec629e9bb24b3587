"""The tools, and which of them an agent gets."""

from satchel.agent.agent import Role
from satchel.agent.host import Host
from satchel.agent.instructions import system_prompt
from satchel.agent.tools import code, context, fetch, files, shell
from satchel.agent.tools.subagents import subagent
from satchel.agent.tools.tool import Tool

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
    return Role(system_prompt(host.folder), READ_ONLY if read_only else ALL, host.config.max_turns)
