"""The brief of a hook that has failed or is out of time: the user's words, read without bringing the log up to date."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from satchel.base.budget import Budget
from satchel.base.errors import SatchelError
from satchel.brief.fold import fold
from satchel.brief.layout import fit
from satchel.brief.sections.conversation import request_sections
from satchel.harnesses.transcript import Transcript
from satchel.history.ingest import skim
from satchel.log.events import BRIEF_OPENING, HANDOFF_OPENING, Event, Prompt
from satchel.log.store import Log, Session, bare_id, masked

_PART_BYTES = 1 << 20


def words_brief(transcript: Transcript, log_path: Path, room: int, until: float) -> str:
    session = Session(0, bare_id(transcript.session)[:8], transcript.harness, transcript.session, transcript.cwd)
    with ExitStack() as stack:
        try:
            log = stack.enter_context(Log(log_path, timeout=0.2))
            session = log.session(transcript.harness, transcript.session) or session
            logged = list(log.events(session, [Prompt]))
        except (sqlite3.Error, SatchelError):
            log, logged = stack.enter_context(Log()), []
        keys = {prompt.key for prompt in logged}

        def is_logged(key: str) -> bool:
            with suppress(sqlite3.Error):  # the hook's own thread may be writing
                return key in keys or bool(log.number_of(session, key))
            return False

        fresh, is_whole = _unlogged(transcript, is_logged, until)
    facts = fold(session, [*logged, *fresh], [])
    facts.state = "empty"  # whether the request was answered is not known
    opening = (
        f"{BRIEF_OPENING} session {session.name}. Only the user's words were ready in time"
        f"{'' if is_whole else ', and some from the middle may be missing'}."
        f" Run `satchel brief {session.name}` for the findings, changes, checks and notes."
    )
    return fit([opening], request_sections(facts), Budget(size=room)) if facts.said else ""


def _unlogged(transcript: Transcript, is_logged: Callable[[str], bool], until: float) -> tuple[list[Event], bool]:
    """The prompts that the log lacks, and whether there was time to find them all. The latest is always found."""
    size = transcript.path.stat().st_size if transcript.layout == "lines" else 1
    parts: dict[int, list[Event]] = {}
    is_whole = True
    for start in reversed(range(0, size, _PART_BYTES)):
        if any(parts.values()) and time.monotonic() > until:
            is_whole, start = not start, 0  # the goal is at the start
        events = skim(transcript, start, start + _PART_BYTES)
        parts[start] = [event for event in events if _is_users(event) and not is_logged(event.key)]
        if not start or (events and is_logged(events[0].key)):  # the log has all before this
            break
    prompts = {prompt.key: prompt for start in sorted(parts) for prompt in parts[start]}
    return [replace(masked(prompt), key="not logged yet") for prompt in prompts.values()], is_whole


def _is_users(event: Event) -> bool:
    return isinstance(event, Prompt) and not event.text.lstrip('"').startswith((BRIEF_OPENING, HANDOFF_OPENING))
