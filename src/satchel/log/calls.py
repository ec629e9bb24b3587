"""Neutral events from a tool's arguments, by the argument names that most tools share."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from satchel.base.masking import mask
from satchel.base.text import one_line
from satchel.log.events import Action, Call, Outcome, Todo
from satchel.log.patches import Change, patch_paths, write_patch

Arguments = Mapping[str, Any]

USER_SHELL = "user's shell"  # the tool's name for a command that the user ran, and not the agent

_PATH = ("file_path", "filePath", "absolute_path", "notebook_path", "path", "file", "filename")
_OLD = ("old_string", "oldString", "old_str", "old_text", "oldText", "old")
_NEW = ("new_string", "newString", "new_str", "new_text", "newText", "new", "new_source", "content", "file_text")
_LABEL = ("description", "task_name", "pattern", "query", "url", "skill", "name", "objective", "prompt", "message")
_STATUS: dict[str, Any] = {
    "completed": "done",
    "done": "done",
    "in_progress": "active",
    "active": "active",
    "cancelled": "dropped",
    "deleted": "dropped",
}
# What `timeout` returns, and a shell after SIGINT, SIGKILL or SIGTERM.
_KILLED = (124, 130, 137, 143)


def make_call(call: str, tool: str, action: Action, arguments: Arguments, time: float = 0.0) -> Call:
    """A call with the key `call:ID`. Its result takes the key `result:ID`."""
    event = Call(call=call, tool=tool, action=action, key=f"call:{call}", time=time)
    path = _first(arguments, _PATH)
    event.label = one_line(mask(_first(arguments, _LABEL)[:2000]), 100)  # half a secret is no longer recognised
    event.paths = (path,) if path and action in ("read", "edit", "search") else ()
    if action == "shell":
        event.text = event.command = shell_line(arguments.get("command") or arguments.get("cmd") or "")
        event.cwd = _first(arguments, ("workdir", "cwd", "dir_path", "directory"))
    elif action == "edit" and (patch := _first(arguments, ("patch", "patchText", "input"))):
        event.text, event.paths = patch, patch_paths(patch) or event.paths
    elif action == "edit" and path:
        edits = arguments.get("edits")
        parts = [edit for edit in edits if isinstance(edit, Mapping)] if isinstance(edits, list) else [arguments]
        event.text = write_patch(Change(path, _first(part, _OLD) or None, _first(part, _NEW)) for part in parts)
    elif action == "read":
        event.lines = _range(arguments)
    elif action == "propose":
        event.text = _first(arguments, ("plan",))
    event.text = event.text or "\n".join(f"{name}: {_plain(value)}" for name, value in arguments.items())
    return event


def shell_line(command: object) -> str:
    """The line as typed, without a `bash -lc` or `pwsh -Command` around it."""
    if not isinstance(command, list):
        return str(command)
    words = [str(word) for word in command]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else powershell_line(words) or shlex.join(words)


def powershell_line(words: Sequence[str]) -> str:
    """What `pwsh -Command` is given to run, if that is what these words are."""
    program = words[0].replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe") if words else ""
    flags = [word.lower() for word in words] if program in ("pwsh", "powershell") else []
    return next((" ".join(words[at + 1 :]) for at, flag in enumerate(flags) if flag in ("-command", "-c")), "")


def exit_outcome(code: int) -> Outcome:
    return "ok" if code == 0 else "killed" if code < 0 or code in _KILLED else "failed"


def make_todo(item: Arguments) -> Todo:
    text = _first(item, ("content", "step", "subject", "description", "text", "title"))
    return Todo(text, _STATUS.get(str(item.get("status")), "pending"))


def _first(arguments: Arguments, names: tuple[str, ...]) -> str:
    return next((value for name in names if isinstance(value := arguments.get(name), str) and value), "")


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _range(arguments: Arguments) -> tuple[int, int] | None:
    def number(*names: str) -> int:
        return next((value for name in names if type(value := arguments.get(name)) is int and value > 0), 0)

    start, end, count = number("offset", "start_line", "start"), number("end_line", "end"), number("limit")
    if not (start or end or count):
        return None
    start = start or 1
    return start, start + count - 1 if count else end
