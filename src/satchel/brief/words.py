"""Reading the user's words without a model. These choose what to show; they never change a word."""

import re
from itertools import islice

from satchel.base.patterns import holds, without
from satchel.base.text import shorten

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
_ASSENT = (
    r"^\W*(?:y|n|yes|yeah|yep|yup|no|nope|nah|ok|okay|sure|fine|agreed|right|correct|lgtm|go|proceed|continue|both|all"
    r"|either|neither|option|skip|same|again|or|sounds good|do (?:it|that|so|both|them|all|the)|try again|carry on"
    r"|(?:just )?keep going|let'?s (?:go|do)|please do|the (?:first|second|third|last|former|latter)"
    r"|ja|nein|oui|non|sim|vale|dale)\b|^(?:sí|não|да|нет|давай|ок)[ ,.!]|^(?:好|是的|可以|继续|はい|いいえ|네|응)"
    r"|^\W*(?:[a-d][.):,]|[a-d] (?:and|or|please)\b|\d\d?\b)"
)
_POINTER = r"\b(?:it|that|this|them|those|these|both|rest|above|one)\b|(?:^|[ (])#?\d\d?(?:$|[ ,)?!]|\.(?:$| ))| [b-d]$"
_CHOICE = r"(?i)^[\s#*|_(-]*(?:(?:option|issue|step) )?(?:#?\d\d?|[A-E])\**(?:[.):]| \|)"


def sentences(text: str) -> list[str]:
    """Exact pieces of the text, leaving out fenced code and quoted lines."""
    lines: list[str] = []
    wrapped = False
    for line in "\n\n".join(text.split("```")[::2]).splitlines():
        start = line.lstrip()[:1]
        if wrapped and start.islower():  # an editor broke the sentence at its margin
            lines[-1] += f"\n{line}"
        elif start != ">":
            lines.append(line)
        wrapped = 60 <= len(line) <= 100 and start != ">" and not line.rstrip().endswith((".", "?", "!"))
    prose = "\0".join(lines)
    for end in (". ", "! ", "? ", "。", "！", "？"):
        prose = prose.replace(end, f"{end}\0")
    for short in ("e.g. ", "i.e. ", "etc. ", "vs. "):
        prose = prose.replace(f"{short}\0", short)
    return [piece.strip() for piece in prose.split("\0") if piece.strip()]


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


def is_paste(text: str) -> bool:
    """Whether it is mostly a log or code, of which the opening and the end are enough."""
    sample = text[:4000]
    return sum(map(sample.count, '0123456789/:(){}[]"=_|<>')) > len(sample) * 0.1


def _word_count(text: str) -> int:
    """Scripts without spaces say about a word in two characters."""
    return max(len(text[:400].split()), 0 if text.isascii() else sum(c >= "\u2e80" for c in text[:200]) // 2)


def stands_alone(text: str) -> bool:
    """False for a reply such as `yes`, `1` or `skip 5 and do the rest`, which means nothing without its question."""
    words = _word_count(text)
    if words > 25 or len(text) > 400 or text.startswith("/"):
        return True
    return not (words <= 2 or holds(text.lower(), _ASSENT) or (words <= 9 and holds(text.lower(), _POINTER)))


def replies_to(text: str, reply: str) -> bool:
    """Whether a message needs the agent's last words beside it. In any language, a short one after a question does."""
    return not stands_alone(text) or (_word_count(text) <= 12 and bool(closing_question(reply)))


def closing_question(reply: str) -> str:
    return next((s for s in reversed(sentences(reply[-400:])) if s.rstrip("*").endswith(("?", "？"))), "")


def question_in(reply: str, limit: int) -> str:
    """What a short answer most likely answers: the reply's numbered choices and its closing words."""
    if len(reply) <= limit:
        return reply
    lines = [line for line in reply[-20_000:].splitlines() if line.strip()]
    closing = "\n".join(lines[-2:])[-limit // 3 :]
    choices = [line.strip() for line in lines[:-2] if holds(line[:40], _CHOICE)]
    if not choices:
        return "…" + "".join(reply.rstrip()[-limit:].split(maxsplit=1)[-1:])
    width = max((limit - len(closing)) // len(choices), 50)
    choices = [line if len(line) <= width else line[: width - 1] + "…" for line in choices[-(limit // 50) :]]
    return "\n".join([*choices, "…", closing])


def focus_words(focus: str) -> list[str]:
    """Stems to look for, so that `rounding` also finds `rounded`."""
    words = set(re.findall(r"\w[\w./-]*\w|[^\W\x00-\x7f]", focus.lower()))
    words -= {"the", "and", "for", "with", "on", "in", "of", "to", "focus", "keep", "about", "that", "this", "is"}
    return sorted(re.sub(r"(?<=\w{4})(?:ing|ed|es|s)$", "", word) for word in words)


def matches(text: str, words: list[str]) -> bool:
    return bool(words) and any(map(text.lower().__contains__, words))


def announces(reply: str) -> bool:
    """Whether a remark of the agent's only says what it is about to do."""
    return reply.rstrip().endswith(":") or holds(reply, r"(?i)^#|\b(?:let me|let['’]s|i['’]ll|i['’]m \w+ing|now)\b")


def gist(report: str, limit: int) -> str:
    """A report that is too long, without what says least: its code blocks, headings and opening flourish."""
    if "](/" in report:
        report = re.sub(r"\[([^\]\n]{1,200})\]\(/[^)\n]*\)", r"\1", report)  # a link to a file repeats its label
    if len(report) <= limit:
        return report
    prose = shorten(" …".join(part.rstrip() for part in report.split("```")[::2]), 4 * limit, gap="\n…\n")
    lines = [line for line in prose.splitlines() if line.strip(" …") and not line.startswith(("#", "---", "[harness:"))]
    while len(lines) > 1 and len(lines[0]) < 200 and holds(lines[0], r"(?i)\b(?:let me|here is|here's|now i have)\b"):
        del lines[0]
    return "\n".join(line if "/**" in line or "**/" in line else line.replace("**", "") for line in lines) or report


def shortened(text: str, limit: int) -> str:
    """The opening and the end, cut between lines where that loses little, so that no two sentences run together."""
    if len(text) <= limit:
        return text
    head, _, tail = shorten(text.replace("\0", ""), limit, gap="\0" * 5).partition("\0" * 5)
    whole_head, whole_tail = head.rpartition("\n")[0], tail.partition("\n")[2]
    head = whole_head if len(whole_head) > len(head) * 0.7 else head
    tail = whole_tail if len(whole_tail) > len(tail) * 0.5 else f"… {tail}"
    return f"{head.removesuffix(' …')} …\n{tail}"
