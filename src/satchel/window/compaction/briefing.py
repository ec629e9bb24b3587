"""What stands in for old turns: the brief, earlier requests, a summary, pinned text, files and names."""

from pathlib import Path

from msgspec import Struct

from satchel.base import tokens
from satchel.base.masking import mask
from satchel.log.events import Summary
from satchel.window.compaction import names, policy, texts, view
from satchel.window.compaction.policy import Cut, Room
from satchel.window.formats.translate import split_user_text
from satchel.window.history import History
from satchel.window.state import State

_LABEL = 45  # tokens around an earlier request


class Briefing(Struct):
    history: History
    root: Path | None
    share: int  # tokens for the brief, and as many again for a summary
    index: int  # tokens for names
    earlier: dict[int, str]  # requests that are quoted whole, by position
    extras: list[str]  # most needed first

    @property
    def needed(self) -> int:
        """Tokens for what should stay even when room is short."""
        return policy.POINTER + sum(tokens.count(text) + _LABEL for text in self.earlier.values())

    @property
    def wanted(self) -> int:
        return self.needed + self.share + self.index + sum(tokens.count(text) + 2 for text in self.extras)

    def write(self, state: State, cut: Cut, limit: int, focus: str, summary: str) -> str:
        """The brief, then as much of the rest as fits the limit."""
        journal, entries = self.history.journal, self.history.entries
        shown = [place for place in range(len(entries)) if not cut.start <= place < cut.end or place in cut.keep]
        quoted = [entries[place].logged.prompt for place in shown]
        parts: list[str] = []
        for place, words in self.earlier.items():
            number, room = entries[place].logged.prompt, limit - policy.POINTER - _LABEL
            if number not in quoted and room > 100:
                parts.append(texts.earlier_request(words, number, room))
                limit -= tokens.count(parts[-1]) + 2
                quoted += [number] * (words in parts[-1])
        optional = self.extras
        if summary:
            (number,) = journal.append(Summary(text=summary))
            optional = [texts.summary(view.shorten(mask(summary), self.share - 40, number), number), *optional]
        brief = texts.brief(journal, self.root, min(self.share, limit), focus, quoted)
        limit -= tokens.count(brief)
        first_optional = len(parts)
        for part in optional:
            if (count := tokens.count(part) + 2) <= limit:
                parts.insert(first_optional, part)
                limit -= count
        visible = view.positions(policy.after_cut(state, len(entries), cut))
        index = names.index(entries, state, visible, limit - 2) if cut.start < cut.end and limit > 50 else ""
        return "\n\n".join(filter(None, [brief, index, *parts]))


def gather(history: History, room: Room, root: Path | None, *, files: bool) -> Briefing:
    journal = history.journal
    extras = texts.pins(journal, room.threshold // 3)[::-1]
    extras += texts.recent_files(journal, root or Path.cwd(), room.threshold // 8) if files else []
    share, index = min(max(room.threshold // 12, 300), 4000), min(room.threshold // 16, 2000)
    return Briefing(history, root, share, index, _earlier(history, room), extras)


def _earlier(history: History, room: Room) -> dict[int, str]:
    """The first request, and the one that opened this turn, if newer words have taken their place."""
    entries, state = history.entries, history.journal.state
    asks = [place for place in view.live(state, len(entries)) if entries[place].logged.prompt and entries[place].cut]
    opening = [place for place in asks if place and entries[place - 1].message.role == "assistant"]
    current = policy.request(entries, view.positions(view.layout(state, len(entries))), room.threshold // 4)
    found, limit = {}, room.threshold // 2
    for place in sorted({*asks[:1], *opening[-1:]} - set(current)):
        words = split_user_text(entries[place].message)[0]
        # A task that is a little too long is worth the earlier compactions that it causes.
        whole = entries[place].tokens <= limit * 3 // 2
        found[place] = words if whole else view.shorten(words, limit, entries[place].logged.prompt)
        limit = max(room.threshold // 4 - tokens.count(found[place]), 200)
    return found
