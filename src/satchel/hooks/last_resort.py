"""The brief of a hook that has failed or is out of time: the user's words, read without bringing the log up to date."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from satchel.base.budget import Budget
from satchel.base.errors import SatchelError
from satchel.base.masking import mask
from satchel.brief.fold import fold
from satchel.brief.layout import fit
from satchel.brief.sections.conversation import request_sections
from satchel.harnesses.transcript import Transcript
from satchel.history.ingest import skim
from satchel.log.events import BRIEF_OPENING, HANDOFF_OPENING, Prompt
from satchel.log.store import Log, Session, bare_id

_PART_BYTES = 1 << 20


def words_brief(transcript: Transcript, log_path: Path, room: int, until: float) -> str:
    session = Session(0, bare_id(transcript.session)[:8], transcript.harness, transcript.session, transcript.cwd)
    with ExitStack() as stack:
        try:
            log = stack.enter_context(Log(log_path, timeout=0.1))
            session = log.session(transcript.harness, transcript.session) or session
            logged = list(log.events(session, [Prompt]))
        except (sqlite3.Error, SatchelError):
            log, logged = stack.enter_context(Log()), []
        fresh, is_whole = _unlogged(transcript, lambda key: log.number_of(session, key), until)
    facts = fold(session, [*logged, *fresh], [])
    facts.state = "empty"  # whether the request was answered is not known
    opening = (
        f"{BRIEF_OPENING} session {session.name}. Only the user's words were ready in time"
        f"{'' if is_whole else ', and some from the middle may be missing'}."
        f" Run `satchel brief {session.name}` for the findings, changes, checks and notes."
    )
    return fit([opening], request_sections(facts), Budget(size=room)) if facts.said else ""


def _unlogged(transcript: Transcript, is_logged: Callable[[str], object], until: float) -> tuple[list[Prompt], bool]:
    """The prompts that the log lacks, and whether there was time to find them all."""
    parts: dict[int, list[Prompt]] = {}
    is_whole = True
    for start in _starts(transcript):
        if not (is_whole := not parts or time.monotonic() < until):
            break
        events = skim(transcript, start, start + _PART_BYTES)
        parts[start] = [event for event in events if isinstance(event, Prompt) and not is_logged(event.key)]
        if start and events and is_logged(events[0].key):
            break  # the log has all before this
    prompts = {prompt.key: prompt for start in sorted(parts) for prompt in parts[start]}.values()
    own = (prompt for prompt in prompts if not prompt.text.startswith((BRIEF_OPENING, HANDOFF_OPENING)))
    return [
        replace(prompt, text=mask(prompt.text), about=mask(prompt.about), key="not logged yet") for prompt in own
    ], is_whole


def _starts(transcript: Transcript) -> Iterator[int]:
    """Where each part begins: the end holds the request and the start the goal, so they come first."""
    size = transcript.path.stat().st_size if transcript.layout == "lines" else 0
    starts = range((size - 1) // _PART_BYTES * _PART_BYTES, 0, -_PART_BYTES)
    yield from (*starts[:1], 0, *starts[1:])
