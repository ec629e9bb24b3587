"""Changing a user's file. The change is whole or absent, and its encoding, links, mode and owner stay."""

import codecs
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from satchel.base.errors import SatchelError

MAX_BYTES = 16 << 20
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class UserFile(Struct, frozen=True):
    """A file as it was when it was opened."""

    path: Path
    data: bytes | None  # None if there was no file

    @property
    def text(self) -> str:
        """Saving it gives the same bytes again, even those that are not UTF-8."""
        mark, codec, errors = _encoding(self.data or b"")
        try:
            return (self.data or b"").removeprefix(mark).decode(codec, errors)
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

    def save(self, text: str | None, mode: int = 0o666, *, hard_links: bool = True) -> None:
        """Replace the file, or with None delete it, unless it has changed since it was opened."""
        if open_file(self.path).data != self.data:
            raise SatchelError(f"{self.path} changed meanwhile, and was left alone. Try again.")
        require_writable(self.path)
        for left in _real(self.path).parent.glob(f"{_draft_name(_real(self.path))}*"):  # by a save that was killed
            left.unlink(missing_ok=True)
        if text is None:
            _real(self.path).unlink()
            return
        if _is_foreign(self.text) and (new := {c for c in set(text) - set(self.text) if not c.isascii()}):
            raise SatchelError(f"{self.path} is not UTF-8, so {min(new)!r} cannot be added. Save it as UTF-8 first.")
        mark, codec, errors = _encoding(self.data or b"")
        replace(self.path, mark + text.encode(codec, errors), mode, hard_links=hard_links)


def open_file(path: Path, inside: Path | None = None) -> UserFile:
    """With `inside`, a path or link that leads out of that folder is refused."""
    if inside and not _real(path).is_relative_to(_real(inside)):
        raise SatchelError(f"{path} leads outside the project, to {_real(path)}. Use a file inside {inside}.")
    if not path.exists():
        return UserFile(path, None)
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise SatchelError(f"{path} is not a regular file of at most {MAX_BYTES >> 20} MiB. Move it aside.")
    return UserFile(path, path.read_bytes())


def read(path: Path) -> str | None:
    """The text of a file that has to be Unicode, as settings do. None if there is no such file."""
    file = open_file(path)
    if _is_foreign(file.text):
        raise SatchelError(f"{path} is not valid UTF-8. Save it as UTF-8, and try again.")
    return None if file.data is None else file.text


def require_writable(path: Path) -> None:
    target = _real(path)
    nearest = next(place for place in (target, *target.parents) if place.exists())
    if nearest != target and not nearest.is_dir():
        raise SatchelError(f"{nearest} is a file, and {path.name} has to go inside it. Move it aside, and try again.")
    if not os.access(nearest, os.W_OK):
        raise SatchelError(f"{nearest} is read-only. Make it writable first.")


def replace(path: Path, data: bytes, mode: int = 0o666, *, hard_links: bool = True) -> None:
    """Write in one step, so that neither a reader nor a crash meets half a file. `mode` is for a new file."""
    target = _real(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.exists() and ((hard_links and target.stat().st_nlink > 1) or not os.access(target.parent, os.W_OK)):
        _overwrite(target, data)  # a new file would part it from its hard links
        return
    try:
        with drafting(target, mode) as file:
            file.write(data)
    except PermissionError as error:
        if not error.filename2:
            raise
        _overwrite(target, data)  # Windows lets nothing take the place of a file that another program has open


@contextmanager
def drafting(path: Path, mode: int) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` once it is whole."""
    target = _real(path)
    old = target.stat() if target.exists() else None
    draft = target.with_name(f"{_draft_name(target)}{os.urandom(4).hex()}")
    try:
        draft.touch(0o600 if old else mode, exist_ok=False)
        with draft.open("wb") as file:
            yield file
        if old:
            with suppress(OSError, AttributeError):
                os.chown(draft, old.st_uid, old.st_gid)
            draft.chmod(old.st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _draft_name(path: Path) -> str:
    return f".satchel-{zlib.crc32(os.fsencode(path.name)):08x}"


def _overwrite(path: Path, data: bytes) -> None:
    """In one write. Blanks cover the end of a longer file until it is cut, and a full disk gets the old bytes back."""
    with path.open("r+b", buffering=0) as file:
        old, blank = file.read(), " ".encode(_encoding(data)[1])
        padded = data + blank * ((len(old) - len(data)) // len(blank))
        file.seek(0)
        if file.write(padded) < len(padded):
            file.seek(0)
            file.write(old)
            file.truncate(len(old))
            raise SatchelError(f"{path} was left as it was, since its disk is full. Free some space.")
        file.truncate(len(data))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_foreign(text: str) -> bool:
    return not text.isascii() and bool(re.search("[\ud800-\udfff]", text))


def _encoding(data: bytes) -> tuple[bytes, str, str]:
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    codec = _MARKS.get(mark, "utf-8")
    return mark, codec, "surrogateescape" if codec == "utf-8" else "surrogatepass"
