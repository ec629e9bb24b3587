"""The code index: a disposable SQLite file for each tree, brought up to date before every answer."""

import sqlite3
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct, msgpack

from satchel.base.errors import SatchelError
from satchel.base.project import folder_key, satchel_folder
from satchel.code.index.contents import Contents, document, read_contents
from satchel.code.roles import Role, role_of
from satchel.code.syntax.symbols import Symbol
from satchel.code.tree import Scan
from satchel.log.database import can_write, transaction
from satchel.recall.terms import terms

VERSION = 2  # raise it when the schema, the queries, the terms or the chunks change
KEEP_DAYS = 30
PARALLEL_FROM = 150  # fewer files are done before workers have started

T = TypeVar("T")
_SYMBOLS = msgpack.Decoder(list[Symbol])


class IndexedFile(Struct, gc=False):
    id: int
    path: str
    stamp: int
    searchable: bool
    left_out: str
    role: Role
    length: int  # in terms


class Index:
    def __init__(self, root: Path, db: sqlite3.Connection) -> None:
        self.root, self.db = root, db
        self.files: dict[int, IndexedFile] = {}

    def symbols(self, file: int) -> list[Symbol]:
        return _SYMBOLS.decode(self.db.execute("SELECT symbols FROM outlines WHERE file = ?", [file]).fetchone()[0])

    def defining(self, name: str) -> list[int]:
        """The files that define a plain name."""
        return [file for (file,) in self.db.execute("SELECT file FROM names WHERE name = ?", [name])]

    def holding(self, name: str) -> list[int]:
        """The files whose text may hold a name. The index must have been opened for a search."""
        rows = [self.db.execute("SELECT rowid FROM search(?)", [f'"{term}"']) for term in terms(name)[-1:]]
        return [file for (file,) in rows[0]] if rows else list(self.files)

    def names_in(self, file: int) -> set[str]:
        """The names that a file's code defines or uses."""
        links = self.db.execute("SELECT defines, uses FROM links WHERE file = ?", [file]).fetchone() or ()
        return set("\n".join(links).replace(".", "").split())

    def links(self) -> Iterator[tuple[int, str, str]]:
        """Each source file with the names that it defines and uses, as `Contents` has them."""
        return self.db.execute("SELECT file, defines, uses FROM links")

    def names(self) -> Iterator[str]:
        return (name for (name,) in self.db.execute("SELECT DISTINCT name FROM names"))

    def left_out(self) -> dict[str, str]:
        return dict(sorted((row.path, row.left_out) for row in self.files.values() if row.left_out))

    def refresh(self, searchable: bool) -> None:
        """Re-read what changed, and then hold one state of the index until it is closed."""
        scan = Scan(self.root)
        self._load()
        known = {row.path: row.stamp if row.searchable or not searchable else 0 for row in self.files.values()}
        stamps = scan.stamps(known)
        if known == stamps and all(stamps.values()):
            return
        self.db.commit()
        with transaction(self.db):
            for path in known.keys() - stamps.keys():
                self._remove(path)
        stale = sorted(path for path, stamp in stamps.items() if not stamp or known.get(path) != stamp)
        for entries in _in_steps(self.root, stale, searchable):
            with transaction(self.db):
                for contents in entries:
                    self._put(contents, stamps[contents.path], searchable=searchable)
        self._load()

    def _load(self) -> None:
        self.db.execute("BEGIN")
        self.files = {
            file: IndexedFile(file, path.decode("utf-8", "surrogateescape"), stamp, searchable, left_out, role, length)
            for file, path, stamp, searchable, left_out, role, length in self.db.execute("SELECT * FROM files")
        }

    def _put(self, contents: Contents, stamp: int, *, searchable: bool) -> None:
        same = "SELECT 1 FROM files WHERE path = ? AND stamp = ? AND searchable >= ?"
        if stamp and self.db.execute(same, [_key(contents.path), stamp, searchable]).fetchone():
            return  # another command got there first, and a map must not undo the work of a search
        self._remove(contents.path)
        row = [_key(contents.path), stamp, searchable, contents.left_out, role_of(contents.path), contents.length]
        file = self.db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
        self.db.execute("INSERT INTO outlines VALUES (?, ?)", [file, contents.symbols])
        self.db.executemany("INSERT INTO names VALUES (?, ?)", [(name, file) for name in contents.names])
        if contents.defines or contents.uses:
            self.db.execute("INSERT INTO links VALUES (?, ?, ?)", [file, contents.defines, contents.uses])
        if contents.length:
            self.db.execute("INSERT INTO contents VALUES (?, ?, ?)", [file, contents.chunks, contents.postings])
            self.db.execute("INSERT INTO search (rowid, terms) VALUES (?, ?)", [file, contents.document])

    def _remove(self, path: str) -> None:
        for (file,) in self.db.execute("DELETE FROM files WHERE path = ? RETURNING id", [_key(path)]).fetchall():
            for (postings,) in self.db.execute("SELECT postings FROM contents WHERE file = ?", [file]).fetchall():
                text = document(path, postings)
                self.db.execute("INSERT INTO search (search, rowid, terms) VALUES ('delete', ?, ?)", [file, text])
            names = [(symbol.name, file) for symbol in self.symbols(file)]
            self.db.executemany("DELETE FROM names WHERE name = ? AND file = ?", names)
            for table in ("links", "outlines", "contents"):
                self.db.execute(f"DELETE FROM {table} WHERE file = ?", [file])


