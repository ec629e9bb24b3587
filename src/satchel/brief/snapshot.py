"""Everything that a brief or a handoff is made from, read once from the log and the working tree."""

import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from satchel.activity.steps import TextOf
from satchel.activity.stored import texts
from satchel.base.paths import is_absolute
from satchel.brief.claims import Correction, corrections
from satchel.brief.facts import Facts
from satchel.brief.fold import gather
from satchel.brief.status import Standing, check_status
from satchel.brief.tree import Tree, look
from satchel.code.syntax.edits import defined_symbols, touched_symbols
from satchel.log.patches import read_patch
from satchel.log.store import Log, Session

_EDITS_A_FILE = 6


class Snapshot(Struct):
    log: Log
    facts: Facts
    text_of: TextOf
    root: Path | None
    tree: Tree | None
    checks: list[Standing]
    corrections: list[Correction]

    def symbols(self, path: str) -> list[str]:
        """What the latest edits to a file touched, as the file is now or, without it, as they themselves show."""
        patches = map(self.text_of, self.facts.changes[path].numbers[-_EDITS_A_FILE:])
        changes = (c for patch in patches for c in read_patch(patch[:50_000]) if self.facts.relative(c.path) == path)
        if self.root is None or is_absolute(path):
            return defined_symbols(path, changes)
        return touched_symbols(self.root / path, changes)


def take_snapshot(
    log: Log,
    session: Session,
    *,
    focus: str = "",
    root: Path | None = None,
    summary: str | None = None,
    agent: str = "",
) -> Snapshot:
    """`root` is the session's folder, if it may be looked at. `agent` picks a subagent's thread.

    `summary` is that of a compaction which has just happened, and which the log does not hold yet.
    """
    facts, text_of = gather(log, session, focus, agent), texts(log, session)
    if root and facts.folder != session.cwd:
        root = session_folder(replace(session, cwd=facts.folder))
    changed = (path for path in facts.changes if not is_absolute(path))
    tree = look(root, changed, ask_pushed=bool(facts.git)) if root else None
    checks, wrong = check_status(facts, text_of, tree), []
    if summary is not None:
        facts.compactions += 1
        wrong = corrections(summary, facts, checks)
    elif facts.summary:
        wrong = corrections(facts.summary.text, facts, checks, before=facts.summary.number)
    return Snapshot(log, facts, text_of, root, tree, checks, wrong)


def session_folder(session: Session) -> Path | None:
    """The folder that the session ran in, if this machine has it."""
    return Path(session.cwd) if Path(session.cwd).is_absolute() and os.path.isdir(session.cwd) else None  # noqa: PTH112
