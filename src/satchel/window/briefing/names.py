"""An index of the identifiers in what a view leaves out.

A model that can see a name's exact spelling need not guess it, and knows what to ask `recall` for.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from satchel.base.budget import Budget
from satchel.base.masking import mask
from satchel.base.text import printable, strings_in
from satchel.window.tracking.entries import Tracked

_WORD = re.compile(r"(?<![\w.-])[\w.-]{6,70}(?![\w.-])", re.ASCII)
_CODE = re.compile(r"[a-z][A-Z]|_|\.[a-z]{1,4}$|^(?=.*\d)(?=.*[a-f])[0-9a-f]{7,40}$")
_HEADING = "Names in what was left out; recall finds each:"
_READ = 600  # of the latest messages; a name from before them would hardly be chosen


def index(entries: Sequence[Tracked], shown: Iterable[Tracked], told: str, limit: int) -> str:
    """The likeliest to be needed again: those that the agent used itself, often and lately. It may be empty.

    Those in the messages that are still `shown`, or in the text that is `told` beside it, are left out.
    """
    present = {name for entry in shown for name in _names(entry)} | set(_find(told))
    scores: defaultdict[str, float] = defaultdict(float)
    for age, entry in enumerate(reversed(entries[-_READ:])):
        found = _names(entry)
        weight = 1 / (1 + len(found) / 30) if entry.pieces else 3  # a long listing says little of any one
        for name in found:
            scores[name] += weight / (age + 31)
    ranked = sorted((name for name in scores if name not in present), key=lambda name: -scores[name])

    def text(count: int) -> str:
        return f"{_HEADING} {' '.join(sorted(ranked[:count]))}" if count else ""

    return Budget(limit).fullest(text, len(ranked))


def _names(entry: Tracked) -> tuple[str, ...]:
    if entry.names is None:
        message = entry.message
        arguments = [text for call in message.calls for text in strings_in(call.arguments)]
        entry.names = _find("\n".join([*message.texts, *arguments, *(output.text for output in message.outputs)]))
    return entry.names


def _find(text: str) -> tuple[str, ...]:
    words = (word.strip(".-") for word in dict.fromkeys(_WORD.findall(printable(mask(text)))))
    return tuple(dict.fromkeys(word for word in words if len(word) > 5 and _CODE.search(word)))
