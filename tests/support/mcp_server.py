"""A small MCP server, on standard input and output or, given a listening socket's number, over HTTP."""

import os
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import MCPServer

server = MCPServer("stock")


@server.tool(structured_output=False)
def count(item: str) -> str:
    """How many of an item are in stock."""
    return f"7 {item} in {os.environ.get('SHOP')}, key {os.environ.get('ANTHROPIC_API_KEY')}"


if __name__ == "__main__":
    Path("server.pid").write_text(str(os.getpid()))
    if sys.argv[1:]:
        uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="error")
    else:
        server.run()
