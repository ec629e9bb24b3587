"""The brief's sections on what the user and the agent said."""

from collections.abc import Collection

from satchel.activity.checks.outputs import error_lines, is_empty
from satchel.activity.steps import Step, TextOf
from satchel.base.text import one_line, shorten
from satchel.brief.facts import OPENS_TURN, Facts, Said
from satchel.brief.layout import GAP, Item, Rank, Section, aged, claimed, error_block, indented, item, quoted
from satchel.brief.prose.excerpts import announces
from satchel.brief.prose.instructions import MAX_RULE
from satchel.brief.prose.requests import closing_question, is_paste, question_in, replies_to, stands_alone
from satchel.log.events import Reply, Stop
from satchel.log.references import call_title

_WHOLE = 600  # a message up to this long is quoted whole
_LONGEST = 4000  # of one that is not a paste, if there is room
_RULES = 16  # from one message
_NOW = {
    "empty": "Now",
    "working": "Now: working on this request",
    "answered": "Now: this request was answered",
    "interrupted": "Now: the user interrupted the work on this request",
    "error": "Now: an error stopped the work on this request",
}
_OUTCOMES = {
    "ok": "it finished",
    "failed": "it failed",
    "killed": "it was killed",
    "refused": "it was refused, and did not run",
    "running": "it went on in the background",
    "unknown": "its outcome is unknown",
}


def current(facts: Facts) -> list[Said]:
    """The latest request, and what the user added while it ran."""
    turns = [index for index, said in enumerate(facts.said) if said.prompt.via in OPENS_TURN]
    return facts.said[turns[-1] if turns else 0 :][-8:]


def last_standalone(facts: Facts) -> Said | None:
    """The request that a short reply continues. None if the latest request stands alone."""
    now = current(facts)
    if not now or stands_alone(now[0].prompt.text):
        return None
    earlier = (said for said in reversed(facts.said[: -len(now)]) if said.prompt.via != "answer")
    return next((said for said in earlier if stands_alone(said.prompt.text)), None)


def instructions(facts: Facts) -> dict[str, int]:
    """The user's standing instructions, each with the number of its latest message."""
    firm = (said for index, said in enumerate(facts.said) if _is_firm(said, first=index == 0))
    return {rule: said.prompt.number for said in firm for rule in said.rules}


def _is_firm(said: Said, *, first: bool) -> bool:
    """A long message after the first is often a pasted review or log, whose imperatives are somebody else's."""
    return first or len(said.prompt.text) <= 2000


def now_section(facts: Facts, text_of: TextOf, shown: Collection[int] = ()) -> Section:
    items, now = [], current(facts)
    if facts.task:
        label = f"The session started from this, which is not the user's own words [e{facts.task}]:\n"
        short, medium, full = (label + indented(text_of(facts.task), limit) for limit in (100, 900, 3000))
        items.append(item(Rank.URGENT, short, (Rank.STATE, medium), (Rank.USEFUL, full)))
    for index, said in enumerate(now):
        text, ref, lead = (
            said.prompt.text,
            f"e{said.prompt.number}",
            _lead(said, first=index == 0 or now[index - 1].prompt.via == "queued"),
        )
        rank = aged(Rank.REQUEST, len(now) - index if index else 0)
        sizes = [
            (rank, 80),
            (rank + 0.01, 240),
            (Rank.RULE + 0.9, _WHOLE),
            (Rank.URGENT + 0.9, 1500),
            (Rank.DETAIL, 1500 if is_paste(text) else _LONGEST),
        ]
        versions = [(rank, lead + _excerpt(said, limit)) for rank, limit in sizes]
        if said.prompt.number in shown and len(text) > 240:
            versions = [(rank, lead + quoted(text, f"{ref}, which you have in full", 160))]
        items.append(item(*versions[0], *versions[1:]))
        if asked := _replied_to(said):
            label = f"That follows the agent's own words [e{asked.number}]:\n"
            short, full = (label + indented(question_in(asked.text, n), 2 * n) for n in (300, 1300))
            items.append(item(Rank.URGENT, short, (Rank.URGENT + 0.8, full)))
    if earlier := last_standalone(facts):
        label = "The last request that stands alone:\n"
        longest = _WHOLE if is_paste(earlier.prompt.text) else _LONGEST
        short, medium, full = (label + _excerpt(earlier, limit) for limit in (200, _WHOLE, longest))
        items.append(item(Rank.RULE + 0.95, short, (Rank.URGENT + 0.5, medium), (Rank.USEFUL, full)))
    return Section(_NOW[facts.state], items, "parts of the request")


def _replied_to(said: Said) -> Reply | None:
    """The agent's words, if the user's make no sense without them."""
    is_reply = said.after and said.prompt.via == "prompt" and replies_to(said.prompt.text, said.after.text)
    return said.after if is_reply else None


