"""Asking the caller's summariser, sync or async, about every turn that leaves. A failure gives an empty summary."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Iterable

from msgspec import Struct

from satchel.base import tokens
from satchel.base.masking import mask
from satchel.log.events import Event
from satchel.window.briefing import texts
from satchel.window.compaction.shortening import shorten

Summarizer = Callable[[str], str | Awaitable[str]]


class Question(Struct, frozen=True):
    """Turns to summarise, in batches that each fit a prompt. Each answer goes into the next prompt."""

    key: str  # the same for the same turns
    batches: list[str]
    so_far: str  # the summary of the turns before them
    steering: str
    answer: int  # tokens

    def prompt(self, batch: str, so_far: str) -> str:
        earlier = f"[Your summary of the turns before these. Keep what matters:]\n{shorten(so_far, self.answer, 0)}\n"
        steering, turns = f"\n{self.steering}\n" * bool(self.steering), earlier * bool(so_far) + batch
        return texts.prompt("summary").format(words=self.answer * 3 // 5, steering=steering, turns=turns)


def question(key: str, events: Iterable[Event], so_far: str, steering: str, limit: int, answer: int) -> Question:
    """Each prompt is at most `limit` tokens, unless the steering leaves no room for a turn."""
    room = max(limit - tokens.count(texts.prompt("summary") + steering) - answer - 30, 200)
    batches: list[list[str]] = []
    used = room
    for turn in map(mask, texts.turns(events, room)):
        if (used := used + (size := tokens.count(turn) + 1)) > room:
            batches.append([])
            used = size
        batches[-1].append(turn)
    return Question(key, ["\n".join(batch) for batch in batches], so_far, steering, answer)


def ask(summarizer: Summarizer, asked: Question) -> str:
    summary = asked.so_far
    try:
        for batch in asked.batches:
            answer = summarizer(asked.prompt(batch, summary))
            summary = _text(_wait(answer) if inspect.isawaitable(answer) else answer)
    except Exception as error:
        return _failed(error)
    return summary


async def ask_async(summarizer: Summarizer, asked: Question) -> str:
    import asyncio

    summary = asked.so_far
    try:
        for batch in asked.batches:
            answer = await asyncio.to_thread(summarizer, asked.prompt(batch, summary))
            summary = _text(await answer if inspect.isawaitable(answer) else answer)
    except Exception as error:
        return _failed(error)
    return summary


def _wait(answer: Awaitable[str]) -> str:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def wait() -> str:
        return await answer

    with ThreadPoolExecutor(1) as pool:  # this thread may have a loop running already
        return pool.submit(asyncio.run, wait()).result()


def _text(answer: object) -> str:
    if not isinstance(answer, str) or not answer.strip():
        raise ValueError(f"it returned {answer!r:.40}, and not a summary")
    return answer.strip()


def _failed(error: Exception) -> str:
    logging.getLogger("satchel").warning("The summarizer failed, so the brief serves alone: %r", error)
    return ""
