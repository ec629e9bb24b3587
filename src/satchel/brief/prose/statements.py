"""What an agent has said that still stands, and what each statement is worth to one who carries on."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, groupby, pairwise

from msgspec import Struct

from satchel.brief.prose import cues
from satchel.brief.prose.passages import Passage, passages
from satchel.brief.prose.requests import picked

LONGEST = 9000  # characters that are read of one message: its opening and its end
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
    """One sentence. It has no text once it is dropped."""

    text: str
    number: int
    stretch: int  # messages with no edit and no end of a turn between them share one
    kinds: set[str]
    terms: set[str]
    worth: float


def statements(messages: Sequence[Message]) -> list[Statement]:
    """In order, without narration, old guesses, old progress reports and what a later statement overturns."""
    read: list[tuple[Message, float, list[Passage], list[list[_Claim]]]] = []
    turns = 0  # that have ended since
    stretch, ahead = 0, 0  # `ahead` counts the messages from this one to the end of its stretch
    for age, message in enumerate(reversed(messages)):
        stretch, ahead = (stretch + 1, 0) if message.final or message.before_edit else (stretch, ahead + 1)
        turns += message.final
        parts = passages(_ends(message.text))
        claims = [
            [_claim(text, message, stretch, turns, is_live=age < _LIVE) for text in part.sentences] for part in parts
        ]
        if not message.final and any("waver" in part[0].kinds for part in claims[1:] if part):
            for claim in chain.from_iterable(claims):  # it was thinking aloud, and only a verdict is worth keeping
                claim.text = claim.text if "diagnosis" in claim.kinds else ""
        read.insert(0, (message, _weight(message, age, ahead, turns), parts, claims))
    _overturn([claim for *_, claims in read for part in claims for claim in part if claim.text])
    return [statement for each in read for statement in _assembled(*each) if statement.worth]


def _ends(text: str) -> str:
    if len(text) <= LONGEST:
        return text
    head, tail = text[: LONGEST * 3 // 4].rpartition("\n")[0], text[-LONGEST // 4 :]
    return head + "\n```" * (head.count("```") % 2) + "".join(tail.partition("\n#")[1:])


def _weight(message: Message, age: int, ahead: int, turns: int) -> float:
    """A search ends in an edit or an answer, and what was said on the way there counts for less."""
    kind = 0.6 if message.is_report else 1.5 if message.final else 0.6 + 0.7 / (1 + ahead / 2)
    kind *= 1 if message.final else 0.85 if turns else 1.15
    spread = min(1, 900 / min(len(message.text) + 1, LONGEST)) ** 0.25  # a long reply says less in each line
    doubted = 0.4 if "objection" in cues.read(message.answer[:60])[0] else 1
    return float(kind * spread * doubted * (0.6 + 0.6 / (1 + age / 12)))


def _claim(text: str, message: Message, stretch: int, turns: int, *, is_live: bool) -> _Claim:
    kinds, terms = cues.read(text)
    is_settled, worth = message.final or message.is_report, 1.0
    if "intent" in kinds and (not is_settled or "flourish" in kinds):
        stated, intention = cues.split_intent(text)
        if cues.is_decision(intention, before_edit=message.before_edit):
            worth = 1 if stated else 0.7 * (0.7 if turns else 1)
        else:
            kinds, terms = cues.read(text := stated)
    if ("filler" in kinds and len(terms) < 12) or ("flourish" in kinds and len(terms) < 5 and not text.endswith(":")):
        text = ""
    elif "unsaved" in kinds and not is_live and len(terms) < 10:
        text = ""  # the brief has git's own word on that
    elif "question" in kinds:
        text = text if is_settled and not message.answer else ""
    elif not is_settled and ("waver" in kinds or (not is_live and not kinds.isdisjoint(("guess", "progress")))):
        text = ""
    worth *= 1.5 if "cause" in kinds else 1.25 if "decision" in kinds else 1
    worth *= 1 if is_live else 0.4 if "progress" in kinds else 1.1 if "status" in kinds else 1
    worth *= min(len(terms), 25) / 10 * (1.1 if "`" in text or "://" in text else 1)
    return _Claim(text, message.number, -1 if message.is_report else stretch, kinds, terms, worth)


def _overturn(claims: list[_Claim]) -> None:
    later: dict[str, list[int]] = defaultdict(list)
    verdicts: dict[int, _Claim] = {}
    for place in reversed(range(len(claims))):
        claim = claims[place]
        counts = Counter(chain.from_iterable(later[term][-10:] for term in claim.terms))
        for other, shared in counts.items():
            if shared > 1 and claims[other].number != claim.number:
                _compare(claim, claims[other], shared)
        if claim.stretch < 0:
            continue  # a subagent's word does not overturn the agent's
        if "diagnosis" in claim.kinds and "guess" not in claim.kinds and len(claim.terms) > 3:
            # An agent that names a cause, changes nothing and names another has given up the first.
            last = verdicts.setdefault(claim.stretch, claim)
            if (
                last.number != claim.number
                and len(claim.terms & last.terms) < min(map(len, (claim.terms, last.terms))) / 2
            ):
                claim.text = ""
        for term in claim.terms if "guess" not in claim.kinds else ():
            later[term].append(place)


def _compare(claim: _Claim, later: _Claim, shared: int) -> None:
    """Note what a later sentence, which shares so many terms with this one, does to it."""
    overlap = shared / len(claim.terms)
    is_reversed = "reversal" in later.kinds and "reversal" not in claim.kinds and overlap >= 0.3
    is_present = overlap >= 0.5 and "past" not in claim.kinds
    is_outdated = is_present and "status" in claim.kinds & later.kinds and "cause" not in claim.kinds
    is_denied = is_present and not later.terms.isdisjoint(
        claim.terms & (cues.denied(claim.text) ^ cues.denied(later.text))
    )
    if is_reversed or is_outdated or is_denied:
        claim.text = ""
    elif overlap >= 0.6:
        claim.worth = min(claim.worth, len(claim.terms) / 10 * (0.6 if overlap < 0.85 else 0.2))


def _assembled(message: Message, weight: float, parts: list[Passage], claims: list[list[_Claim]]) -> list[Statement]:
    leads = {part.parent for part in parts if part.bullet or part.is_row}
    made: dict[int | None, Statement] = {}
    for place, (part, own) in enumerate(zip(parts, claims, strict=True)):
        if part.is_title:
            kept, text = list[_Claim](), part.text
        else:
            kept, text = _standing(own, leads=place in leads)
            text = text and part.bullet + text
        if text and (part.parent is None or part.parent in made):
            is_slight = sum(len(claim.terms) for claim in kept) < (
                2 if message.final or message.is_report or part.bullet else 4
            )
            worth = 0 if is_slight else weight * sum(claim.worth for claim in kept)
            made[place] = Statement(message.number, text, worth * (0.6 if place in leads else 1), made.get(part.parent))
    # A list is read whole, so its items are given the same worth for their size.
    for _, places in groupby((n for n in made if n is not None and parts[n].bullet), lambda n: parts[n].parent):
        items = [made[place] for place in places]
        even = sum(item.worth for item in items) / sum(len(item.text) + 8 for item in items)
        for item in items:
            item.worth = (item.worth + 3 * even * (len(item.text) + 8)) / 4
    said = [statement for statement in made.values() if statement.worth]
    for statement in {id(one): one for one in (*said[:1], *said[-1:]) if not one.text.startswith(("-", " "))}.values():
        statement.worth *= 1.3  # a reply opens with its answer, and closes with its verdict
    _favour_choice(list(made.values()), picked(message.answer), weight)
    return list(made.values())


def _standing(claims: list[_Claim], *, leads: bool) -> tuple[list[_Claim], str]:
    """A passage's sentences that stand, with a mark where others stood between them."""
    places: list[int] = []
    for place, claim in enumerate(claims):
        is_orphan = place and place - 1 not in places and claim.text.startswith(cues.LEANING)
        is_dangling = (
            not leads
            and claim.text.endswith(":")
            and len(claim.terms) < (6 if claim.kinds & {"cause", "decision"} else 10)
        )  # its code is left out
        places += [place] if claim.text and not is_orphan and not is_dangling else []
    rest = "".join(f"{' …' * (place > before + 1)} {claims[place].text}" for before, place in pairwise(places))
    text = (claims[places[0]].text + rest).replace("… …", "…") if places else ""
    return [claims[place] for place in places], f"{text} …" if text.endswith(":") and not leads else text


def _favour_choice(said: list[Statement], choice: str, weight: float) -> None:
    """The option that the user picked says what was decided, and the case for the others no longer matters."""
    chosen = [one for one in said if choice and re.match(rf"(?i)\W*(?:option )?(?:{choice})\b[.):]", one.text)]
    for statement in said if chosen else ():
        is_chosen = any(one is statement or one is statement.parent for one in chosen)
        statement.worth = weight * len(statement.text) / 50 if is_chosen else statement.worth / 2
