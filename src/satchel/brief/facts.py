"""What a session's events add up to."""

import posixpath
from collections import deque
from functools import lru_cache
from typing import Literal

from msgspec import Struct, field

from satchel.activity.checks.verdicts import check_parts
from satchel.activity.shell.effects import effects
from satchel.log.events import (
    Call,
    Note,
    Prompt,
    Reply,
    Result,
    Stop,
    Summary,
    Todo,
)
from satchel.log.store import Session

State = Literal["empty", "working", "answered", "interrupted", "error"]
Moment = tuple[float, int]  # subagents' events are numbered as they are read, so time orders them

OPENS_TURN = ("prompt", "command")
KEPT = 12  # of anything of which only the latest matter
SCRATCH = ("/tmp/", "/private/tmp/", "/var/tmp/", "/var/folders/")


class Run(Struct):
    """A call and, once seen, its result. Neither holds its text."""

    call: Call
    began: Moment
    result: Result | None = None
    child: str = ""
    endings: list[int] = []  # background work may report its end more than once, and only one report holds the answer

    @property
    def finished(self) -> bool:
        return self.result is not None and self.result.outcome != "running"

    @property
    def number(self) -> int:
        return (self.result or self.call).number if self.finished else self.call.number


class Said(Struct):
    prompt: Prompt
    after: Reply | None  # what the agent had just said
    rules: list[str]  # its sentences that read as standing instructions, or take one back


class Touch(Struct):
    """What was done to one file."""

    moment: Moment
    numbers: list[int] = []
    removed: bool = False
    ranges: list[tuple[int, int] | None] = []  # of reads; None is the whole file


class Facts(Struct):
    session: Session
    said: list[Said] = []
    task: int = 0  # what it started from, if that was not the user: its parent's task, a handoff or a summary
    state: State = "empty"
    last: Run | Reply | Stop | None = None  # the latest step since the user spoke
    answers: deque[Reply] = field(default_factory=lambda: deque(maxlen=KEPT))  # replies that ended a turn
    remarks: deque[Reply] = field(default_factory=lambda: deque(maxlen=KEPT))  # the others
    in_focus: deque[Reply] = field(default_factory=lambda: deque(maxlen=KEPT))
    plan: dict[str, Todo] = {}
    plan_number: int = 0
    proposal: Run | None = None
    approved_before: bool = False  # an earlier proposal was
    notes: list[Note] = []
    changes: dict[str, Touch] = {}
    reads: dict[str, Touch] = {}
    searches: deque[Call] = field(default_factory=lambda: deque(maxlen=KEPT))
    rewrites: deque[Run] = field(default_factory=lambda: deque(maxlen=KEPT))
    checks: dict[tuple[str, ...], deque[Run]] = {}  # by what they run
    commands: deque[Run] = field(default_factory=lambda: deque(maxlen=200))  # the other shell lines
    git: deque[Run] = field(default_factory=lambda: deque(maxlen=200))  # commits and pushes
    subagents: list[Run] = []
    tasks: dict[str, int] = {}  # each subagent's first
    findings: dict[str, deque[Reply]] = {}  # each subagent's latest words
    steps: dict[str, deque[Call]] = {}  # each thread's latest calls
    pending: dict[str, Run] = {}
    branch: str = ""
    branch_number: int = 0
    compactions: int = 0
    summary: Summary | None = None

    elsewhere: str = ""  # a folder outside the session's own where it works, such as another worktree

    @property
    def turn_start(self) -> int:
        return next((said.prompt.number for said in reversed(self.said) if said.prompt.via in OPENS_TURN), 0)

    def brief_paths(self, text: str) -> str:
        """The text with its paths made short."""
        if self.elsewhere:
            text = text.replace(self.elsewhere, f"…/{posixpath.basename(self.elsewhere)}")
        return text.replace(f"{self.session.cwd}/", "") if len(self.session.cwd) > 1 else text

    def relative(self, path: str, folder: str = "") -> str:
        """A path from the session's folder, if it lies there."""
        return _relative(self.session.cwd, folder, path)


@lru_cache(maxsize=4096)
def _relative(*places: str) -> str:
    root, folder, path = (place.replace("\\", "/") for place in places)
    if path[1:3] != ":/" and not path.startswith("~"):
        path = posixpath.normpath(posixpath.join("" if folder[1:3] == ":/" else root, folder, path))
    return path.removeprefix(f"{root.rstrip('/')}/") if root else path


def is_outside(path: str) -> bool:
    return path.startswith(("/", "~")) or path[1:3] == ":/"


def check_key(facts: Facts, call: Call) -> tuple[str, ...]:
    """The folder and the checks of a line, without its pipes. Empty if it is no check."""
    parts = check_parts(call.command)
    if not parts:
        return ()
    return (facts.relative(effects(call.command).folder or ".", call.cwd), *(" ".join(part.words) for part in parts))
