"""Finding what summaries, briefs and subagents repeat of some events, and blanking just that."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import partial
from typing import Any

from satchel.log import rows
from satchel.log.events import Call, Event, Notice, Result, Summary, Title
from satchel.log.store import Log, Session

BLANK = "[forgotten]"
_RUN = 5  # so many words in a row are a quotation
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_OURS = re.compile(r"Satchel (?:brief|handoff|recall):")

Words = tuple[str, ...]


def without_quotes(log: Log, chosen: Mapping[Session, Set[int]]) -> dict[Session, dict[int, list[Any]]]:
    """The columns that each event which quotes the chosen ones would have without that."""
    blanked: dict[Session, dict[int, list[Any]]] = {}
    for session, numbers in chosen.items():
        first = min((event.time for event in log.events(session, texts=()) if event.number in numbers), default=0)
        suspects = [
            (other, event)
            for other, event in _suspects(log, session)
            if event.number not in chosen.get(other, ()) and not 0 < event.time < first
        ]
        if not suspects:
            continue
        runs, words = _traces(log, session, numbers, [event for _, event in suspects])
        for other, event in suspects:
            if earlier := blanked.get(other, {}).get(event.number):
                event = rows.decoded(event.number, event.key, event.undone, *earlier[2:])
            blank = partial(_blanked, runs, words if other == session and _retells(event) else set())
            if (columns := rows.columns(event, blank)) != rows.columns(event, str):
                blanked.setdefault(other, {})[event.number] = columns
    return blanked


def _suspects(log: Log, session: Session) -> Iterator[tuple[Session, Event]]:
    """In its own session whatever passes text on, and elsewhere our own texts that name the session."""
    for event in log.events(session):
        if event.agent or _retells(event) or _is_ours(event) or (isinstance(event, Result) and event.child):
            yield session, event
    sessions = {other.id: other for other in log.every_session()}
    query = "SELECT session, number FROM events WHERE kind IN ('notice', 'result') AND session != ? AND instr(text, ?)"
    for other, number in log.db.execute(query, [session.id, session.name]).fetchall():
        if (found := log.event(sessions[other], number)) and _is_ours(found):
            yield sessions[other], found


def _retells(event: Event) -> bool:
    """Whether a model wrote it from the conversation, in words of its own."""
    if isinstance(event, Notice):
        return event.source == "task"
    return isinstance(event, Summary | Title) or (isinstance(event, Call) and event.action == "subagent")


def _is_ours(event: Event) -> bool:
    return event.source == "satchel" if isinstance(event, Notice) else bool(_OURS.match(event.text))


def _traces(log: Log, session: Session, numbers: Set[int], suspects: Iterable[Event]) -> tuple[set[Words], set[str]]:
    """The runs of words that the suspects share with the chosen events, and the words that only those events have."""
    wanted = {run for event in suspects for run in _runs(_words(f"{event.text}\n{getattr(event, 'label', '')}"))}
    runs: set[Words] = set()
    gone: set[str] = set()
    staying: set[str] = set()
    for event in log.events(session):
        if event.text and not _is_ours(event):
            words = _words(event.text)
            if event.number in numbers:
                runs |= wanted.intersection(_runs(words)) if len(words) >= _RUN else _whole(words)
                gone.update(words)
            elif not (_retells(event) or event.agent):
                staying.update(words)
    return runs, {word for word in gone - staying if len(word) > 3}


def _whole(words: Words) -> set[Words]:
    """A short text is its own run, unless it is as common as "yes" or "go on"."""
    return {words} if len("".join(words)) >= 10 else set()


def _blanked(runs: set[Words], rare: set[str], text: str) -> str:
    opening = _OURS.match(text)
    found = list(_WORD.finditer(text, opening.end() if opening else 0))
    words = tuple(match[0].lower() for match in found)
    marked = {index for index, word in enumerate(words) if word in rare}
    for length in {len(run) for run in runs}:
        starts = (index for index, run in enumerate(_runs(words, length)) if run in runs)
        marked.update(index for start in starts for index in range(start, start + length))
    parts, position = [], 0
    for index in sorted(marked):
        if index - 1 not in marked:
            parts += [text[position : found[index].start()], BLANK]
        position = found[index].end()
    # What hangs on a blanked word by punctuation belongs to it, as the 42 does in ZEBRA-42.
    tied = rf"(?<!\w)(?:\w+[-_./@:+=]+){{0,8}}{re.escape(BLANK)}(?:[-_./@:+=]+(?:\w+|{re.escape(BLANK)}))*"
    return re.sub(tied, BLANK, "".join([*parts, text[position:]])) if marked else text


def _words(text: str) -> Words:
    return tuple(_WORD.findall(text.lower()))


def _runs(words: Words, length: int = _RUN) -> Iterator[Words]:
    return zip(*(words[start:] for start in range(length)), strict=False)
