"""What every harness provides so that Satchel can be installed in it."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from msgspec import Struct

from satchel.base import saving
from satchel.base.errors import SatchelError
from satchel.base.project import Project
from satchel.harnesses import registry
from satchel.hooks.explorer import EXPLORER
from satchel.install import jsonc
from satchel.install.entries import Entry, Hook
from satchel.install.program import command_line

EXPLORER_PURPOSE = "Finds where and how something is done in this codebase. Read-only; reports briefly, with file:line."


class Target(Struct, frozen=True):
    """Where to install, and what the entries run."""

    project: Project
    user: bool
    program: list[str]
    options: frozenset[str] = frozenset()

    @property
    def main_root(self) -> Path:
        """The repository's main checkout, when this is a linked worktree."""
        shared = self.project.git_dir
        return shared.parent if shared and shared.name == ".git" else self.project.root

    def server(self, *, code: bool = False) -> dict[str, Any]:
        flags = ["--code"] if code or "code" in self.options else []
        return {"command": self.program[0], "args": [*self.program[1:], "mcp", *flags]}


class Obstacle(Struct):
    """What keeps installed hooks from running."""

    detail: str
    next_step: str
    is_certain: bool = True


class Setup:
    name: str
    options: tuple[str, ...] = ("code", "explore")

    def home(self) -> Path:
        """The harness's folder of user settings."""
        raise NotImplementedError

    def entries(self, target: Target) -> list[Entry]:
        """All that could be installed, whichever options are chosen. The first shows that Satchel is installed."""
        raise NotImplementedError

    def advice(self, target: Target) -> list[str]:
        """The approvals that the harness will ask for, and the rule that would allow our tools without a prompt."""
        raise NotImplementedError

    def obstacles(self, target: Target) -> list[Obstacle]:
        """Approvals that are missing, and settings that turn hooks off."""
        return []

    def load(self, data: bytes) -> object:
        """Read JSON as strictly as the harness does. Satchel itself edits looser files."""
        return json.loads(data.decode())

    def unreadable(self, target: Target) -> Obstacle | None:
        path = self.entries(target)[0].path
        try:
            if path.suffix == ".json" and path.is_file():
                self.load(path.read_bytes())
        except ValueError as error:
            place = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            step = "Save it as plain JSON: UTF-8 with no byte-order mark, no comments and no trailing commas."
            return Obstacle(f"{registry.TITLES[self.name]} cannot read {path}{place}, so it runs no hook from it", step)
        return None

    def withheld(self, target: Target) -> dict[str, str]:
        """Options that would displace something of the user's, each with the reason."""
        return {}

    def is_found(self) -> bool:
        return bool(shutil.which(self.name)) or self.home().is_dir()

    def folder(self, target: Target) -> Path:
        return self.home() if target.user else target.project.root / f".{self.name}"

    def hook_line(self, target: Target) -> str:
        return command_line(target.program, "hook", self.name, powershell=sys.platform == "win32")

    def hook(self, target: Target, path: Path, event: str, matcher: str = "", option: str = "") -> Hook:
        command = self.hook_line(target)
        return Hook(path=path, option=option, harness=self.name, event=event, command=command, matcher=matcher)


def setup_of(harness: str) -> Setup:
    found: Setup = import_module(f"satchel.harnesses.{harness}.install").SETUP
    return found


def template(name: str, **values: object) -> str:
    """A file under harnesses/, with each $NAME replaced by its value as JSON, which YAML and TOML read too."""
    return re.sub(r"\$([A-Z]+)\b", lambda found: json.dumps(values[found[1]], ensure_ascii=False), _packaged(name))


def explorer_prompt() -> str:
    return _packaged("../install/explore.md")


def explorer(name: str, target: Target) -> str:
    """The explore subagent's file, from a harness's template. In Markdown the prompt is the body."""
    prompt = explorer_prompt()
    text = template(name, NAME=EXPLORER, PURPOSE=EXPLORER_PURPOSE, PROMPT=prompt, SERVER=target.server(code=True))
    return text + prompt if name.endswith(".md") else text


def setting(path: Path, *keys: str) -> Any:
    """A value in one of the harness's JSON files, or None."""
    with naming(path):
        return jsonc.get(saving.read(path) or "", keys)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turn a parser's complaint into an error that names the file."""
    try:
        yield
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise SatchelError(f"{path} cannot be used: {cause}. Nothing was changed; correct it and try again.") from error


def _packaged(name: str) -> str:
    return (Path(__file__).parents[1] / "harnesses" / name).read_text(encoding="utf-8")
