"""The `recall` and `note` tools, as each API declares a tool."""

from typing import get_args

from msgspec import Struct

from satchel.log.events import NoteKind
from satchel.window.briefing.texts import prompt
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
    tools = [
        _declare(format, "recall", {"query": text, "line": number, "page": number}),
        _declare(format, "note", {"text": text, "kind": {**text, "enum": list(get_args(NoteKind))}}),
    ]
    return [{"function_declarations": tools}] if format == "gemini" else tools


def _declare(format: Format, name: str, properties: Json) -> Json:
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    tool = {"name": name, "description": prompt(name)}
    shapes: dict[Format, Json] = {
        "anthropic": {**tool, "input_schema": schema},
        "chat": {"type": "function", "function": {**tool, "parameters": schema}},
        "responses": {"type": "function", **tool, "parameters": schema, "strict": False},
        "gemini": {**tool, "parameters_json_schema": schema},
        "bedrock": {"toolSpec": {**tool, "inputSchema": {"json": schema}}},
    }
    return shapes[format]
