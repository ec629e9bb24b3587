"""Saving a file as it was: its encoding, its links, its mode and its owner."""

import codecs
import os
from contextlib import suppress
from pathlib import Path

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def editable(data: bytes) -> str:
    """Text that `encode` turns back into the same bytes, which `text.decode` cannot promise."""
    mark, codec, errors = _encoding(data)
    return data.removeprefix(mark).decode(codec, errors)


def encode(text: str, like: bytes) -> bytes:
    mark, codec, errors = _encoding(like)
    return mark + text.encode(codec, errors)


def replace(path: Path, data: bytes, mode: int = 0o666, *, hard_links: bool = True) -> None:
    """Write in one step, so that neither a reader nor a crash meets half a file. `mode` is for a new file."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    old = target.stat() if target.exists() else None
    if old and ((hard_links and old.st_nlink > 1) or not os.access(target.parent, os.W_OK)):
        target.write_bytes(data)  # a new file would part it from its hard links
        return
    draft = target.with_name(f".satchel-{os.urandom(6).hex()}")
    try:
        draft.touch(0o600 if old else mode, exist_ok=False)
        draft.write_bytes(data)
        if old:
            with suppress(OSError, AttributeError):
                os.chown(draft, old.st_uid, old.st_gid)
            draft.chmod(old.st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _encoding(data: bytes) -> tuple[bytes, str, str]:
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    codec = _MARKS.get(mark, "utf-8")
    return mark, codec, "surrogateescape" if codec == "utf-8" else "surrogatepass"
