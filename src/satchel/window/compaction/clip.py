"""Shortening a huge tool result. Hooks import this, so it loads no tokenizer."""

import re

_ERROR = re.compile(
    r"^(?:E {2,}|FAIL|--- FAIL|not ok |ERROR|FATAL|Traceback \(|panic:|npm ERR!|\s*[✗✕×] )"
    r"|(?:Error|Exception)(?::| \[)|\b(?:error|fatal)(?:\[\w+\]| [A-Z]+\d+)?: |\b(?:ERROR|FATAL|FAILED)\b|panicked at "
)
_ERRORS, _END = " Errors among them:", "[The end:]"
_LINE = 240  # characters of one error line
_OPENING = 60  # characters that stay at any limit


def clip(text: str, limit: int, reference: str) -> str:
    """At most `limit` characters: the opening, error lines from the middle, the end, and how to get the rest.

    `reference` completes "the whole is at ...". The first few words and that marker stay even if `limit` is smaller.
    """
    if len(text) <= limit:
        return text
    room = max(limit - len(_marker(text, len(text), len(text), reference)) - len(_ERRORS) - len(_END) - 4, 0)
    errors = _errors(text[room * 2 // 5 : len(text) - room // 4], room // 3)
    room -= sum(len(line) + 1 for line in errors)
    head = _whole_lines(text[: max(room * 3 // 5, _OPENING)])
    tail = _whole_lines(text[len(text) - max(room - len(head), 0) :][::-1])[::-1]
    errors = [line for line in errors if line not in head and line not in tail]
    marker = _marker(text, len(head), len(text) - len(tail), reference)
    short = "\n".join(filter(None, [head, *([marker + _ERRORS, *errors, _END] if errors else [marker]), tail]))
    return short if len(short) < len(text) else text


def _marker(text: str, start: int, end: int, reference: str) -> str:
    first, last = text.count("\n", 0, start + 1) + 1, text.count("\n", 0, end - 1) + 1
    # Sized for the widest figures when it is asked about the text's very end.
    left_out = end - start or len(text)
    return f"[Left out: {left_out:,} characters, lines {first}-{last}. The whole is at {reference}.]"


def _whole_lines(text: str) -> str:
    """Drop a broken last line, unless that would lose much."""
    end = text.rfind("\n")
    return text[:end] if end > max(len(text) * 0.7, _OPENING) else text


def _errors(text: str, room: int) -> list[str]:
    """Distinct error lines, in order. The first and the last tell most, so they are taken from both ends."""
    found: dict[str, None] = {}
    for line in text.split("\n"):
        if match := _ERROR.search(line):
            start = 0 if match.end() < _LINE // 2 else match.start() - _LINE // 4
            found[line[max(start, 0) :][:_LINE].rstrip()] = None
    lines = list(found)
    chosen = []
    for index in sorted(range(len(lines)), key=lambda index: min(index, len(lines) - 1 - index)):
        if len(lines[index]) < room:
            room -= len(lines[index]) + 1
            chosen.append(index)
    return [lines[index] for index in sorted(chosen)]
