"""Looking at what Satchel has stored."""

import gzip
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from satchel.base.project import find_project
from satchel.log.store import Log

STORED = Path(__file__).parents[1] / "stored"


def own_files():
    return [path for name in (".local", ".cache") for path in (Path.home() / name).rglob("*") if path.is_file()]


def holding(text):
    """The names of Satchel's files that hold a text, in any case."""
    return [path.name for path in own_files() if text.lower().encode() in path.read_bytes().lower()]


def texts(folder="."):
    """Each session's texts by their numbers."""
    with Log(find_project(folder).log_path) as log:
        return {
            one.name: {event.number: event.text for event in log.events(one) if event.text} for one in log.sessions()
        }


def all_text(folder="."):
    return "\n".join(text for session in texts(folder).values() for text in session.values())


def put_release_log():
    """Give the current project the log that the first release wrote."""
    (path := find_project().log_path).parent.mkdir(parents=True)
    path.write_bytes(gzip.decompress((STORED / "log-1.db.gz").read_bytes()))
    return path


def sql(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement, values).fetchall()


def backdate(*stories):
    """File times are too coarse to put a test's steps in order."""
    for story in stories:
        os.utime(story.path, (story.time, story.time))
