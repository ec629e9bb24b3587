"""Where Satchel goes in Claude Code's settings."""

import json
import os
from pathlib import Path

from satchel.base.project import folder_key
from satchel.base.text import decode
from satchel.hooks.explorer import EXPLORER
from satchel.install.entries import OWN_FILE_MARK, Entry, OwnFile, Setting, Switch
from satchel.install.program import command_line, program_of
from satchel.install.setup import Obstacle, Setup, Target, explorer, setting, template


class ClaudeSetup(Setup):
    name = "claude"
    options = ("code", "explore", "statusline", "instant", "trim")

    def home(self) -> Path:
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute()

    def folder(self, target: Target) -> Path:
        """Claude Code reads the main checkout's personal settings and agents in every worktree."""
        return self.home() if target.user else target.main_root / ".claude"

    def hook_line(self, target: Target) -> str:
        return command_line(target.program, "hook", self.name)  # on Windows it runs hooks in Git Bash

    def load(self, data: bytes) -> object:
        return json.loads(decode(data))

    def entries(self, target: Target) -> list[Entry]:
        folder = self.folder(target)
        settings = folder / ("settings.json" if target.user else "settings.local.json")
        # A project's personal servers are kept in the user's state file; `.mcp.json` is the team's.
        scope = () if target.user else ("projects", target.main_root.as_posix())
        status = {"type": "command", "command": command_line(target.program, "statusline")}
        agent = explorer("claude/explore.md", target)
        return [
            self.hook(target, settings, "SessionStart"),
            self.hook(target, settings, "PreCompact"),
            self.hook(target, settings, "SubagentStart"),
            self.hook(target, settings, "SubagentStop"),
            self.hook(target, settings, "PostToolUse", "Bash|Grep", option="trim"),
            Setting(path=settings, option="statusline", keys=("statusLine",), verb="statusline", value=status),
            Setting(path=self._state(), keys=(*scope, "mcpServers", "satchel"), verb="mcp", value=target.server()),
            OwnFile(path=folder / "agents" / f"{EXPLORER}.md", option="explore", text=agent),
            *_instant(self.home() / "skills", settings, target),
        ]

    def withheld(self, target: Target) -> dict[str, str]:
        for path in self._settings(target)[: 1 if target.user else None]:
            own = setting(path, "statusLine")
            if own and not (isinstance(own, dict) and program_of(own.get("command"), "statusline")):
                return {"statusline": f"Your status line in {path} is kept. It can call `satchel statusline` itself."}
        return {}

    def advice(self, target: Target) -> list[str]:
        return [
            "Claude Code asks once whether you trust this folder, and runs no hook until you do.",
            'It asks before each of Satchel\'s tools. To allow them, add to "permissions" in its settings:\n'
            '  "allow": ["mcp__satchel", "mcp__satchel-code", "Bash(satchel recall *)", "Bash(satchel note *)"]',
        ]

    def obstacles(self, target: Target) -> list[Obstacle]:
        switches = {path: setting(path, "disableAllHooks") for path in self._settings(target)}
        deciding = [path for path, disabled in switches.items() if disabled is not None]
        if deciding and switches[deciding[-1]]:
            return [Obstacle(f"{deciding[-1]} sets disableAllHooks", "Remove that setting.")]
        folders = [Path.cwd(), target.main_root, *target.project.root.parents, target.project.root]
        if any(setting(self._state(), "projects", one.as_posix(), "hasTrustDialogAccepted") for one in folders):
            return []
        detail = "this folder is not trusted yet, so only `claude -p` runs the hooks"
        return [Obstacle(detail, "Start `claude` here and trust it.", is_certain=False)]

    def _settings(self, target: Target) -> list[Path]:
        """Weakest first."""
        personal = [root / ".claude" / "settings.local.json" for root in (target.project.root, target.main_root)]
        return [self.home() / "settings.json", target.project.root / ".claude" / "settings.json", *personal]

    def _state(self) -> Path:
        return (self.home() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"


def _instant(skills: Path, settings: Path, target: Target) -> list[Entry]:
    """A hook module has to be in a plugin. One among the user's skills needs no marketplace, and loads in `-p` too."""
    name = "satchel" if target.user else f"satchel-{folder_key(target.main_root)[-12:]}"
    about = f"Compacts from Satchel's log, with no model call. {OWN_FILE_MARK} --instant."
    manifest = {"name": name, "description": about, "defaultEnabled": False}
    texts = {
        ".claude-plugin/plugin.json": json.dumps(manifest, indent=2) + "\n",
        "hooks/hooks.json": json.dumps({"description": about, "modules": ["./instant.js"]}, indent=2) + "\n",
        "hooks/instant.js": template("claude/instant.js", PROGRAM=target.program),
    }
    return [
        Switch(path=settings, option="instant", keys=("enabledPlugins", f"{name}@skills-dir")),
        *(OwnFile(path=skills / name / file, option="instant", text=text) for file, text in texts.items()),
    ]


SETUP = ClaudeSetup()
