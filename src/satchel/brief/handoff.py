"""The handoff: a session's work in fixed fields, for another session or agent to start from."""

from pathlib import Path

from satchel.base.budget import Budget
from satchel.brief.layout import Item, Rank, Section, fit, item
from satchel.brief.notes import note_items
from satchel.brief.render import openings
from satchel.brief.sections import conversation, work
from satchel.brief.sections.working_file import working_section
from satchel.brief.snapshot import Snapshot, session_folder, take_snapshot
from satchel.log.events import HANDOFF_OPENING, NoteKind
from satchel.log.store import Log, Session

DEFAULT_BUDGET = Budget(size=16_000)


def handoff(log: Log, session: Session, budget: Budget = DEFAULT_BUDGET, *, opener: str = "") -> str:
    return render_handoff(take_snapshot(log, session, root=session_folder(session)), budget, opener=opener)


def render_handoff(found: Snapshot, budget: Budget, *, opener: str = "") -> str:
    facts, text_of = found.facts, found.text_of

    def notes(title: str, kind: NoteKind, *more: Item) -> Section:
        items = [*note_items(found.log, facts, found.root, kind), *more]
        return Section(title, items or [item(Rank.USEFUL, "None noted.")], title.lower() if items else "")

    now = conversation.now_section(facts, text_of)
    now.title = now.title.replace("Now", "Goal", 1)
    plan = conversation.plan_section(facts, text_of).items
    sections = [
        now,
        conversation.history_section(facts),
        notes("Findings", "finding"),
        notes("Decisions", "decision"),
        notes("Rejected approaches", "rejected"),
        notes("Open questions", "question"),
        working_section(facts, found.root),
        work.explored_section(facts, text_of),
        conversation.claims_section(facts),
        work.changes_section(found),
        work.checks_section(facts, found.checks),
        work.unfinished_section(facts),
        notes("Next steps", "next", *(entry for entry in plan if not entry.versions[0][1].startswith("- done"))),
        conversation.stop_section(facts, text_of),
    ]
    title = f"{HANDOFF_OPENING} you take over from session {facts.session.name} ({facts.session.harness})."
    return fit(openings(found, title, opener), sections, budget)


def offer_next(log: Log, root: Path, session: Session) -> None:
    """Have the next session in this worktree start from this one."""
    log.require_writable()
    log.set(f"next:{root}", session.name)


def take_next(log: Log, root: Path) -> Session | None:
    """The session that was offered, once."""
    if not log.writable or not log.get(f"next:{root}"):
        return None
    with log.transaction():
        name = log.get(f"next:{root}")
        log.set(f"next:{root}", None)
    return log.find(name) if name else None
