"""The brief's sections on what the tools did."""

from satchel.activity.steps import SCRATCH, Commit, Step, TextOf
from satchel.base.paths import is_absolute
from satchel.base.text import one_line, plural
from satchel.brief.facts import Facts, Touch
from satchel.brief.layout import Item, Rank, Section, aged, claimed, error_block, indented, item
from satchel.brief.snapshot import Snapshot
from satchel.brief.status import Standing
from satchel.brief.tree import Tree
from satchel.log.references import call_title

_FILES_WITH_SYMBOLS = 12
_FILES_OUTSIDE = 6


def listed(names: list[str], most: int = 3) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(one_line(name, 200) for name in names[:most]) + more


def explored_section(facts: Facts, text_of: TextOf) -> Section:
    items: list[Item] = []
    # One that never got as far as a thread of its own has nothing to tell.
    finished = [
        run for run in facts.subagents if run.finished and run.result and (run.result.outcome == "ok" or run.child)
    ]
    for age, run in enumerate(reversed(finished[-20:])):
        number, answer = subagent_answer(facts, run, text_of)
        answer = facts.brief_paths(answer)
        ended = "answered (its own claims)" if run.result and run.result.outcome == "ok" else "did not succeed"
        label = f"- {call_title(run.call)} {ended} [e{number}]"
        short = f"{label}\n{claimed(answer, 350)}".rstrip()
        full = f"{label}\n{claimed(answer, 1500)}".rstrip() if age < 4 else short
        items.insert(
            0,
            item(
                aged(Rank.HISTORY + 0.5 if age < 6 else Rank.DETAIL, age),
                label,
                (aged(Rank.USEFUL if age < 6 else Rank.DETAIL + 0.5, age * 3), short),
                (Rank.SPARE, full),
            ),
        )
    # Files that were changed are listed as such. Of the rest, the most read come first, then the latest.
    read = [(path, touch) for path, touch in facts.reads.items() if path not in facts.changes]
    read.sort(key=lambda entry: (not is_absolute(entry[0]), len(entry[1].numbers), entry[1].moment), reverse=True)
    inside = sum(not is_absolute(path) for path, _ in read)
    for place, (path, touch) in enumerate(read[: min(25, inside + _FILES_OUTSIDE)]):
        times = f" ({len(touch.numbers)} reads)" if len(touch.numbers) > 1 else ""
        line = f"- {facts.brief_paths(one_line(path, 200))}{_ranges(touch)}{times} [e{touch.numbers[-1]}]"
        items.append(item(aged(Rank.USEFUL if place < 8 else Rank.DETAIL, place), line))
    if searches := list({call.label: call for call in facts.searches}.values())[-6:]:
        line = "- searched for " + ", ".join(f"`{one_line(call.label, 70)}` [e{call.number}]" for call in searches)
        items.append(item(Rank.USEFUL + 0.5, line))
    return Section("Explored", items, "explored")


def subagent_answer(facts: Facts, run: Step, text_of: TextOf) -> tuple[int, str]:
    number, text = max(((number, text_of(number)) for number in run.endings), key=lambda ending: len(ending[1]))
    if not text and (own := facts.findings.get(run.child)):
        return own[-1].number, own[-1].text
    return number, text.partition("\nagentId: ")[0]


def _ranges(touch: Touch) -> str:
    if None in touch.ranges:
        return ""
    merged: list[list[int]] = []
    for start, end in sorted((start, end or 10**9) for start, end in filter(None, touch.ranges)):
        if merged and start <= merged[-1][1] + 1:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return "#" + listed([f"{start}-{end if end < 10**9 else ''}" for start, end in merged], 4)


def changes_section(found: Snapshot) -> Section:
    facts, items = found.facts, []
    latest = sorted(facts.changes.items(), key=lambda entry: entry[1].moment, reverse=True)
    for age, (path, touch) in enumerate(latest):
        name, ref = facts.brief_paths(one_line(path, 300)), f"[e{touch.numbers[-1]}]"
        symbols = found.symbols(path) if age < _FILES_WITH_SYMBOLS and not touch.removed else []
        name += " (removed)" * touch.removed
        fuller = [(aged(Rank.USEFUL, age), f"- {name} ({listed(symbols, 5)}) {ref}")] if symbols else []
        items.append(
            item(
                aged(Rank.STATE if age < 30 and not path.startswith(SCRATCH) else Rank.USEFUL, age),
                f"- {name} {ref}",
                *fuller,
            )
        )
    return Section("Changes", items + _git_items(facts, found.tree) + _stopped(facts, found.tree), "changes")


