"""The files of a Slack export: the ZIP as it was downloaded, or the folder that it unpacks to."""

import json
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TypeVar

import msgspec

from satchel.base.errors import SatchelError
from satchel.base.text import decode, printable

T = TypeVar("T")

MAX_FILE = 256 << 20
LISTS = ("channels.json", "groups.json", "dms.json", "mpims.json")
# An organisation's export has each workspace under `teams`.
_FOLDERS = ("", "*/", "*/*/", "teams/*/*/", "*/teams/*/", "*/teams/*/*/")
_STEP = "Give the ZIP that Slack made, or the folder that it unpacks to."


class ExportFile(msgspec.Struct):
    path: PurePosixPath
    size: int
    stamp: int  # differs when the content does
    read: Callable[[], bytes]

    def records(self, shape: type[T]) -> list[T]:
        if self.size > MAX_FILE:
            raise SatchelError(f"{self.path} is over {MAX_FILE >> 20} MiB. Export a shorter period.")
        try:
            # Not msgspec's parser, which refuses the half of an emoji that Slack leaves where it cuts a text.
            items = msgspec.convert(json.loads(decode(self.read()).strip() or "[]"), list[object])
            return [msgspec.convert(item, shape) for item in items if item]
        except (ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise SatchelError(f"{self.path} cannot be read: {error}. Export it again.") from error


Export = dict[str, dict[str, ExportFile]]  # by folder, which is "" at the top, and then by name


@contextmanager
def open_export(path: Path) -> Iterator[Export]:
    if path.is_dir():
        found = [file for folder in _FOLDERS for file in path.glob(f"{folder}*.json") if file.is_file()]
        yield _arrange(path, [_from_folder(file, path) for file in found])
    elif path.is_file() and zipfile.is_zipfile(path):
        try:
            archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile as error:
            raise SatchelError(f"{path} is damaged: {error}. Download it again.") from error
        with archive:
            yield _arrange(path, [_from_zip(archive, entry) for entry in archive.infolist()])
    else:
        raise SatchelError(f"{path} is {'not a whole ZIP file' if path.exists() else 'not there'}. {_STEP}")


def folder_name(name: str) -> str:
    """macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", printable(name))


def _from_folder(file: Path, folder: Path) -> ExportFile:
    status = file.stat()
    return ExportFile(
        PurePosixPath(file.relative_to(folder).as_posix()), status.st_size, status.st_mtime_ns, file.read_bytes
    )


def _from_zip(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> ExportFile:
    name = entry.filename.replace("\\", "/")
    if not entry.flag_bits & 0x800:  # Slack writes names in UTF-8 without the flag that says so
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return ExportFile(PurePosixPath(name), entry.file_size, entry.CRC, partial(archive.read, entry))


def _arrange(path: Path, files: list[ExportFile]) -> Export:
    """An export that was unpacked and packed again sits in a folder of its own, beside macOS's "._" files."""
    listing = {file.path.parent for file in files if file.path.name in LISTS}
    tops = {folder.parent.parent if folder.parent.name == "teams" else folder for folder in listing}
    top = min(tops, key=lambda folder: len(folder.parts), default=None)
    if top is None:
        raise SatchelError(f"{path} is not a Slack export: it has no channels.json. {_STEP}")
    if len(tops) > 1 and top.parts:
        raise SatchelError(f"{path} holds several exports. Add each one by itself.")
    export: Export = {}
    for file in files:
        if file.path.suffix == ".json" and not file.path.name.startswith(".") and file.path.is_relative_to(top):
            export.setdefault(folder_name("/".join(file.path.relative_to(top).parts[:-1])), {})[file.path.name] = file
    return export
