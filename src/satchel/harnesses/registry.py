"""The harnesses that Satchel knows. Each is a package here with a `HARNESS` record, loaded when it is needed."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from satchel.harnesses.harness import Harness

if TYPE_CHECKING:
    from satchel.log.store import Session

BUILT_IN = (
    "claude",
    "codex",
    "opencode",
    "gemini",
)

Part = Literal["reader", "hooks", "setup", "instructions", "start", "status"]


def find(name: str) -> Harness | None:
    """None for any other name, such as that of a session of `Window`."""
    return harness(name) if name in BUILT_IN else None


def harness(name: str) -> Harness:
    found: Harness = import_module(f"satchel.harnesses.{name}").HARNESS
    return found


def harnesses(having: Part = "reader") -> Iterator[Harness]:
    return (found for found in map(harness, BUILT_IN) if getattr(found, having))


def titles(having: Part = "reader") -> dict[str, str]:
    return {found.name: found.title for found in harnesses(having)}


def compaction_point(session: "Session") -> Callable[[int], int] | None:
    """For the gauge: where the session's harness compacts a window of a given size."""
    found = find(session.harness)
    return (lambda window: found.compacts_at(window, Path(session.cwd))) if found else None


def resume_command(session: "Session") -> list[str]:
    """What opens the session again in its harness, when run in its folder. Empty if nothing does."""
    found = find(session.harness)
    return [*found.resume, session.native_id] if found and found.resume else []
