"""Judging an agent's sentences: which state something, and which a later one overturns."""

from collections import Counter, defaultdict, deque
from itertools import chain

from msgspec import Struct

from satchel.brief.prose import cues

_LIVE = 2  # in so many of the last messages, guesses and progress reports are still news
_RELATED = 0.3  # the least share of its terms that a claim has in common with one that overturns it


class Message(Struct):
    """One reply of an agent's, or one report of a subagent's."""

    number: int
    text: str
    final: bool = False  # it ended its turn
    before_edit: bool = False  # the agent's next calls changed something
    answer: str = ""  # what the user said next
    is_report: bool = False


class Place(Struct):
    """Where a message stands, counted back from the last."""

    age: int
    turns: int  # that have ended since, its own included
    stretch: int  # messages with no edit and no end of a turn between them share one
    ahead: int  # messages from it to the end of its stretch
    is_disputed: bool  # the user's next words object to it


class Claim(Struct):
    """One sentence. It has no text once it is dropped."""

    text: str
    message: Message
    stretch: int
    kinds: set[str]
    terms: set[str]
    worth: float


def claim_of(sentence: str, message: Message, place: Place) -> Claim:
    kinds, terms = cues.read(sentence)
    is_settled, is_live, worth = message.final or message.is_report, place.age < _LIVE, 1.0
    if "intent" in kinds and (not is_settled or "flourish" in kinds):
        stated, intention = cues.split_intent(sentence)
        if cues.is_decision(intention, before_edit=message.before_edit):
            kinds.add("change")
            worth = 1 if stated else 0.5 if place.turns else 0.7
        else:
            kinds, terms = cues.read(sentence := stated)
    is_dropped = (
        ("filler" in kinds and len(terms) < 12)
        or ("flourish" in kinds and len(terms) < 5 and not sentence.endswith(":"))
        or ("unsaved" in kinds and not is_live and len(terms) < 10)  # a brief has git's own word on that
        or ("question" in kinds and bool(message.answer or not is_settled))
        or ("diagnosis" in kinds and place.is_disputed)
        or ("waver" in kinds and not is_settled)
        or (not is_settled and not is_live and not kinds.isdisjoint(("guess", "progress")))
    )
    worth *= 1.5 if "cause" in kinds else 1.25 if "decision" in kinds else 1
    worth *= 1 if is_live else 0.4 if "progress" in kinds else 1.1 if "status" in kinds else 1
    worth *= min(len(terms), 25) / 10 * (1.1 if "`" in sentence or "://" in sentence else 1)
    return Claim("" if is_dropped else sentence, message, place.stretch, kinds, terms, worth)


def overturn(claims: list[Claim]) -> None:
    """Drop the claims that later ones contradict, and cheapen those that later ones repeat."""
    later: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=10))
    verdicts: dict[int, Claim] = {}
    for place, claim in reversed(list(enumerate(claims))):
        fewest = max(2, int(_RELATED * len(claim.terms)))
        for other, shared in Counter(chain(*map(later.__getitem__, claim.terms))).items():
            if shared >= fewest and claims[other].message is not claim.message:
                _compare(claim, claims[other], shared / len(claim.terms))
        if claim.message.is_report or "guess" in claim.kinds:
            continue  # neither overturns what the agent has stated
        if "diagnosis" in claim.kinds and len(claim.terms) > 3:
            # An agent that names a cause, changes nothing and names another has given up the first.
            last = verdicts.setdefault(claim.stretch, claim)
            is_alike = 2 * len(claim.terms & last.terms) >= min(len(claim.terms), len(last.terms))
            claim.text = claim.text if is_alike or last.message is claim.message else ""
        for term in claim.terms:
            later[term].append(place)


def _compare(claim: Claim, later: Claim, overlap: float) -> None:
    """`overlap` is the share of the claim's terms that the later one has too."""
    if "reversal" in later.kinds and "reversal" not in claim.kinds and overlap >= _RELATED:
        claim.text = ""
    elif overlap >= 0.5 and "past" not in claim.kinds:
        is_outdated = "status" in claim.kinds & later.kinds and "cause" not in claim.kinds
        if is_outdated or claim.terms & later.terms & (cues.denied(claim.text) ^ cues.denied(later.text)):
            claim.text = ""
    if overlap >= 0.6:
        claim.worth = min(claim.worth, len(claim.terms) / 10 * (0.6 if overlap < 0.85 else 0.2))
