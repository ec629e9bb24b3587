"""One call of a hook: its input, its answer and the trace that it leaves."""

import json
import sys
from collections.abc import Callable
from importlib import import_module
from typing import BinaryIO

from satchel.base.errors import SatchelError
from satchel.base.project import find_project
from satchel.harnesses import registry
from satchel.harnesses.transcript import Json
from satchel.hooks import trace
from satchel.hooks.call import HookCall, parse

MAX_INPUT_BYTES = 64 << 20

Handler = Callable[[HookCall], Json | str]


class Run:
    def __init__(self, harness: str) -> None:
        self.harness = harness
        self.call: HookCall | None = None

    def answer(self, stdin: BinaryIO) -> bytes:
        """What to print, in UTF-8 whatever the console's code page is."""
        if self.harness not in registry.TITLES:
            print("satchel hook is for agents to call. `satchel install` sets that up.", file=sys.stderr, flush=True)
            return b""
        try:
            self.call = call = parse(self.harness, stdin.read(MAX_INPUT_BYTES))
            handlers: dict[str, Handler] = import_module(f"satchel.harnesses.{self.harness}.hooks").HANDLERS
            reply = handlers[call.event](call) if call.event in handlers else ""
        except Exception as error:
            return self.give_up(str(error) if isinstance(error, SatchelError) else f"{type(error).__name__}: {error}")
        trace.record(call.project, self.harness, call.event, call.trouble)
        return _encode(reply)

    def give_up(self, error: str) -> bytes:
        call = self.call
        trace.record(call.project if call else find_project(), self.harness, call.event if call else "", error)
        return _encode(call.fallback if call else "")


def _encode(reply: Json | str) -> bytes:
    return (json.dumps(reply) if reply and isinstance(reply, dict) else str(reply or "")).encode("utf-8", "replace")
