"""`satchel chat`."""

import sys
from pathlib import Path

import click

from satchel.base.errors import SatchelError
from satchel.base.text import decode
from satchel.cli.options import budget_option, json_option, print_json, yes_option

PERMISSIONS = ("edit", "shell", "fetch", "mcp")
EXAMPLES = """\b
Examples:
  satchel chat
  satchel chat --resume                       go on with the latest chat here
  satchel chat -p "Why does @cart.py#40-60 round twice?"
  satchel chat -p "Fix the failing test" --allow edit --allow shell --max-cost 2
"""


@click.command("chat", epilog=EXAMPLES)
@click.option("-p", "--prompt", help="Work on this without a terminal, and print the answer. - reads it from stdin.")
@click.option("--resume", is_flag=False, flag_value="", metavar="[SESSION]", help="Go on with a chat, or the latest.")
@click.option("--model", help="The model to use.")
@click.option("--allow", multiple=True, type=click.Choice(PERMISSIONS), help="Do this without asking. Repeatable.")
@yes_option("Allow all of these. The shell is not a sandbox.")
@budget_option(None, "At most this many tokens a request, such as 50k.  [default: what the model takes]")
@click.option("--max-turns", type=click.IntRange(1), metavar="N", help="Model requests for one prompt.  [default: 500]")
@click.option("--max-cost", type=click.FloatRange(0.000001), metavar="USD", help="Stop once this much is spent.")
@json_option
def command(
    prompt: str | None, resume: str | None, allow: tuple[str, ...], yes: bool, as_json: bool, **limits: object
) -> int:
    """Work with Satchel's own coding agent.

    It needs ANTHROPIC_API_KEY or OPENAI_API_KEY, or OPENAI_BASE_URL for a local server. It asks before commands, edits,
    fetches and MCP calls. With -p it cannot ask, and so refuses what is not allowed; it exits 1 without an answer.
    """
    import msgspec

    from satchel.agent.config import choose_api, load_config
    from satchel.agent.display import Display, Progress

    config = load_config(**limits)
    config = msgspec.structs.replace(config, allow=PERMISSIONS if yes else config.allow + allow)
    choose_api(config)  # say what is missing before the slow imports
    if prompt is None and (as_json or not (sys.stdin.isatty() and sys.stdout.isatty())):
        raise SatchelError(f"{'--json is for a single run' if as_json else 'There is no terminal'}. Pass -p PROMPT.")
    prompt = decode(sys.stdin.buffer.read()).replace("\r\n", "\n") if prompt == "-" else prompt
    if prompt is not None and not prompt.strip() and resume is None:
        raise SatchelError("The prompt is empty. Say what to do.")
    from satchel.agent.chat.program import chat

    display = None if prompt is None else Progress() if as_json else Display()
    outcome, session = chat(config, Path.cwd(), display, prompt, resume)
    if as_json:
        print_json({"session": session, **msgspec.structs.asdict(outcome)})
    elif session and prompt is None:
        click.echo(f"satchel chat --resume {session}", err=True)
    return 1 if outcome.error and prompt is not None else 0
