"""The kinds of thing that Satchel puts in a harness's files. Each edits text, and touches only what is its own."""

import json
import re
import tomllib
from hashlib import sha256
from pathlib import Path
from typing import Any

from msgspec import Struct

from satchel.harnesses.settings import jsonc
from satchel.harnesses.settings.program import program_of
from satchel.harnesses.settings.values import value_in

OWN_FILE_MARK = "Written by satchel install"


class Before(Struct, omit_defaults=True):
    """What an exact undo must know, and cannot tell from the file. It holds none of the user's settings."""

    blank: str | None = None  # the file's text, if it existed and held no value
    empty: dict[str, str] = {}  # containers that existed and were empty, as they were written
    digest: str = ""  # of a file that is wholly ours
    folders: list[str] = []  # made for it


class Addition(Struct, kw_only=True):
    path: Path
    option: str = ""  # the flag that it belongs to; none for what is always installed

    def program(self, text: str) -> str | None:
        """The executable that the entry in this text runs ("" if it runs none), or None if it is not there."""
        raise NotImplementedError

    def is_taken(self, text: str, before: Before) -> bool:
        """Whether the user has something of their own in its place."""
        return False

    def has_option(self, text: str, option: str) -> bool:
        """For an option with no entry of its own: whether this entry was installed with it."""
        return False

    def label(self) -> str:
        return str(self.path)

    def add(self, text: str, before: Before) -> str:
        raise NotImplementedError

    def remove(self, text: str, before: Before) -> str:
        raise NotImplementedError


class Hook(Addition, kw_only=True):
    """A command hook, in the format that most harnesses share."""

    harness: str
    event: str
    handler: dict[str, Any]  # its `command`, and any `args`
    matcher: str = ""

    def places(self, text: str) -> list[tuple[jsonc.Keys, str]]:
        """Where our handlers are, each with its executable."""
        found: list[tuple[jsonc.Keys, str]] = []
        for group, item in enumerate(self._groups(text)):
            handlers = item.get("hooks") if isinstance(item, dict) else None
            for index, handler in enumerate(handlers if isinstance(handlers, list) else []):
                if program := _program(handler, "hook", self.harness):
                    found.append((("hooks", self.event, group, "hooks", index), program))
        return found

    def program(self, text: str) -> str | None:
        return next((program for _, program in self.places(text)), None)

    def label(self) -> str:
        return f"{self.event} in {self.path}"

    def add(self, text: str, before: Before) -> str:
        # An entry stays where it is, since Codex ties each approval to a position.
        for keys, _ in self.places(text):
            return _update(text, keys, self.handler)
        group: dict[str, Any] = {"matcher": self.matcher} if self.matcher else {}
        group["hooks"] = [{"type": "command", **self.handler}]
        return _put(text, ["hooks", self.event, len(self._groups(text))], group, before)

    def remove(self, text: str, before: Before) -> str:
        for keys, _ in reversed(self.places(text)):
            is_alone = len(jsonc.get(text, keys[:4])) == 1
            text = _delete(text, keys[:3] if is_alone else keys, before)
        return text

    def _groups(self, text: str) -> list[Any]:
        groups = jsonc.get(text, ["hooks", self.event]) or []
        if not isinstance(groups, list):
            raise ValueError(f"hooks.{self.event} is not a list")
        return groups


class Setting(Addition, kw_only=True):
    """A JSON object with a `command` that runs `satchel VERB`. Keys that the user adds to it are kept."""

    keys: tuple[str, ...]
    verb: str
    value: dict[str, Any]

    def current(self, text: str) -> Any:
        return jsonc.get(text, self.keys)

    def program(self, text: str) -> str | None:
        return _program(self.current(text), self.verb)

    def is_taken(self, text: str, before: Before) -> bool:
        return self.current(text) is not None and self.program(text) is None

    def has_option(self, text: str, option: str) -> bool:
        return f"--{option}" in self.current(text).get("args", ())

    def label(self) -> str:
        return f"{'.'.join(self.keys[-2:])} in {self.path}"

    def add(self, text: str, before: Before) -> str:
        if self.current(text) is None:
            return _put(text, self.keys, self.value, before)
        return _update(text, self.keys, self.value)

    def remove(self, text: str, before: Before) -> str:
        return _delete(text, self.keys, before)


class Switch(Addition, kw_only=True):
    """A JSON value of `true`, under a name that is Satchel's."""

    keys: tuple[str, ...]

    def program(self, text: str) -> str | None:
        return None if jsonc.get(text, self.keys) is None else ""

    def add(self, text: str, before: Before) -> str:
        return _put(text, self.keys, True, before) if self.program(text) is None else text

    def remove(self, text: str, before: Before) -> str:
        return _delete(text, self.keys, before)


