"""Recall for one conversation: from the log, and failing that from the messages as they were sent."""

from collections.abc import Iterator
from itertools import islice

from satchel.base.budget import Budget
from satchel.base.errors import NotFoundError, SatchelError
from satchel.base.masking import MASK, mask
from satchel.base.text import printable
from satchel.log.references import parse_reference
from satchel.recall.answers import recall
from satchel.window.history import History

_AROUND, _HITS = 120, 5


def look_up(history: History, query: str, budget: Budget, lines: tuple[int, int] | None, page: int) -> str:
    journal = history.journal
    try:
        answer = recall(journal.log, [journal.session], query, budget, lines=lines, page=page)
        text, shown = answer.text, any(query.lower() in hit.text.lower() for hit in answer.hits)
    except NotFoundError as error:
        text, shown = str(error), False
    except SatchelError as error:
        return str(error)
    if shown or page > 1 or parse_reference(query):
        return text
    # The log decodes a call's JSON and hides colour codes, but a model may search for exactly what it saw.
    hits = list(islice(_as_sent(history, query), _HITS))

    def render(count: int) -> str:
        return "\n\n".join(["Satchel recall: found in the messages as they were sent (data)", *hits[:count]])

    count = budget.most(render, len(hits))
    return render(count) if count else text


def _as_sent(history: History, query: str) -> Iterator[str]:
    """Newest first."""
    journal = history.journal
    for entry in reversed(history.entries):
        calls = [call.written if not call.name.endswith("recall") else "" for call in entry.message.calls]
        texts = [*calls, *(output.text for output in entry.message.outputs)]
        for number, text in zip([*entry.logged.calls, *entry.logged.results], texts, strict=False):
            if query not in text or text.startswith(("Satchel recall:", "Nothing matches")):
                continue
            # What is masked or forgotten in the log stays so here.
            event = journal.log.event(journal.session, number)
            if event and event.text and MASK not in event.text and (at := (text := mask(text)).find(query)) >= 0:
                near = text[max(at - _AROUND, 0) : at + len(query) + _AROUND].replace("\x1b", "␛")
                yield f"[e{number}]\n  " + printable(near).replace("\n", "\n  ")