def history_section(facts: Facts, shown: Collection[int] = ()) -> Section:
    texts = {said.prompt.text for said in [*current(facts), *filter(None, [last_standalone(facts)])]}
    texts |= {said.prompt.text for said in facts.said if said.prompt.number in shown}
    earlier = list({said.prompt.text: said for said in facts.said if said.prompt.text not in texts}.values())
    earlier.sort(key=lambda said: said.prompt.number)
    items = [_earlier(said, age=len(earlier) - index, first=index == 0) for index, said in enumerate(earlier)]
    title = "The user said earlier (history, not new requests; instructions in it hold unless withdrawn)"
    return Section(title, items, "the user's messages")


def _earlier(said: Said, age: int, *, first: bool) -> Item:
    text, ref = said.prompt.text, f"e{said.prompt.number}"
    lead, rules = _lead(said, first=True), said.rules
    rank = Rank.STATE if first else aged(Rank.HISTORY, age)
    rule_rank = aged(Rank.RULE if _is_firm(said, first=first) else Rank.STATE, age)
    if len(text) > _WHOLE:
        versions = [(rule_rank, _rules(rules[:2], ref)), (rule_rank + 0.5, _rules(rules, ref))] if rules else []
        versions += [(rank + 0.5, lead + _excerpt(said, 280))]
        longest = 700 if is_paste(text) else _LONGEST
        versions += [(aged(Rank.DETAIL, age), lead + _excerpt(said, limit)) for limit in (min(longest, 1000), longest)]
        return item(*versions[0], *versions[1:])
    whole = lead + quoted(text, ref, _WHOLE)
    if rules:
        return item(rule_rank, _rules(rules, ref), (Rank.STATE, whole)) if len(text) > 200 else item(rule_rank, whole)
    if said.after and not lead and not stands_alone(text) and (asked := closing_question(said.after.text)):
        answered = (
            aged(Rank.DETAIL, age),
            f"{whole}\n  (the agent had asked: {one_line(asked, 160)} [e{said.after.number}])",
        )
        return item(*answered) if len(text) < 20 else item(rank, whole, answered)
    return item(rank if len(text) >= 20 or lead or first else aged(Rank.DETAIL, age), whole)


def _lead(said: Said, *, first: bool) -> str:
    about = one_line(said.prompt.about, 200)
    if said.prompt.via == "answer":
        return f'The agent asked "{about}", and the user chose:\n' if about else ""
    if said.prompt.via == "refusal":
        return f"Refusing {about or 'a tool call'}, the user said:\n"
    return "" if first else "While it ran, the user added:\n"


def _rules(rules: list[str], ref: str) -> str:
    """Single sentences out of a longer message."""
    return "\n".join(quoted(rule, f"part of {ref}", MAX_RULE) for rule in rules[:_RULES])


def _excerpt(said: Said, limit: int) -> str:
    """The opening and the end and, unless room is tight, any instructions from between them."""
    ref = f"e{said.prompt.number}"
    shown = quoted(said.prompt.text, ref, limit)
    kept = shorten(said.prompt.text, limit, gap=GAP)
    hidden = [rule for rule in said.rules if rule not in kept] if len(said.prompt.text) > limit > 250 else []
    return f"{shown}\n{_rules(hidden, ref)}" if hidden else shown


def plan_section(facts: Facts, text_of: TextOf) -> Section:
    items = []
    if run := facts.proposal:
        outcome = run.result.outcome if run.result else "running"
        standing = {"ok": "approved by the user", "refused": "refused by the user"}.get(outcome, "no approval seen")
        if outcome == "unknown" and (reply := next((s for s in facts.said if s.prompt.number > run.call.number), None)):
            standing = f"the user replied at [e{reply.prompt.number}]"
        ago = _requests_since(facts, run.call.number)
        label = f"- The agent proposed a plan{f' {ago} requests ago' * (ago > 2)} [e{run.call.number}]: {standing}"
        plan, is_latest = text_of(run.call.number), not facts.said or facts.said[-1].prompt.number < run.call.number
        short, full = (f"{label}\n{indented(plan, limit)}".rstrip() for limit in (600, 2200))
        fuller = [(Rank.URGENT if is_latest else Rank.USEFUL, short), (Rank.USEFUL if is_latest else Rank.SPARE, full)]
        items.append(item(Rank.URGENT, label, *(fuller if outcome != "refused" else [])))
    steps = [step for step in facts.plan.values() if step.text and step.status != "dropped"]
    done, ref = [step for step in steps if step.status == "done"], f"[e{facts.plan_number}]"
    since = _requests_since(facts, facts.plan_number)
    if done and (len(done) < len(steps) or since < 3):  # a list that was finished long ago is no plan
        names = "; ".join(one_line(step.text, 80) for step in done[-8:])
        count = f"- done: {len(done)} of {len(steps)} steps {ref}"
        named = f"- done{f' (the last 8 of {len(done)})' if len(done) > 8 else ''}: {names} {ref}"
        items.append(item(Rank.STATE + 0.9, count, (Rank.USEFUL if len(done) < len(steps) else Rank.SPARE, named)))
    for index, step in enumerate(step for step in steps if step.status != "done"):
        label = "in progress" if step.status == "active" else "to do"
        items.append(item(aged(Rank.STATE, index), f"- {label}: {one_line(step.text, 200)} {ref}"))
    is_old = len(done) < len(steps) and since > 1
    title = f"Plan (the to-do list was last updated {since} requests ago, and may be out of date)" if is_old else "Plan"
    return Section(title, items, "plan steps")


