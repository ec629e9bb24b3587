"""How much room the history has, given the fixed parts and what the provider has said."""

from collections.abc import Collection
from typing import Any

from satchel.base import tokens
from satchel.window.compaction.policy import THRESHOLD, Room
from satchel.window.errors import require
from satchel.window.formats.messages import digest, dump, plain
from satchel.window.history import read_message
from satchel.window.state import State


class Meter:
    def __init__(self) -> None:
        self.kinds: dict[str, int] = {}  # of the system prompt and the tools
        self.sent = 0  # the last view, in our own count
        self._counted: object = None
        self._reported = (0, 0)  # the provider's last figure, and the compactions up to then
        self._ceiling: int | None = None  # learned from overflow errors

    @property
    def fixed(self) -> int:
        return sum(self.kinds.values())

    def count_fixed(self, state: State, head: list[Any], system: Any, tools: Any) -> None:
        # An iterator would be used up here, and reach the provider empty.
        require("list of tools", tools, valid=not tools or isinstance(tools, Collection), wanted="a list")
        head, system, declared = given = plain([head, system or None, list(tools or ())])
        if given == self._counted:
            return
        prompts = [read_message(message, f"Message {index}") for index, message in enumerate(head)]
        prompts += [read_message({"role": "system", "content": system}, "The system prompt")] if system else []
        self.kinds = {
            "system": sum(sum(message.sizes.values()) for message in prompts),
            "tools": tokens.count(dump(declared)) if declared else 0,
        }
        self._counted = given
        key = digest([[message.texts for message in prompts], declared])
        if state.preamble not in ("", key):
            state.edit(0)  # thinking is bound to these too
        state.preamble = key

    def correct(self, state: State, reported: int) -> None:
        # The same figure again after a compaction is an old report, and says nothing of the new view.
        if self.sent and (reported != self._reported[0] or state.compactions == self._reported[1]):
            # The constant keeps a provider's fixed overhead on a tiny request from passing for a ratio.
            state.slope = max((reported + 1000) / (self.sent + 1000), 1.0)
            state.offset = max(reported - round(self.sent * state.slope), 0)
            self._reported = reported, state.compactions

    def lower_ceiling(self) -> None:
        self._ceiling = self.sent * 9 // 10

    def room(self, state: State, budget: int, threshold: int) -> Room:
        hard = min(budget, self._ceiling or budget)
        limit = min(hard, int((budget - state.offset) / state.slope))
        # The threshold is a share of what the fixed parts leave, or large ones would put it out of reach.
        share = min(threshold / budget, THRESHOLD) if self._ceiling else threshold / budget
        point = max(int(limit * share) - self.fixed, int((limit - self.fixed) * share * 0.75))
        return Room(point, limit - self.fixed, hard - self.fixed, hard < budget)
