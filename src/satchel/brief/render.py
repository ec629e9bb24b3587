"""The brief: where a session stands, from its log and its working tree."""

from collections.abc import Collection, Sequence
from pathlib import Path

from satchel.base.budget import Budget
from satchel.base.text import one_line, plural
from satchel.brief.layout import Rank, Section, fit, item
from satchel.brief.notes import notes_section
from satchel.brief.sections import conversation, work
from satchel.brief.sections.working_file import working_section
from satchel.brief.snapshot import Snapshot, take_snapshot
from satchel.log.events import BRIEF_OPENING
from satchel.log.store import Log, Session

DEFAULT_BUDGET = Budget(size=9500)  # under every harness's cap, and needs no tokenizer


def brief(
    log: Log,
    session: Session,
    budget: Budget = DEFAULT_BUDGET,
    *,
    focus: str = "",
    root: Path | None = None,
    summary: str | None = None,
    agent: str = "",
    opener: str = "",
    shown: Collection[int] = (),
    extra: Sequence[Section] = (),
) -> str:
    """The brief's text. See `take_snapshot` and `render` for the options."""
    found = take_snapshot(log, session, focus=focus, root=root, summary=summary, agent=agent)
    return render(found, budget, focus=focus, opener=opener, shown=shown, extra=extra)


def render(
    found: Snapshot,
    budget: Budget,
    *,
    focus: str = "",
    opener: str = "",
    shown: Collection[int] = (),
    extra: Sequence[Section] = (),
) -> str:
    """`opener` shows how to open a reference, if not with the command line, as in `recall("e41")`.

    `shown` are the numbers of prompts that the reader already has word for word.
    """
    facts, text_of = found.facts, found.text_of
    wrong = [item(Rank.URGENT, f"- {correction.text} [e{correction.number}]") for correction in found.corrections]
    sections = [
        conversation.now_section(facts, text_of, shown),
        Section("Corrections to the summary", wrong, "corrections"),
        conversation.history_section(facts, shown),
        notes_section(found.log, facts, found.root),
        working_section(facts, found.root),
        *extra,
        work.explored_section(facts, text_of),
        conversation.claims_section(facts),
        work.commands_section(facts),
        conversation.plan_section(facts, text_of),
        work.changes_section(found),
        work.checks_section(facts, found.checks),
        work.unfinished_section(facts),
        conversation.stop_section(facts, text_of),
    ]
    after = f", after compaction {facts.compactions}" if facts.compactions else ""
    return fit(
        openings(found, f"{BRIEF_OPENING} session {facts.session.name}{after}.", opener), sections, budget, focus
    )


def openings(found: Snapshot, title: str, opener: str = "") -> list[str]:
    """The first line, in full and for a tight budget."""
    facts = found.facts
    opener = opener or f"satchel recall {facts.session.name}:e{facts.said[-1].prompt.number if facts.said else 1}"
    skipped = found.log.skipped(facts.session)
    damage = f" Skipped {plural(skipped, 'record')} that could not be read." if skipped else ""
    where = f" {facts.brief_paths(facts.elsewhere)} is {one_line(facts.elsewhere, 300)}." if facts.elsewhere else ""
    where += f" It now works in {one_line(facts.folder, 300)}." if facts.folder != facts.session.cwd else ""
    return [f"{title} Taken from the log; `{opener}` opens any reference.{where}{damage}", title + damage]
