"""The explore subagent, which exists to keep a search out of its caller's window."""

from satchel.base.budget import Budget

EXPLORER = "satchel-explore"
REPORT_BUDGET = Budget(2000)


def is_long_report(agent: str, report: str) -> bool:
    return agent == EXPLORER and not REPORT_BUDGET.fits(report)
