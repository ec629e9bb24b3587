"""Work that `/handoff` has carried through several sessions."""

from satchel.base.budget import Budget
from satchel.brief.handoff import render_handoff
from satchel.brief.layout import Section, fit
from satchel.brief.notes import note_items
from satchel.brief.sections.conversation import history_section, now_section
from satchel.brief.snapshot import Snapshot, session_folder, take_snapshot
from satchel.log.store import Log, Session

_EARLIER = "From the phases before that (history, not new requests; the user's instructions hold unless withdrawn):"


def link(log: Log, old: Session, new: Session) -> None:
    log.set(f"handoff:{new.name}", old.name)


def earlier_phases(log: Log, session: Session) -> list[Session]:
    """The sessions that led to this one, newest first."""
    phases = [session]
    while (name := log.get(f"handoff:{phases[-1].name}")) and (earlier := log.find(name)):
        phases.append(earlier)
    return phases[1:]


def handoff_text(log: Log, session: Session, limit: int) -> str:
    """The session's handoff. Of the phases before it, only the user's words and the notes still hold."""
    fields = render_handoff(_survey(log, session), Budget(limit), opener=f"recall {session.name}:e41")
    sections = [_lasting(_survey(log, phase)) for phase in reversed(earlier_phases(log, session))]
    return f"{fields}\n{fit([_EARLIER], sections, Budget(limit // 2))}" if sections else fields


def _survey(log: Log, session: Session) -> Snapshot:
    found = take_snapshot(log, session, root=session_folder(session))
    found.facts.task = 0  # or each handoff would hold the one before it, with its old goal
    return found


def _lasting(found: Snapshot) -> Section:
    facts, name = found.facts, found.facts.session.name
    said = [*history_section(facts).items, *now_section(facts, found.text_of).items]
    return Section(f"Session {name}", [*said, *note_items(found.log, facts, None)], f"session {name}")
