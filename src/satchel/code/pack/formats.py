"""A pack as XML, Markdown or JSON. No file's name or text can pass for the structure around it.

Every piece ends a line and the next starts with a mark, so the tokens of the pieces add up to those of the whole.
"""

import json
import re
from typing import Protocol

from msgspec import Struct
from msgspec.structs import force_setattr

from satchel.base import tokens
from satchel.base.text import well_formed
from satchel.code.languages import suffix_of
from satchel.code.output import label

_NOT_XML = [*range(9), 11, 12, *range(14, 32)]
_PICTURES = {code: 0x2400 + code for code in _NOT_XML} | {0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD}
_CDATA_END = re.compile(r"\]\]>")
_OUR_TAG = re.compile(r"</?(?:file|pack|note|unnamed)\b")


class PackedFile(Struct, frozen=True):
    path: str
    view: str  # whole, how its text was altered, outline, name, or "left out: " and the reason
    text: str | None = None
    masked: bool = False

    def __post_init__(self) -> None:
        force_setattr(self, "path", well_formed(self.path))


class Format(Protocol):
    def opening(self, note: str) -> str: ...
    def section(self, section: PackedFile) -> str: ...
    def closing(self, unnamed: int, total: int) -> str: ...


class Xml:
    def opening(self, note: str) -> str:
        return f"<pack>\n<note>{_escape(note)}</note>\n"

    def section(self, section: PackedFile) -> str:
        path = _escape(section.path).replace('"', "&quot;")
        if not path.isprintable():
            path = _legal(path).replace("\n", "&#10;").replace("\r", "&#13;").replace("\t", "&#9;")
        tag = f'<file path="{path}"' + ("" if section.view == "whole" else f' view="{section.view}"')
        if section.text is None:
            return f"{tag}/>\n"
        text = _legal(section.text)
        # CDATA keeps code as it is. Text that could end it, or that a model could take for our tags, is escaped.
        if (">" in text and "]" in text and _CDATA_END.search(text)) or ("<" in text and _OUR_TAG.search(text)):
            return f'{tag} escaped="true">\n{_escape(text)}</file>\n'
        return f"{tag}><![CDATA[\n{text}]]></file>\n"

    def closing(self, unnamed: int, total: int) -> str:
        return (f'<unnamed files="{unnamed}"/>\n' if unnamed else "") + "</pack>\n"


class Markdown:
    def opening(self, note: str) -> str:
        return f"# Pack\n\n{note}\n\n"

    def section(self, section: PackedFile) -> str:
        path = label(section.path)
        ticks = "`" * (_longest_run(path) + 1)
        name = (f"{ticks} {path} {ticks}" if "`" in path else f"`{path}`") + (
            "" if section.view == "whole" else f" ({section.view})"
        )
        if section.text is None:
            return f"- {name}\n"
        fence, suffix = "`" * max(_longest_run(section.text) + 1, 3), suffix_of(path)
        text = section.text if section.text.endswith("\n") or not section.text else section.text + "\n"
        return f"## {name}\n\n{fence}{suffix if suffix.isalnum() else ''}\n{text}{fence}\n\n"

    def closing(self, unnamed: int, total: int) -> str:
        return f"- and {unnamed:,} more files\n" if unnamed else ""


class Json:
    def opening(self, note: str) -> str:
        return f'{{"note": {json.dumps(note)}, "files": [\n'

    def section(self, section: PackedFile) -> str:
        """With a comma before it, which the first one has to lose."""
        fields: dict[str, object] = {"path": section.path, "view": section.view}
        if section.text is not None:
            fields |= {"tokens": tokens.count(section.text), "text": section.text}
        return f",{json.dumps(fields, ensure_ascii=False)}\n"

    def closing(self, unnamed: int, total: int) -> str:
        return f'], "unnamed": {unnamed}, "tokens": {total}}}\n'


FORMATS: dict[str, Format] = {"xml": Xml(), "markdown": Markdown(), "json": Json()}


def _escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _legal(text: str) -> str:
    """XML cannot hold control characters, even escaped, so their pictures stand in for them."""
    # Thirty searches for one byte each are quicker than one search for any of them.
    is_illegal = any(map(text.encode().__contains__, _NOT_XML)) or "\ufffe" in text or "\uffff" in text
    return text.translate(_PICTURES) if is_illegal else text


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0) if "`" in text else 0
