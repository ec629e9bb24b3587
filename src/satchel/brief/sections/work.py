"""The brief's sections on what the tools did."""

from satchel.activity.shell.effects import effects
from satchel.activity.shell.parsing import split
from satchel.base.text import one_line, plural
from satchel.brief.commits import commits, pushes
from satchel.brief.facts import SCRATCH, Facts, Run, Touch, is_outside
from satchel.brief.layout import Item, Rank, Section, aged, claimed, error_block, indented, item
from satchel.brief.snapshot import Snapshot
from satchel.brief.status import Check, TextOf
from satchel.brief.tree import Tree
from satchel.log.references import call_title

_FILES_WITH_SYMBOLS = 12
_FILES_OUTSIDE = 6
_LOOKING = {"git", "gh", "ls", "cat", "head", "tail", "wc", "grep", "rg", "find", "sed", "nl", "pwd", "cd", "echo"}
_LOOKING |= {"sleep", "which", "sort", "jq", "awk", "mkdir", "rm", "cp", "mv", "true", "satchel", "for", "done"}
_LOOKING |= {"printf", "gofmt", "touch", "chmod", "file", "stat", "tree", "diff"}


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
    read.sort(key=lambda entry: (not is_outside(entry[0]), len(entry[1].numbers), entry[1].moment), reverse=True)
    inside = sum(not is_outside(path) for path, _ in read)
    for place, (path, touch) in enumerate(read[: min(25, inside + _FILES_OUTSIDE)]):
        times = f" ({len(touch.numbers)} reads)" if len(touch.numbers) > 1 else ""
        line = f"- {facts.brief_paths(one_line(path, 200))}{_ranges(touch)}{times} [e{touch.numbers[-1]}]"
        items.append(item(aged(Rank.USEFUL if place < 8 else Rank.DETAIL, place), line))
    if searches := list({call.label: call for call in facts.searches}.values())[-6:]:
        line = "- searched for " + ", ".join(f"`{one_line(call.label, 70)}` [e{call.number}]" for call in searches)
        items.append(item(Rank.USEFUL + 0.5, line))
    return Section("Explored", items, "explored")


def subagent_answer(facts: Facts, run: Run, text_of: TextOf) -> tuple[int, str]:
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
    return Section("Changes", items + _git_items(facts, found.text_of, found.tree), "changes")


def _git_items(facts: Facts, text_of: TextOf, tree: Tree | None) -> list[Item]:
    made, push = commits(facts, text_of), next(reversed(pushes(facts, text_of)), None)
    recorded = made[-1].branch if made and made[-1].branch and made[-1].number > facts.branch_number else facts.branch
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
    elif push and (not made or push.run.began >= made[-1].moment):
        ending = {True: "pushed", False: "the last push failed", None: "a push of unknown outcome"}[push.succeeded]
        parts = [", ".join([*parts, f"{ending} [e{push.run.number}]"])]
    elif made:
        parts[0] += ", no push seen since the last"
    if tree:
        names = sorted(tree.uncommitted, key=lambda path: path not in facts.changes)
        parts.append(f"{listed(names, 8)} uncommitted" if names else "nothing uncommitted")
    elif made:
        later = [
            path for path, touch in facts.changes.items() if touch.moment > made[-1].moment and not is_outside(path)
        ]
        parts += [f"{listed(later, 5)} changed since the last commit"] if later else []
    if not parts and (not branch or facts.elsewhere):
        return []
    if others:
        parts.append(f"commits also on {listed(others)}")
    where = f"Branch {branch}" if branch else "Git"
    line = f"{where}{'' if tree else ' (as recorded)'}: {'; '.join(parts) or 'no commit seen in this session'}"
    items = [item(Rank.STATE, line)]
    for age, commit in enumerate(reversed(made[-5:])):
        text = f"- {one_line(f'commit {commit.hash} {commit.subject}', 120)} [e{commit.number}]"
        items.append(item(aged(Rank.USEFUL if age < 2 else Rank.DETAIL, age), text))
    return items


def checks_section(facts: Facts, checks: list[Check]) -> Section:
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


def check_line(facts: Facts, check: Check, *, terse: bool) -> str:
    call = check.run.call
    command = check.shown(240)
    folder = check.folder if command.startswith("…") else facts.relative(".", call.cwd)
    where = f" in {one_line(folder, 100)}" if folder != facts.relative(".") else ""
    line = f"- `{command}`{where}: {check.verdict}"
    line += f" ({check.why})" * bool(check.why) + f" [e{check.run.number}]" + ", in a subagent" * bool(call.agent)
    if check.rerun:
        return f"{line}; superseded by [e{check.rerun.run.number}]"
    if check.later_pass:
        line += f"; `{check.later_pass.shown(60)}` passed later [e{check.later_pass.run.number}]"
    if check.changed:
        line += f"; stale: {plural(len(check.changed), 'file') if terse else listed(check.changed, 2)} changed since"
    elif check.rewrite:
        name = one_line(effects(check.rewrite.call.command).rewrite, 40)
        line += f"; may be stale: `{name}` ran since [e{check.rewrite.call.number}]"
    if check.last_failed:
        line += f"; last failed at [e{check.last_failed.number}]"
    if check.last_passed:
        line += f"; last passed at [e{check.last_passed.number}]"
        if check.changed_since_pass and not check.changed:
            line += f", and {listed(check.changed_since_pass, 2)} changed since"
    return line


def commands_section(facts: Facts) -> Section:
    """The project's own commands: those that are neither checks nor a look around, the most used first."""
    runs: dict[str, list[Run]] = {}
    for run in facts.commands:
        line = run.call.command
        programs = {command.words[0] for command in split(line) if command.words}
        if len(line) <= 120 and "\n" not in line and "--help" not in line and programs - _LOOKING:
            runs.setdefault(line, []).append(run)
    ranked = sorted(runs.values(), key=lambda same: (len(same) > 1, same[-1].began), reverse=True)[:5]
    items = []
    for place, (*_, run) in enumerate(ranked):
        outcome = f": {run.result.outcome}" if run.result and run.result.outcome in ("failed", "killed") else ""
        items.append(
            item(aged(Rank.USEFUL + 0.3, place * 3), f"- {call_title(run.call, 160)}{outcome} [e{run.number}]")
        )
    return Section("Other commands run", items)


def unfinished(facts: Facts) -> list[Run]:
    """Calls with no result. A read that was dropped in an earlier turn has left nothing to wonder about."""
    turn = facts.turn_start
    return [
        run
        for run in facts.pending.values()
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


def progress_of(facts: Facts, run: Run) -> str:
    """What a subagent has said and done so far."""
    if not run.child:
        return ""
    said = [f"{reply.text} [e{reply.number}]" for reply in facts.findings.get(run.child, ())]
    steps = ", ".join(f"{call_title(call, 80)} [e{call.number}]" for call in facts.steps.get(run.child, ()))
    return "\n".join([*said, f"Its last calls: {steps}"] if steps else said)
