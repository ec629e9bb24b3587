"""Editing JSON with comments in place. Deleting what was added gives the same bytes back."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

Keys = Sequence[str | int]

_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_GAP = re.compile(rf"(?:\s+|{_COMMENT})*+", re.DOTALL)
_COMMENTS = re.compile(rf"(?:\s*+(?:{_COMMENT}))*+", re.DOTALL)
_scalar = json.JSONDecoder().raw_decode


class Node(Struct):
    value: Any
    start: int
    end: int
    key: str | int = ""
    head: int = 0  # where its key starts
    comma: int = 0  # where the comma after it is, if it has one
    children: list["Node"] = []

    def child(self, key: str | int) -> "Node | None":
        return next((child for child in reversed(self.children) if child.key == key), None)  # the last one counts


@lru_cache(maxsize=4)  # a plan asks about one text many times, and Claude Code's state runs to megabytes
def parse(text: str) -> Node:
    """Raises ValueError, which names the line."""
    root = _node(text, _skip(text, 0))
    if (end := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    if not isinstance(root.value, dict):
        raise ValueError("it is not an object")
    return root


def is_blank(text: str) -> bool:
    return _skip(text, 0) == len(text)


def without_comments(text: str) -> str:
    return re.sub(
        rf'("(?:[^"\\]|\\.)*+")|{_COMMENT}', lambda found: found[1] or "\n" * found[0].count("\n"), text, flags=re.S
    )


def walk(text: str, keys: Keys) -> Iterator[Node]:
    """The root, and then the node of each key for as long as there is one."""
    node: Node | None = None if is_blank(text) else parse(text)
    for depth, key in enumerate(keys):
        if node is None:
            return
        if not isinstance(node.value, dict if isinstance(key, str) else list):
            kind = "an object" if isinstance(key, str) else "a list"
            raise ValueError(f"{'.'.join(map(str, keys[:depth]))} is not {kind}")
        yield node
        node = node.child(key)
    if node:
        yield node


def get(text: str, keys: Keys) -> Any:
    nodes = list(walk(text, keys))
    return nodes[-1].value if len(nodes) > len(keys) else None


def put(text: str, keys: Keys, value: Any) -> str:
    """Set a value, making the containers above it. An index past the end of its list appends."""
    nodes = list(walk(text, keys))
    last = nodes[-1]
    if len(nodes) > len(keys):
        return text if last.value == value else text[: last.start] + _dump(text, value, last.head) + text[last.end :]
    key, *below = keys[len(nodes) - 1 :]
    for inner in reversed(below):
        value = {inner: value} if isinstance(inner, str) else [value]
    return _insert(text, last, f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else "", value)


def delete(text: str, keys: Keys) -> str:
    *_, parent, node = walk(text, keys)
    start = len(text[: node.head].rstrip())
    rest = text[node.end : node.comma] + text[node.comma + 1 :] if node.comma else text[node.end :]
    if "//" in text[:start].rpartition("\n")[2] and not re.match(r"[ \t]*[\r\n]", rest):
        start = node.head  # what follows on this line must not join a comment on the line above
    if node.comma or len(parent.children) == 1:
        return text[:start] + rest
    comma = parent.children[-2].comma
    return text[:comma] + text[comma + 1 : start] + rest


def newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _insert(text: str, parent: Node, label: str, value: Any) -> str:
    last = parent.children[-1] if parent.children else None
    after = parent.start + 1 if last is None else last.comma + 1 if last.comma else last.end
    place = _end(_COMMENTS, text, after)
    outer = newline(text) + _indent(text, parent.start)
    if last and "\n" not in text[parent.start : parent.end]:
        member = " " + label + json.dumps(value, ensure_ascii=False)
    else:
        on_own_line = last is not None and "\n" in text[parent.start : last.head]
        line = newline(text) + _indent(text, last.head) if last and on_own_line else outer + _unit(text)
        member = line + label + json.dumps(value, indent=_unit(text), ensure_ascii=False).replace("\n", line)
    if last is None:
        return text[:place] + member + ("" if "\n" in text[place : parent.end] else outer) + text[place:]
    if last.comma:
        return f"{text[:place]}{member},{text[place:]}"
    return f"{text[:after]},{text[after:place]}{member}{text[place:]}"


def _dump(text: str, value: Any, position: int) -> str:
    dumped = json.dumps(value, indent=_unit(text), ensure_ascii=False)
    return dumped.replace("\n", newline(text) + _indent(text, position))


def _indent(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _unit(text: str) -> str:
    found = re.search(r'\n([ \t]+)"', text)
    return found[1] if found else "  "


def _end(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _skip(text: str, position: int) -> int:
    return _end(_GAP, text, position)


def _node(text: str, start: int) -> Node:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if not closer:
        value, end = _scalar(text, start)
        return Node(value, start, end)
    children: list[Node] = []
    position = _skip(text, start + 1)
    while not text.startswith(closer, position):
        if children and not children[-1].comma:
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, position)
        head, key = position, len(children)
        if closer == "}":
            key, position = _scalar(text, position)
            position = _skip(text, position)
            if not isinstance(key, str) or not text.startswith(":", position):
                raise json.JSONDecodeError("Expecting a name and ':'", text, position)
            position = _skip(text, position + 1)
        child = _node(text, position)
        child.key, child.head, position = key, head, _skip(text, child.end)
        if text.startswith(",", position):
            child.comma, position = position, _skip(text, position + 1)
        children.append(child)
    whole = {child.key: child.value for child in children} if closer == "}" else [child.value for child in children]
    return Node(whole, start, position + 1, children=children)
