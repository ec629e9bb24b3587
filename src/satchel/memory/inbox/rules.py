"""Lasting facts in the user's own words: rules, corrections, and what they have to ask for again and again."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from satchel.base.text import plural
from satchel.brief.prose.excerpts import sentences
from satchel.brief.prose.instructions import is_standing
from satchel.log.events import BRIEF_OPENING, Prompt
from satchel.memory.inbox.lasting import REQUEST, RULE, weight
from satchel.memory.inbox.proposals import Proposal, Source, agree, is_negative, overlap, topic

LONG_PROMPT = 1000  # characters. Past this a prompt is a task's specification, and its musts are that task's.

_REQUEST = re.compile(
    r"(?i)\W*(?:(?:ok(?:ay)?|yes|yeah|yep|no|also|and|then|now|so|but|just|please|let['’]?s"
    r"|(?:can|could) (?:you|we))\W+)*"
    r"((?:add|check|commit|create|do(?! (?:we|you|i|the|they)\b)|keep|launch|link|log|merge|open|push|raise|rebase"
    r"|reply|respond|review|run|update|use|write)\b.*)"
)
# So usual in a request that no project needs it written down.
_ROUTINE = topic("commit push change fix continue look check add create new branch work code file run done rest")
_STARTING = topic("create launch open raise")  # one verb, where a pull request or an issue is meant
_MACHINE = re.compile(
    r"(?im)[⏺⎿❯│✓✗]|^\W{0,2}(?:\{\"|\d{4}-\d\d-\d\d|Traceback|at \S+ \(|\$ |npm (?:ERR|WARN))"
    r"|\w\.\w+(?::| around lines? )\d+|\b(?:error|warning):"
)
_HANDS_OVER = re.compile(
    r"(?i)\b(?:says?|said|wrote|feedback|review|findings?|output|logs?|error|comments?|message|readme|issue|ticket"
    r"|transcript|console|e-?mail|docs?|(?:at|got|see|seeing|getting) this)\b[^\n.]{0,40}:[ \t]*(?:\n|[\"“])"
)


class Remark(Struct, frozen=True):
    session: str
    reference: str
    text: str
    weight: int


def remarks(session: str, reference: str, prompt: Prompt, *, opens: bool = False) -> Iterator[Remark]:
    """A prompt that `opens` its session asks for the task itself, which is no habit however often it is tried."""
    typed = _typed(prompt.text)
    if len(typed) <= 500 and re.search(r"(?im)\b(?:note|remember) this\b.{0,10}\n", typed):
        yield Remark(session, reference, typed.strip(), RULE)  # what is to be noted follows on other lines
        return
    for sentence in dict.fromkeys(sentences(typed)):
        lasting = weight(sentence)
        if lasting == RULE or (lasting and len(prompt.text) <= LONG_PROMPT):
            yield Remark(session, reference, sentence, lasting)
        elif is_standing(sentence) and topic(sentence):
            yield Remark(session, reference, sentence, REQUEST)
        elif not opens:
            for clause in re.split(r", | - |; | and (?=then )", sentence):
                if (asked := _REQUEST.match(clause)) and len(topic(asked[1])) > 1 and len(clause) < 200:
                    yield Remark(session, reference, asked[1], REQUEST)


def _typed(text: str) -> str:
    """A prompt up to where pasted text begins. A log, a review or a brief in it is not the user speaking."""
    text = re.sub(r"(?s)```.*?(?:```|\Z)|<(\w[\w-]*)>\n.*?</\1>", "\n", text[:6000].partition(BRIEF_OPENING)[0])
    if handed := _HANDS_OVER.search(text):
        text = text[: handed.start()]
    if machine := _MACHINE.search(text):
        text = text[: text.rfind("\n", 0, machine.start()) + 1]
    return text


def propose(found: Sequence[Remark]) -> Iterator[Proposal]:
    """One proposal for each group of remarks that say the same. They come oldest first."""
    for group in _groups(found):
        best = max(group, key=lambda remark: (remark.weight, 0 if remark.weight else len(topic(remark.text))))
        sessions = len({remark.session for remark in group})
        times = len({remark.reference for remark in group})
        if best.weight or sessions > 1:
            said = "said once" if times == 1 else f"said {times} times, in {plural(sessions, 'session')}"
            sources = list(dict.fromkeys(Source(remark.reference, remark.text) for remark in [best, *group]))
            score = (best.weight or 0.5) + 2 * (sessions - 1) + 0.25 * (times - sessions)
            yield Proposal("rule" if best.weight else "request", best.text, said, sources[:8], score)


def _groups(found: Sequence[Remark]) -> list[list[Remark]]:
    groups: list[list[Remark]] = []
    by_word: dict[str, list[int]] = defaultdict(list)
    for remark in found:
        words = sorted(topic(remark.text))
        if not remark.weight and _ROUTINE.issuperset(words):
            continue
        # Only groups that share a word can match, which keeps a year of prompts from taking quadratic time.
        near = Counter(index for word in words for index in by_word[word][-200:]).most_common(10)
        index = next((index for index, _ in near if _same(remark, groups[index][0])), len(groups))
        if index == len(groups):
            groups.append([])
            for word in words:
                by_word[word].append(index)
        groups[index].append(remark)
    return groups


def _same(one: Remark, other: Remark) -> bool:
    if one.weight and other.weight:
        return agree(one.text, other.text)
    mine, theirs = topic(one.text) - _STARTING, topic(other.text) - _STARTING
    alike = overlap(mine, theirs) >= 0.6 or (len(mine & theirs - _ROUTINE) >= 3 and overlap(mine, theirs) >= 0.3)
    return alike and is_negative(one.text) == is_negative(other.text)
