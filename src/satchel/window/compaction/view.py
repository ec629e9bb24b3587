"""The view that a state makes of a history: its parts and its size. Nothing here does I/O."""

from collections import Counter
from collections.abc import Iterable, Sequence

from satchel.base import tokens
from satchel.window.compaction.clip import clip
from satchel.window.formats.messages import Output
from satchel.window.history import Tracked
from satchel.window.state import Span, State

Part = int | Span  # a position, or what stands in for several
SMALL = 60  # tokens; a result this short is not worth a reference


def layout(state: State, length: int) -> list[Part]:
    parts: list[Part] = []
    position = 0
    for span in sorted(state.spans, key=lambda span: (span.start, -span.end, -span.made)):
        # One may lie within the last, or after a restart, beyond what has been seen again.
        if position <= span.start and span.end <= length:
            parts += [*range(position, span.start), span, *span.keep]
            position = span.end
    return [*parts, *range(position, length)]


def positions(parts: Iterable[Part]) -> list[int]:
    return [part for part in parts if isinstance(part, int)]


def live(state: State, length: int) -> list[int]:
    """The positions that have not been rewound, whether or not a brief stands for them."""
    rewinds = [span for span in state.spans if span.kind == "rewind"]
    return positions(layout(State(spans=rewinds), length))


def total(entries: Sequence[Tracked], state: State) -> int:
    return size(entries, state, layout(state, len(entries)))


def size(entries: Sequence[Tracked], state: State, parts: Iterable[Part]) -> int:
    total = 0
    for part in parts:
        if isinstance(part, Span):
            total += part.tokens
            continue
        entry = entries[part]
        total += entry.tokens - (entry.message.signed if part < state.unsigned else 0)
        if part in state.limits:
            total -= shortened(entry, state.limits[part])[1]
    return total


def kinds(entries: Sequence[Tracked], state: State) -> Counter[str]:
    total: Counter[str] = Counter()
    for part in layout(state, len(entries)):
        if isinstance(part, Span):
            total["brief"] += part.tokens
        else:
            entry = entries[part]
            total.update(entry.message.sizes)
            total["thinking"] -= entry.message.signed if part < state.unsigned else 0
            total["results"] -= shortened(entry, state.limits[part])[1] if part in state.limits else 0
    return total


def shorten(text: str, limit: int, number: int) -> str:
    """`clip` by tokens."""
    short, count = text, tokens.count(text)
    characters, limit = len(text), max(limit, 0)
    while count > limit and characters:
        characters = int(min(characters, len(short)) * limit / count * 0.98)
        short = clip(text, characters, f"e{number} (use recall)" if number else "the log (use recall to search it)")
        count = tokens.count(short)
    return short


def shortened(entry: Tracked, limit: int) -> tuple[dict[str, str], int]:
    """New texts for a message's results, and the tokens that they save."""
    if limit not in entry.shortened:
        texts, saved = {}, 0
        for output, number in zip(entry.message.outputs, entry.logged.results, strict=True):
            whole = output.tokens + (0 if limit else output.media)
            if output.editable and whole > max(limit, SMALL):
                text = shorten(output.text, limit, number) if limit else _stub(output, number)
                if (gain := whole - tokens.count(text)) > 0:
                    texts[output.call], saved = text, saved + gain
        entry.shortened[limit] = texts, saved
    return entry.shortened[limit]


def _stub(output: Output, number: int) -> str:
    if not output.text:
        return "[Old image or file cleared.]"
    return f"[Old output cleared; recall e{number} opens it.]" if number else "[Old output cleared; recall finds it.]"
