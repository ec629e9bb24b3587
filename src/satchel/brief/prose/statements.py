"""What an agent has said that still stands, and what each statement is worth to one who carries on."""

import re
from collections.abc import Sequence
from itertools import chain, groupby, pairwise

from msgspec import Struct

from satchel.brief.prose import cues
from satchel.brief.prose.claims import Claim, Place, claim_of, overturn
from satchel.brief.prose.claims import Message as Message
from satchel.brief.prose.passages import Passage, passages
from satchel.brief.prose.requests import picked

LONGEST = 9000  # characters that are read of one message: its opening and its end


class Statement(Struct, eq=False):
    number: int  # of its message
    text: str  # the agent's own words, on one line
    worth: float  # about 1 for a plain, recent sentence; 0 for a line that is shown only above another
    parent: "Statement | None" = None  # it must not be shown without this one


def statements(messages: Sequence[Message]) -> list[Statement]:
    """In order, without narration, old guesses, old progress reports and what a later statement overturns."""
    read: list[tuple[Message, float, list[Passage], list[list[Claim]]]] = []
    turns = stretch = ahead = 0
    for age, message in enumerate(reversed(messages)):
        stretch, ahead = (stretch + 1, 0) if message.final or message.before_edit else (stretch, ahead + 1)
        turns += message.final
        place = Place(age, turns, stretch, ahead, "objection" in cues.read(message.answer[:60])[0])
        parts = passages(_ends(message.text))
        claims = [[claim_of(sentence, message, place) for sentence in part.sentences] for part in parts]
        if not message.final and any("waver" in own[0].kinds for own in claims[1:] if own):
            for claim in chain.from_iterable(claims):  # it was thinking aloud, and only a verdict is worth keeping
                claim.text = claim.text if "diagnosis" in claim.kinds else ""
        read.insert(0, (message, _weight(message, place), parts, claims))
    overturn([claim for *_, claims in read for own in claims for claim in own if claim.text])
    return [statement for each in read for statement in _assembled(*each) if statement.worth]


def _ends(text: str) -> str:
    if len(text) <= LONGEST:
        return text
    head, tail = text[: LONGEST * 3 // 4].rpartition("\n")[0], text[-LONGEST // 4 :]
    return head + "\n```" * (head.count("```") % 2) + "".join(tail.partition("\n#")[1:])


def _weight(message: Message, place: Place) -> float:
    """A search ends in an edit or an answer, and what was said on the way there counts for less."""
    on_the_way = 0.6 if message.is_report else 0.6 + 0.7 / (1 + place.ahead / 2)
    kind = 1.5 if message.final else on_the_way * (0.85 if place.turns else 1.15)
    spread = min(1, 900 / min(len(message.text) + 1, LONGEST)) ** 0.25  # a long reply says less in each line
    recency = 0.6 + 0.6 / (1 + place.age / 12)
    return float(kind * spread * recency * (0.4 if place.is_disputed else 1))


def _assembled(message: Message, weight: float, parts: list[Passage], claims: list[list[Claim]]) -> list[Statement]:
    """One statement for each passage in which something stands."""
    leads = {part.parent for part in parts if part.bullet or part.is_row}
    made: dict[int, Statement] = {}
    for place, (part, own) in enumerate(zip(parts, claims, strict=True)):
        above = claims[place - 1][-1:] if part.parent == place - 1 and not parts[place - 1].is_title else []
        if own and own[0].text.startswith(cues.LEANING) and not all(claim.text for claim in above):
            own[0].text = ""  # what it leans on is gone
        kept, text = ([], " ".join(part.sentences)) if part.is_title else _standing(own, leads=place in leads)
        if text and (part.parent is None or part.parent in made):
            fewest = 2 if message.final or message.is_report or part.bullet else 4
            worth = sum(claim.worth for claim in kept) * (sum(len(claim.terms) for claim in kept) >= fewest)
            parent = None if part.parent is None else made[part.parent]
            made[place] = Statement(message.number, part.bullet + text, weight * worth, parent)
            made[place].worth *= 0.6 if place in leads else 1
    # A list is read whole, so its items are given much the same worth for their size.
    for _, places in groupby((place for place in made if parts[place].bullet), lambda place: parts[place].parent):
        items = [made[place] for place in places]
        even = sum(item.worth for item in items) / sum(len(item.text) + 8 for item in items)
        for item in items:
            item.worth = (item.worth + 3 * even * (len(item.text) + 8)) / 4
    said = [statement for statement in made.values() if statement.worth]
    for statement in {*said[:1], *said[-1:]}:  # a reply opens with its answer, and closes with its verdict
        statement.worth *= 1 if statement.text.startswith(("-", " ")) else 1.3
    _favour_choice(list(made.values()), picked(message.answer), weight)
    return list(made.values())


def _standing(claims: list[Claim], *, leads: bool) -> tuple[list[Claim], str]:
    """A passage's sentences that stand, with a mark where others stood between them."""
    places: list[int] = []
    for place, claim in enumerate(claims):
        is_orphan = place and place - 1 not in places and claim.text.startswith(cues.LEANING)
        # One that led to a block of code must say enough without it.
        enough = 6 if claim.kinds & {"cause", "decision", "change"} else 10
        is_dangling = not leads and claim.text.endswith(":") and len(claim.terms) < enough
        places += [place] if claim.text and not is_orphan and not is_dangling else []
    rest = "".join(f"{' …' * (place > before + 1)} {claims[place].text}" for before, place in pairwise(places))
    text = (claims[places[0]].text + rest).replace("… …", "…") if places else ""
    return [claims[place] for place in places], f"{text} …" if text.endswith(":") and not leads else text


def _favour_choice(said: list[Statement], choice: str, weight: float) -> None:
    """The option that the user picked says what was decided, and the case for the others matters less."""
    chosen = {one for one in said if choice and re.match(rf"(?i)\W*(?:option )?(?:{choice})\b[.):]", one.text)}
    for statement in said if chosen else ():
        is_chosen = statement in chosen or statement.parent in chosen
        statement.worth = weight * len(statement.text) / 50 if is_chosen else statement.worth / 2
