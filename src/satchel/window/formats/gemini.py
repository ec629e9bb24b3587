"""Gemini's contents. Fields are spelt as in the REST API or as in the Python SDK.

A thought signature belongs to its own part and is required on the turn's calls, so it is never taken out.
"""

import re
from functools import partial
from typing import Any

from satchel.window.formats.media import GEMINI_PAGE, Media, attached
from satchel.window.formats.messages import FRAME, Count, Json, Message, Role, dump, parse_arguments, sealed

_ROLES: dict[str | None, Role] = {
    **dict.fromkeys((None, "user", "tool", "function"), "user"),
    "model": "assistant",
    "system": "system",
}


def read(data: Json, count: Count) -> Message:
    if data.get("role") not in _ROLES:
        raise ValueError(f"has the unknown role {data['role']!r}")
    message = Message(_ROLES[data.get("role")], count, "gemini")
    message.add(message.role, FRAME)
    for part in data["parts"] or ():
        _read_part(message, part)
    return message


def _field(holder: Json, name: str) -> Any:
    return holder.get(name) or holder.get(re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name))


def _read_part(message: Message, part: Json) -> None:
    seal = _field(part, "thoughtSignature")
    if part.get("thought"):
        message.add_thought(part.get("text") or "", seal)
        return
    message.add("thinking", sealed(seal))
    if part.get("text") is not None:
        message.add_text(part["text"])
    elif call := _field(part, "functionCall"):
        message.add_call(call.get("id") or "", call["name"], call.get("args") or {})
    elif result := _field(part, "functionResponse"):
        _add_result(message, result)
    elif code := _field(part, "executableCode"):
        message.add_call("", "code_execution", code, on_server=True)
    elif ran := _field(part, "codeExecutionResult"):
        put = partial(_put_output, ran)
        failed = ran.get("outcome") != "OUTCOME_OK"
        message.add_output("server", "", [ran.get("output") or ""], put, name="code_execution", failed=failed)
    elif file := _file(part):
        message.add_output("attachment", "", [file], partial(_put_text, part) if message.role == "user" else None)
    else:
        message.add("other", message.count(dump(part)))


def _file(part: Json) -> str | Media | None:
    file = _field(part, "inlineData") or _field(part, "fileData")
    return attached(_field(file, "mimeType") or "", file.get("data"), GEMINI_PAGE) if file else None


def _add_result(message: Message, result: Json) -> None:
    """A response is an object. One that only wraps a text, as in {"output": "..."}, counts as that text."""
    response = result.get("response") or {}
    wrapper = next((key for key, value in response.items() if len(response) == 1 and isinstance(value, str)), "")
    files = [(part, file) for part in result.get("parts") or () if (file := _file(part))]

    def put(text: str, media: bool) -> None:
        shortened = parse_arguments(text)
        result["response"] = {wrapper or "output": text} if wrapper or shortened == {"input": text} else shortened
        if files:
            result["parts"] = [part for part, file in files if media and isinstance(file, Media)] or None

    parts = [response[wrapper] if wrapper else dump(response), *(file for _, file in files)]
    failed = True if response.get("error") else None
    message.add_output("tool", result.get("id") or "", parts, put, name=result["name"], failed=failed)
    message.add("results", message.count(result["name"]))


def _put_output(ran: Json, text: str, _: bool) -> None:
    ran["output"] = text


def _put_text(part: Json, text: str, _: bool) -> None:
    part.clear()
    part["text"] = text
