"""One call of a hook: its input, its answer and the trace that it leaves."""

import json
import sys
import time
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import BinaryIO

from satchel.base.errors import SatchelError
from satchel.base.project import find_project
from satchel.base.text import decode
from satchel.harnesses import records, registry
from satchel.harnesses.hooks import HookCall, TurnEnded
from satchel.harnesses.transcript import Json
from satchel.hooks import trace

MAX_INPUT_BYTES = 64 << 20


class HookRun:
    def __init__(self, harness: str, seconds: float = inf) -> None:
        self.harness = harness
        self.began, self.seconds = time.monotonic(), seconds
        self.hooks = found.hooks() if (found := registry.find(harness)) and found.hooks else None
        self.call: HookCall | None = None

    def answer(self, stdin: BinaryIO) -> bytes:
        """What to print, in UTF-8 whatever the console's code page is."""
        if self.hooks is None:
            print("satchel hook is for agents to call. `satchel install` sets that up.", file=sys.stderr, flush=True)
            return b""
        try:
            data = self.hooks.own_input(records.parse(decode(stdin.read(MAX_INPUT_BYTES)).encode()) or {})
            if data is None:
                return b""
            self.call = call = _parse(self.harness, data)
            call.hurry, text = self.began + 0.6 * self.seconds, ""
            if isinstance(moment := self.hooks.moment(call), TurnEnded):
                from satchel.hooks.turns import read_later

                read_later(call)
            elif moment:  # many calls need nothing, and then no log is loaded
                from satchel.hooks.moments import respond

                text = respond(call, self.hooks, moment)
            reply = self._wrapped(text)
        except Exception as error:
            self.prepare_fallback()
            return self.give_up(str(error) if isinstance(error, SatchelError) else f"{type(error).__name__}: {error}")
        trace.record(call.project, self.harness, call.event, call.trouble)
        return reply

    def prepare_fallback(self) -> None:
        if (call := self.call) and call.last_resort and not call.fallback:
            with suppress(Exception):  # the fault that led here is the one to report
                text = call.last_resort(self.began + 0.6 * self.seconds)
                call.fallback = call.fallback or text

    def give_up(self, error: str) -> bytes:
        call = self.call
        trace.record(call.project if call else find_project(), self.harness, call.event if call else "", error)
        return self._wrapped(call.fallback) if call and call.fallback else b""

    def _wrapped(self, text: str) -> bytes:
        reply = self.hooks and self.call and self.hooks.answer(self.call, text)
        return (json.dumps(reply) if reply and isinstance(reply, dict) else str(reply or "")).encode("utf-8", "replace")


def _parse(harness: str, data: Json) -> HookCall:
    event, session, cwd = (data.get(name) for name in ("hook_event_name", "session_id", "cwd"))
    if not (isinstance(event, str) and event.isalpha() and isinstance(session, str) and session):
        raise SatchelError("Its input was not a JSON object with a hook_event_name and a session_id.")
    folder = Path(cwd if isinstance(cwd, str) and "\0" not in cwd else "").absolute()
    return HookCall(harness, event, session, folder, find_project(folder), data)
