"""The agent: ask the model, run its calls, and go on until it answers or meets a limit."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from satchel.agent.batch import run_batch
from satchel.agent.host import Host
from satchel.agent.instructions import rules_for, titled
from satchel.agent.models.api import Answer, Json, Request, user_message
from satchel.agent.models.model import ContextOverflowError
from satchel.agent.prompts import prompt, reminder
from satchel.agent.role import Role, open_window
from satchel.agent.tools.files import locate
from satchel.base.errors import SatchelError
from satchel.base.text import well_formed
from satchel.log.events import Stop

Status = Literal["completed", "cancelled", "time_limit", "cost_limit", "turn_limit", "output_limit", "error"]

CUTS = 3  # replies in a row that stop at the output limit
OVERFLOWS = 8  # each makes the next view smaller


class Outcome(Struct):
    status: Status
    text: str = ""  # the last reply
    error: str = ""  # the cause and the next step
    cost: float | None = None
    tokens: int = 0
    turns: int = 0


class Agent:
    def __init__(self, host: Host, role: Role, name: str = "") -> None:
        self.host, self.role, self.name = host, role, name
        self.window = open_window(host, role, name)
        self.tools = role.definitions(host.model.client)
        self.messages: list[Json] = []  # only ever appended to; the window makes views of it
        self.checkpoints: dict[int, str] = {}  # since the user last spoke: a position, and the calls made there
        self.rewind_to: tuple[int, str] | None = None  # as the tool asked
        self.last_request: Request | None = None
        self.rules: set[Path] = set()  # those in the conversation
        self.touched: set[Path] = set()
        self._just_touched: list[Path] = []
        self._outcome = Outcome("completed")

    def tell(self, text: str) -> None:
        """Add the user's words, or a subagent's task."""
        self.checkpoints.clear()
        self.messages.append(user_message(text))

    def remind(self, text: str) -> None:
        self.messages.append(user_message(reminder(text)))

    def touch(self, name: str) -> Path:
        """A path in the project. The rules that are scoped to it come with the next request."""
        path = locate(self.host.root, self.host.folder / name)
        self.touched.add(path)
        self._just_touched.append(path)
        return path

    async def run(self, between_steps: Callable[[], None] = lambda: None) -> Outcome:
        outcome = self._outcome = Outcome("completed")
        try:
            outcome.status, outcome.error = await self._loop(between_steps)
        except SatchelError as error:
            outcome.status, outcome.error = "error", str(error)
        except asyncio.CancelledError:
            self.host.record(Stop(reason="interrupted"), self.name)
            raise
        if outcome.error:
            self.host.record(Stop(reason="error", text=outcome.error), self.name)
        self.host.publish()
        return self.outcome()

    def outcome(self) -> Outcome:
        """Of the latest run, so far."""
        self._outcome.cost, self._outcome.tokens = self.host.cost, self.host.tokens
        return self._outcome

    async def _loop(self, between_steps: Callable[[], None]) -> tuple[Status, str]:
        cuts = 0
        for turn in range(1, self.role.turns + 1):
            if self.host.is_over_cost:
                return "cost_limit", f"Stopped at the cost limit of ${self.host.config.max_cost:g}. Raise it to go on."
            answer = await self._ask(must_answer=self.role.must_answer and turn == self.role.turns)
            self._outcome.turns, self._outcome.text = turn, (self._outcome.text if cuts else "") + answer.text
            await self._act(answer)
            cuts = cuts + 1 if answer.ending == "cut" else 0
            if cuts == CUTS:
                return "output_limit", f"{CUTS} replies in a row were cut at the output limit. Raise agent.max_output."
            if answer.ending == "refusal":
                return "error", "The provider declined to answer. Reword the request."
            if not answer.calls and not cuts:
                return "completed", "" if answer.messages else "The model's reply was empty. Ask again."
            between_steps()
        return "turn_limit", f"Stopped at the limit of {self.role.turns} turns. Send another prompt to go on."

    async def request(self) -> Request:
        view = await self.window.afit(self.messages, system=self.role.system, tools=self.tools)
        return Request(self.role.system, view, self.tools, cache_key=f"{self.host.session.name}{self.name}")

    async def _ask(self, *, must_answer: bool) -> Answer:
        self._send_rules()
        if must_answer:
            self.remind(prompt("last_turn"))
        overflows = 0
        while True:
            request = self.last_request = await self.request()
            request.may_call = not must_answer
            try:
                answer = await self.host.ask(request, aloud=not self.name)
            except ContextOverflowError:
                if (overflows := overflows + 1) > OVERFLOWS:
                    raise
                self.window.overflowed()
            else:
                self.window.record({"input_tokens": answer.usage.fill}, request_id=answer.usage.request)
                self.host.record(answer.usage, self.name)  # completes the window's entry, which has the same key
                return answer

    async def _act(self, answer: Answer) -> None:
        position = len(self.messages)
        self.messages += answer.messages
        if answer.ending == "cut" and not answer.calls:
            self.remind(prompt("cut_reply"))
        await run_batch(self, answer, position)
        if self.rewind_to:
            self.rewind(*self.rewind_to)

    def rewind(self, position: int, note: str = "") -> None:
        self.window.track(self.messages)
        self.window.rewind(position, note)
        self.checkpoints = {at: calls for at, calls in self.checkpoints.items() if at < position}
        self.rewind_to, self.rules = None, set()

    def _send_rules(self) -> None:
        for rule in rules_for(self.host.folder, self._just_touched):
            if rule.path not in self.rules:
                self.rules.add(rule.path)
                self.remind(titled(rule))
                self.window.pin(well_formed(str(rule.path)), rule.text)
        self._just_touched.clear()
