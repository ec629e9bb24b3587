"""Fitting sections into a budget: the most wanted items first, each as fully as there is room for."""

from collections.abc import Sequence
from enum import IntEnum

from msgspec import Struct

from satchel.base import tokens
from satchel.base.budget import Budget, Room
from satchel.base.errors import SatchelError
from satchel.base.text import one_line, printable, shorten
from satchel.brief.prose.excerpts import focus_words, gist, matches, shortened

GAP = " …\n… "


class Rank(IntEnum):
    """Who gets room first. Adding a fraction orders the items of one rank."""

    REQUEST = 0
    RULE = 1
    URGENT = 2
    FOCUS = 3
    STATE = 4
    HISTORY = 5
    USEFUL = 6
    DETAIL = 7
    SPARE = 8


class Item(Struct):
    versions: list[tuple[float, str]]  # rank and text, shortest first


class Section(Struct):
    title: str
    items: list[Item]
    noun: str = ""  # names the section where items were left out; without one they go unsaid


def item(rank: float, text: str, *fuller: tuple[float, str]) -> Item:
    versions = [(rank, text)]
    for version in fuller:
        if version[1] != versions[-1][1]:
            versions.append(version)
    return Item(versions)


def aged(rank: float, age: int) -> float:
    """The newer an item is, the sooner it gets room within its rank."""
    return rank + age / (age + 10)


def quoted(text: str, ref: str, limit: int) -> str:
    """The user's words. No other line of a brief begins with `> `."""
    lines = printable(shorten(text, limit, gap=GAP)).splitlines()
    return "\n".join(f"> {line.rstrip()}" for line in lines if line.strip()) + f" [{ref}]"


def indented(text: str, limit: int) -> str:
    """Anyone else's words, which can pass for neither a quotation nor a heading."""
    lines = printable(shortened(text.strip(), limit)).splitlines()
    lines = [line for line in lines if not line.lstrip().startswith("```")]  # a cut could leave one open
    return "\n".join(f"  {line.strip().lstrip('> ')}" for line in lines if line.strip(" \t-=|`>:"))


def error_block(lines: list[str]) -> str:
    return "\n  Its error (data):\n" + indented("\n".join(one_line(line, 220) for line in lines), 1400)


def claimed(text: str, limit: int) -> str:
    """An agent's own words."""
    return indented(gist(text, limit), limit)


def fit(
    openings: Sequence[str],
    sections: Sequence[Section],
    budget: Budget,
    focus: str = "",
) -> str:
    """The text, under the longest opening that leaves some room."""
    wanted = focus_words(focus)
    offers = []
    for s, section in enumerate(sections):
        for i, entry in enumerate(section.items):
            in_focus = matches(entry.versions[-1][1], wanted)
            for v, (rank, text) in enumerate(entry.versions):
                boost = in_focus and rank > Rank.FOCUS and (v == 0 or not matches(entry.versions[v - 1][1], wanted))
                offers.append((Rank.FOCUS + rank / 100 if boost else rank, s, i, v, text))
    offers.sort()
    opening = next((text for text in openings if budget.fits(text * 3)), openings[-1])
    taken = _choose(
        offers, sections, budget, opening + _omission("the user's messages (99), explored (99), checks (99)")
    )
    while True:
        text = _text(opening, sections, {(s, i): text for s, i, text in taken}, budget)
        if budget.fits(text):
            return text
        if not taken:
            raise SatchelError(
                f"The budget is too small for a brief. Give it {tokens.count(text) + 30} tokens or more."
            )
        taken.pop()


def _omission(what: str) -> str:
    return f"Left out for room: {what}. Search with recall."


def _choose(
    offers: list[tuple[float, int, int, int, str]], sections: Sequence[Section], budget: Budget, fixed: str
) -> list[tuple[int, int, str]]:
    """The offers taken, in order. A later one for the same item replaces the earlier."""
    room, taken = Room(budget), []
    room.take("fixed", fixed)
    held: dict[tuple[int, int], int] = {}
    opener: dict[int, int] = {}  # the item that pays for its section's title
    for _, s, i, version, text in offers:
        title = f"\n## {sections[s].title}\n" if opener.get(s, i) == i else ""
        if version > held.get((s, i), -1) and room.take((s, i), title + text):
            held[s, i] = version
            opener.setdefault(s, i)
            taken.append((s, i, text))
    return taken


def _text(
    opening: str,
    sections: Sequence[Section],
    chosen: dict[tuple[int, int], str],
    budget: Budget,
) -> str:
    blocks, missing = [opening], []
    for s, section in enumerate(sections):
        lines = [chosen[s, i] for i in range(len(section.items)) if (s, i) in chosen]
        if lines:
            blocks.append("\n".join([f"## {section.title}", *lines]))
        if section.noun and len(lines) < len(section.items):
            missing.append((len(section.items) - len(lines), section.noun))
    if missing:
        note = _omission(", ".join(f"{noun} ({count})" for count, noun in missing))
        blocks.insert(1, note if budget.fits(note * 6) else _omission(f"{sum(count for count, _ in missing)} items"))
    return printable("\n\n".join(blocks)) + "\n"
