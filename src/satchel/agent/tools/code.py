"""Looking for code."""

import asyncio
import os
from contextlib import suppress

from satchel.agent.agent import Agent
from satchel.base.errors import NotFoundError, SatchelError
from satchel.base.text import shorten
from satchel.code import show as showing
from satchel.code.find import search as finding
from satchel.code.map import skeleton as mapping

MATCHES = 100


async def grep(agent: Agent, pattern: str, path: str = ".") -> str:
    """Git's grep is always there, knows what is ignored, follows no links, and works outside a repository too."""
    host = agent.host
    target = agent.touch(path)
    scope = ["--untracked"] if (host.root / ".git").exists() else ["--no-index", "--exclude-standard"]
    command = ["git", "-c", "core.quotepath=off", "grep", "--no-color", "-nIP", *scope, "-e", pattern, "--"]
    text, code = await host.shell.execute([*command, os.path.relpath(target, host.folder)], 30)
    if code not in (0, 1):
        raise SatchelError(text if code else "The search took more than 30 s. Narrow it.")
    lines = text.split("\n")
    more = [f"[More than {MATCHES} matches. Narrow the pattern or the path.]"] if len(lines) > MATCHES else []
    return "\n".join([shorten(line, 300) for line in lines[:MATCHES]] + more) or "No matches."


async def code_map(agent: Agent, path: str = "") -> str:
    focus = [str(agent.touch(path))] if path else []
    return await asyncio.to_thread(mapping.code_map, agent.host.folder, focus, _share(agent, 1500))


async def find(agent: Agent, query: str, page: int = 1) -> str:
    try:
        return await asyncio.to_thread(finding.find, agent.host.folder, query, _share(agent, 2000), page=max(page, 1))
    except NotFoundError as error:
        return str(error)


async def show(agent: Agent, target: str) -> str:
    with suppress(SatchelError):  # it may name a symbol, and no file
        agent.touch(target.partition(":")[0].partition("#")[0])
    return await asyncio.to_thread(showing.show, agent.host.folder, [target], _share(agent, 6000))


def _share(agent: Agent, tokens: int) -> int:
    return min(tokens, max(agent.window.budget // 8, 200))
