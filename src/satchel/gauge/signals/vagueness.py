"""Replies that have lost hold of the project, and talk of how such code usually looks."""

import re
from collections.abc import Iterator, Sequence

from satchel.base.text import one_line
from satchel.gauge.signals.signal import Signal
from satchel.log.events import Call, Event, Prompt, Reply, Result

SHORTEST_REPLY = 60
_GENERIC = (
    r"(?i)\b(?:typical(?:ly)?|usually|generally|commonly|conventionally|normally|presumably"
    r"|(?:most|many|such|similar) (?:\w+ )?(?:projects|codebases|applications|apps|systems|implementations|services)"
    r"|(?:common|standard|usual) (?:patterns?|approach|practice|conventions?)"
    r"|(?:probably|likely) (?:has|have|uses?|lives?|looks?|handle[sd]|somewhere|an?)"
    r"|(?:projects|codebases|systems|apps) like this|I would expect)\b"
)
# A file name, snake_case, camelCase, or a word in backticks.
_NAME = r"(?<=`)\w{3,}(?=[`(])|\b[\w-]{2,80}\.[a-z]{1,4}\b|\b[A-Za-z][A-Za-z0-9]*_\w+|\b[A-Za-z][a-z0-9]+[A-Z]\w+"


def vagueness(events: Sequence[Event]) -> Iterator[Signal]:
    """Two general replies with no specific one between them, after replies that did name things."""
    replies = [event for event in events if isinstance(event, Reply) and len(event.text) >= SHORTEST_REPLY]
    unchecked = _unchecked(events)
    guesses = (reply for reply in replies if reply.number in unchecked)
    generic = {reply.number: match for reply in guesses if (match := re.search(_GENERIC, reply.text))}
    if len(generic) < 2:
        return
    traffic = "\n".join(event.text for event in events if isinstance(event, Call | Result))

    def is_specific(reply: Reply) -> bool:
        return any(name in traffic for name in re.findall(_NAME, reply.text[:5000])[:20])

    if sum(reply.number in generic and not is_specific(reply) for reply in replies) < 2:
        return  # most sessions end here, which spares a search for every reply's names
    runs: list[list[Reply]] = []
    for reply in replies:
        if is_specific(reply):
            runs.append([])
        elif runs and reply.number in generic:
            runs[-1].append(reply)
    for run in runs:
        if len(run) >= 2:
            first, match = run[0].number, generic[run[0].number]
            turn = sum(isinstance(event, Prompt) and event.number < first for event in events)
            yield Signal(
                "vagueness",
                "replies have gone vague",
                f"{len(run)} replies name none of the project's files or symbols, and say things like"
                f' "{one_line(match.string[match.start() :], 60)}".'
                f" Conclusions from turn {turn} (e{first}) on are suspect.",
                "Hand off to a fresh session with `satchel handoff`, and check those conclusions against the code.",
                [reply.number for reply in run],
                active=run is runs[-1],
            )


def _unchecked(events: Sequence[Event]) -> set[int]:
    """The replies that no call follows in their turn. A guess that the agent goes on to test is sound work."""
    found, looks = set(), False
    for event in reversed(events):
        looks = isinstance(event, Call) or (looks and not isinstance(event, Prompt))
        if isinstance(event, Reply) and not looks and not event.interim:
            found.add(event.number)
    return found
