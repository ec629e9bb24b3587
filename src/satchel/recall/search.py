"""Searching sessions' text.

There is no index. A scan finds any part of an identifier or of unspaced text, which a word index
cannot; it costs nothing at write time; and what is forgotten has no second copy.
"""

import re
from collections import Counter
from math import log as ln

from msgspec import Struct

from satchel.base.errors import SatchelError
from satchel.base.text import printable
from satchel.log.store import Log, Session
from satchel.log.tables.scan import scan

MAX_QUERY = 2000
_MAX_TERMS = 12
_COMMON = "a an and are as at be by did do does for from how i in is it of on or that the this to was we what when where which why with"  # noqa: E501
_KIND_RANK = {"note": 3, "prompt": 3, "reply": 2, "result": 1, "call": 1}


class Match(Struct):
    session: Session
    number: int
    kind: str
    time: float
    terms: int  # a bit for each term that it holds
    exact: bool  # it holds the whole query, in the same case


def terms_of(query: str) -> list[str]:
    """Words, and phrases in double quotes."""
    if len(query) > MAX_QUERY:
        raise SatchelError(f"The query is over {MAX_QUERY:,} characters. Search for a few words of it.")
    found = re.findall(r'"([^"]+)"|(\S+)', query.replace("\0", " "))
    terms = list(dict.fromkeys(phrase or word.strip("?,;`") or word for phrase, word in found))
    if not terms:
        raise SatchelError("The query is empty. Give a reference, such as e41, or some words.")
    return ([term for term in terms if term.lower() not in _COMMON.split()] or terms)[:_MAX_TERMS]


def search(log: Log, sessions: list[Session], query: str) -> tuple[list[Match], bool]:
    """Matches, best first, and whether they hold every term. If none does, those with the rarer terms serve."""
    terms = terms_of(query)
    phrase = query.strip().strip('"')
    rows = [Match(s, *row) for s in sessions for row in scan(log, s, terms, phrase)]
    masks, everything = Counter(row.terms for row in rows), (1 << len(terms)) - 1
    holding = [sum(count for held, count in masks.items() if held >> bit & 1) for bit in range(len(terms))]
    weights = [ln(1 + len(rows) / max(count, 1)) for count in holding]
    scores = {held: sum(weight for bit, weight in enumerate(weights) if held >> bit & 1) for held in masks}
    least = scores.get(everything) or max(0.7 * max(scores.values(), default=0), 0.3 * sum(weights))
    rows = [row for row in rows if scores[row.terms] >= least]
    rows.sort(key=lambda m: (scores[m.terms], m.exact, _KIND_RANK.get(m.kind, 0), m.time, m.number), reverse=True)
    return rows, everything in scores


def excerpt(text: str, query: str, width: int = 240, most: int = 3) -> list[tuple[int, str]]:
    """Line numbers and the text around the best few hits."""
    terms = sorted(terms_of(query), key=len, reverse=True)
    phrase, lines = query.strip().strip('"'), text.split("\n")
    pattern = re.compile("|".join(map(re.escape, terms)), re.IGNORECASE)
    ranked = sorted(
        (phrase not in line, -len({hit.lower() for hit in pattern.findall(line)}), index)
        for index, line in enumerate(lines)
        if pattern.search(line)
    )
    hits = [index for *_, index in ranked[:most]] or [0]
    shown = {*hits, *(index for index in (hits[0] - 1, hits[0] + 1) if 0 <= index < len(lines))}
    parts = []
    for index in sorted(shown):
        line, room = lines[index], width if index in hits else width // 2
        at = line.find(phrase) if phrase in line else hit.start() if (hit := pattern.search(line)) else 0
        start = max(min(at - room // 3, len(line) - room), 0)
        part = "…" * (start > 0) + line[start : start + room] + "…" * (start + room < len(line))
        if part.strip():
            parts.append((index + 1, " ".join(printable(part).splitlines())))
    return parts
