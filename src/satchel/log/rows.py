"""Events as they are stored, and as they are read back."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from satchel.base import paths
from satchel.base.masking import mask
from satchel.base.text import well_formed
from satchel.log.database import damaged
from satchel.log.events import Call, Event, Notice

E = TypeVar("E", bound=Event)
Rewrite = Callable[[str], str]

TOMBSTONE: list[Any] = ["forgotten", 0, "", ""]
_decode = msgspec.json.Decoder(Event).decode
# The fields and columns that hold an id or one of a few fixed words, and never anyone's text.
FIXED = {"kind", "action", "outcome", "via", "type", "status", "source", "reason", "trigger", "model", "tool"}
FIXED |= {"key", "call", "child", "agent", "request", "receipt", "id", "to", "name", "version", "occasion"}


class Tombstone(msgspec.Struct, tag_field="kind", tag="forgotten"):
    """What is left of a forgotten event."""

    key: str = ""
    number: int = 0


def columns(event: Event, change: Rewrite) -> list[Any]:
    """Kind, time, data and text, with `change` made to each text."""
    bare = msgspec.structs.replace(event, text="", key="", number=0, undone=False, size=event.size or len(event.text))
    data, text = msgspec.to_builtins(bare), event.text and change(well_formed(event.text))
    for name, value in data.items():
        if type(value) not in (int, float) and not (name in FIXED and value.isascii()):
            data[name] = text if value == event.text else changed(well_formed(value), change)
    return [data["kind"], event.time, msgspec.json.encode(data).decode(), text]


def changed(value: Any, change: Rewrite) -> Any:
    """JSON with a change made to each text in it."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {name: item if _is_fixed(name, item) else changed(item, change) for name, item in value.items()}
    return [changed(item, change) for item in value] if isinstance(value, list | tuple) else value


def _is_fixed(name: str, value: Any) -> bool:
    return name in FIXED and isinstance(value, str) and " " not in value


def cleaner(scrub: Rewrite) -> Rewrite:
    """What is done to all text that is stored. SQLite's text functions stop at a NUL."""
    return lambda text: mask(scrub(text).replace("\0", "\ufffd"))


def decoded(number: int, key: str | None, undone: int, data: str, text: str) -> Event:
    try:
        event: Event = _decode(data)
    except ValueError as error:
        raise damaged(f"event {number} cannot be read") from error
    event.number, event.key, event.undone, event.text = number, key or "", bool(undone), text
    return event


def rewritten(event: E, change: Rewrite) -> E:
    data, text = columns(event, change)[2:]
    return decoded(event.number, event.key, event.undone, data, text)  # type: ignore[return-value]


def moved(path: str, old: str, new: str) -> str:
    """A path as it is now that the folder `old` has become `new`."""
    return paths.join(new, paths.relative(path, old)) if paths.inside(path, old) else path


def relocate(event: E, old: str, new: str) -> E:
    """Rewrite the paths that say where an event took place. What was said and printed stays as it was."""
    if isinstance(event, Call):
        event.cwd, event.paths = moved(event.cwd, old, new), tuple(moved(path, old, new) for path in event.paths)
        event.command = re.sub(rf"(?<![\w./-]){re.escape(old)}(?![\w.-])", lambda _: new, event.command)
        if event.action == "edit":
            header = r"(?m)^(\*\*\* [\w ]+: )(.+)"
            event.text = re.sub(header, lambda match: match[1] + moved(match[2], old, new), event.text)
    elif isinstance(event, Notice):
        event.path = moved(event.path, old, new)
    return event
