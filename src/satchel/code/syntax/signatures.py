"""A definition's header on one line, without its comments and annotations."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from satchel.base.text import one_line

MAX_BYTES = 2000
_ASIDES = frozenset(
    {"comment", "line_comment", "block_comment", "field_initializer_list"}
    | {"decorator", "annotation", "marker_annotation", "attribute_list"}
)
_BODY_UNNAMED = ("function_declaration", "create_function", "create_procedure")  # Kotlin's and SQL's


def signature(data: bytes, kind: str, whole: Node, value: Node) -> str:
    """`whole` is the definition with its `export` or its decorators, and `value` the part that may have a body."""
    body = None if kind == "variable" else value.child_by_field_name("body")
    if not body and kind != "variable" and value.type in _BODY_UNNAMED:
        body = next((child for child in value.named_children if child.type.endswith("_body")), None)
    start = whole.start_byte
    end = body.start_byte if body else whole.end_byte
    header = b""
    if re.search(rb"[#@\[]|/[/*]|\)\s*:\s+\w+[({]", data[start : min(end, start + MAX_BYTES)]):  # most have no asides
        for aside in _asides(whole, end):
            header += data[start : aside.start_byte]
            start = aside.end_byte
    text = (header + data[start : min(end, start + MAX_BYTES)]).decode("utf-8", "replace").strip()
    if value.type == "preproc_function_def":
        text = text[: text.find(")") + 1]
    elif kind == "variable" or (kind in ("class", "type", "module") and not body):
        text = text.partition("\n")[0].rstrip(" \\")
    elif "\n" in text:
        text = re.sub(r"(?<=[(\[])\s+|(?<=<)\n\s*|,?\s+(?=[)\]])|,?\n\s*(?=>)|\s+end$", "", text)
    return one_line(text, 100 if kind == "variable" else 240).rstrip(" {:;=,")


def _asides(node: Node, end: int, depth: int = 4) -> Iterator[Node]:
    for n in range(min(node.named_child_count, 50) if depth else 0):
        child = node.named_child(n)
        if not child or child.start_byte >= end:
            return
        yield from [child] if child.type in _ASIDES else _asides(child, end, depth - 1)
