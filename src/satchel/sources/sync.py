"""Adding a source, and bringing its copy up to date."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

import msgspec

from satchel.base.errors import SatchelError
from satchel.log.store import Log
from satchel.sources import store
from satchel.sources.mirror import Changes, Mirror
from satchel.sources.records import Source

Progress = Callable[[Changes], None]


class Reader(Protocol):
    """The module of a kind's name."""

    def locate(self, location: str, root: Path) -> str:
        """Check what the user typed, which may be nothing, and return the form to store."""

    def sync(self, mirror: Mirror, root: Path) -> None:
        """Put what is new or edited into the mirror, and drop what is gone."""


def add(log: Log, wanted: Source, root: Path, progress: Progress) -> tuple[Source, Changes]:
    """Store a source and sync it. A new one that gives an error and nothing else is not kept."""
    location = _reader(wanted).locate(wanted.location, root)
    source = store.add(log, msgspec.structs.replace(wanted, location=location))
    try:
        return source, sync(log, source, root, progress)
    except (SatchelError, OSError) as error:
        if store.size(log, source) or source.synced:
            raise SatchelError(f"{error} `satchel sources sync {source.name}` goes on from there.") from error
        store.remove(log, source)
        raise


def sync(log: Log, source: Source, root: Path, progress: Progress, *, full: bool = False) -> Changes:
    log.require_writable()
    if full:
        store.start_over(log, source)
    mirror, finished = Mirror(log, source, progress), False
    try:
        _reader(source).sync(mirror, root)
        finished = True
    except msgspec.ValidationError as error:
        raise SatchelError(f"That is no answer of {source.kind}'s API: {error}. Check its address.") from error
    finally:
        mirror.save(finished=finished)
        store.purge_words(log)
    return mirror.changes


def _reader(source: Source) -> Reader:
    return cast(Reader, import_module(f"{__package__}.{source.kind}"))
