"""The user's standing instructions: those that outlast their turn."""

import re
from itertools import islice

from satchel.base.patterns import holds, without
from satchel.brief.prose.excerpts import sentences

MAX_RULE = 800  # characters
_MOST_RULES = 100  # in one message
_START = r"(?:^|[.!?] )[-*•\d.) \t]*"
_CLAUSE = rf"(?:{_START}|[,:;(—] ?| - |\b(?:please|also|just|so|pls|let'?s|but%s) )\**"
_RULE = (
    r"(?m)\b(?:never|always|from now on|going forward|make sure|remember (?:to|that)|must(?:n't)?|should(?: not|n['’]t)"
    r"|should only|under no circumstances|at all times|every time|whenever|no new|(?:i|we) prefer|i'd rather|unchanged"
    r"|(?:i|we) (?:don['’]?t|do not) (?:want|use|allow)|not allowed|off[ -]limits|forbidden|you (?:may not|cannot))\b"
    rf"|\bin (?:the )?future,|{_START}(?:important|rule|constraint|requirement)s?:"
    rf"|{_START}no (?:mock|comments|dependenc|emoji|force|breaking|changes to|extra|third|external|refactor)"
    rf"|{_CLAUSE % '|and'}(?:do not|don['’]?t|avoid|stop \w+ing|keep|only (?:use|edit|change|touch|run|modify))\b"
    rf"|{_CLAUSE % ''}(?:use|prefer|stick|leave|ask)\b"
    # Spanish, Portuguese, French, German, Italian; then Russian, Chinese, Japanese and Korean.
    r"|\b(?:nunca|siempre|sempre|jamais|toujours|niemals|immer|keinesfalls|evit[ae]|vermeide|mai)\b"
    r"|\b(?:no|não|non) (?:us|to[qc]|cambi|modifi|añad|agreg|alter|mex|adicion|aggiung)[a-z]*(?:es|e|a|are)\b"
    r"|\bn(?:e |['’])\S*(?:e|ez|er) (?:pas|aucune?)\b"
    rf"|{_START}(?:bitte|verwende|benutze|ändere)\b.* (?:nicht|keine?n?)\b"
    r"|никогда|всегда|нельзя|не (?:используй|трогай|меняй|добавляй)"
    r"|不要|不得|不准|不能用|别用|别改|禁止|必须|务必|始终|永远|绝不|ないで|必ず|絶対|常に|지 마|항상|반드시|절대"
)
# The same words where they describe, and do not instruct.
_NO_RULE = (
    r"\b(?:never|always) (?:as|\w{3,}ed|been|mind|seen|\w+[^su\W]s)\b|\bmust (?:have been|['’]ve)"
    r"|\b(?:do not|don['’]?t|keep) (?:know|think|see|understand|worry|going|remember|get|have|care|mind|getting)\b"
)
_WITHDRAWAL = (
    r"\b(?:never ?mind|scratch that|changed my mind|no longer (?:appl|hold|need|matter)\w*|any ?more|after all"
    r"|(?:forget|ignore|disregard|drop) (?:what i|my|that|the (?:rule|earlier|previous))|feel free to"
    r"|(?:is|are|it['’]s) (?:now )?(?:fine|ok|okay|allowed)|you (?:can|may) (?:now|use|add|change|touch|edit))\b"
)
_LIST = r"(?m)^(.{0,200}:\*{0,2}|#++ .*+)[ \t\r]*+\n[\r\n]*+(?:[ \t]*+(?:[-*•]|\d++[.)]) .*+(?:\n|\Z))++"
_RULES_TITLE = r"\b(?:rules?|constraints?|requirements?|conventions?|guidelines|don['’]ts|not to|avoid|bad)\b"
_PASTED = r"^(?:[/+{(\[]|\d[\d:.]+\d )"  # how lines of code, diffs and logs begin


def is_standing(sentence: str) -> bool:
    """Whether a sentence reads as an instruction that outlasts its turn."""
    said = sentence.lower()
    return _is_statement(said) and holds(said, _RULE) and holds(without(said, _NO_RULE), _RULE) and _is_prose(said)


def _is_statement(sentence: str) -> bool:
    return len(sentence) <= 400 and not sentence.endswith(("?", "？"))


def _is_prose(sentence: str) -> bool:
    return sum(map(sentence.count, "=|{}")) < 3 and not holds(sentence, _PASTED)


def standing_sentences(text: str) -> list[str]:
    """The instructions in a message. A list of them is one piece, with its title."""
    if not (holds(lowered := text.lower(), _RULE) or holds(lowered, _RULES_TITLE)):
        return []  # most messages hold none, and one search of the whole tells
    # Under "Never:", an item by itself would say the opposite.
    titled = re.finditer(_LIST, "".join(text.split("```")[::2]))
    ruling = (match for match in titled if is_standing(match[1]) or holds(match[1].lower(), _RULES_TITLE))
    lists = [match[0].strip() for match in islice(ruling, _MOST_RULES)]
    found = islice(filter(is_standing, sentences(text)), _MOST_RULES)
    pieces = [*lists, *(s for s in found if not any(s in whole for whole in lists))]
    return sorted(dict.fromkeys(pieces), key=text.find)


def withdrawals(text: str, rules: list[str]) -> list[str]:
    """The sentences of a short message that may take back one of these. A rule must not outlast them."""
    if not rules or len(text) > 600 or not holds(text.lower(), _WITHDRAWAL):
        return []
    subjects = {word for rule in rules for word in _long_words(rule)} | {"rule", "said", "instruction", "earlier"}
    said = (s for s in sentences(text) if _is_statement(s) and holds(s.lower(), _WITHDRAWAL))
    return [s for s in said if subjects & _long_words(s) - {"this", "that", "with", "have", "fine", "just"}]


def _long_words(text: str) -> set[str]:
    return {word for word in (word.strip(".,:;!`'\"()").lower() for word in text.split()) if len(word) > 3}
