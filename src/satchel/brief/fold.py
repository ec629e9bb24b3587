"""Folding a session's events into its facts."""

import re
from collections import deque
from collections.abc import Iterable
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from satchel.activity.shell.effects import effects
from satchel.base.text import shorten
from satchel.brief.facts import KEPT, OPENS_TURN, SCRATCH, Facts, Run, Said, Touch, check_key, is_outside
from satchel.brief.prose.excerpts import focus_words, matches
from satchel.brief.prose.instructions import standing_sentences, withdrawals
from satchel.brief.prose.requests import stands_alone
from satchel.log.calls import USER_SHELL
from satchel.log.events import (
    Branch,
    Call,
    Compaction,
    Event,
    Note,
    Notice,
    Plan,
    Prompt,
    Reply,
    Result,
    Stop,
    Summary,
    Todo,
)
from satchel.log.store import Log, Session

_NEW_BRANCH = r"git (?:checkout -[bB]|switch(?: -[cC])?) (\w[\w./-]*)"
_MAX_PROMPT = 20_000


def gather(log: Log, session: Session, focus: str = "", agent: str = "") -> Facts:
    """The session's facts or, with `agent`, those of one subagent's thread."""
    kinds = (Prompt, Reply, Call, Result, Plan, Note, Notice, Compaction, Summary, Stop, Branch)
    events = log.events(session, kinds, texts=(Prompt, Reply, Note, Summary, Stop, Branch))
    if agent:
        events = (replace(event, agent="") for event in events if event.agent == agent)
    facts = fold(session, events, focus)
    _find_threads(log, facts)
    if (
        facts.state == "empty"
        and not agent
        and len(threads := {*facts.steps, *facts.findings}) == 1
        and "" not in threads
    ):
        return gather(log, session, focus, *threads)  # a subagent's transcript, read by itself
    return facts


def _find_threads(log: Log, facts: Facts) -> None:
    """Some harnesses name a subagent's thread only when it ends. Until then, its task tells which it is."""
    for run in (run for run in facts.subagents if not run.child and not run.finished):
        call, taken = log.event(facts.session, run.call.number), {other.child for other in facts.subagents}
        prompt = call.text.partition("prompt: ")[2].strip() if call else ""
        shared = {
            agent: sum(takewhile(bool, map(str.__eq__, prompt, task.text)))
            for agent, number in facts.tasks.items()
            if agent not in taken and number > run.call.number and (task := log.event(facts.session, number))
        }
        if prompt and max(shared.values(), default=0) >= len(prompt.partition("\n")[0]):
            run.child = max(shared, key=shared.__getitem__)


def fold(session: Session, events: Iterable[Event], focus: str = "") -> Facts:
    folding = _Folding(Facts(session), focus_words(focus))
    for event in events:
        folding.add(event)
    folding.close_reply(ended_turn=folding.facts.state == "answered")
    folding.facts.elsewhere = _elsewhere(folding.facts)
    return folding.facts


def _elsewhere(facts: Facts) -> str:
    folders = {key[0] for key in facts.checks if is_outside(key[0]) and key[0] != facts.relative(".")}
    held = {folder: sum(path.startswith(f"{folder}/") for path in facts.changes) for folder in sorted(folders)}
    return max((folder for folder in held if held[folder] > 2), key=held.__getitem__, default="")


