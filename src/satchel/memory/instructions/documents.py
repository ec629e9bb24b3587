"""Changing a person's file so that every other byte, its encoding and its line ends stay as they were."""

import os
from pathlib import Path

from msgspec import Struct

from satchel.base import saving
from satchel.base.errors import SatchelError
from satchel.harnesses.instructions.files import real


class Document(Struct, frozen=True):
    """A file as it was when it was opened."""

    path: Path
    data: bytes | None  # None if there was no file

    @property
    def text(self) -> str:
        try:
            return saving.editable(self.data or b"")
        except UnicodeError as error:
            raise SatchelError(f"{self.path} is damaged: {error}. Save it again as UTF-8.") from error

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\r" if "\r" in self.text and "\n" not in self.text else "\n"

    def append(self, block: str) -> None:
        """Add a paragraph at the end."""
        ending = len(self.text) - len(self.text.rstrip("\r\n"))
        gap = "\n" * max(2 - ending // len(self.newline), 0) if self.text else ""
        self.save(self.text + f"{gap}{block.strip()}\n".replace("\n", self.newline))

    def save(self, text: str | None) -> None:
        """Replace the file in one step, or with None delete it, unless it has changed since it was opened."""
        target = real(self.path)  # a link stays a link
        if _bytes(target) != self.data:
            raise SatchelError(f"{self.path} changed meanwhile, and was left alone. Run the command again.")
        if text is None:
            target.unlink()
            return
        if self.data is not None and not os.access(target, os.W_OK):
            raise SatchelError(f"{self.path} is read-only. Make it writable first.")
        saving.replace(target, saving.encode(text, like=self.data or b""))


def open_document(path: Path, root: Path) -> Document:
    if not real(path).is_relative_to(real(root)):
        raise SatchelError(f"{path} leads outside the project. Name a file inside {root}.")
    if path.exists() and not path.is_file():
        raise SatchelError(f"{path} is not a regular file. Move it aside.")
    return Document(path, _bytes(path))


def _bytes(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None
