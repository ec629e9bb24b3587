"""Starting a harness on a first prompt."""

import shutil

from satchel.base.errors import SatchelError
from satchel.harnesses.registry import TITLES

_BEFORE_PROMPT = {"claude": [], "codex": [], "opencode": ["--prompt"], "gemini": ["--prompt-interactive"]}
# With no terminal, each has a mode that does one turn and exits.
_BEFORE_PROMPT_HEADLESS = {"claude": ["-p"], "codex": ["exec"], "opencode": ["run"], "gemini": ["--prompt"]}


def launch_command(harness: str, prompt: str, *, interactive: bool) -> list[str]:
    program = shutil.which(harness)
    if program is None:
        raise SatchelError(f"{TITLES[harness]} is not on PATH. Install it, or use --output and open that file in it.")
    if program.lower().endswith((".cmd", ".bat")):  # cmd.exe would read the prompt as commands
        raise SatchelError(f"{program} cannot be given a prompt safely. Use --next, and then start it yourself.")
    return [program, *(_BEFORE_PROMPT if interactive else _BEFORE_PROMPT_HEADLESS)[harness], prompt]