class _Folding(Struct):
    facts: Facts
    focus: list[str]
    clock: float = 0.0
    reply: Reply | None = None  # the latest, until it is known whether it ended its turn
    spoken: Reply | None = None
    background: dict[str, Run] = {}
    rules: list[str] = []
    checked: bool = False  # the latest call was Satchel's own check of a task, which may overrule the agent's answer

    def add(self, event: Event) -> None:
        if not event.agent:
            self.clock = max(self.clock, event.time)
        # A rewind takes back words and plans. What the tools did to the files stays done.
        if isinstance(event, Call):
            self._call(event)
        elif isinstance(event, Result):
            self._result(event)
        elif isinstance(event, Note):
            self.facts.notes.append(event)
        elif event.undone:
            return
        elif not event.agent:
            self._conversation(event)
        elif isinstance(event, Reply):
            self.facts.findings.setdefault(event.agent, deque(maxlen=3)).append(event)
        elif isinstance(event, Notice) and event.source == "task":
            self.facts.tasks.setdefault(event.agent, event.number)

    def close_reply(self, *, ended_turn: bool) -> None:
        if self.reply:
            (self.facts.answers if ended_turn else self.facts.remarks).append(self.reply)
        self.reply = None

    def _conversation(self, event: Event) -> None:
        facts = self.facts
        match event:
            case Prompt():
                self.close_reply(ended_turn=facts.state == "answered")
                rules = standing_sentences(shorten(event.text, 10 * _MAX_PROMPT))
                rules += [taken for taken in withdrawals(event.text, self.rules) if taken not in rules]
                self.rules = [*self.rules, *rules][-100:]
                event.text = shorten(event.text, _MAX_PROMPT)
                if facts.last is None and facts.said and stands_alone(facts.said[-1].prompt.text):
                    self.spoken = None  # a new request has come between
                facts.said.append(Said(event, self.spoken, rules))
                facts.state = "working"
                if event.via in OPENS_TURN:
                    facts.last = None
            case Reply():
                self.close_reply(ended_turn=facts.state == "answered" and not event.interim)
                self.reply = self.spoken = facts.last = event
                # Some versions do not record that a call is about to follow. Words that end in a colon say so.
                facts.state = "working" if event.interim or event.text.rstrip().endswith((":", "：")) else "answered"
                if matches(event.text, self.focus):
                    facts.in_focus.append(event)
            case Stop(reason="completed"):
                facts.state = "answered" if isinstance(facts.last, Reply) else facts.state
            case Stop() if facts.state != "answered" or event.reason == "interrupted" or self.checked:
                facts.state = "error" if event.reason == "error" else "interrupted"
                facts.last = event if event.text else facts.last
            case Plan():
                facts.plan, facts.plan_number = _revised(facts.plan, event), event.number
            case Compaction():
                facts.compactions, facts.summary = facts.compactions + 1, None
            case Summary():
                facts.summary = event
                facts.task = event.number if self._is_starting() and not facts.said else facts.task
            case Notice(source="task" | "satchel") if self._is_starting():
                facts.task = event.number
            case Branch():
                facts.branch, facts.branch_number = event.text, event.number

    def _is_starting(self) -> bool:
        """Some harnesses attach a handoff to the first prompt, so it may come after that."""
        facts = self.facts
        return not (facts.task or facts.last or len(facts.said) > 1 or (facts.said and facts.compactions))

    def _call(self, call: Call) -> None:
        facts = self.facts
        run = facts.pending[call.call] = Run(call, (call.time if call.agent else self.clock, call.number))
        if not call.undone and call.action != "plan":
            facts.steps.setdefault(call.agent, deque(maxlen=6)).append(call)
        if call.agent or call.undone:
            return
        self.checked = call.tool == "satchel"
        if call.tool not in (USER_SHELL, "satchel"):  # neither is a step of the agent's
            self.close_reply(ended_turn=False)
            facts.last, facts.state = run, "working"
        if call.action == "subagent":
            facts.subagents.append(run)
            self.background[call.call] = run
        elif call.action == "propose":
            earlier = facts.proposal and facts.proposal.result
            facts.approved_before |= bool(earlier and earlier.outcome == "ok")
            facts.proposal = run
        elif call.action == "search" and call.label:
            facts.searches.append(call)

    def _result(self, result: Result) -> None:
        run = self.facts.pending.get(result.call) or self.background.get(result.call)
        if run is None:
            return
        run.child = run.child or result.child
        if result.outcome != "running":
            run.endings.append(result.number)
        if run.finished:
            return
        run.result = result
        if result.outcome == "running":
            self.background[result.call] = run
            return
        del self.facts.pending[result.call]
        if result.outcome != "refused":
            self._finished(run, succeeded=result.outcome == "ok")

    def _finished(self, run: Run, *, succeeded: bool) -> None:
        call, facts = run.call, self.facts
        if call.command:
            self._shell(run, succeeded=succeeded)
        elif call.action == "edit" and succeeded:
            for path in call.paths:
                _touch(facts.changes, facts.relative(path, call.cwd), run)
        elif call.action == "read" and succeeded:
            for path in call.paths:
                self._read(path, run, call.lines)

    def _read(self, path: str, run: Run, lines: tuple[int, int] | None) -> None:
        if not run.call.agent and not (path := self.facts.relative(path, run.call.cwd)).startswith(SCRATCH):
            _touch(self.facts.reads, path, run).ranges.append(lines)

    def _shell(self, run: Run, *, succeeded: bool) -> None:
        call, facts = run.call, self.facts
        done = effects(call.command)
        for name in done.writes if succeeded else done.sure_writes:
            if not (path := facts.relative(name, call.cwd)).startswith((*SCRATCH, ".git/")):
                _touch(facts.changes, path, run).removed = name in done.removes
        for name, lines in done.reads if succeeded else ():
            self._read(name, run, lines)
        if done.rewrite:
            facts.rewrites.append(run)
        switched = succeeded and not call.agent and {"checkout", "switch"} & {*done.git}
        if switched and (named := re.search(_NEW_BRANCH, call.command)):
            # Some harnesses record the branch only at the start.
            facts.branch, facts.branch_number = named[1], call.number
        if "commit" in done.git or "push" in done.git:
            facts.git.append(run)
        if key := check_key(facts, call):
            facts.checks.setdefault(key, deque(maxlen=KEPT)).append(run)
        elif not call.agent:
            facts.commands.append(run)


def _touch(files: dict[str, Touch], path: str, run: Run) -> Touch:
    touch = files.get(path) or files.setdefault(path, Touch(run.began))
    touch.moment = max(touch.moment, run.began)
    touch.removed = False
    touch.numbers.append(run.call.number)
    return touch


def _revised(plan: dict[str, Todo], event: Plan) -> dict[str, Todo]:
    if not event.partial:
        return {step.id or f"#{index}": step for index, step in enumerate(event.steps)}
    for step in event.steps:
        old = plan.get(step.id, Todo())
        plan[step.id] = Todo(step.text or old.text, step.status or old.status, step.id)
    return plan
