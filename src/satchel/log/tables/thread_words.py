"""Words for FTS5, whose tokenizer splits neither camelCase nor scripts that are written without spaces."""

import json
import re
from math import log as ln

from satchel.log.store import Log

LISTED = 50
RANKED = 10_000  # BM25 costs time for every match, and words this common say little
_MATCHING = "FROM thread_words WHERE thread_words MATCH ?"

# Thai, Lao, Myanmar, Khmer, kana, Han, and Hangul, where particles join their word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
_UNSPACED += "\U00020000-\U0003ffff"
_HUMP = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"


def parts(text: str) -> str:
    """The words that hide others, split up. Unspaced text becomes single characters, and is sought as a phrase."""
    words = (word for word in dict.fromkeys(text.split()) if not (word.isascii() and word[1:] == word[1:].lower()))
    return " ".join(pieces for word in words if (pieces := _split(word)) != word)


def expression(term: str) -> str:
    """What finds a word or a phrase, whole or in parts. Quoted, since a user's text must never be read as syntax."""
    forms = dict.fromkeys([term, _split(term)])
    return "(" + " OR ".join('"' + form.replace('"', '""') + '"' for form in forms) + ")"


def _split(word: str) -> str:
    word = re.sub(_HUMP, " ", word)
    return word if word.isascii() else re.sub(f"[{_UNSPACED}]", r" \g<0> ", word)


def matching(log: Log, wanted: str) -> set[int]:
    return {number for (number,) in log.db.execute(f"SELECT rowid {_MATCHING}", [wanted])}


def count(log: Log, wanted: str) -> int:
    return int(log.db.execute(f"SELECT count(*) {_MATCHING}", [wanted]).fetchone()[0])


def best(log: Log, wanted: str, limit: int) -> list[int]:
    scored = f"SELECT rowid AS id, bm25(thread_words, 4, 1, 1) AS score {_MATCHING} ORDER BY rowid DESC LIMIT {RANKED}"
    rows = log.db.execute(f"SELECT id FROM ({scored}) ORDER BY score, id DESC LIMIT ?", [wanted, limit])
    return [number for (number,) in rows]


def nearest(log: Log, wanted: list[str]) -> list[int]:
    """A question holds words that its answer lacks. Each word counts by its rarity."""
    counts = {one: count(log, one) for one in wanted}
    present = sorted(filter(counts.get, counts), key=counts.__getitem__)
    if not present:
        return []
    (threads,) = log.db.execute("SELECT count(*) FROM thread_words_docsize").fetchone()
    weights = {one: ln(1 + threads / max(held, 1)) for one, held in counts.items()}
    rare = [one for one in present if counts[one] <= RANKED] or present[:1]
    scores = dict.fromkeys(best(log, " OR ".join(rare), 4 * LISTED), 0.0)
    for one in present:
        among = f"SELECT rowid {_MATCHING} AND +rowid IN (SELECT value FROM json_each(?))"
        for (number,) in log.db.execute(among, [one, json.dumps(list(scores))]):
            scores[number] += weights[one]
    least = max(0.7 * max(scores.values(), default=0), 0.3 * sum(weights.values()))
    return sorted((number for number in scores if scores[number] >= least), key=lambda n: -scores[n])[:LISTED]


def purge(log: Log) -> None:
    """Merge the index, which is what takes deleted words out of it. In steps, each a short transaction."""
    if not log.get("deleted_words"):
        return
    pages = -1000  # a negative number starts a merge of everything, and a positive one goes on with it
    while True:
        before = log.db.total_changes
        log.db.execute("INSERT INTO thread_words (thread_words, rank) VALUES ('merge', ?)", [pages])
        if log.db.total_changes - before < 2:
            break
        pages = abs(pages)
    with log.transaction():
        log.db.execute("INSERT INTO thread_words (thread_words) VALUES ('optimize')")
        log.set("deleted_words", None)
