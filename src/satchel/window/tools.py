"""The `recall` and `note` tools, as each API declares a tool."""

from typing import get_args

from msgspec import Struct

from satchel.log.events import NoteKind
from satchel.window.compaction.texts import prompt
from satchel.window.formats.messages import Format, Json


class RecallArguments(Struct):
    query: str
    line: int = 0
    page: int = 1


class NoteArguments(Struct):
    text: str
    kind: NoteKind = "finding"


def definitions(format: Format) -> list[Json]:
    text, number = {"type": "string"}, {"type": "integer"}
    return [
        _declare(format, "recall", {"query": text, "line": number, "page": number}),
        _declare(format, "note", {"text": text, "kind": {**text, "enum": list(get_args(NoteKind))}}),
    ]


def _declare(format: Format, name: str, properties: Json) -> Json:
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    tool = {"name": name, "description": prompt(name)}
    if format == "anthropic":
        return {**tool, "input_schema": schema}
    if format == "chat":
        return {"type": "function", "function": {**tool, "parameters": schema}}
    return {"type": "function", **tool, "parameters": schema, "strict": False}
