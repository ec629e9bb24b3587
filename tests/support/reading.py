"""Reading transcripts into a log in memory."""

import json

from satchel.history.ingest import catch_up
from satchel.history.sessions import identify
from satchel.log.events import Call, Prompt, Result
from satchel.log.store import Log


class Reading:
    """A log that follows a transcript."""

    def __init__(self, path):
        self.log = Log()
        self.again(path)

    def again(self, path=None):
        self.path = path or self.path
        self.session = catch_up(self.log, identify(self.path)[0])
        self.skipped = self.log.skipped(self.session)
        self.events = list(self.log.events(self.session))
        return self

    def of(self, kind, agent=""):
        return [event for event in self.events if isinstance(event, kind) and event.agent == agent and not event.undone]

    def texts(self, kind, agent=""):
        return [event.text for event in self.of(kind, agent)]

    @property
    def prompts(self):
        return self.texts(Prompt)

    @property
    def outcomes(self):
        """How each call of the main thread stands, in order."""
        last = {result.call: (result.outcome, result.exit_code) for result in self.of(Result)}
        return [last.get(call.call) for call in self.of(Call)]


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_lines(records))
    return path


def read_in_pieces(path, data, cuts):
    """Grow a file to each of these sizes, or at least to its first line, and read it every time."""
    reading, first = None, data.index(b"\n") + 1
    for size in sorted({max(cut, first) for cut in cuts} | {len(data)}):
        path.write_bytes(data[:size])
        reading = reading.again() if reading else Reading(path)
    return reading


def quoted(brief):
    """The lines of a brief that claim to be the user's words."""
    return "\n".join(line for line in brief.splitlines() if line.startswith("> "))