class Table(Setting, kw_only=True):
    """The same in TOML. It is appended as text, so that the bytes before it never change."""

    def current(self, text: str) -> Any:
        return value_in(text, self.keys, is_toml=True)

    def add(self, text: str, before: Before) -> str:
        import tomlkit

        if (current := self.current(text)) is not None:
            table = document = tomlkit.parse(text)
            for key in self.keys:
                table = table[key]
            table.update({key: value for key, value in self.value.items() if current.get(key) != value})
            return tomlkit.dumps(document)
        block = "\n" * bool(text) + f"[{'.'.join(self.keys)}]\n{tomlkit.dumps(self.value)}"
        added = text + block.replace("\n", jsonc.newline(text))
        try:
            tomllib.loads(added)
        except tomllib.TOMLDecodeError:
            raise ValueError(f"{self.keys[0]} is written inline, so no table can be added to it") from None
        return added

    def remove(self, text: str, before: Before) -> str:
        name = r"\.".join(f""" *["']?{key}["']? *""" for key in self.keys)
        # A table runs to its last line that is not a comment, since comments below it belong to what follows.
        body = r"(?:(?:\n[ \t\r]*(?:#[^\n]*)?)*\n[ \t]*[^\s\[#][^\n]*)*\n?"
        table = rf"(?:\A|\r?\n)[ \t]*\[{name}(?:\.[^\n]*)?\][^\n]*{body}"
        while found := re.search(table, text):
            text = _cut(text, found)
        if self.current(text) is not None:
            raise ValueError(f"{'.'.join(self.keys)} is no longer a table of its own")
        return text


class OwnFile(Addition, kw_only=True):
    """A whole file. Once the user edits it, it is theirs."""

    text: str

    def program(self, text: str) -> str | None:
        if OWN_FILE_MARK not in text:
            return None
        found = re.search(r"^const PROGRAM = (\[.*\])", text, re.MULTILINE)
        return str(json.loads(found[1])[0]) if found else ""

    def is_taken(self, text: str, before: Before) -> bool:
        return bool(text) and (OWN_FILE_MARK not in text or before.digest not in ("", _digest(text)))

    def has_option(self, text: str, option: str) -> bool:
        return any(line.startswith("const OPTIONS = ") and f'"{option}"' in line for line in text.splitlines())

    def add(self, text: str, before: Before) -> str:
        before.digest = _digest(self.text)
        return self.text

    def remove(self, text: str, before: Before) -> str:
        return ""


class Exclusion(Addition, kw_only=True):
    """Lines in git's personal ignore list, since our entries name a path on this machine."""

    owner: str  # names the block
    patterns: list[str]

    def program(self, text: str) -> str | None:
        return "" if self._find(text) else None

    def add(self, text: str, before: Before) -> str:
        block = "\n".join([f"# satchel install {self.owner}", *self.patterns, "# end\n"])
        found = self._find(text)
        return text[: found.start(1)] + block + text[found.end() :] if found else text + "\n" * bool(text) + block

    def remove(self, text: str, before: Before) -> str:
        return _cut(text, found) if (found := self._find(text)) else text

    def _find(self, text: str) -> re.Match[str] | None:
        return re.search(rf"(?:\A|\r?\n)(# satchel install {re.escape(self.owner)}\r?\n(?:/.*\n)*# end\r?\n)", text)


def _program(value: object, *words: str) -> str | None:
    if not isinstance(value, dict):
        return None
    command, args = value.get("command"), value.get("args")
    return program_of([command, *args] if isinstance(args, list) else command, *words)


def _update(text: str, keys: jsonc.Keys, values: dict[str, Any]) -> str:
    for key, value in values.items():
        text = jsonc.put(text, [*keys, key], value)
    return text


def _cut(text: str, block: re.Match[str]) -> str:
    """Take out a block and the line break that came with it, without joining the lines around it."""
    head, tail = text[: block.start()], text[block.end() :]
    would_join = head[-1:] not in "\n" and tail[:1] not in "\r\n"
    return head + jsonc.newline(text) * would_join + tail


def _digest(text: str) -> str:
    return sha256(text.replace("\r\n", "\n").encode()).hexdigest()


def _put(text: str, keys: jsonc.Keys, value: Any, before: Before) -> str:
    if jsonc.is_blank(text):
        line = jsonc.newline(text)
        return jsonc.put(text + line * bool(text) + "{}" + line, keys, value)
    nodes = list(jsonc.walk(text, keys))
    if not nodes[-1].children:
        before.empty[json.dumps(keys[: len(nodes) - 1])] = text[nodes[-1].start : nodes[-1].end]
    return jsonc.put(text, keys, value)


def _delete(text: str, keys: jsonc.Keys, before: Before) -> str:
    """Delete a value, and the containers that were made only to hold it."""
    text, keys = jsonc.delete(text, keys), keys[:-1]
    *_, parent = jsonc.walk(text, keys)
    if text[parent.start + 1 : parent.end - 1].strip():
        return text
    if (written := before.empty.pop(json.dumps(keys), None)) is not None:
        return text[: parent.start] + written + text[parent.end :]
    if keys:
        return _delete(text, keys, before)
    return text[: parent.start].removesuffix(jsonc.newline(text)) + text[parent.end :].lstrip()
