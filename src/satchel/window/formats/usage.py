"""A usage report, from any of the three APIs or from a framework, as an event of the log."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

from satchel.log.events import Usage


def usage_event(given: object, model: str, request: str) -> Usage | None:
    """`given` is the report, or the response that holds it. None if it reports no input."""
    usage = _field(given, "usage") or given
    fresh, read, write = _prompt(usage)
    if not fresh + read + write:
        return None
    # The figures add up every pass that the server made, for its own tools or to compact. Only the last is the window.
    if passes := _field(usage, "iterations"):
        fill = sum(_prompt(passes[-1]))
    else:
        searches = _count(_field(usage, "server_tool_use"), "web_search_requests", "web_fetch_requests")
        fill = 0 if searches else fresh + read + write
    request = request or uuid4().hex
    return Usage(
        request=request,
        key=f"usage:{request}",
        model=model or str(_field(given, "model") or ""),
        input=fresh,
        output=_count(usage, "output_tokens", "completion_tokens"),
        cache_read=read,
        cache_write=write,
        cache_write_1h=_count(_field(usage, "cache_creation"), "ephemeral_1h_input_tokens"),
        fill=fill,
    )


def _prompt(usage: object) -> tuple[int, int, int]:
    """Tokens that were not cached, read from the cache, and written to it."""
    read, write = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
    whole = _count(usage, "input_tokens", "prompt_tokens")
    # Only Anthropic counts cached tokens apart. A gateway that has `prompt_tokens` beside its fields does not.
    if (read or write) and not _count(usage, "prompt_tokens"):
        return whole, read, write
    details = _field(usage, "input_tokens_details", "prompt_tokens_details", "input_token_details") or usage
    read = read or _count(details, "cached_tokens", "cache_read", "cache_read_tokens")
    write = write or _count(details, "cache_write_tokens", "cache_creation")
    return max(whole - read - write, 0), read, write


def _field(holder: object, *names: str) -> Any:
    values = (holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None) for name in names)
    return next(filter(None, values), None)


def _count(holder: object, *names: str) -> int:
    value = _field(holder, *names)
    return int(value) if isinstance(value, int | float) and 0 < value < 1e9 else 0
