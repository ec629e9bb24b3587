import asyncio
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.provider import call, say

from satchel.agent.approvals import Approvals, RefusedError
from satchel.agent.servers import Servers

SERVER = ["-P", str(Path(__file__).parents[1] / "support" / "mcp_server.py")]
STOCK = {"command": sys.executable, "args": SERVER, "env": {"SHOP": "${TOWN:-Leeds}"}}
COUNT = call("mcp", server="stock", tool="count", arguments={"item": "hats"})


def offer(repo, encoding="utf-8", **servers):
    (repo / ".mcp.json").write_text(json.dumps({"mcpServers": servers}), encoding=encoding)


def test_a_server_is_listed_called_and_stopped(satchel, repo, model):
    offer(repo, "utf-8-sig", stock=STOCK, satchel={"command": "satchel"})
    provider = model([call("mcp", server="stock"), COUNT, call("mcp", server="stock", tool="sell"), say("Seven.")])
    assert satchel("chat", "-p", "Count hats", "--allow", "mcp").stdout == "Seven.\n"
    first, listed, counted, failed = provider.requests
    assert first.system.endswith("MCP servers: stock") and "in stock" not in json.dumps(first.body)
    assert "count: How many of an item" in listed.results[0] and '"item"' in listed.results[0]
    assert counted.results == ["7 hats in Leeds, key None"]
    assert "sell" in failed.results[0] and failed.body["messages"][-1]["content"][0]["is_error"]
    with pytest.raises(ProcessLookupError):
        os.kill(int((repo / "server.pid").read_text()), 0)


def test_a_server_over_http(satchel, repo, model):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        offer(repo, stock={"type": "http", "url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"})
        with subprocess.Popen(
            [sys.executable, *SERVER, str(listener.fileno())], pass_fds=[listener.fileno()]
        ) as server:
            try:
                provider = model([COUNT, say("Seven.")])
                satchel("chat", "-p", "Count hats", "--yes")
            finally:
                server.kill()
    assert provider.requests[1].results == ["7 hats in None, key None"]


def test_the_user_is_shown_the_variables_that_a_server_would_get(repo):
    offer(repo, stock={"command": "true", "env": {"MODE": "live"}, "headers": {"MODE": "test"}})
    shown = []

    async def refuse(permission, detail):
        shown.append(detail)
        return "no"

    with pytest.raises(RefusedError):
        asyncio.run(Servers(repo, {}, Approvals([], ask=refuse)).client("stock"))
    assert shown == ["Start the MCP server stock: MODE=live true"]


def test_nothing_starts_without_approval(satchel, repo, model):
    offer(repo, stock={"command": "touch", "args": ["started"]})
    provider = model([COUNT, say("I may not.")])
    satchel("chat", "-p", "Count hats", "--allow", "edit")
    assert "--allow mcp" in provider.requests[1].results[0] and not (repo / "started").exists()


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "./missing"}, "No such file"),
        ({"command": "true"}, "did not start"),
        ({"command": "true", "args": ["${ANTHROPIC_API_KEY}"]}, "ANTHROPIC_API_KEY is not set, or is kept"),
        ({"args": "one"}, "Expected `array`"),
    ],
)
def test_a_broken_server_is_an_error_for_the_model(satchel, repo, model, entry, cause):
    offer(repo, stock=entry)
    provider = model([COUNT, say("It is broken.")])
    assert satchel("chat", "-p", "Count hats", "--yes").returncode == 0
    assert cause in provider.requests[1].results[0]


def test_a_broken_file_is_named_and_the_chat_goes_on(satchel, repo, model):
    (repo / ".mcp.json").write_text("{")
    provider = model([say("Hello.")])
    assert ".mcp.json cannot be read" in satchel("chat", "-p", "Go").stderr
    assert "mcp" not in provider.requests[0].tools
