"""The project's MCP servers. Each starts when it is first used, and only with approval: a repository names them."""

import asyncio
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct, field

from satchel.agent.approvals import Approvals
from satchel.base.errors import SatchelError
from satchel.base.text import one_line, read_text

if TYPE_CHECKING:
    from mcp import Client

FILE = ".mcp.json"
START_SECONDS = 120  # `npx` may have to download it
CALL_SECONDS = 600


class Server(Struct, frozen=True, omit_defaults=True):
    type: Literal["stdio", "http", "streamable-http", "sse", ""] = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}

    @property
    def values(self) -> dict[str, str]:
        """What it is given, and so what the user approves: headers for an address, or variables for a command."""
        return self.headers if self.url else self.env


class _File(Struct):
    servers: dict[str, Any] = field(name="mcpServers", default_factory=dict)


class Servers:
    def __init__(self, root: Path, env: Mapping[str, str], approvals: Approvals) -> None:
        self._root, self._env, self._approvals = root, env, approvals
        self._clients: dict[str, Client] = {}
        self._holders: list[asyncio.Task[None]] = []
        self._closing = asyncio.Event()
        self._starting = asyncio.Lock()

    def listed(self) -> dict[str, Any]:
        """Satchel's own is left out, since the agent has its tools already."""
        path = self._root / FILE
        try:
            servers = msgspec.json.decode(read_text(path), type=_File).servers if path.is_file() else {}
        except (msgspec.DecodeError, RecursionError) as error:
            raise SatchelError(f"{path} cannot be read: {error}. Correct it.") from error
        return {name: entry for name, entry in servers.items() if name != "satchel"}

    async def client(self, name: str) -> "Client":
        async with self._starting:
            if name not in self._clients:
                self._clients[name] = await self._start(name)
        return self._clients[name]

    async def close(self) -> None:
        self._closing.set()
        await asyncio.gather(*self._holders, return_exceptions=True)

    async def _start(self, name: str) -> "Client":
        if name not in (listed := self.listed()):
            raise SatchelError(f"There is no MCP server {name}. The project has: {', '.join(listed) or 'none'}.")
        try:
            server = msgspec.convert(listed[name], Server)
        except msgspec.ValidationError as error:
            raise SatchelError(f"{FILE}, server {name}: {error}. The user has to correct that.") from error
        # Variables are shown unexpanded, so the user sees which of theirs the server would get.
        passed = [f"{key}={value}" for key, value in server.values.items()]
        shown = shlex.join([*passed, server.url or server.command, *server.args])
        await self._approvals.require("mcp", f"Start the MCP server {name}: {shown}")
        ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._holders.append(holder := asyncio.create_task(self._hold(server, ready)))
        try:
            either: list[asyncio.Future[Any]] = [ready, holder]
            await asyncio.wait(either, timeout=START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not ready.done():
                holder.cancel()
        if ready.done():
            return ready.result()
        cause = holder.exception() if holder.done() else f"it gave no answer in {START_SECONDS} s"
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        raise SatchelError(f"The MCP server {name} did not start: {one_line(str(cause), 300)}. Check it in {FILE}.")

    async def _hold(self, server: Server, ready: "asyncio.Future[Client]") -> None:
        """The SDK must leave a connection in the task that entered it."""
        from mcp import Client

        async with AsyncExitStack() as stack:
            transport = await self._transport(server, stack)
            ready.set_result(await stack.enter_async_context(Client(transport, read_timeout_seconds=CALL_SECONDS)))
            await self._closing.wait()

    async def _transport(self, server: Server, stack: AsyncExitStack) -> Any:
        from httpx2 import AsyncClient
        from mcp import StdioServerParameters, stdio_client
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client

        values = {key: self._expand(value) for key, value in server.values.items()}
        if server.type == "sse":
            return sse_client(self._expand(server.url), values)
        if server.url:
            http = await stack.enter_async_context(AsyncClient(headers=values, timeout=CALL_SECONDS))
            return streamable_http_client(self._expand(server.url), http_client=http)
        command, *args = map(self._expand, [server.command, *server.args])
        program = StdioServerParameters(command=command, args=args, env={**self._env, **values}, cwd=self._root)
        return stdio_client(program, stack.enter_context(Path(os.devnull).open("w")))

    def _expand(self, text: str) -> str:
        """`${NAME}` and `${NAME:-default}`, from the environment that commands get, which holds no model key."""

        def value(match: re.Match[str]) -> str:
            if (found := self._env.get(match[1]) or match[2]) is None:
                raise SatchelError(f"the variable {match[1]} is not set, or is kept from commands")
            return found

        return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", value, text)
