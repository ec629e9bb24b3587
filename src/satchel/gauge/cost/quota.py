"""How much of a subscription's allowance is used, as the harness last said. Nothing is worked out or projected."""

from collections.abc import Iterable

from satchel.log.events import Quota


def latest(quotas: Iterable[Quota]) -> list[Quota]:
    """The last word on each allowance, the shortest period first."""
    last = {(quota.minutes, quota.limit): quota for quota in sorted(quotas, key=lambda quota: quota.time)}
    return [last[key] for key in sorted(last)]


def holds(quota: Quota, now: float) -> bool:
    """A figure says nothing once its period is over."""
    return now < (quota.resets or quota.time + 60 * quota.minutes)


def period(minutes: int) -> str:
    return f"{minutes / 1440:.2g}d" if minutes >= 1440 else f"{minutes / 60:.2g}h" if minutes else "quota"