def index_path(root: Path) -> Path:
    return satchel_folder("cache") / "code" / f"{folder_key(root)}-{VERSION}.db"


def with_index(root: Path, work: Callable[[Index], T], *, search: bool = False) -> T:
    """Run `work` on the tree as it is now. Damage can show at any read, so it is run again after a rebuild."""
    root = root.resolve()
    path = index_path(root)

    def attempt(db: sqlite3.Connection) -> T:
        with closing(db):
            _prepare(db)
            index = Index(root, db)
            index.refresh(search)
            return work(index)

    try:
        return attempt(_connect(path))
    except (sqlite3.DatabaseError, msgspec.DecodeError, ValueError, LookupError, TypeError) as error:
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_BUSY", "SQLITE_FULL"):
            raise SatchelError(f"The code index {path} cannot be updated: {error}. Try again later.") from error
    with suppress(OSError):
        path.unlink()
    try:
        return attempt(_connect(path))
    except sqlite3.DatabaseError:  # it cannot be removed, or another command is replacing it too
        return attempt(sqlite3.connect(":memory:", isolation_level=None))


def list_symbols(root: Path) -> dict[str, list[Symbol]]:
    """Every file's symbols, by path."""
    return with_index(root, lambda index: dict(sorted((f.path, index.symbols(f.id)) for f in index.files.values())))


def _connect(path: Path) -> sqlite3.Connection:
    if not path.exists():
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
            for other in path.parent.iterdir():  # worktrees come and go
                if max(other.stat().st_atime, other.stat().st_mtime) < time.time() - KEEP_DAYS * 86400:
                    other.unlink()
    if can_write(path):
        return sqlite3.connect(path, timeout=120, isolation_level=None)
    # In a sandbox, start from what is there and keep the changes in memory.
    copy = sqlite3.connect(":memory:", isolation_level=None)
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as source:
        source.backup(copy)
    return copy


def _prepare(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA synchronous = OFF")  # after a power cut it is rebuilt
    db.execute("PRAGMA cache_size = -64000")
    if db.execute("PRAGMA user_version").fetchone()[0] != VERSION:
        with transaction(db):
            if db.execute("PRAGMA user_version").fetchone()[0] != VERSION:  # another process may have got there first
                for statement in Path(__file__).with_name("schema.sql").read_text(encoding="utf-8").split(";"):
                    db.execute(statement)
                db.execute(f"PRAGMA user_version = {VERSION}")


def _key(path: str) -> bytes:
    return path.encode("utf-8", "surrogateescape")


def _in_steps(root: Path, paths: list[str], searchable: bool) -> Iterable[list[Contents]]:
    """Entries in groups that are each worth a commit, so that an interrupted run keeps its work."""
    if len(paths) < PARALLEL_FROM:
        yield read_contents(root, paths, searchable)
        return
    from satchel.code.index.workers import contents_in_parallel

    step: list[Contents] = []
    done = 0
    try:
        for batch, entries in enumerate(contents_in_parallel(root, paths, searchable), 1):
            step += entries
            done += len(entries)
            _progress(f"Indexing: {done:,} of {len(paths):,} files")
            if batch % 10 == 0 or done == len(paths):
                yield step
                step = []
    finally:
        _progress("")


def _progress(text: str) -> None:
    if sys.stderr and sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
