"""Reading rows straight from the pages of a SQLite file that SQLite itself gives up on.

The format is at https://www.sqlite.org/fileformat.html. Deleted rows cannot come back, since a log zeroes them.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from mmap import mmap
from typing import Any

SIZE = 4096  # of a page; SQLite's default, which a log never changes
_TABLE_LEAF = 13
_INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8)


def rows(file: mmap) -> Iterator[tuple[int, list[Any]]]:
    """The rowid and values of each whole row, of whatever table. An INTEGER PRIMARY KEY is stored as NULL."""
    for start in range(SIZE, len(file), SIZE):
        page = file[start : start + SIZE]
        for cell in range(min(int.from_bytes(page[3:5]), SIZE // 4) if page[0] == _TABLE_LEAF else 0):
            with suppress(ValueError, IndexError, struct.error):
                yield _cell(file, page, int.from_bytes(page[8 + 2 * cell : 10 + 2 * cell]))


def _cell(file: mmap, page: bytes, at: int) -> tuple[int, list[Any]]:
    length, at = _varint(page, at)
    rowid, at = _varint(page, at)
    if length > len(file):
        raise ValueError
    most, least = SIZE - 35, (SIZE - 12) * 32 // 255 - 23
    local = length if length <= most else least + (length - least) % (SIZE - 4)
    local = local if local <= most else least
    payload, following = bytearray(page[at : at + local]), page[at + local : at + local + 4]
    while len(payload) < length:
        start = (int.from_bytes(following) - 1) * SIZE
        if not 0 < start < len(file) - 4:
            raise ValueError
        following = file[start : start + 4]
        payload += file[start + 4 : start + SIZE]
    return rowid, _values(bytes(payload[:length]))


def _values(record: bytes) -> list[Any]:
    end, at = _varint(record, 0)
    values: list[Any] = []
    position = end
    while at < end:
        kind, at = _varint(record, at)
        size = _INTEGER_BYTES[kind] if kind < 7 else 8 if kind == 7 else max(kind - 12, 0) // 2
        data = record[position : (position := position + size)]
        if kind >= 12:
            values.append(data.decode() if kind % 2 else data)
        elif kind >= 7:
            values.append(struct.unpack(">d", data)[0] if kind == 7 else kind - 8)
        else:
            values.append(int.from_bytes(data, signed=True) if kind else None)
    if position != len(record):
        raise ValueError
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    raise ValueError  # nothing in a log is that large
