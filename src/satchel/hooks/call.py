"""What a harness tells a hook, and the shape of the answer."""

from pathlib import Path

from msgspec import Struct

from satchel.base.errors import SatchelError
from satchel.base.project import Project, find_project
from satchel.base.text import decode
from satchel.harnesses import records
from satchel.harnesses.transcript import Json


class HookCall(Struct):
    harness: str
    event: str
    session: str  # the harness's id
    folder: Path
    project: Project
    data: Json
    trouble: str = ""  # a fault that the hook worked round, for `doctor`
    fallback: Json | str = ""  # the answer, should the rest of the hook fail or run out of time

    def text(self, name: str) -> str:
        value = self.data.get(name)
        return value if isinstance(value, str) else ""


def parse(harness: str, stdin: bytes) -> HookCall:
    data = records.parse(decode(stdin).encode()) or {}
    event, session, cwd = (data.get(name) for name in ("hook_event_name", "session_id", "cwd"))
    if not (isinstance(event, str) and event.isalpha() and isinstance(session, str) and session):
        raise SatchelError("Its input was not a JSON object with a hook_event_name and a session_id.")
    folder = Path(cwd if isinstance(cwd, str) and "\0" not in cwd else "").absolute()
    return HookCall(harness, event, session, folder, find_project(folder), data)


def output(call: HookCall, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": call.event, **fields}}


def context(call: HookCall, text: str) -> Json:
    """Add this text to what the model sees."""
    return output(call, additionalContext=text) if text else {}
