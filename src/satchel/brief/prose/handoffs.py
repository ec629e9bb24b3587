"""Reading a handoff back, so that the next one carries its contents on and does not wrap it."""

import re

from msgspec import Struct

from satchel.log.events import HANDOFF_OPENING, Note, NoteKind, Prompt

NOTE_LABELS: dict[NoteKind, str] = {
    "finding": "Finding",
    "decision": "Decision",
    "rejected": "Rejected",
    "question": "Open question",
    "next": "Next",
}
EARLIER = "From the sessions before"
# What marks an entry once it has left its section. The last three are out of date by the handoff after.
_MARKS = {"The agent said": "Said", "What the request": "Pointed at", "Changes": "Changed", "Goal": "Began with"}
_MARKS |= {"Next steps": "Left then", "Checks": "Checked then", "Where it stopped": "Stopped then"}
_PASSING = tuple(f"- {mark}" for mark in _MARKS.values() if mark.endswith("then"))
_QUOTE = (
    r'(?m)^(?:(?:Asked "(.*)", the user chose|Refusing (.*), the user said|(While it ran).*):\n)?'
    r"((?:> .*\n){0,400}?> .*) \[(part of )?(\S+:e\d+)\]$"
)


class HandedOver(Struct):
    """Its prompts and notes have no number in this session, and their references as their keys."""

    prompts: list[Prompt] = []
    notes: list[Note] = []
    entries: list[str] = []
    was_answered: bool = False
    rest: str = ""  # what came with it


def read_handoff(text: str) -> HandedOver | None:
    opening = re.search(rf"{HANDOFF_OPENING} you take over from session (\S+) ", text[:300])
    if not opening:
        return None
    text = re.sub(r"(?<=\[)(part of )?(?=e\d+[\],])", lambda ref: f"{ref[0]}{opening[1]}:", text[opening.start() :])
    found, quotes = HandedOver(), ["", "", ""]
    for block in text.replace("\r\n", "\n").split("\n\n")[1:]:
        title, _, body = block.strip().removeprefix("## ").partition("\n")
        if not block.startswith("## "):
            found.rest += "" if block.startswith("Left out for room") else f"{block}\n"
            continue
        is_now = title.startswith(("Now", "Goal:"))
        found.was_answered |= is_now and "was answered" in title
        if is_now or title.startswith(("Goal", "The user said")):
            quotes[2 if is_now else 0 if title.startswith("Goal") else 1] = body
        _add_entries(found, title, body)
    found.prompts = _prompts(quotes)
    return found


def _add_entries(found: HandedOver, title: str, body: str) -> None:
    kinds = {label: kind for kind, label in NOTE_LABELS.items()}
    mark = next((mark for start, mark in _MARKS.items() if title.startswith(start)), "")
    for entry in re.findall(r"(?m)^(?:- |The session started from).*(?:\n  .*)*", body):
        if note := re.fullmatch(rf"- ({'|'.join(kinds)}): (.*) \[(\S+)\]", entry):
            found.notes.append(Note(text=note[2], type=kinds[note[1]], key=note[3]))
        elif mark:
            found.entries.append(f"- {mark}: {entry.removeprefix('- ')}")
        elif title.startswith(EARLIER) and not entry.startswith(_PASSING):
            found.entries.append(entry)


def _prompts(sections: list[str]) -> list[Prompt]:
    """In the order in which they were said: the goal, the history, and the request with what it continues."""
    goal, history, now = sections
    now, _, continued = now.partition("The last request that stands alone:\n")
    prompts: dict[str, Prompt] = {}
    for asked, refused, added, lines, is_part, ref in re.findall(_QUOTE, "\n".join([goal, history, continued, now])):
        words = re.sub(r"(?m)^> ", "", lines)
        if ref in prompts:
            prompts[ref].text += f" …\n… {words}"
        else:
            prompts[ref] = Prompt(text=f"… {words}" if is_part else words, key=ref, about=asked or refused)
            prompts[ref].via = "answer" if asked else "refusal" if refused else "queued" if added else "prompt"
    return list(prompts.values())
