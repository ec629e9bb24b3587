"""The English words that tell a finding from a guess, a progress report or narration.

In another language none is found, and statements are chosen by their place and age alone.
"""

import re
from collections.abc import Iterable
from itertools import chain, pairwise

LEANING = ("This ", "That ", "That's ", "That’s ", "It ", "It's ", "These ", "Those ", "They ", "But ", "So ", "Then ")
_SUBORDINATE = ("Because", "Since", "While", "If ", "Once", "After", "Before", "When", "Given", "To ", "With ")
_WAVERING = ("Wait,", "Wait —", "But wait", "Actually,", "Actually w", "But actually", "Hmm", "But hold on", "Or maybe")

_PROGRESS = """still running, still pending, is pending, are pending, still waiting, waiting for, waiting on, queued,
    in progress, now running, still compiling, is compiling, still going, so far, is underway, remain pending,
    remains pending, still building, is linking, link stage, skill"""
_DIAGNOSIS = (
    "issue is, problem is, cause is, root cause, bug is, key finding, real issue, real problem, real bug, culprit"
)
_LISTS = {
    "guess": """might, maybe, perhaps, probably, likely, possibly, could be, could also, may be, may have, i suspect,
        i wonder, my guess, hypothesis, seems like, seems fine, hmm, suggests""",
    "progress": _PROGRESS,
    "status": f"""{_PROGRESS}, pass, passes, passed, passing, fail, fails, failing, green, clean, pending, running,
        is up, is down, works, broken, unresolved, resolved, uncommitted, committed, pushed, merged""",
    "unsaved": "uncommitted, not committed, haven't committed, not pushed, haven't pushed, remain local",
    "diagnosis": _DIAGNOSIS,
    "cause": f"""{_DIAGNOSIS}, because, cause, causes, caused, so that, otherwise, to avoid, to prevent,
        preventing, issue was, problem was, fix is, fix was, due to,
        turns out, which means, this means, that's why, the reason, failure is, failed with, bug, requires""",
    "decision": """instead, rather than, decided, decision, agreed, recommend, recommendation, chose, deferred,
        rejected, on purpose, intentionally, deliberately, must, won't, cannot, can't, doesn't, isn't, never, only,
        no longer, prefer, remaining, remains, not yet, next step, next steps, todo, blocked, workaround, temporary,
        switched, so i'm, so i'll, so i, i will, i'll, total, created, opened, approve""",
    "reversal": """actually no, no actually, was wrong, were wrong, my mistake, i misread, correction, turns out,
        turned out, ruled out, after all, scratch that, red herring, not the, isn't the, wasn't the, reverted,
        on reflection, superseded, supersedes, real cause, real issue, real problem, real bug, switching from,
        switched from, no longer""",
    "filler": """complete picture, clear picture, full picture, good understanding, solid understanding, now i,
        comprehensive understanding, have everything, have enough, i've thoroughly""",
    "past": "was, were, had, previously, before",
    "objection": "wrong, incorrect, that's not, thats not, not true, not what, nope, didn't work, still broken",
    "flourish": "let me, here's a, here is, here's the, here's what, feel free, hope this",
    "intent": "let me, let's, i'll, i will, i'm, i am, i need, i want, i should, i also, i still, time to",
}


def _set(listed: str) -> frozenset[str]:
    return frozenset(phrase.strip() for phrase in listed.split(","))


_KINDS = {kind: _set(listed) for kind, listed in _LISTS.items()}
_CUES = frozenset().union(*_KINDS.values())
_COMMON = _set("""the, and, for, that, this, with, from, are, was, were, has, have, had, not, but, now, its, it's, i'm,
    i'll, let, all, can, will, would, should, there, their, they, then, than, when, which, what, also, just, into, been,
    does, you, your, our, here, these, those, only, any, some, one, out, via, how, why, use, uses, using, still,
    already, see, need, needs, like, both, each, more, good, great, right, well, very, that's, there's, here's,
    actually, i've""")
_FILLER = _set("""perfect, excellent, okay, got, found, interesting, understood, wait, progress, nice, catch, point,
    question, call, idea, you're, absolutely, sure, thank, analysi, challenge, exactly, agreed, yeah, finally, clear,
    understand, confirmed, make, sense, done, picture, full, happening""")
