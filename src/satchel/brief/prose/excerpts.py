"""Exact pieces of a text: its sentences, its gist, its two ends."""

import re

from satchel.base.patterns import holds
from satchel.base.text import shorten


def sentences(text: str) -> list[str]:
    """Exact pieces of the text, leaving out fenced code and quoted lines."""
    lines: list[str] = []
    wrapped = False
    for line in "\n\n".join(text.split("```")[::2]).splitlines():
        start = line.lstrip()[:1]
        goes_on = start.islower() or (line.startswith(" ") and start in ("`", "("))
        if wrapped and goes_on:  # an editor broke the sentence at its margin
            lines[-1] += f"\n{line}"
        elif start != ">":
            lines.append(line)
        wrapped = 60 <= len(line) <= 100 and start != ">" and not line.rstrip().endswith((".", "?", "!"))
    return split_sentences("\0".join(lines))


def split_sentences(prose: str) -> list[str]:
    for end in (". ", "! ", "? ", "。", "！", "？"):
        prose = prose.replace(end, f"{end}\0")
    for short in ("e.g. ", "i.e. ", "etc. ", "vs. ") if "\0" in prose else ():
        prose = prose.replace(f"{short}\0", short)
    return [piece.strip() for piece in prose.split("\0") if piece.strip()]


def focus_words(focus: str) -> list[str]:
    """Stems to look for, so that `rounding` also finds `rounded`."""
    if not focus:
        return []
    from satchel.recall.terms import stem_prefix  # most hooks have no focus, and need no stemmer

    words = set(re.findall(r"\w[\w./-]*\w|[^\W\x00-\x7f]", focus.lower()))
    words -= {"the", "and", "for", "with", "on", "in", "of", "to", "focus", "keep", "about", "that", "this", "is"}
    return sorted(map(stem_prefix, words))


def matches(text: str, words: list[str]) -> bool:
    return bool(words) and any(map(text.lower().__contains__, words))


def plain(text: str) -> str:
    """Markdown without bold type, and without links to files, which repeat their labels."""
    if "](" in text:
        text = re.sub(r"\[([^\[\]\n]{1,200}+)\]\((?!<?https?:)[^()\n/\\]{0,100}+[/\\][^()\n]{0,300}+\)", r"\1", text)
    is_bold = "**" in text and not text.count("**") % 2 and "/**" not in text and "**/" not in text
    return text.replace("**", "") if is_bold else text


def gist(report: str, limit: int) -> str:
    """A report that is too long, without what says least: its code blocks, headings and opening flourish."""
    report = plain(report)
    if len(report) <= limit:
        return report
    prose = shorten(" …".join(part.rstrip() for part in report.split("```")[::2]), 4 * limit, gap="\n…\n")
    lines = [line for line in prose.splitlines() if line.strip(" …") and not line.startswith(("#", "---", "[harness:"))]
    while len(lines) > 1 and len(lines[0]) < 200 and holds(lines[0], r"(?i)\b(?:let me|here is|here's|now i have)\b"):
        del lines[0]
    return "\n".join(lines) or report


def shortened(text: str, limit: int) -> str:
    """The opening and the end, cut between lines where that loses little, so that no two sentences run together."""
    if len(text) <= limit:
        return text
    head, _, tail = shorten(text.replace("\0", ""), limit, gap="\0" * 5).partition("\0" * 5)
    whole_head, whole_tail = head.rpartition("\n")[0], tail.partition("\n")[2]
    head = whole_head if len(whole_head) > len(head) * 0.7 else head
    tail = whole_tail if len(whole_tail) > len(tail) * 0.5 else f"… {tail}"
    return f"{head.removesuffix(' …')} …\n{tail}"
