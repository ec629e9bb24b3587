"""Following the caller's history: what is new, what was edited, whether it is valid, and where it may be cut."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import takewhile, zip_longest
from typing import Any

from msgspec import Struct

from satchel.log.events import BRIEF_OPENING
from satchel.window.errors import HistoryError
from satchel.window.formats import content
from satchel.window.formats.messages import Format, Json, Message, digest, plain
from satchel.window.formats.translate import split_user_text
from satchel.window.journal import Journal
from satchel.window.state import Logged

_LONE_REASONING = "Message {} is a reasoning item without the item that it led to. Add that, or remove it."


class Tracked(Struct):
    message: Message
    logged: Logged
    tokens: int
    waiting: dict[str, int]  # calls still unanswered after it, and the index of the message that made each
    cut: bool  # a view may go on from here with what came before left out
    asks: bool  # it holds words of the user's
    running: set[str]  # the provider's own tools, whose results may come several messages later
    names: tuple[str, ...] | None = None  # its identifiers, once a compaction has needed them
    shortened: dict[int, tuple[dict[str, str], int]] = {}  # limit: new texts for its results, and the tokens saved


class History:
    def __init__(self, journal: Journal, format: Format | None) -> None:
        self.journal, self.format = journal, format
        self.head: list[Any] = []  # the leading system messages, which a caller may rewrite freely
        self.body: list[Any] = []
        self.entries: list[Tracked] = []
        self.edits = 0  # goes up whenever the history changes other than by growing
        self._seen: list[Any] = []  # copies of the caller's messages, which show an edit made in place
        self._sent: list[Any] = []  # the last view
        self._places: Sequence[int] = ()  # the position of each of its messages, or less than 0
        self._source: list[Any] = []  # the history that it was made from

    def follow(self, messages: list[Any]) -> None:
        """Bring the entries and the log up to date. A malformed history changes neither."""
        start = next((index for index, message in enumerate(messages) if not content.is_system(message)), len(messages))
        body = self._behind_view(messages[start:])
        same = self._unchanged(body)
        entries = self.entries[:same]
        for position in range(same, len(body)):
            entries.append(self._read(body[position], start + position, entries[-1] if entries else None))
        if len(entries) > same or len(self.journal.logged) > same:
            try:
                with self.journal.log.transaction():
                    self._log(entries, same)
                    self.journal.save()
            except BaseException:
                self._keep(0)  # the log has rolled back, so start again from what it holds
                self.journal.load()
                raise
        self.edits += same < len(self.entries) or not same
        self._seen[same:] = map(_copy, body[same:])
        self.head, self.body, self.entries = messages[:start], body, entries

    def restart(self, opening: Json) -> None:
        """Begin again from a message that was made from the log. Nothing is taken back, and it is not logged."""
        self._keep(0)
        self.journal.truncate(0)
        self.journal.add(Logged(digest(opening)))
        self.journal.save()
        self.follow([opening])

    def require_complete(self) -> None:
        if not self.entries:
            return
        for call, index in self.entries[-1].waiting.items():
            raise HistoryError(f"Message {index} makes the call {call}, which has no result. Add one, even an error.")
        if self.entries[-1].message.leads == "reasoning":
            raise HistoryError(_LONE_REASONING.format(len(self.head) + len(self.entries) - 1))

    def undo(self, start: int, end: int) -> None:
        """Take messages back in the log. Those after them, whose calls are still running, are logged afresh."""
        self.journal.undo(start)
        self.journal.state.go_back(start)
        if end < len(self.entries):
            self.journal.truncate(end)
            self._keep(end)

    def remember(self, sent: Sequence[Any], places: Sequence[int]) -> None:
        self._sent, self._places, self._source = list(sent), places, self.body

    def _keep(self, length: int) -> None:
        self.entries, self.body, self._seen = self.entries[:length], self.body[:length], self._seen[:length]
        self.edits += 1

    def _behind_view(self, body: list[Any]) -> list[Any]:
        """The whole history, for a caller who writes `messages = window.fit(messages)`."""
        if len(body) < len(self._sent) or body[: len(self._source)] == self._source:
            return body
        source = list(self._source)
        for message, sent, position in zip(body, self._sent, self._places, strict=False):
            if message != sent and digest(plain(message)) != digest(plain(sent)):
                return body
            if position >= 0:
                source[position] = message
        return source + body[len(self._sent) :]

    def _unchanged(self, body: list[Any]) -> int:
        if body[: len(self._seen)] != self._seen:
            for position, (message, seen) in enumerate(zip(body, self._seen, strict=False)):
                if message != seen:
                    if digest(plain(message)) != self.entries[position].logged.digest:
                        return position
                    self._seen[position] = _copy(message)
                    self.edits += position in self.journal.state.limits or position < self.journal.state.unsigned
        return min(len(body), len(self._seen))

    def _read(self, raw: Any, index: int, before: Tracked | None) -> Tracked:
        data = plain(raw)
        message = read_message(data, f"Message {index}")
        if (message.calls or message.outputs) and self.format not in (None, message.format):
            raise HistoryError(
                f"Message {index} is in the {message.format} format, and this window's is {self.format}."
            )
        waiting = _pair(message, index, before)
        if message.calls or message.outputs:
            self.format = message.format
        asks = bool(split_user_text(message)[0]) or (message.role == "user" and "media" in message.sizes)
        running = message.server_calls ^ (before.running if before and (message.outputs or not asks) else set())
        tokens = sum(message.sizes.values())
        return Tracked(message, Logged(digest(data)), tokens, waiting, _may_cut(message, before), asks, running)

    def _log(self, entries: list[Tracked], same: int) -> None:
        journal = self.journal
        # After a restart, the log knows messages that this process has not seen.
        for entry, logged in zip(entries[same:], journal.logged[same:], strict=False):
            if entry.logged.digest != logged.digest:
                break
            entry.logged = logged
            same += 1
        for entry in takewhile(lambda entry: entry.waiting, reversed(entries[:same])):
            journal.recognise(entry.message, entry.logged)
        known: dict[str, list[Logged]] = {}
        if same < len(journal.logged):
            # A history that the provider compacted, or that was made from a view, takes nothing back.
            if any(_is_compacted(entry.message) and self._is_new(entry) for entry in entries[same:]):
                for logged in journal.logged[same:]:
                    known.setdefault(logged.digest, []).append(logged)
            else:
                journal.undo(same)
            signed = journal.state.edited
            journal.truncate(same)
            if any(entry.message.boundary for entry in entries[same:]):
                journal.state.edited = signed  # the provider vouches for the thinking that it kept
        for entry, after in zip_longest(entries[same:], entries[same + 1 :]):
            if known.get(entry.logged.digest):
                entry.logged = known[entry.logged.digest].pop()
                journal.recognise(entry.message, entry.logged)
            else:
                ends = not entry.waiting and (after is None or after.message.role != "assistant")
                entry.logged = journal.write(entry.message, entry.logged.digest, turn_ends=ends)
            journal.add(entry.logged)

    def _is_new(self, entry: Tracked) -> bool:
        return all(entry.logged.digest != logged.digest for logged in self.journal.logged)


def _copy(message: Any) -> Any:
    copy = plain(message)
    return copy if copy == message else deepcopy(message)


def read_message(data: object, name: str) -> Message:
    try:
        return content.read(data)
    except KeyError as error:
        fault = f"has no {error}"
    except ValueError as error:
        fault = str(error)
    except (TypeError, AttributeError):
        fault = "has a field of the wrong type"
    raise HistoryError(f"{name} {fault}. Pass it as Anthropic Messages, OpenAI Chat or OpenAI Responses takes it.")


def _pair(message: Message, index: int, before: Tracked | None) -> dict[str, int]:
    """The calls left unanswered after this message."""
    waiting = dict(before.waiting) if before else {}
    for output in message.outputs:
        if waiting.pop(output.call, None) is None:
            raise HistoryError(f"Message {index} is a result for {output.call}, but no such call is waiting for one.")
    # Anthropic wants every result in the next message, Chat in the next run of messages, and Responses anywhere.
    if before and not (message.role == "tool" or "responses" in (message.format, before.message.format)):
        for call, source in waiting.items():
            raise HistoryError(f"Message {source} makes the call {call}, which has no result by message {index}.")
    if before and before.message.leads == "reasoning" and message.role != "assistant":
        raise HistoryError(_LONE_REASONING.format(index - 1))
    for call in (made.id for made in message.calls):
        if call in waiting:
            raise HistoryError(f"Message {index} uses the call id {call} twice. Give each call its own.")
        waiting[call] = index
    return waiting


def _may_cut(message: Message, before: Tracked | None) -> bool:
    if before is None:
        return True
    tied = (before.message.leads or before.running) and message.role == "assistant"
    if tied or before.waiting or message.role == "system":
        return False
    # In Responses, a call goes with the reasoning and the words that came before it.
    return not (message.calls and before.message.role == "assistant" and message.format == "responses")


def _is_compacted(message: Message) -> bool:
    return message.boundary or any(text.startswith(BRIEF_OPENING) for text in message.texts)