_CHANGES = _set("""add, adding, fix, fixing, use, switch, switching, replace, replacing, remove, removing, revert,
    reverting, rename, renaming, move, keep, keeping, leave, leaving, pin, pinning, change, changing, update, delete,
    drop, dropping, skip, skipping, implement, implementing, revise, make, making, extract, refactor, deduplicate,
    wrap, restore, rewrite, disable, defer, split, simplify, replying, resolving""")
_REASONS = _set("because, instead, rather than, since, so that, to avoid, so it, without")
_DENIALS = _set("not, no, never, isn't, aren't, doesn't, don't, wasn't, didn't, cannot, can't, won't")
_SPACES = bytes.maketrans(b'`*"()[]{},;:!?|<>=/.', b" " * 20)
_INTENT = (
    r"\b(?:(?:[Nn]ow|[Nn]ext|[Ff]irst|[Tt]hen),? )?"
    r"(?:[Ll]et me|[Ll]et['’]s|I['’]ll|I will|I(?:['’]m| am) (?:\w+ )?\w+ing|I (?:also |still )?(?:need|want|should))\b"
)
_NARRATING = (
    r"(?:Now|Next|Time to)\b(?! (?:the|it|all|that|they|there|both|we have|correctly)\b)"
    r"|[A-Z][a-z]+ing (?!.*(?:—|\b(?:is|are|was|were|has|does|did|would|will|can|\w+ed"
    r"|(?:show|fail|give|work|mean|make)s)\b))"
)


def _words(text: str) -> list[str]:
    return text.lower().replace("’", "'").replace("—", " ").encode(errors="replace").translate(_SPACES).decode().split()


def _phrases(words: list[str]) -> Iterable[str]:
    return chain(words, map(" ".join, pairwise(words)))


def _terms(text: str, words: list[str]) -> set[str]:
    found = {word.rstrip("s") for word in words if (len(word) > 2 or word.isdigit()) and word not in _COMMON}
    return found if text.isascii() else found | {a + b for a, b in pairwise(text) if a >= "\u2e80" <= b}


def terms(text: str) -> set[str]:
    """What it is about. Scripts without spaces give their pairs of characters."""
    return _terms(text, _words(text))


def read(sentence: str) -> tuple[set[str], set[str]]:
    """The kinds of sentence that it is, and its terms."""
    words = _words(sentence)
    found, about = _CUES.intersection(_phrases(words)), _terms(sentence, words)
    kinds = {kind for kind, cues in _KINDS.items() if not found.isdisjoint(cues)} if found else set()
    if about <= _FILLER:
        kinds.add("filler")
    if sentence.endswith(("?", "？")):
        kinds.add("question")
    if sentence.startswith(_WAVERING):
        kinds.add("waver")
    if (words[:1] in (["now"], ["next"], ["time"]) or "ing " in sentence[:14]) and re.match(_NARRATING, sentence):
        kinds.add("intent")
    return kinds, about


def denied(text: str) -> set[str]:
    """The terms that closely follow a "not"."""
    if _DENIALS.isdisjoint(words := _words(text)):
        return set()
    return terms(" ".join(" ".join(words[n + 1 : n + 3]) for n, word in enumerate(words) if word in _DENIALS))


def split_intent(sentence: str) -> tuple[str, str]:
    """The clause that states something, if there is one, and the rest, in which the agent says what it will do."""
    if not (start := re.match(_NARRATING, sentence) or re.search(_INTENT, sentence)):
        return sentence, ""
    ahead = sentence[: start.start()].rstrip()
    clause = ahead.removesuffix(" so").removesuffix(" and").rstrip(",;—-– ")
    is_clause = len(clause) > 30 and clause != ahead and not clause.startswith(_SUBORDINATE)
    return f"{clause} …" if is_clause else "", sentence[start.start() :]


def is_decision(intention: str, *, before_edit: bool) -> bool:
    """Whether it names a change and says enough about it, as "Let me look" and "Now fix the import:" do not."""
    words = _words(intention)
    if _CHANGES.isdisjoint(words[:5]):
        return False
    if not _REASONS.isdisjoint(_phrases(words)):
        return True
    if intention.startswith(("Now", "Next")) and not (before_edit and " to " in intention[20:]):
        return False
    return len(_terms(intention, words)) >= (6 if before_edit else 9)
