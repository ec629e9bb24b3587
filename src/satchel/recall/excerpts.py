"""The few lines of a long text that a query is about."""

import re

from satchel.base.text import printable
from satchel.recall.query import Query
from satchel.recall.terms import stem_prefix

_WIDTH = 240


def sought(query: Query) -> re.Pattern[str]:
    """Finds the query's words in text that is not stemmed."""
    starts = {*query.literals, *map(stem_prefix, query.terms)} - {""}
    return re.compile("|".join(map(re.escape, sorted(starts, key=lambda start: (-len(start), start)))), re.IGNORECASE)


def excerpt(text: str, query: Query, most: int = 3) -> str:
    """The best lines, and those beside the very best. In a long text they are numbered, to be opened by."""
    pattern, lines = sought(query), [printable(line.replace("\r", " ")) for line in text.split("\n")]
    phrase = max(query.literals, key=len, default=query.text)
    folded = phrase.lower()
    ranked = sorted(
        (phrase not in line, folded not in line.lower(), -len({hit.lower() for hit in found}), index)
        for index, line in enumerate(lines)
        if (found := pattern.findall(line))
    )
    # Beside a line with the phrase itself, those with only a word of it are noise.
    hits = [index for _, lacks, _, index in ranked[:most] if lacks == ranked[0][1]] or [0]
    parts = []
    for index in sorted({*hits, *(index for index in (hits[0] - 1, hits[0] + 1) if 0 <= index < len(lines))}):
        line, room = lines[index], _WIDTH if index in hits else _WIDTH // 2
        at = next((at for at in (line.find(phrase), line.lower().find(folded)) if at >= 0), None)
        at = at if at is not None else hit.start() if (hit := pattern.search(line)) else 0
        start = max(min(at - room // 3, len(line) - room), 0)
        part = "…" * (start > 0) + line[start : start + room] + "…" * (start + room < len(line))
        if part.strip():
            parts.append((index + 1, part))
    numbers = {number for number, _ in parts}
    return "\n".join(f"(line {n}) {part}" if len(lines) > 21 and n - 1 not in numbers else part for n, part in parts)
