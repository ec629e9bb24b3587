"""Making notes and showing them, with evidence that expires when the code that it cites changes."""

import re
from collections.abc import Sequence
from pathlib import Path

from satchel.base.errors import SatchelError
from satchel.base.git import GitError, git
from satchel.base.masking import mask
from satchel.base.project import find_project
from satchel.base.text import one_line, read_text
from satchel.brief.facts import Facts
from satchel.brief.layout import Item, Rank, Section, aged, item
from satchel.log.events import Evidence, Note, NoteKind
from satchel.log.notes import new_note, unbound
from satchel.log.references import parse_reference, reference
from satchel.log.store import Log

MAX_NOTE = 2000
_MAX_CITED_LINES = 60
_MAX_FILE_BYTES = 2 << 20
_REASON = r"(?i)\b(?:because|since|due to|as it|so that|so it|but|reason|why|cause[sd]?|would|breaks?|fails?|too)\b|[:;,—] ?\S| - |[.(] ?\w+ \w|[^\x00-\x7f]"  # noqa: E501
_LABELS = {
    "finding": "Finding",
    "decision": "Decision",
    "rejected": "Rejected",
    "question": "Open question",
    "next": "Next",
}


def make_note(text: str, kind: NoteKind, evidence: Sequence[str], folder: Path | None) -> Note:
    """A checked note with a receipt, not yet stored. Paths in `evidence` are from `folder`."""
    text = text.strip()
    if not text:
        raise SatchelError("The note is empty. Say what was found or decided.")
    if len(text) > MAX_NOTE:
        raise SatchelError(f"The note is over {MAX_NOTE:,} characters. Keep the gist, and cite the rest as evidence.")
    if kind == "rejected" and not re.search(_REASON, text):
        raise SatchelError('A rejected approach needs its reason. Write it as "APPROACH, because REASON".')
    return new_note(Note(text=text, type=kind, evidence=tuple(_cite(source, folder) for source in evidence)))


def _cite(source: str, folder: Path | None) -> Evidence:
    if parse_reference(source):
        return Evidence(source.strip("[]"))
    place = re.fullmatch(r"@?(.+?)[:#]L?(\d{1,9})(?:-L?(\d{1,9}))?", source.strip())
    if not place:
        raise SatchelError(f"Evidence is PATH:LINE, PATH:FIRST-LAST or a reference such as e41, and not {source!r}.")
    if folder is None:
        return Evidence(source)
    path, root = (folder / place[1]).resolve(), find_project(folder).root
    first, last = int(place[2]), int(place[3] or place[2])
    if not path.is_relative_to(root) or (lines := _lines(path)) is None:
        raise SatchelError(f"{place[1]} is not a source file of this project. Check the evidence's path.")
    if not 1 <= first <= min(last, len(lines)):
        raise SatchelError(f"{place[1]} has lines 1 to {len(lines)}. Check the evidence's line.")
    code = _joined(lines[first - 1 : last][:_MAX_CITED_LINES])
    span = f"{first}-{last}" if last > first else first
    return Evidence(f"{path.relative_to(root).as_posix()}:{span}", code, _joined(lines).count(code))


def has_changed(evidence: Evidence, root: Path) -> bool:
    """False while the cited code is still there, wherever it has moved."""
    if not evidence.code.strip():
        return False
    lines = _lines(root / evidence.source.rpartition(":")[0])
    if lines and _joined(lines).count(evidence.code) >= evidence.copies:
        return False
    longest = max(evidence.code.split("\n"), key=len)
    if lines and (len(longest) < 16 or evidence.copies > 1):
        return True  # so common a line in another file proves no move
    try:
        # Code that moved is new in some file, unless the move was committed.
        names = git(root, "grep", "-lzIF", "--untracked", "-e", longest, timeout=1).split("\0")
    except GitError:
        return True
    return not any(evidence.code in _joined(_lines(root / name) or []) for name in names[:20] if name)


def _lines(path: Path) -> list[str] | None:
    try:
        if path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES:
            return mask(read_text(path)).removesuffix("\n").split("\n")
    except (OSError, ValueError):
        pass
    return None


def _joined(lines: list[str]) -> str:
    return "".join(f"\n{line.strip()}\n" for line in lines if line.strip())


def open_notes(log: Log, facts: Facts, folder: Path | None) -> list[tuple[str, Note]]:
    """The session's notes and its worktree's, each with its reference, oldest first."""
    notes = [(f"e{note.number}", note) for note in facts.notes]
    if folder:
        notes += [(reference(holder, note.number), note) for holder, note in unbound(log, find_project(folder).root)]
    return sorted((entry for entry in notes if not entry[1].closed), key=lambda entry: entry[1].time)


def note_line(note: Note, folder: Path | None, limit: int = MAX_NOTE) -> str:
    root = find_project(folder).root if folder and note.evidence else None
    cited = [
        one_line(evidence.source, 200) + (", which has changed since" if root and has_changed(evidence, root) else "")
        for evidence in note.evidence
    ]
    return f"{_LABELS[note.type]}: {one_line(note.text, limit)}" + (f" (see {'; '.join(cited)})" if cited else "")


def is_stale(note: Note, folder: Path | None) -> bool:
    return folder is not None and any(has_changed(evidence, find_project(folder).root) for evidence in note.evidence)


def notes_section(log: Log, facts: Facts, folder: Path | None) -> Section:
    return Section("Notes", note_items(log, facts, folder), "notes")


def note_items(log: Log, facts: Facts, folder: Path | None, kind: NoteKind | None = None) -> list[Item]:
    notes = [entry for entry in open_notes(log, facts, folder) if kind in (None, entry[1].type)]
    items: list[Item] = []
    for age, (ref, note) in enumerate(reversed(notes)):
        # Only as many as could be shown have their evidence looked up.
        short, full = (f"- {note_line(note, folder if age < 60 else None, limit)} [{ref}]" for limit in (300, MAX_NOTE))
        rank = Rank.URGENT if note.type in ("decision", "rejected") and age < 10 else Rank.STATE
        if age < 60 or not note.evidence:
            items.insert(0, item(aged(rank if age < 20 else Rank.USEFUL, age), short, (Rank.USEFUL, full)))
    return items
