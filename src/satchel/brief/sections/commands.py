"""What was run: the checks and their open errors, the commands that work here, and those that do not."""

from math import log2

from satchel.activity.checks.outputs import error_lines
from satchel.activity.steps import Kind, Step
from satchel.base.patterns import holds
from satchel.base.text import one_line, plural
from satchel.brief.facts import Facts
from satchel.brief.layout import URGENT, Item, Section, error_block, fading, item, listed
from satchel.brief.snapshot import Snapshot
from satchel.brief.status import Standing
from satchel.log.references import call_title

_MOST_CHECKS, _MOST_COMMANDS = 8, 8
# An error that tells how things are done here, and so still holds once it has been worked round.
_OBSTACLE = (
    r"(?i)command not found|unrecognized|unknown (?:command|option|flag|json field)|unexpected argument|not allowed"
    r"|not (?:permitted|supported|installed)|denied|allowed roots|no \w+ (?:\w+ )?found|missing script|no such (?:task|command)"
    r"|cannot connect|is ignored|are ignored|usage: "
)


def checks_section(facts: Facts, checks: list[Standing]) -> Section:
    """The latest run of each kind and the errors still open. Of the others, those that are run again and again."""
    items: list[Item] = []
    kinds: set[Kind] = set()
    errors = 0
    for age, standing in enumerate(standing for standing in checks if not standing.rerun):
        is_latest = not standing.check.kinds <= kinds
        kinds |= standing.check.kinds
        runs = len(facts.checks.get(standing.check.key, ()))
        worth = fading(URGENT, age, 1) if is_latest else fading(1.5 + 1.5 * log2(runs or 1), age, 5)
        line = facts.brief_paths(_check_line(facts, standing, terse=not is_latest and not standing.error))
        if standing.error and errors < 2 and age < 8:
            errors += 1
            lines = [facts.brief_paths(line) for line in standing.error]
            gain = fading(12, age + len(standing.changed), 2)
            items.append(item(max(worth, gain), line, (gain, line + error_block(lines))))
        else:
            items.append(item(worth, line))
    least = sorted((entry.versions[0][0] for entry in items), reverse=True)[:_MOST_CHECKS][-1:]
    return Section("Checks (newest first)", [entry for entry in items if entry.versions[0][0] >= least[0]], "checks")


def _check_line(facts: Facts, standing: Standing, *, terse: bool) -> str:
    check, step, command = standing.check, standing.step, standing.shown(240)
    folder = facts.relative(check.folder if command.startswith("…") else step.folder)
    line = f"- `{command}`{f' in {one_line(folder, 100)}' * (folder != '.')}: {check.verdict}"
    line += f" ({check.why})" * bool(check.why and not terse) + f" [e{step.number}]"
    line += ", in a subagent" * bool(step.call.agent)
    if later := standing.later_pass:
        line += f"; `{later.shown(60)}` passed later [e{later.step.number}]"
    if terse:
        return line + ("; stale" if standing.changed else "; may be stale" if standing.rewrite else "")
    if changed := standing.changed:
        line += f"; stale: {listed(changed, 2) if len(''.join(changed[:2])) < 70 else plural(len(changed), 'file')} changed since"
    elif rewrite := standing.rewrite:
        line += f"; may be stale: `{one_line(rewrite.rewrite, 40)}` ran since [e{rewrite.call.number}]"
    if standing.last_failed:
        line += f"; last failed at [e{standing.last_failed.number}]" + ", and that error is gone" * check.clean
    if standing.last_passed:
        line += f"; last passed at [e{standing.last_passed.number}]"
        if standing.changed_since_pass and not standing.changed:
            line += f", and {listed(standing.changed_since_pass, 2)} changed since"
    return line


def commands_section(found: Snapshot, shown: list[Step]) -> Section:
    """Those that were run often, lately or to get round a failure. Other sections have the steps in `shown`."""
    facts = found.facts
    runs: dict[tuple[str, ...], list[Step]] = {}
    for step in (step for step in facts.recent if step.finished):
        runs.setdefault(_what(step), []).append(step)
    ages = {id(step): age for age, step in enumerate(reversed(facts.recent))}
    failed = [ages[id(step)] for step in facts.recent if step.outcome == "failed"]
    offers: list[tuple[int, Item]] = []
    for what, (*earlier, step) in runs.items():
        age, title = ages[id(step)], facts.brief_paths(_title(step))
        if not what or any(step is other for other in shown):
            continue
        if step.outcome == "failed" and (error := _obstacle(step.output(found.text_of))):
            line = f"- {title} failed [e{step.number}]: {facts.brief_paths(error)}"
            offers.append((step.number, item(fading(2.6, age, 100), line)))
        elif step.call.command and step.outcome in ("ok", "unknown") and not step.check:
            worth = fading(1 + 0.7 * log2(len(earlier) + 1), age, 60) * (1.5 if age + 1 in failed else 1)
            offers.append((step.number, item(worth, f"- {title} [e{step.number}]")))
    offers.sort(key=lambda offer: -offer[1].versions[0][0] / len(offer[1].versions[0][1]))
    return Section("Other commands run", [entry for _, entry in sorted(offers[:_MOST_COMMANDS], key=lambda o: o[0])])


def _what(step: Step) -> tuple[str, ...]:
    """Equal for runs of the same thing. Empty for a look around, for git, and for a script written on the spot."""
    if step.call.action == "other":
        return (step.call.tool,)
    jobs = [job for job in step.jobs if job.words[0] not in ("git", "satchel", "kill") and "--help" not in job.words]
    return tuple(" ".join(job.words) for job in jobs if len(job.typed) <= 200 and "\n" not in job.typed)


def _title(step: Step) -> str:
    line = step.call.command
    if len(line) <= 140 and "\n" not in line:
        return call_title(step.call, 140)
    return f"`{one_line(' … '.join(['', *(job.typed for job in step.jobs[:3] if job.words[0] != 'git')]), 200)}`"


def _obstacle(output: str) -> str:
    if len(output) > 3000 or not holds(output, _OBSTACLE):
        return ""
    return one_line(
        next(line for line in [*error_lines(output), *output.splitlines(), ""] if not line or holds(line, _OBSTACLE)),
        160,
    )
