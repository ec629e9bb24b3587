"""What `doctor` finds of the log."""

import sqlite3
from collections.abc import Iterator
from shlex import quote
from typing import Literal

from satchel.base.errors import SatchelError
from satchel.base.project import Project
from satchel.history.keeping.recovery import orphans
from satchel.history.sessions import open_log
from satchel.log.file import explain
from satchel.log.upkeep.repair import damage

_NAMED = 3

Found = tuple[Literal["ok", "fault", "unknown"], str, str]


def examine_log(project: Project) -> Iterator[Found]:
    """The status, detail and next step of each finding. The first is of the log itself."""
    yield _state(project)
    # One with marks would have followed its project, so that was deleted, unless this is a new copy of it.
    likely = (place.root for place in orphans() if not place.marks or place.root.endswith(project.main_root.name))
    if folders := list(dict.fromkeys(likely)):
        folders.sort(key=lambda folder: not folder.endswith(project.main_root.name))
        more = f" and {len(folders) - _NAMED} more" * (len(folders) > _NAMED)
        detail = f"a project that has moved or gone left its history: {', '.join(folders[:_NAMED])}{more}"
        yield "unknown", detail, f"If it was this one, run `satchel doctor --adopt {quote(folders[0])}`."


def _state(project: Project) -> Found:
    path = project.log_path
    if not path.exists():
        return "ok", f"{path} is made on first use", ""
    try:
        if fault := damage(path):
            return "fault", f"{path} is damaged: {fault}", "Run `satchel doctor --repair`."
        with open_log(path) as log:
            log.require_writable()
            with log.transaction():
                return "ok", str(path), ""
    except sqlite3.Error as error:
        return "fault", str(explain(error, path)), ""
    except (SatchelError, OSError) as error:
        return "fault", str(error), ""
