"""Fetching what a view left out, by reference or by search, a page at a time."""

from collections.abc import Iterable, Iterator
from functools import partial

import msgspec

from satchel.base.budget import Budget
from satchel.base.errors import NotFoundError, SatchelError
from satchel.base.text import one_line, plural, printable
from satchel.log.events import Call, Event, Plan, Prompt, Reply, Result, kind_of
from satchel.log.references import parse_reference, reference, resolve
from satchel.log.store import Log, Session
from satchel.recall.search import Match, excerpt, search
from satchel.recall.transcript import describe, full_text

DEFAULT_TOKENS = 2000
_OPENING = "Satchel recall:"


class Hit(msgspec.Struct):
    ref: str
    kind: str
    source: str  # in words: who or what it came from
    text: str


class Answer(msgspec.Struct):
    text: str
    hits: list[Hit]
    total: int
    next_page: int | None


def recall(
    log: Log,
    sessions: list[Session],
    query: str,
    budget: Budget,
    *,
    lines: tuple[int, int] | None = None,
    page: int = 1,
    more: Iterable[Hit] = (),
) -> Answer:
    """Open a reference, or search these sessions. `more` are a search's hits from outside the sessions."""
    if named := parse_reference(query):
        session, event = resolve(log, sessions, *named)
        hit = Hit(
            reference(session, event.number), kind_of(event), describe(log, session, event), _body(log, session, event)
        )
        return open_hit(hit, budget, lines=lines, page=page)
    if lines:
        raise SatchelError("A range of lines goes with a reference, such as e41, and not with a search.")
    matches, complete = search(log, sessions, query)
    outside = list(more)
    if not matches and not outside:
        if all(map(parse_reference, query.split())):
            raise SatchelError("Open one reference at a time.")
        raise NotFoundError(f'Nothing matches "{one_line(query, 80)}". Try fewer words, or search all sessions.')
    # Outside hits take turns with the sessions' own, unless those hold only some of the words.
    ranked: list[Match | Hit] = list(matches)
    for index, hit in enumerate(outside):
        ranked.insert(2 * index + 1 if complete else index, hit)
    heading = f"{_OPENING} {len(ranked):,} found, best first" + ("" if complete or outside else "; none has every word")
    hits = (item if isinstance(item, Hit) else _hit(log, item, query) for item in ranked)
    return page_of_hits(heading, hits, len(ranked), budget, page)


def open_hit(hit: Hit, budget: Budget, *, lines: tuple[int, int] | None = None, page: int = 1) -> Answer:
    """One page of a whole text."""
    rows = hit.text.split("\n")
    first, last = lines or (1, len(rows))
    if first > len(rows):
        raise NotFoundError(f"{hit.ref} has only {plural(len(rows), 'line')}.")
    rest = _harmless("\n".join(rows[first - 1 : last]))

    def render(number: int, text: str, length: int) -> str:
        shown = _whole_lines(text, length)
        end = first + shown.removesuffix("\n").count("\n")
        span = f", lines {first}-{end} of {len(rows):,}" if lines or number > 1 or length < len(text) else ""
        onward = f"\n[More on page {number + 1}.]" if length < len(text) else ""
        body = shown.removesuffix("\n")
        return f"{_OPENING} {hit.ref}, {hit.source}{span}\n{body}{onward}\n"

    for number in range(1, page + 1):
        if number > 1 and not rest:
            raise NotFoundError(f"{hit.ref} has only {plural(number - 1, 'page')} at this budget.")
        length = budget.most(partial(render, number, rest), len(rest))
        text, shown = render(number, rest, length), _whole_lines(rest, length)
        if not budget.fits(text) or (rest and not shown):
            raise SatchelError(f"The budget is too small to show any of {hit.ref}. Raise it.")
        first, rest = first + shown.count("\n"), rest[len(shown) :]
    return Answer(text, [msgspec.structs.replace(hit, text=shown)], 1, page + 1 if rest else None)


def _harmless(text: str) -> str:
    """The text without what would drive a terminal. Its lines keep their numbers, and their endings."""
    return "\r\n".join(printable(part.replace("\r", "␍")) for part in text.split("\r\n"))


def _whole_lines(text: str, length: int) -> str:
    """A page ends with a line, unless that would waste much of it."""
    end = text.rfind("\n", length * 3 // 4, length) + 1
    return text[: end if end and length < len(text) else length]


def _body(log: Log, session: Session, event: Event) -> str:
    if isinstance(event, Plan):
        return full_text(event)
    if isinstance(event, Call):  # its output is what the reader is usually after
        result = log.event(session, log.number_of(session, f"result:{event.call}") or 0)
        if isinstance(result, Result):
            return f"{event.text}\n\n[e{result.number}, its output (data): {result.outcome}]\n{result.text}"
    if event.size and not event.text and isinstance(event, Result):
        return "[This output was dropped by the setting log.keep_output_days.]"
    return event.text if event.text or isinstance(event, Result | Prompt | Reply) else repr(event)


def _hit(log: Log, match: Match, query: str) -> Hit:
    session, event = resolve(log, [match.session], "", match.number)
    parts = dict(excerpt(event.text, query))
    is_long = event.text.count("\n") > 20  # then the number is worth having, to open a range
    text = "\n".join(f"(line {n}) {line}" if is_long and n - 1 not in parts else line for n, line in parts.items())
    return Hit(reference(session, event.number), kind_of(event), describe(log, session, event), text)


def page_of_hits(heading: str, hits: Iterator[Hit], total: int, budget: Budget, page: int) -> Answer:
    def render(shown: list[Hit], done: int, number: int) -> str:
        blocks = [f"[{hit.ref}] {hit.source}\n  " + "\n  ".join(hit.text.splitlines()) for hit in shown]
        onward = [f"[{total - done:,} more, from page {number + 1}.]"] if done < total else []
        return "\n\n".join([heading, *blocks, *onward]) + "\n"

    def cut(hit: Hit, length: int) -> list[Hit]:
        return [msgspec.structs.replace(hit, text=hit.text[:length] + "…")]

    def alone(hit: Hit, done: int, number: int, length: int) -> str:
        return render(cut(hit, length), done, number)

    done, waiting = 0, next(hits, None)
    for number in range(1, page + 1):
        if waiting is None:
            raise NotFoundError(f"There {'is' if number == 2 else 'are'} only {plural(number - 1, 'page')} of matches.")
        shown: list[Hit] = []
        while waiting and budget.fits(render([*shown, waiting], done + 1, number)):
            shown, done, waiting = [*shown, waiting], done + 1, next(hits, None)
        if waiting and not shown:
            length = budget.most(partial(alone, waiting, done + 1, number), len(waiting.text))
            if not length:
                raise SatchelError("The budget is too small to show a match. Raise it.")
            shown, done, waiting = cut(waiting, length), done + 1, next(hits, None)
    return Answer(render(shown, done, page), shown, total, page + 1 if waiting else None)
