"""Work that `/handoff` has carried through several sessions."""

from satchel.log.store import Log, Session


def link(log: Log, old: Session, new: Session) -> None:
    log.set(f"handoff:{new.name}", old.name)


def earlier_phases(log: Log, session: Session) -> list[Session]:
    """The sessions that led to this one, newest first."""
    phases = [session]
    while (name := log.get(f"handoff:{phases[-1].name}")) and (earlier := log.find(name)):
        phases.append(earlier)
    return phases[1:]
