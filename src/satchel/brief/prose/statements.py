"""What an agent has said that still stands, and what each statement is worth to one who carries on."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise

from msgspec import Struct

from satchel.brief.prose import cues
from satchel.brief.prose.passages import Passage, passages
from satchel.brief.prose.requests import picked

_LONGEST = 12_000  # characters that are read of one message
K = dict(
    rep=0.55,
    fin=1.35,
    way=0.6,
    way2=0.7,
    spread=0.3,
    old=0.5,
    half=12,
    ends=1.25,
    pow=0.95,
    cause=1.5,
    dec=1.3,
    code=1.15,
    echo=0.6,
)
_LIVE = 2  # in so many of the last messages, guesses and progress reports are still news


class Message(Struct):
    """One reply of an agent's, or one report of a subagent's."""

    number: int
    text: str
    final: bool = False  # it ended its turn
    before_edit: bool = False  # the agent's next calls changed something
    answer: str = ""  # what the user said next
    is_report: bool = False


class Statement(Struct):
    number: int  # of its message
    text: str  # the agent's own words, on one line
    worth: float  # about 1 for a plain, recent sentence; 0 for a line that is shown only above another
    parent: "Statement | None" = None  # it must not be shown without this one


class _Claim(Struct):
    statement: Statement
    message: Message
    stretch: int  # messages with no edit and no end of a turn between them share one
    phrases: set[str]
    terms: set[str]
    denied: set[str]
    above: "_Claim | None"
    overturned: bool = False

    def stands(self) -> bool:
        return not self.overturned and (self.above is None or self.above.stands())


def statements(messages: Sequence[Message]) -> list[Statement]:
    """In order, without narration, old guesses, old progress reports and what a later statement overturns."""
    claims: list[_Claim] = []
    stretch, ahead = 0, 0  # `ahead` counts the messages from this one to the end of its stretch
    for age, message in enumerate(reversed(messages)):
        stretch, ahead = (stretch + 1, 0) if message.final or message.before_edit else (stretch, ahead + 1)
        claims[:0] = _claims(message, stretch, _weight(message, age, ahead), is_live=age < _LIVE)
    later: dict[str, list[int]] = defaultdict(list)
    for place, claim in reversed(list(enumerate(claims))):
        for other, shared in Counter(chain.from_iterable(later[term][-12:] for term in claim.terms)).most_common(4):
            _compare(claim, claims[other], shared)
        for term in claim.terms:
            later[term].append(place)
    # An agent that names a cause, changes nothing and names another has given up the first.
    causes = [claim for claim in claims if claim.phrases & cues.DIAGNOSIS and not claim.message.is_report]
    for claim, then in pairwise(causes):
        is_rival = claim.stretch == then.stretch and claim.message is not then.message
        claim.overturned |= is_rival and len(claim.terms & then.terms) < min(4, len(claim.terms) / 2)
    return [claim.statement for claim in claims if claim.statement.worth and claim.stands()]


def _weight(message: Message, age: int, ahead: int) -> float:
    """A search ends in an edit or an answer, and what was said on the way there counts for less."""
    kind = K["rep"] if message.is_report else K["fin"] if message.final else K["way"] + K["way2"] / (1 + ahead / 2)
    spread = min(1, 900 / (len(message.text) + 1)) ** K["spread"]  # a long reply says less in each line
    doubted = 0.4 if cues.phrases(message.answer[:80]) & cues.OBJECTION else 1
    return float(kind * spread * doubted * (K["old"] + (1.2 - K["old"]) / (1 + age / K["half"])))


def _claims(message: Message, stretch: int, weight: float, *, is_live: bool) -> list[_Claim]:
    text = message.text
    if len(text) > _LONGEST:
        text = text[:_LONGEST].rpartition("\n")[0]
    parts = passages(text)
    leads = {part.parent for part in parts if part.bullet or part.text.startswith("|")}
    is_musing = not message.final and not message.is_report and any(cues.wavers(part.text) for part in parts[1:])
    choice = picked(message.answer)
    made: dict[int | None, _Claim] = {}
    for place, part in enumerate(parts):
        if part.parent is not None and part.parent not in made:
            continue
        kept = _kept(part, message, is_live=is_live, leads=place in leads or part.is_title)
        phrases, terms, above = cues.phrases(kept), cues.terms(kept), made.get(part.parent)
        if not kept or (is_musing and place and not phrases & cues.DIAGNOSIS):
            continue
        is_slight = len(terms) < (2 if message.final or is_live or above else 4)
        worth = 0 if part.is_title or is_slight else weight * _worth(kept, phrases, len(terms))
        if not above and not (made and place + 1 < len(parts)):
            worth *= K["ends"]  # a reply opens with its answer, and closes with its verdict
        if choice and re.match(rf"(?i)\W*(?:option )?(?:{choice})\b[.):]", part.bullet + kept):
            worth = 3 * weight
        statement = Statement(message.number, part.bullet + kept, worth, above.statement if above else None)
        made[place] = _Claim(statement, message, stretch, phrases, terms, cues.denied(kept), above)
    return list(made.values())


def _kept(part: Passage, message: Message, *, is_live: bool, leads: bool) -> str:
    """The passage's sentences that state something, with a mark where others stood between them."""
    kept: list[tuple[int, str]] = []
    for place, sentence in enumerate(part.sentences):
        is_lead = leads and place == len(part.sentences) - 1
        words = sentence if is_lead else _stated(sentence, message, is_live=is_live)
        is_orphan = place and not (kept and kept[-1][0] == place - 1) and sentence.startswith(cues.LEANING)
        if words and not is_orphan:
            kept.append((place, words))
    rest = (f"{' …' * (place > before + 1)} {words}" for (before, _), (place, words) in pairwise(kept))
    return kept[0][1] + "".join(rest) if kept else ""


