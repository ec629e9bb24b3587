"""Reading and replacing a settings file as it is: its encoding, its links and its mode."""

import os
from pathlib import Path

from satchel.base import saving
from satchel.base.errors import SatchelError
from satchel.base.text import decode

MAX_BYTES = 16 << 20


def read(path: Path) -> str | None:
    """None if there is no such file."""
    if not path.exists():
        return None
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise SatchelError(f"{path} is not a file of at most {MAX_BYTES >> 20} MiB. Move it aside, and try again.")
    data = path.read_bytes()
    text = decode(data)
    if saving.encode(text, like=data) != data:
        raise SatchelError(f"{path} is not valid UTF-8. Save it as UTF-8, and try again.")
    return text


def require_writable(path: Path) -> None:
    target = path.resolve()
    nearest = next(place for place in (target, *target.parents) if place.exists())
    if nearest != target and not nearest.is_dir():
        raise SatchelError(f"{nearest} is a file, and {path.name} has to go inside it. Move it aside, and try again.")
    if not os.access(nearest, os.W_OK):
        raise SatchelError(f"{nearest} is read-only. Make it writable, or try the other scope (see --user).")


def write(path: Path, text: str, mode: int = 0o666) -> None:
    saving.replace(path, saving.encode(text, like=path.read_bytes() if path.exists() else b""), mode)
