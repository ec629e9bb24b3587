"""Bringing whole projects up to date quickly, when most of their transcripts have been read before."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from satchel.base.project import Project, find_project, owner_of_sessions, satchel_folder
from satchel.harnesses import registry
from satchel.harnesses.transcript import Transcript, is_folder_name
from satchel.history.ingest import catch_up, file_stamp
from satchel.history.sessions import expire, open_log
from satchel.history.worktrees import former_project
from satchel.log.store import Log
from satchel.log.tables import cursors


def visit_projects(only: Project | None, visit: Callable[[Log, Path], None]) -> None:
    """Call `visit` with the log and folder of one project, or of each that has sessions, one at a time."""
    logs = [only.log_path] if only else list(satchel_folder("data").glob("projects/*/log.db"))
    log_of = owner_of_sessions()
    news: dict[Path, list[Transcript]] = defaultdict(list)
    for transcript in sorted(_changed(logs, only), key=lambda transcript: transcript.modified):
        if is_folder_name(transcript.cwd):
            former = former_project(transcript, only)
            news[former.log_path if former else log_of(transcript.cwd, transcript.modified)].append(transcript)
    for path in logs if only else sorted({*logs, *news}):
        with open_log(path) as log:
            for transcript in news[path]:
                catch_up(log, transcript)
            expire(log)
            if only:
                visit(log, only.root)
            elif sessions := log.every_session():
                visit(log, find_project(sessions[0].cwd).main_root)


def _changed(logs: list[Path], only: Project | None) -> Iterator[Transcript]:
    """At least the sessions that have something new. Opening every file would take most of the time."""
    stamps: dict[str, str] = {}
    for path in logs:
        with open_log(path) as log:
            stamps.update(cursors.stamps(log))

    def is_read(path: str) -> bool:
        try:
            stat = os.stat(path)  # noqa: PTH116
        except OSError:
            return False
        return stamps.get(path) == file_stamp(stat)

    roots = only.session_folders() if only else None
    for harness in registry.harnesses():
        yield from harness.transcripts.unread(roots, is_read)