def _stated(sentence: str, message: Message, *, is_live: bool) -> str:
    """The sentence, or the part of it ahead of its narration, or nothing."""
    phrases = cues.phrases(sentence)
    if len(sentence) < 40 and cues.is_filler(sentence):
        return ""
    if message.final or message.is_report:
        is_offer = sentence.endswith("?") and not message.answer and not is_live
        return "" if is_offer or phrases & cues.FLOURISH else sentence
    if not is_live and (phrases & cues.GUESS or sentence.endswith("?") or cues.wavers(sentence)):
        return ""
    intent = cues.intent(sentence)
    if intent and not cues.is_decision(sentence[intent.start() :], before_edit=message.before_edit):
        ahead = sentence[: intent.start()].rstrip().removesuffix(" so").removesuffix(" and").rstrip(",;—-– ")
        is_clause = len(ahead) > 30 and ahead != sentence[: intent.start()].rstrip()
        sentence, phrases = (f"{ahead} …", cues.phrases(ahead)) if is_clause else ("", set())
    return "" if not is_live and phrases & cues.PROGRESS else sentence


def _worth(text: str, phrases: set[str], terms: int) -> float:
    worth = (min(terms, 30) / 10) ** K["pow"]
    worth *= K["cause"] if phrases & cues.CAUSE else K["dec"] if phrases & cues.DECISION else 1
    return float(worth * (K["code"] if "`" in text or "://" in text else 1))


def _compare(claim: _Claim, later: _Claim, shared: int) -> None:
    """Note what a later statement, which shares so many terms with this one, does to it."""
    overlap, is_cause = shared / len(claim.terms), bool(claim.phrases & cues.CAUSE)
    if shared < 2 or later.message is claim.message or later.message.is_report or later.phrases & cues.GUESS:
        return
    if later.phrases & cues.REVERSAL:
        claim.overturned |= overlap >= (0.34 if is_cause else 0.25)
    if overlap >= 0.4:
        claim.overturned |= (
            bool((claim.denied ^ later.denied) & claim.terms & later.terms) and not claim.phrases & cues.PAST
        )
        claim.overturned |= bool(claim.phrases & cues.STATUS and later.phrases & cues.STATUS) and not is_cause
    claim.statement.worth *= 0 if overlap >= 0.85 else K["echo"] if overlap >= 0.55 else 1