def _stopped(facts: Facts, tree: Tree | None) -> list[Item]:
    """A merge, rebase or the like that was left in progress. The tree knows better than the record."""
    step = facts.stopped
    state = tree or (step and step.git)
    if not state or not state.stopped:
        return []
    conflicts = f", stopped at conflicts in {listed(state.conflicts, 6)}" if state.conflicts else ""
    line = f"A git {state.stopped} is in progress{'' if tree else ' (as recorded)'}{conflicts}"
    return [item(Rank.URGENT, line + (f" [e{step.number}]" if step else ""))]


def _commits(facts: Facts) -> list[tuple[Commit, Step]]:
    """One that amends takes the place of the last on its branch."""
    made: list[tuple[Commit, Step]] = []
    for step in facts.git:
        for commit in step.commits:
            if commit.amends and (
                same := [old for old in made if old[0].branch in (commit.branch, "") or not commit.branch]
            ):
                made.remove(same[-1])
            made.append((commit, step))
    return made


def _git_items(facts: Facts, tree: Tree | None) -> list[Item]:
    commits, push = _commits(facts), next((step for step in reversed(facts.git) if step.git and step.git.push), None)
    made, last = [commit for commit, _ in commits], commits[-1][1] if commits else None
    recorded = made[-1].branch if last and made[-1].branch and last.number > facts.branch_number else facts.branch
    branch = one_line(tree.branch if tree else recorded, 120)
    parts = [f"{plural(len(made), 'commit')} in this session"] if made else []
    others = sorted({commit.branch for commit in made} - {"", branch})
    moved = made and not made[-1].branch and facts.branch not in ("", "HEAD", branch)  # a quiet commit names none
    if others and all(commit.branch in others for commit in made):
        parts[0], others = f"{parts[0]}, made on {listed(others)}", []
    elif moved:
        parts[0] += f", which was last seen on {one_line(facts.branch, 120)}"
    if made and tree and tree.pushed is not None and made[-1].branch in ("", tree.branch) and not moved:
        parts[0] += ", pushed" if tree.pushed else ", not pushed"
    elif push and push.git and (not last or push.began >= last.began):
        ending = {"ok": "pushed", "failed": "the last push failed"}.get(push.git.push, "a push of unknown outcome")
        parts = [", ".join([*parts, f"{ending} [e{push.number}]"])]
    elif made:
        parts[0] += ", no push seen since the last"
    if tree:
        names = sorted(tree.uncommitted, key=lambda path: path not in facts.changes)
        parts.append(f"{listed(names, 8)} uncommitted" if names else "nothing uncommitted")
    elif last:
        later = [path for path, touch in facts.changes.items() if touch.moment > last.began and not is_absolute(path)]
        parts += [f"{listed(later, 5)} changed since the last commit"] if later else []
    if not parts and (not branch or facts.elsewhere):
        return []
    if others:
        parts.append(f"commits also on {listed(others)}")
    where = f"Branch {branch}" if branch else "Git"
    line = f"{where}{'' if tree else ' (as recorded)'}: {'; '.join(parts) or 'no commit seen in this session'}"
    items = [item(Rank.STATE, line)]
    for age, (commit, step) in enumerate(reversed(commits[-5:])):
        text = f"- {one_line(f'commit {commit.hash} {commit.subject}', 120)} [e{step.number}]"
        items.append(item(aged(Rank.USEFUL if age < 2 else Rank.DETAIL, age), text))
    return items


def checks_section(facts: Facts, checks: list[Standing]) -> Section:
    items, errors = [], 0
    for age, check in enumerate(checks):
        line = check_line(facts, check, terse=age > 1 and len(check.changed) > 1)
        line = line.replace(facts.elsewhere, facts.brief_paths(facts.elsewhere)) if facts.elsewhere else line
        rank = aged(Rank.URGENT if age < 2 else Rank.STATE if age < 6 else Rank.USEFUL, age)
        if check.error and errors < 2 and age < 12:
            errors += 1
            items.append(item(min(rank, Rank.STATE), line, (Rank.STATE, line + error_block(check.error))))
        else:
            items.append(item(rank if age < 12 else Rank.SPARE, line))
    return Section("Checks (newest first)", items, "checks")


