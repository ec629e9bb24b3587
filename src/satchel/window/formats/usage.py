"""A usage report, from any of the APIs or from a framework, as an event of the log."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from satchel.log.events import Usage
from satchel.window.errors import WindowError

_INPUT = ("input_tokens", "prompt_tokens", "prompt_token_count")
_REPORT = ("usage_metadata", "usage")
_ANSWERING = (None, "message", "fallback_message")  # other passes compact, or ask an adviser


def usage_event(given: object, model: str, request: str) -> Usage | None:
    """`given` is the report, or the response that holds it. None if there is none, or it reports no input."""
    usage = _field(given, *_REPORT) or (None if any(_has(given, name) for name in _REPORT) else given)
    if usage is None:
        return None
    figures = [_value(usage, name) for name in _INPUT if _has(usage, name)]
    if not figures or not all(figure is None or _is_count(figure) for figure in figures):
        raise WindowError(
            f"The usage report {usage!r:.120} has no count of input tokens that Window knows."
            ' Pass the provider\'s response, or {"input_tokens": N}.'
        )
    fresh, read, write = _prompt(usage)
    if not fresh + read + write:
        return None
    # The figures add up every pass that the server made for its own tools. Only the last answer's is the window.
    if passes := _field(usage, "iterations"):
        answers = [one for one in passes if _field(one, "type") in _ANSWERING]
        fill = sum(_prompt(answers[-1])) if answers and _field(passes[-1], "type") != "compaction" else 0
    else:
        searches = _count(_field(usage, "server_tool_use"), "web_search_requests", "web_fetch_requests")
        fill = 0 if searches else fresh + read + write
    request = request or uuid4().hex
    output = _count(usage, "output_tokens", "completion_tokens", "candidates_token_count")
    return Usage(
        request=request,
        key=f"usage:{request}",
        model=model or str(_field(given, "model", "model_version") or ""),
        input=fresh + _count(usage, "tool_use_prompt_token_count"),
        output=output + _count(usage, "thoughts_token_count"),
        cache_read=read,
        cache_write=write,
        cache_write_1h=_count(_field(usage, "cache_creation"), "ephemeral_1h_input_tokens"),
        fill=fill,
    )


def _prompt(usage: object) -> tuple[int, int, int]:
    """Tokens that were not cached, read from the cache, and written to it."""
    read = _count(usage, "cache_read_input_tokens")
    write = _count(usage, "cache_creation_input_tokens", "cache_write_input_tokens")
    whole = _count(usage, *_INPUT)
    # Anthropic and Bedrock count cached tokens apart. A gateway that has `prompt_tokens` beside their fields does not.
    if (read or write) and not _count(usage, "prompt_tokens"):
        return whole, read, write
    details = _field(usage, "input_tokens_details", "prompt_tokens_details", "input_token_details") or usage
    read = read or _count(details, "cached_tokens", "cache_read", "cache_read_tokens", "cached_content_token_count")
    write = write or _count(details, "cache_write_tokens", "cache_creation")
    return max(whole - read - write, 0), read, write


def _camel(name: str) -> str:
    return name[0] + name.title().replace("_", "")[1:]


def _has(holder: object, name: str) -> bool:
    return (name in holder or _camel(name) in holder) if isinstance(holder, Mapping) else hasattr(holder, name)


def _value(holder: object, name: str) -> Any:
    return holder.get(name, holder.get(_camel(name))) if isinstance(holder, Mapping) else getattr(holder, name, None)


def _field(holder: object, *names: str) -> Any:
    return next(filter(None, (_value(holder, name) for name in names)), None)


def _is_count(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < 1e9


def _count(holder: object, *names: str) -> int:
    value = _field(holder, *names)
    return int(value) if _is_count(value) else 0
