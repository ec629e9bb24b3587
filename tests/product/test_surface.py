"""The first promise: a program written against a release works in every later one.

surface.txt lists what has been offered. `make snapshots` adds what is new to it, and never takes a line out.
"""

import asyncio
import inspect
import json
import re
import shlex
import tomllib
from importlib import import_module
from pathlib import Path

import click
import pytest
from support.commands import contexts, parse
from support.repos import commit
from support.tasks import work

import satchel as package
from satchel.base.settings import SECTIONS
from satchel.cli.settings import shape
from satchel.harnesses.registry import titles
from satchel.mcp.server import build
from satchel.tasks.store.database import Database
from satchel.web.app import ROUTES

SURFACE = Path(__file__).with_name("surface.txt")
ADAPTERS = [
    "adk.WindowPlugin",
    "langchain.WindowMiddleware",
    "openai_agents.WindowFilter",
    "pydantic_ai.WindowCapability",
]
# In this order, each has something to print.
JSON_COMMANDS = """
note --kind decision --evidence tax.py:4 'Tax stays a float'
note --list
brief
sessions
handoff
recall e2
recall rounding
read
resume
why cart.py:6
import ../shop.satchel
context
usage
usage --by pr
doctor claude
map
map --diff HEAD~2
find 'where is tax added'
find --files tax
find --refs Cart.total
show cart.py Cart.total
pack --budget 400 --about tax
memory
memory check
memory mine --idle 0
memory review --list
memory review --accept 1
sources sync
sources list
recall --about src/cart.py
chat -p 'Where is tax added?'
explore 'where is tax added?'
task add 'Add notes' --yes
task continue 1 'And more'
task cancel 1
task retry 1
task list
task show 1
task show 1 --diff
task show 1 --brief
task logs 1
task logs 1 notes
plan 'Add gift cards'
plan start 1 --yes
plan list
plan show 1
forget 7655bedd:e3
"""


def signature(name, function):
    yield f"python {name}"
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = f" at {position}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        if parameter.name != "self":
            yield f"python {name} takes {parameter.name}{place}"


def python():
    classes = {f"satchel.{name}": getattr(package, name) for name in package.__all__}
    for adapter in ADAPTERS:
        module, _, name = f"satchel.window.{adapter}".rpartition(".")
        classes[f"{module}.{name}"] = getattr(import_module(module), name)
    for name, kind in classes.items():
        if issubclass(kind, Exception):
            yield from (f"python {name} extends {base.__name__}" for base in kind.__mro__[1:-2])
            continue
        yield from signature(name, kind)
        for member, value in vars(kind).items():
            if not member.startswith("_") and not hasattr(kind.__base__, member):  # a framework's hooks are its own
                yield from signature(f"{name}.{member}", value) if callable(value) else [f"python {name}.{member}"]


def commands():
    for context in contexts():
        yield f"command {context.command_path}"
        for position, parameter in enumerate(context.command.params):
            names = parameter.opts + parameter.secondary_opts
            names = [f"argument {position + 1}"] if isinstance(parameter, click.Argument) else names
            yield from (f"command {context.command_path} {name}" for name in names)
            for choice in getattr(parameter.type, "choices", ()):
                yield f"command {context.command_path} {names[-1]} {choice}"


def settings():
    for section in SECTIONS:
        yield f"setting {section}"
        yield from (f"setting {section}.{name}" for name in getattr(shape(section), "__struct_fields__", ()))


def tools():
    for tool in asyncio.run(build(code=True).list_tools()):
        yield f"mcp {tool.name}"
        yield from (f"mcp {tool.name} takes {name}" for name in tool.input_schema["properties"])


def keys(value, path=""):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from keys(inner, f"{path}[]")


def json_keys(satchel, shop):
    commit(shop, {"CLAUDE.md": "@AGENTS.md\nRun `make tests`, and see `src/basket.py`.\n", "Makefile": "test:\n"})
    commit(shop, {"tax.py": (shop / "tax.py").read_text().replace("1.2", "1.25"), "WORKING.md": "Step.\n" * 130})
    satchel("sources", "add", "git")
    satchel("export", "-o", "../shop.satchel")
    covered = set()
    for line in JSON_COMMANDS.strip().splitlines():
        words = shlex.split(line)
        done = satchel(*words, "--json")
        assert done.returncode in (0, 1) and done.stdout.startswith(("{", "[")), f"{line}: {done.stdout}{done.stderr}"
        covered.add(name := parse(words).command_path)
        documents = done.stdout.splitlines() if line == "task logs 1" else [done.stdout]
        yield from (f"json {name} {key}" for document in documents for key in keys(json.loads(document)))
        if line.startswith("task retry"):
            with Database() as db:
                work(db)
    offered = {c.command_path for c in contexts() if any("--json" in option.opts for option in c.command.params)}
    assert offered == covered


def hook_lines(satchel, shop):
    """What `install` writes for the harnesses to run."""
    assert satchel("install", *titles("setup"), "--yes", "--code", "--trim").returncode == 0

    def line(*words):
        return shlex.join(["satchel", *words[1:]])

    files = {"claude": ".claude/settings.local.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"}
    loaded = {name: json.loads((shop / file).read_text()) for name, file in files.items()}
    for name, written in loaded.items():
        for event, groups in written["hooks"].items():
            yield f"installed {name} {event}: {line(*shlex.split(groups[0]['hooks'][0]['command']))}"
    yield f"installed claude statusLine: {line(*shlex.split(loaded['claude']['statusLine']['command']))}"
    server = tomllib.loads((shop / ".codex/config.toml").read_text())["mcp_servers"]["satchel"]
    yield f"installed codex server: {line(server['command'], *server['args'])}"
    for event in re.findall(r'hook\("(\w+)"', (shop / ".opencode/plugins/satchel.js").read_text()):
        yield f"installed opencode {event}: satchel hook opencode"


@pytest.mark.needs("posix")
def test_nothing_that_was_offered_is_gone_and_nothing_is_offered_by_accident(shop, satchel, updating):
    now = {*python(), *commands(), *settings(), *tools(), *json_keys(satchel, shop), *hook_lines(satchel, shop)}
    now |= {f"route {method} {path}" for method, path, _ in ROUTES}
    offered = set(SURFACE.read_text().splitlines())
    assert sorted(offered - now) == [], "a released name is gone"
    if updating:
        SURFACE.write_text("".join(f"{line}\n" for line in sorted(now)))
    else:
        assert sorted(now - offered) == [], "if these are meant to be kept for good, run `make snapshots`"