def check_line(facts: Facts, check: Standing, *, terse: bool) -> str:
    call = check.step.call
    command = check.shown(240)
    folder = facts.relative(check.check.folder if command.startswith("…") else check.step.folder)
    where = f" in {one_line(folder, 100)}" if folder != "." else ""
    line = f"- `{command}`{where}: {check.check.verdict}"
    line += (
        f" ({check.check.why})" * bool(check.check.why)
        + f" [e{check.step.number}]"
        + ", in a subagent" * bool(call.agent)
    )
    if check.rerun:
        return f"{line}; superseded by [e{check.rerun.step.number}]"
    if check.later_pass:
        line += f"; `{check.later_pass.shown(60)}` passed later [e{check.later_pass.step.number}]"
    if check.changed:
        line += f"; stale: {plural(len(check.changed), 'file') if terse else listed(check.changed, 2)} changed since"
    elif check.rewrite:
        name = one_line(check.rewrite.rewrite, 40)
        line += f"; may be stale: `{name}` ran since [e{check.rewrite.call.number}]"
    if check.last_failed:
        line += f"; last failed at [e{check.last_failed.number}]" + ", and that error is gone" * check.check.clean
    if check.last_passed:
        line += f"; last passed at [e{check.last_passed.number}]"
        if check.changed_since_pass and not check.changed:
            line += f", and {listed(check.changed_since_pass, 2)} changed since"
    return line


def commands_section(facts: Facts) -> Section:
    """The project's own commands: those that are neither checks nor a look around, the most used first."""
    runs: dict[str, list[Step]] = {}
    for run in facts.commands:
        line = run.call.command
        is_own = any(
            job.words[0] not in ("git", "gh", "gofmt", "satchel") and "--help" not in job.words for job in run.jobs
        )
        if len(line) <= 120 and "\n" not in line and is_own:
            runs.setdefault(line, []).append(run)
    ranked = sorted(runs.values(), key=lambda same: (len(same) > 1, same[-1].began), reverse=True)[:5]
    items = []
    for place, (*_, run) in enumerate(ranked):
        outcome = f": {run.outcome}" if run.outcome in ("failed", "killed") else ""
        outcome = ": its check did not start" if any(job.kind for job in run.jobs) else outcome
        items.append(
            item(aged(Rank.USEFUL + 0.3, place * 3), f"- {call_title(run.call, 160)}{outcome} [e{run.number}]")
        )
    return Section("Other commands run", items)


def unfinished(facts: Facts) -> list[Step]:
    """Calls with no result. A read that was dropped in an earlier turn has left nothing to wonder about."""
    turn = facts.turn_start
    return [
        run
        for run in facts.pending
        if not run.call.agent
        and not run.call.undone
        and run.call.action not in ("propose", "plan")
        and (run.call.action in ("shell", "edit", "subagent") or run.call.number > turn)
    ]


def unfinished_section(facts: Facts, *, subagents: bool = True) -> Section:
    items: list[Item] = []
    runs = [run for run in unfinished(facts) if subagents or run.call.action != "subagent"]
    for age, run in enumerate(reversed(runs)):
        where = ", in the background" if run.result and run.call.command else ""
        line = f"- {facts.brief_paths(call_title(run.call, 160))}{where} [e{run.call.number}]"
        found = progress_of(facts, run)
        fuller = [(Rank.STATE + 0.5, f"{line}; its findings so far (its own claims):\n{indented(found, 600)}")]
        items.insert(0, item(aged(Rank.URGENT if age < 8 else Rank.DETAIL, age), line, *(fuller if found else [])))
    return Section("Started, no result seen", items, "unfinished calls")


def progress_of(facts: Facts, run: Step) -> str:
    """What a subagent has said and done so far."""
    if not run.child:
        return ""
    said = [f"{reply.text} [e{reply.number}]" for reply in facts.findings.get(run.child, ())]
    steps = ", ".join(f"{call_title(call, 80)} [e{call.number}]" for call in facts.steps.get(run.child, ()))
    return "\n".join([*said, f"Its last calls: {steps}"] if steps else said)