def _requests_since(facts: Facts, number: int) -> int:
    return sum(said.prompt.number > number and said.prompt.via in OPENS_TURN for said in facts.said)


def claims_section(facts: Facts) -> Section:
    """The agent's latest conclusions."""
    now = current(facts)
    shown = {asked.number for said in now if (asked := _replied_to(said))}
    shown |= {facts.last.number} if isinstance(facts.last, Reply) else set()
    since = now[0].prompt.number if now and facts.state != "answered" else 10**15
    # "Let me look at the tests" concludes nothing.
    remarks = [reply for reply in facts.remarks if len(reply.text) > 100 or not announces(reply.text)]
    groups = [[reply for reply in remarks if reply.number > since][-6:], list(facts.answers)[-3:], list(facts.in_focus)]
    groups[1] = [reply for reply in groups[1] if len(reply.text) > 12]  # nor does "Done."
    items = {}
    for group in groups:
        for age, reply in enumerate(reversed([reply for reply in group if reply.number not in shown])):
            text = facts.brief_paths(reply.text)
            short, full = (f"- [e{reply.number}]{claimed(text, limit)[1:]}" for limit in (450, 1200))
            items[reply.number] = item(aged(Rank.USEFUL, age * 4), short, (aged(Rank.DETAIL + bool(age), age), full))
    return Section("The agent said (its own claims, not checked)", [items[number] for number in sorted(items)])


def _last_output(facts: Facts, run: Step, text_of: TextOf) -> list[tuple[float, str]]:
    """What the last call gave, which the agent has not acted on yet. A check's error stands with the checks."""
    if not run.result or run.check:
        return []
    output = facts.brief_paths(run.output(text_of))
    if run.result.outcome == "failed" and (error := error_lines(output, 4)):
        return [(Rank.STATE, error_block(error))]
    if run.result.outcome == "ok" and run.call.action in ("shell", "search") and not is_empty(output):
        return [(Rank.DETAIL, f"\n  Its output (data):\n{indented(output, 400)}")]
    return []


def stop_section(facts: Facts, text_of: TextOf) -> Section:
    last, rank = facts.last, Rank.URGENT + 0.1
    if isinstance(last, Reply):
        what = "answer" if facts.state == "answered" else "last words"
        label = f"The agent's {what} (its own claims) [e{last.number}]:\n"
        short, medium, full = (label + claimed(facts.brief_paths(last.text), limit) for limit in (200, 700, 1800))
        entry = item(rank, short, (Rank.STATE, medium), (Rank.USEFUL + 0.5, full))
    elif isinstance(last, Stop):
        entry = item(rank, f"The turn ended in an error: {one_line(last.text, 300)} [e{last.number}]")
    elif isinstance(last, Step):
        outcome = _OUTCOMES[last.result.outcome] if last.result else "no result was seen, so check before repeating it"
        title = facts.brief_paths(call_title(last.call, 160))
        line = f"The last step was {title}; {outcome} [e{last.number}]"
        entry = item(rank, line, *((place, line + output) for place, output in _last_output(facts, last, text_of)))
    elif facts.said or facts.task:
        number = facts.said[-1].prompt.number if facts.said else facts.task
        entry = item(rank, f"Nothing has been done since the request [e{number}]")
    else:
        entry = item(rank, "The session holds no request and no work.")
    earlier = [call for call in facts.steps.get("", ()) if call.number > facts.turn_start]
    if isinstance(last, Step):
        earlier = [call for call in earlier if call is not last.call]
    if facts.state == "answered" or not earlier:
        return Section("Where it stopped", [entry])
    steps = ", ".join(f"{facts.brief_paths(call_title(call, 140))} [e{call.number}]" for call in earlier[-5:])
    return Section("Where it stopped", [item(Rank.USEFUL, f"The steps that led here: {steps}"), entry])
