"""What a session's events add up to."""

import posixpath
from collections import deque
from typing import Literal

from msgspec import Struct, field

from satchel.activity.steps import Lines, Moment, Step
from satchel.base import paths
from satchel.log.events import Call, Note, Prompt, Reply, Stop, Summary, Todo
from satchel.log.store import Session

State = Literal["empty", "working", "answered", "interrupted", "error"]

OPENS_TURN = ("prompt", "command")
KEPT = 12  # of anything of which only the latest matter


class Said(Struct):
    prompt: Prompt
    after: Reply | None  # what the agent had just said
    rules: list[str]  # its sentences that read as standing instructions, or take one back


class Touch(Struct):
    """What was done to one file."""

    moment: Moment
    numbers: list[int] = []
    removed: bool = False
    ranges: list[Lines] = []  # of reads


class Facts(Struct):
    session: Session
    folder: str  # where it works now, and where the paths of `changes` and `reads` start
    said: list[Said] = []
    task: int = 0  # what it started from, if that was not the user: its parent's task, a handoff or a summary
    state: State = "empty"
    last: Step | Reply | Stop | None = None  # the latest step since the user spoke
    answers: deque[Reply] = field(default_factory=lambda: deque(maxlen=KEPT))  # replies that ended a turn
    remarks: deque[Reply] = field(default_factory=lambda: deque(maxlen=KEPT))  # the others
    in_focus: deque[Reply] = field(default_factory=lambda: deque(maxlen=KEPT))
    plan: dict[str, Todo] = {}
    plan_number: int = 0
    proposal: Step | None = None
    approved_before: bool = False  # an earlier proposal was
    notes: list[Note] = []
    changes: dict[str, Touch] = {}
    reads: dict[str, Touch] = {}
    searches: deque[Call] = field(default_factory=lambda: deque(maxlen=KEPT))
    rewrites: deque[Step] = field(default_factory=lambda: deque(maxlen=KEPT))
    checks: dict[tuple[str, ...], deque[Step]] = {}  # by what they run
    commands: deque[Step] = field(default_factory=lambda: deque(maxlen=200))  # the other shell lines
    git: deque[Step] = field(default_factory=lambda: deque(maxlen=200))  # commits and pushes
    subagents: list[Step] = []
    tasks: dict[str, int] = {}  # each subagent's first
    findings: dict[str, deque[Reply]] = {}  # each subagent's latest words
    steps: dict[str, deque[Call]] = {}  # each thread's latest calls
    pending: list[Step] = []  # calls with no result yet
    stopped: Step | None = None  # the command that left a merge, a rebase or the like in progress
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
        return text.replace(f"{self.folder}/", "") if len(self.folder) > 1 else text

    def relative(self, path: str) -> str:
        """A path from the session's folder, if it lies there."""
        return paths.relative(path, self.folder)
