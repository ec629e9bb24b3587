"""Making notes and showing them, with evidence that expires when the code that it cites changes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from satchel.base.errors import SatchelError
from satchel.base.git import GitError, git
from satchel.base.masking import mask
from satchel.base.project import find_project
from satchel.base.text import one_line, read_text
from satchel.brief.layout import Item, Section, fading, item
from satchel.brief.prose.handoffs import NOTE_LABELS
from satchel.brief.snapshot import Snapshot
from satchel.log.events import Evidence, Note, NoteKind
from satchel.log.notes import new_note, unbound
from satchel.log.references import parse_reference, reference

MAX_NOTE = 2000
_MAX_CITED_LINES = 60
_MAX_FILE_BYTES = 2 << 20
_REASON = r"(?i)\b(?:because|since|due to|as it|so that|so it|but|reason|why|cause[sd]?|would|breaks?|fails?|too)\b|[:;,—] ?\S| - |[.(] ?\w+ \w|[^\x00-\x7f]"  # noqa: E501
_MOVED_TO = 200  # files in which code that has left its own is looked for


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


def changed_evidence(notes: Sequence[Note], folder: Path | None) -> list[Evidence]:
    """The evidence whose code is gone. Code that has moved is still there."""
    cited = [evidence for note in notes for evidence in note.evidence if evidence.code.strip()]
    if folder is None or not cited:
        return []
    root, gone, lost = find_project(folder).root, list[Evidence](), list[Evidence]()
    code_of = cache(lambda name: _joined(_lines(root / name) or []))
    for evidence in cited:
        if (code := code_of(evidence.source.rpartition(":")[0])).count(evidence.code) < evidence.copies:
            # So common a line in another file would prove no move.
            is_common = max(map(len, evidence.code.split("\n"))) < 16 or evidence.copies > 1
            (gone if code and is_common else lost).append(evidence)
    moved = [code_of(name) for name in _written_since(root, min(note.time for note in notes))] if lost else []
    return gone + [evidence for evidence in lost if not any(evidence.code in code for code in moved)]


def _written_since(root: Path, time: float) -> list[str]:
    """The files that are uncommitted, then those of the commits since."""
    names = []
    with suppress(GitError):
        status = git(root, "-c", "core.fsmonitor=false", "status", "--porcelain", "-zuall", "--no-renames", timeout=1)
        names = [entry[3:] for entry in status.split("\0")]
        names += git(root, "log", f"--since=@{int(time)}", "--name-only", "--format=", "-z", timeout=1).split("\0")
    return [name for name in dict.fromkeys(names) if name][:_MOVED_TO]


def _lines(path: Path) -> list[str] | None:
    try:
        if path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES:
            return mask(read_text(path)).removesuffix("\n").split("\n")
    except (OSError, ValueError):
        pass
    return None


def _joined(lines: list[str]) -> str:
    return "".join(f"\n{line.strip()}\n" for line in lines if line.strip())


def open_notes(found: Snapshot) -> list[tuple[str, Note]]:
    """The session's notes and its worktree's, each with its reference, oldest first."""
    notes = {f"e{note.number}" if note.number else note.key: note for note in found.facts.notes}
    if found.root:
        held = unbound(found.log, find_project(found.root).root)
        notes |= {reference(holder, note.number): note for holder, note in held}
    return sorted((entry for entry in notes.items() if not entry[1].closed), key=lambda entry: entry[1].time)


def note_line(note: Note, changed: Sequence[Evidence], limit: int = MAX_NOTE) -> str:
    cited = [one_line(one.source, 200) + ", which has changed since" * (one in changed) for one in note.evidence]
    return f"{NOTE_LABELS[note.type]}: {one_line(note.text, limit)}" + (f" (see {'; '.join(cited)})" if cited else "")


def is_stale(note: Note, changed: Sequence[Evidence]) -> bool:
    return any(evidence in changed for evidence in note.evidence)


def notes_section(found: Snapshot) -> Section:
    return Section("Notes", [entry for _, entry in note_items(found)], "notes")


def note_items(found: Snapshot) -> list[tuple[Note, Item]]:
    notes = open_notes(found)
    citing = [note for _, note in notes if note.evidence]
    changed = changed_evidence(citing, found.root) if citing and found.has_time("whether cited code changed") else []
    items = []
    for place, (ref, note) in enumerate(notes):
        short, full = (f"- {note_line(note, changed, limit)} [{ref}]" for limit in (300, MAX_NOTE))
        weight = fading(2 if note.type in ("decision", "rejected") else 1, len(notes) - 1 - place, 8)
        items.append((note, item(weight * len(short) / 15, short, (weight * (len(full) - len(short)) / 70, full))))
    return items
