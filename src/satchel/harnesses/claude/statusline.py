"""Claude Code's status line: what it sends, and the line in answer."""

import json
import sqlite3
import time
from pathlib import Path
from typing import Any

from satchel.base.errors import SatchelError
from satchel.base.project import find_project
from satchel.base.text import decode, one_line
from satchel.gauge import status
from satchel.gauge.cost.prices import Prices
from satchel.gauge.fill.limits import DEFAULT_POINTS
from satchel.history.ingest import catch_up
from satchel.history.sessions import identify
from satchel.log.store import Log

LOCK_SECONDS = 0.3


class StatusLine:
    def __init__(self, data: bytes) -> None:
        try:
            sent = json.loads(decode(data))
        except (ValueError, RecursionError):
            sent = None
        if not isinstance(sent, dict):
            raise SatchelError("statusline reads Claude Code's JSON on stdin. For a report, run `satchel context`.")
        self._path = Path(str(sent.get("transcript_path") or ""))
        self._live = _live(sent)

    def bare(self) -> str:
        """What can be said without the log."""
        return status.fill(self._live.tokens, self._live.window, self._live.compacts_at)

    def whole(self) -> str:
        try:
            if not self._path.is_file() or not self._path.stat().st_size:
                return self.bare()  # the transcript begins with the first prompt
            transcript = identify(self._path, "claude")[0]
            if not Path(transcript.cwd).is_absolute():
                return self.bare()
            project = find_project(transcript.cwd)
            with Log(project.log_path, timeout=LOCK_SECONDS) as log:
                return status.status(log, catch_up(log, transcript), Prices(project.root), self._live, time.time())
        except (SatchelError, sqlite3.Error, OSError, ValueError) as error:
            busy = getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"
            return self.bare() if busy else f"{self.bare()} · satchel: {one_line(str(error), 200)}"


def _live(sent: dict[str, Any]) -> status.Live:
    def number(*keys: str) -> int:
        value: Any = sent
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return int(value) if isinstance(value, int | float) and 0 < value < 1e12 else 0

    parts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    tokens = sum(number("context_window", "current_usage", part) for part in parts)
    window, percent = number("context_window", "context_window_size"), number("context_window", "used_percentage")
    point = DEFAULT_POINTS["claude"](window) if window else 0
    # The percentage is a share of the compaction window, so it shows when the user has lowered that.
    if 10 <= percent < 100 and tokens and tokens * 100 // (percent - 1) < min(window, 400_000):
        point = DEFAULT_POINTS["claude"](round(tokens * 100 // percent, -4))
    return status.Live(tokens, window, max(point, 0), number("prompt_cache", "expires_at"))
