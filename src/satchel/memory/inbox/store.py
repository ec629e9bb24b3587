"""Proposals and their verdicts, kept in the project's log."""

from collections.abc import Iterable

import msgspec

from satchel.base.errors import SatchelError
from satchel.log.store import Log
from satchel.memory.inbox.patches import Applied
from satchel.memory.inbox.proposals import Proposal


class Inbox:
    def __init__(self, log: Log) -> None:
        self.log = log

    def proposals(self, *statuses: str) -> list[Proposal]:
        """The likeliest first."""
        rows = self.log.db.execute("SELECT id, status, data FROM proposals WHERE data != '' ORDER BY id")
        found = [
            msgspec.structs.replace(msgspec.json.decode(data, type=Proposal), id=number, status=status)
            for number, status, data in rows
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
            # Rows stay, so that a proposal which is mined again has its old number.
            self.log.db.execute("UPDATE proposals SET data = '' WHERE status = 'pending'")
            for proposal in mined:
                if not any(proposal.restates(other) for other in judged):
                    self._store(proposal)
            return [proposal for proposal in self.proposals("pending") if proposal.id not in before]

    def mark(self, proposal: Proposal, status: str, applied: Applied | None = None) -> None:
        """Record a verdict, unless another process has given one meanwhile."""
        data = msgspec.json.encode(applied).decode() if applied else ""
        query = "UPDATE proposals SET status = ?, applied = ? WHERE id = ? AND status = ?"
        if not self.log.db.execute(query, [status, data, proposal.id, proposal.status]).rowcount:
            raise SatchelError(f"Proposal {proposal.id} was reviewed elsewhere meanwhile. Nothing was changed.")

    def applied(self, proposal: Proposal) -> Applied | None:
        (data,) = self.log.db.execute("SELECT applied FROM proposals WHERE id = ?", [proposal.id]).fetchone()
        return msgspec.json.decode(data, type=Applied) if data else None

    def _store(self, proposal: Proposal) -> None:
        db, key = self.log.db, proposal.key
        db.execute(
            "INSERT INTO proposals (key, data) SELECT :key, '' WHERE :key NOT IN (SELECT key FROM proposals)",
            {"key": key},
        )
        query = "UPDATE proposals SET data = ? WHERE key = ? AND status = 'pending' AND data = ''"
        if not db.execute(query, [msgspec.json.encode(proposal).decode(), key]).rowcount:
            return
        for source in proposal.sources:
            name, _, number = source.ref.rpartition(":e")
            db.execute(
                "INSERT OR IGNORE INTO proposal_events"
                " SELECT sessions.id, ?, proposals.id FROM sessions, proposals WHERE name = ? AND key = ?",
                [number, name, key],
            )
