"""Searching the sources' threads by their words."""

import json
from math import log as ln

from msgspec import Struct

from satchel.log.store import Log
from satchel.recall.answers import Hit
from satchel.recall.search import terms_of
from satchel.sources.hits import load, preview
from satchel.sources.terms import expression

LISTED = 50
RANKED = 10_000  # BM25 costs time for every match, and words this common say little
_MATCHING = "FROM thread_words WHERE thread_words MATCH ?"


class Found(Struct):
    hits: list[Hit]
    complete: bool  # they hold every word


def search_threads(log: Log, query: str) -> Found:
    """The best threads that hold every word, or else those that hold the rarer ones."""
    wanted = expressions(query)
    if not wanted:
        return Found([], False)
    total = _count(log, " AND ".join(wanted))
    numbers = _best(log, " AND ".join(wanted), LISTED) if total else _nearest(log, wanted)
    remark = "" if total else "it has only some of the words"
    hits = [preview(thread, query, remark) for number in numbers if (thread := load(log, number))]
    if hits and total > LISTED:
        hits[-1].text += f"\n[{total - LISTED:,} more threads match, and are not listed. Add a word.]"
    return Found(hits, total > 0)


def expressions(query: str) -> list[str]:
    """The index holds no punctuation, so a term of nothing else is left out."""
    return [expression(term) for term in terms_of(query) if any(character.isalnum() for character in term)]


def matching(log: Log, wanted: str) -> set[int]:
    return {number for (number,) in log.db.execute(f"SELECT rowid {_MATCHING}", [wanted])}


def _count(log: Log, wanted: str) -> int:
    return int(log.db.execute(f"SELECT count(*) {_MATCHING}", [wanted]).fetchone()[0])


def _best(log: Log, wanted: str, limit: int) -> list[int]:
    scored = f"SELECT rowid AS id, bm25(thread_words, 4, 1, 1) AS score {_MATCHING} ORDER BY rowid DESC LIMIT {RANKED}"
    rows = log.db.execute(f"SELECT id FROM ({scored}) ORDER BY score, id DESC LIMIT ?", [wanted, limit])
    return [number for (number,) in rows]


def _nearest(log: Log, wanted: list[str]) -> list[int]:
    """A question holds words that its answer lacks. Each word counts by its rarity."""
    counts = {one: _count(log, one) for one in wanted}
    present = sorted(filter(counts.get, counts), key=counts.__getitem__)
    if not present:
        return []
    (threads,) = log.db.execute("SELECT count(*) FROM thread_words_docsize").fetchone()
    weights = {one: ln(1 + threads / max(count, 1)) for one, count in counts.items()}
    rare = [one for one in present if counts[one] <= RANKED] or present[:1]
    scores = dict.fromkeys(_best(log, " OR ".join(rare), 4 * LISTED), 0.0)
    for one in present:
        among = f"SELECT rowid {_MATCHING} AND +rowid IN (SELECT value FROM json_each(?))"
        for (number,) in log.db.execute(among, [one, json.dumps(list(scores))]):
            scores[number] += weights[one]
    least = max(0.7 * max(scores.values(), default=0), 0.3 * sum(weights.values()))
    return sorted((number for number in scores if scores[number] >= least), key=lambda n: -scores[n])[:LISTED]
