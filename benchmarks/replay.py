"""Replaying real agent runs through a way of managing context, and pricing every request.

Before each model turn an arm is given the history so far, in OpenAI Chat form, and returns what it would send.

  bill      input cost against the raw run: a prefix equal to the last request's costs 0.1, the rest 1.25
  over      share of requests above the budget (o200k tokens of text and arguments, plus 4 a message)
  invalid   share of requests with a tool call and its result apart
  intact    share of requests that hold the system prompt, the user's task and the last two turns
  names     of the identifiers that the next turn uses and the history holds, the share still sent
  recalled  of up to five identifiers a run that left the window, the share that recall finds with its surroundings
"""

import gzip
import json
import re
from collections import Counter
from functools import cache

from satchel.base import tokens

CACHE_READ, CACHE_WRITE = 0.1, 1.25
WORD = re.compile(r"[A-Za-z0-9_][\w.\-]{4,}\w")
CODE_LIKE = re.compile(r"[a-z][A-Z]|_|\w\.[a-z]{1,4}$|^(?=.*\d)[0-9a-f]{7,40}$")


def load(folder):
    return [json.loads(gzip.decompress(path.read_bytes())) for path in sorted(folder.glob("*.json.gz"))]


def as_sent(run):
    """Keys that begin with x_ hold what the provider reported."""
    return [{key: value for key, value in m.items() if not key.startswith("x_")} for m in run["messages"]]


def text_of(message):
    content = message.get("content") or ""
    parts = [content] if isinstance(content, str) else [part.get("text", "") for part in content]
    return "\n".join(parts + [call["function"]["arguments"] for call in message.get("tool_calls") or []])


@cache
def count(text):
    return tokens.count(text) + 4


@cache
def names(text):
    return {word for word in WORD.findall(text) if len(word) < 80 and CODE_LIKE.search(word)}


@cache
def squeeze(text):
    """Fold white space and drop quote marks, so that layout does not count."""
    return " ".join(text.replace(">", " ").split())


def is_valid(messages):
    waiting = set()
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                return False
            waiting.remove(message["tool_call_id"])
        elif waiting:
            return False
        else:
            waiting = {call["id"] for call in message.get("tool_calls") or []}
    return not waiting


def is_intact(sent, texts, history):
    """A tool result may be shortened, but it keeps its place and its opening."""
    task = squeeze(text_of(next(m for m in history if m["role"] == "user")))
    results = {m["tool_call_id"]: text for m, text in zip(sent, texts, strict=True) if m["role"] == "tool"}
    replies, outputs = ([m for m in history if m["role"] == role][-2:] for role in ("assistant", "tool"))
    return (
        sent[0] == history[0]
        and any(task in squeeze(text) for text in texts)
        and all(m in sent for m in replies)
        and all(text_of(m)[:40] in results.get(m["tool_call_id"], "") for m in outputs)
    )


def surroundings(name, history):
    for text in (squeeze(text_of(m)) for m in history if name in text_of(m)):
        for match in re.finditer(re.escape(name), text):
            start, end = match.span()
            yield from {text[max(start - 8, 0) : end], text[start : end + 8]} - {name}


def recalled(recall, history, sent):
    gone = {name for m in history for name in names(text_of(m))} - {name for m in sent for name in names(text_of(m))}
    answers = {name: squeeze(recall(name)) for name in sorted(gone)[:: len(gone) // 5 + 1]}
    # An answer that only echoes the query does not count.
    found = [any(near in answer for near in surroundings(name, history)) for name, answer in answers.items()]
    return {"asked": len(found), "found": sum(found)}


def replay(messages, fit, budget):
    total, previous, texts, known, history = Counter(), [], [], set(), []
    for turn, message in enumerate(messages):
        used = names(text_of(message))
        if message["role"] == "assistant":
            history = messages[:turn]
            sent = fit(history)
            changed = (index for index, (new, old) in enumerate(zip(sent, previous, strict=False)) if new != old)
            same = next(changed, min(len(sent), len(previous)))
            texts = texts[:same] + [text_of(m) for m in sent[same:]]
            sizes = list(map(count, texts))
            needed = used & known
            total.update(
                requests=1,
                bill=CACHE_READ * sum(sizes[:same]) + CACHE_WRITE * sum(sizes[same:]),
                over=int(sum(sizes) > budget),
                invalid=int(not is_valid(sent)),
                intact=int(is_intact(sent, texts, history)),
                needed=len(needed),
                kept=sum(any(name in names(text) for text in reversed(texts)) for name in needed),
            )
            previous = list(sent)
        known |= used
    if window := getattr(fit, "__self__", None):
        total.update(recalled(window.recall, history, previous))
    return total


def score(runs, arm, budget):
    """An arm takes a budget and returns the function that fits one run. Its bill is in token prices."""
    total = sum((replay(run, arm(budget), budget) for run in runs), Counter())
    row = {"bill": total["bill"], **{key: total[key] / total["requests"] for key in ("over", "invalid", "intact")}}
    row["names"] = total["kept"] / total["needed"]
    return row | ({"recalled": total["found"] / total["asked"]} if total["asked"] else {})
