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


def statements(messages: Sequence[Message]) -> list[Statement]:
    """In order, without narration, old guesses, old progress reports and what a later statement overturns."""
    claims: list[_Claim] = []
    stretch = 0
    for place, message in enumerate(messages):
        age = len(messages) - 1 - place
        claims += _claims(message, stretch, _weight(message, age), is_live=age < _LIVE)
        stretch += message.final or message.before_edit
    later: dict[str, list[int]] = defaultdict(list)
    for place, claim in reversed(list(enumerate(claims))):
        for other, shared in Counter(chain.from_iterable(later[term][-12:] for term in claim.terms)).most_common(4):
            claim.statement.worth *= _standing(claim, claims[other], shared)
        for term in claim.terms:
            later[term].append(place)
    _keep_last_causes(claims)
    return [claim.statement for claim in claims if claim.statement.worth]


def _weight(message: Message, age: int) -> float:
    kind = 0.55 if message.is_report else 1.35 if message.final else 1.3 if message.before_edit else 1
    spread = min(1, 900 / (len(message.text) + 1)) ** 0.3  # a long reply says less in each line
    doubted = 0.4 if cues.phrases(message.answer[:80]) & cues.OBJECTION else 1
    return float(kind * spread * doubted * (0.45 + 0.75 / (1 + age / 12)))


def _claims(message: Message, stretch: int, weight: float, *, is_live: bool) -> list[_Claim]:
    text = message.text
    if len(text) > _LONGEST:
        opening = text[: _LONGEST * 2 // 3].rpartition("\n")[0]
        text = opening + "\n```" * (opening.count("```") % 2)
    parts = passages(text)
    parents = {part.parent for part in parts if part.bullet or part.text.startswith("|")}
    choice = picked(message.answer)
    made: dict[int | None, Statement] = {}
    claims: list[_Claim] = []
    for place, part in enumerate(parts):
        if part.parent is not None and part.parent not in made:
            continue
        kept = _kept(part, message, is_live=is_live, leads=place in parents or part.is_title)
        if not kept:
            continue
        phrases, terms = cues.phrases(kept), cues.terms(kept)
        worth = 0 if part.is_title else weight * _worth(kept, phrases, len(terms))
        if part.parent is None and not (claims and place + 1 < len(parts)):
            worth *= 1.25  # a reply opens with its answer, and closes with its verdict
        if choice and re.match(rf"(?i)\W*(?:option )?(?:{choice})\b[.):]", part.bullet + kept):
            worth = 3 * weight
        made[place] = Statement(message.number, part.bullet + kept, worth, made.get(part.parent))
        claims.append(_Claim(made[place], message, stretch, phrases, terms, cues.denied(kept)))
    return claims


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
    if not is_live and (phrases & cues.GUESS or sentence.endswith("?")):
        return ""
    intent = cues.intent(sentence)
    if intent and not cues.is_decision(sentence[intent.start() :], before_edit=message.before_edit):
        ahead = sentence[: intent.start()].rstrip().removesuffix(" so").removesuffix(" and").rstrip(",;—-– ")
        is_clause = len(ahead) > 30 and ahead != sentence[: intent.start()].rstrip()
        sentence, phrases = (f"{ahead} …", cues.phrases(ahead)) if is_clause else ("", set())
    return "" if not is_live and phrases & cues.PROGRESS else sentence


def _worth(text: str, phrases: set[str], terms: int) -> float:
    worth = (min(terms, 24) / 10) ** 0.85
    worth *= 1.5 if phrases & cues.CAUSE else 1.3 if phrases & cues.DECISION else 1
    return float(worth * (1.15 if "`" in text or "://" in text else 1))


def _standing(claim: _Claim, later: _Claim, shared: int) -> float:
    """How much of a statement's worth is left by a later one that shares so many of its terms."""
    overlap = shared / len(claim.terms)
    if later.message is claim.message and claim.message.final:
        return 1
    if shared >= 2 and overlap >= 0.25 and later.phrases & cues.REVERSAL:
        return 0
    if later.message is claim.message or later.message.is_report:
        return 1
    if shared >= 2 and overlap >= 0.4 and (claim.denied ^ later.denied) & claim.terms & later.terms:
        return 0
    is_status = claim.phrases & cues.STATUS and later.phrases & cues.STATUS and not claim.phrases & cues.CAUSE
    if is_status and shared >= 2 and overlap >= 0.4:
        return 0
    return 0 if overlap >= 0.8 else 0.6 if overlap >= 0.55 else 1


def _keep_last_causes(claims: list[_Claim]) -> None:
    """An agent that names a cause, changes nothing and names another has given up the first."""
    causes = [claim for claim in claims if claim.phrases & cues.DIAGNOSIS and not claim.message.is_report]
    for claim, later in pairwise(causes):
        if claim.stretch == later.stretch and claim.message is not later.message and len(claim.terms & later.terms) < 4:
            claim.statement.worth = 0
