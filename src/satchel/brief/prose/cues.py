"""The English words that tell a finding from a guess, a progress report or narration.

In another language none is found, and statements are chosen by their place and age alone.
"""

import re
from itertools import pairwise


def _set(listed: str) -> frozenset[str]:
    return frozenset(phrase.strip() for phrase in listed.split(","))


GUESS = _set("""might, maybe, perhaps, probably, likely, possibly, could be, could also, may be, may have, i suspect,
    i wonder, my guess, hypothesis, i think, seems like, hmm, suggests, unless""")
PROGRESS = _set("""still running, still pending, is pending, are pending, still waiting, waiting for, waiting on, queued,
    in progress, is running, are running, now running, still compiling, is compiling, still going, so far, is underway,
    remain pending, remains pending, still building, is linking, link stage, skill""")
STATUS = PROGRESS | _set("""pass, passes, passed, passing, fail, fails, failing, green, clean, pending, is up, is down,
    works, broken, unresolved, resolved, uncommitted, pushed, merged""")
DIAGNOSIS = _set("""issue is, problem is, cause is, root cause, bug is, key finding, real issue, real problem, real bug, culprit,
    caused by""")
CAUSE = DIAGNOSIS | _set("""because, cause, causes, caused, issue was, problem was, fix is, fix was, due to, turns out,
    found it, confirmed, which means, this means, that's why, the reason, failure is, failed with, bug, requires""")
DECISION = _set("""instead, rather than, decided, decision, agreed, recommend, recommendation, chose, deferred, rejected,
    on purpose, intentionally, deliberately, must, won't, cannot, can't, doesn't, isn't, never, only, no longer, prefer,
    remaining, remains, still, not yet, next step, next steps, todo, blocked, workaround, temporary, switched, so i'm,
    so i'll, so i, i will, i'll, total""")
REVERSAL = _set("""actually no, no actually, is actually, was actually, was wrong, were wrong, my mistake, i misread, correction, turns out, turned out, ruled out,
    after all, scratch that, red herring, not the, isn't the, wasn't the, reverted, on reflection, i take, superseded,
    supersedes, real cause, real issue, real problem, real bug""")
PAST = _set("was, were, had, previously, before")
OBJECTION = _set("wrong, incorrect, that's not, thats not, not true, not what, nope, didn't work, still broken")
FLOURISH = _set("let me, here's a, here is, here's the, here's what, feel free, hope this")
LEANING = (
    "This ",
    "That ",
    "That's ",
    "That’s ",
    "It ",
    "It's ",
    "These ",
    "Those ",
    "They ",
    "But ",
    "So ",
    "And ",
    "Or ",
)

_COMMON = _set("""the, and, for, that, this, with, from, are, was, were, has, have, had, not, but, now, its, it's, i'm, i'll,
    let, all, can, will, would, should, there, their, they, then, than, when, which, what, also, just, into, been, does,
    you, your, our, here, these, those, only, any, some, one, out, via, how, why, use, uses, using, still, already, see,
    need, needs, like, both, each, more, good, great, done, right, now, well, very, that's, there's, here's, actually""")
_FILLER = (
    _COMMON
    | _set("""perfect, excellent, okay, got, found, interesting, understood, wait, progress, nice, catch,
    point, question, call, idea, you're, absolutely, sure, thanks, analysis, challenge, exactly, agreed, yes, yeah, finally, clear, understand, confirmed, makes, sense""")
)
_CHANGES = _set("""add, adding, fix, fixing, use, switch, switching, replace, replacing, remove, removing, revert,
    reverting, rename, renaming, move, keep, keeping, leave, leaving, pin, pinning, change, changing, update,
    delete, drop, dropping, skip, skipping, implement, implementing, revise, make, making, extract, set,
    refactor, deduplicate, wrap, restore, rewrite, disable, defer, split, simplify""")
_REASONS = _set("because, instead, rather than, since, so that, to avoid, so it, without")
_DENIALS = _set("not, no, never, isn't, aren't, doesn't, don't, wasn't, didn't, cannot, can't, won't")
_SPACES = str.maketrans("’" + '`*"()[]{},;:!?—–|<>=/.', "'" + " " * 22)
_INTENT = (
    r"\b(?:(?:[Nn]ow|[Nn]ext|[Ff]irst|[Tt]hen),? )?"
    r"(?:[Ll]et me|[Ll]et['’]s|I['’]ll|I will|I(?:['’]m| am) (?:\w+ )?\w+ing|I (?:also |still )?(?:need|want|should))\b"
    r"|^(?:Now|Next|Time to)\b(?! (?:the|it|all|that|they|there|both|we have)\b)|^[A-Z][a-z]+ing\b.*(?:\bnow\b|\.\.\.|…|:$)"
)


def _words(text: str) -> list[str]:
    return text.lower().translate(_SPACES).split()


def phrases(text: str) -> set[str]:
    """Its words and its pairs of words, to set against the cues."""
    words = _words(text)
    return {*words, *map(" ".join, pairwise(words))}


def terms(text: str) -> set[str]:
    """What it is about. Scripts without spaces give their pairs of characters."""
    found = {
        word.rstrip("s")[:12] for word in _words(text) if (len(word) > 2 or word.isdigit()) and word not in _COMMON
    }
    return found if text.isascii() else found | {a + b for a, b in pairwise(text) if a >= "\u2e80" <= b}


def denied(text: str) -> set[str]:
    """The terms that closely follow a "not"."""
    words = _words(text)
    return terms(" ".join(" ".join(words[n + 1 : n + 3]) for n, word in enumerate(words) if word in _DENIALS))


def is_filler(sentence: str) -> bool:
    """As "Good catch!" and "There it is."."""
    return sentence.isascii() and all(
        word in _FILLER or (len(word) < 3 and word.isalpha()) for word in _words(sentence)
    )


def wavers(text: str) -> bool:
    """Whether it opens as an agent does that is thinking aloud."""
    return text.startswith(
        ("Wait", "But wait", "Actually", "But actually", "Hmm", "But hold on", "Hold on", "Or maybe")
    )


def intent(sentence: str) -> re.Match[str] | None:
    """Where the agent starts to say what it is about to do."""
    return re.search(_INTENT, sentence)


def is_decision(intention: str, *, before_edit: bool) -> bool:
    """Whether it names a change and says enough about it, as "Let me look" and "Let me fix it" do not."""
    if _CHANGES.isdisjoint(_words(intention)[:5]):
        return False
    return bool(phrases(intention) & _REASONS) or len(terms(intention)) >= (5 if before_edit else 12)
