"""Proposals and their verdicts, kept in the project's log."""

from collections.abc import Iterable

import msgspec

from satchel.base.errors import SatchelError
from satchel.log.store import Log
from satchel.log.tables import proposals as table
from satchel.memory.inbox.patches import Applied
from satchel.memory.inbox.proposals import Proposal


class Inbox:
    def __init__(self, log: Log) -> None:
        self.log = log

    def proposals(self, *statuses: str) -> list[Proposal]:
        """The likeliest first."""
        found = [
            msgspec.structs.replace(msgspec.json.decode(data, type=Proposal), id=number, status=status)
            for number, status, data in table.rows(self.log)
            if not statuses or status in statuses
        ]
        return sorted(found, key=lambda proposal: -proposal.score)

    def get(self, number: int) -> Proposal:
        for proposal in self.proposals():
            if proposal.id == number:
                return proposal
        raise SatchelError(f"There is no proposal {number}. `satchel memory review --list` shows them.")

    def refill(self, mined: Iterable[Proposal]) -> list[Proposal]:
        """Make these the pending proposals, but for any that has had its verdict. Returns those that are new."""
        with self.log.transaction():
            before = {proposal.id for proposal in self.proposals("pending")}
            judged = self.proposals("accepted", "rejected")
            table.clear_pending(self.log)
            for proposal in mined:
                if not any(proposal.restates(other) for other in judged):
                    data = msgspec.json.encode(proposal).decode()
                    table.add(self.log, proposal.key, data, [source.ref for source in proposal.sources])
            return [proposal for proposal in self.proposals("pending") if proposal.id not in before]

    def mark(self, proposal: Proposal, status: str, applied: Applied | None = None) -> None:
        """Record a verdict, unless another process has given one meanwhile."""
        data = msgspec.json.encode(applied).decode() if applied else ""
        if not table.mark(self.log, proposal.id, proposal.status, status, data):
            raise SatchelError(f"Proposal {proposal.id} was reviewed elsewhere meanwhile. Nothing was changed.")

    def applied(self, proposal: Proposal) -> Applied | None:
        data = table.applied(self.log, proposal.id)
        return msgspec.json.decode(data, type=Applied) if data else None
