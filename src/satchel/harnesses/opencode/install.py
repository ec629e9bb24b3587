"""Where Satchel goes in OpenCode. The plugin declares the server and the subagent, so no settings file is edited."""

import os
from pathlib import Path

from satchel.hooks.explorer import EXPLORER
from satchel.install.entries import Entry, OwnFile
from satchel.install.setup import EXPLORER_PURPOSE, Setup, Target, explorer_prompt, template


class OpenCodeSetup(Setup):
    name = "opencode"
    options = ("code", "explore", "trim")

    def home(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser().absolute() / "opencode"

    def entries(self, target: Target) -> list[Entry]:
        plugin = template(
            "opencode/plugin.js",
            PROGRAM=target.program,
            OPTIONS=sorted(target.options),
            NAME=EXPLORER,
            PURPOSE=EXPLORER_PURPOSE,
            PROMPT=explorer_prompt(),
        )
        return [OwnFile(path=self.folder(target) / "plugins" / "satchel.js", text=plugin)]

    def advice(self, target: Target) -> list[str]:
        return [
            "OpenCode loads the plugin at its next start, and asks for no approval.",
            'If you have it ask before tools, this allows Satchel\'s:\n  "permission": {"satchel_*": "allow"}',
        ]


SETUP = OpenCodeSetup()
