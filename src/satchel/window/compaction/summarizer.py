"""Calling the caller's summariser, sync or async, from sync or async code. A failure gives an empty summary."""

import inspect
import logging
from collections.abc import Awaitable, Callable

Summarizer = Callable[[str], str | Awaitable[str]]


def ask(summarizer: Summarizer, prompt: str) -> str:
    try:
        answer = summarizer(prompt)
        if inspect.isawaitable(answer):
            import asyncio
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(1) as pool:  # this thread may have a loop running already
                answer = pool.submit(asyncio.run, _wait(answer)).result()
        return _text(answer)
    except Exception as error:
        return _failed(error)


async def ask_async(summarizer: Summarizer, prompt: str) -> str:
    import asyncio

    try:
        answer = await asyncio.to_thread(summarizer, prompt)
        return _text(await answer if inspect.isawaitable(answer) else answer)
    except Exception as error:
        return _failed(error)


async def _wait(answer: Awaitable[str]) -> str:
    return await answer


def _text(answer: object) -> str:
    if not isinstance(answer, str):
        raise TypeError(f"it returned {type(answer).__name__}, not str")
    return answer.strip()


def _failed(error: Exception) -> str:
    logging.getLogger("satchel").warning("The summarizer failed, so the brief serves alone: %r", error)
    return ""
