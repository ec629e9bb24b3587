"""`satchel mcp`."""

import click


@click.command("mcp", epilog="\b\nExample:\n  satchel mcp --code")
@click.option("--code", is_flag=True, help="Also serve map, find and show.")
def command(code: bool) -> None:
    """Serve brief, recall, why and note to an agent over MCP, on standard input and output."""
    from satchel.mcp.server import serve

    serve(code=code)
