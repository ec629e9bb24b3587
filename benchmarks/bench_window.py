"""What Window costs a turn, and what it bills and keeps on real agent runs, beside the usual cures."""

import itertools
import json
import os
import time
from collections import defaultdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import mean, median, quantiles
from unittest.mock import patch

import replay
from measure import arguments, report
from replay import count, text_of

from satchel import Window
from satchel.base import tokens
from satchel.base.text import read_text
from satchel.gauge.fill.timeline import main_thread, timeline
from satchel.history.ingest import catch_up
from satchel.history.sessions import identify
from satchel.log.store import Log

BUDGET = 24_000
TARGETS = {
    "bill": {"at_most": 0.67},
    "over": {"at_most": 0},
    "invalid": {"at_most": 0},
    "intact": {"at_least": 1},
    "names": {"at_least": 0.985},
    "recalled": {"at_least": 1},
}
SUMMARY = "The agent explored the repository and began a fix. " * 40


def raw(budget):
    return list


def hide_old_results(budget):
    """All but the last ten, as in "The Complexity Trap". It has no budget."""

    def fit(history):
        old = set([index for index, message in enumerate(history) if message["role"] == "tool"][:-10])
        return [m | {"content": "(output omitted)"} if index in old else m for index, m in enumerate(history)]

    return fit


def sliding(budget):
    """Keep the system prompt and the task, and drop the oldest turns until the rest fits."""

    def fit(history):
        size, start = sum(count(text_of(message)) for message in history), 2
        while start < len(history) and (size > budget or history[start]["role"] == "tool"):
            size, start = size - count(text_of(history[start])), start + 1
        return history[:2] + history[start:]

    return fit


def window(budget):
    return Window(budget).fit


class Afresh:
    """A Window for each request, with no state, as a service would make it."""

    def __init__(self, budget):
        self.budget = budget

    def fit(self, history):
        window = Window(self.budget)
        self.recall = window.recall
        return window.fit(history)


def window_afresh(budget):
    return Afresh(budget).fit


def window_without_names(budget):
    fit = Window(budget).fit

    def without(history):
        with patch("satchel.window.briefing.names.index", return_value=""):
            return fit(history)

    return without


class LangChain:
    """Its messages, found again as the very dicts that they came from, and counted as the replay counts."""

    def __init__(self):
        self.messages, self.originals = [], {}

    def extend(self, history):
        from langchain_core.messages import convert_to_messages

        for original in history[len(self.originals) :]:
            (message,) = convert_to_messages([original])
            message.id = str(len(self.originals))
            self.originals[message.id] = original
            self.messages.append(message)

    def dicts(self, messages):
        return [self.originals.get(message.id) or {"role": "user", "content": message.text} for message in messages]

    def count(self, messages):
        return sum(count(text_of(message)) for message in self.dicts(messages))


def langchain_trim_messages(budget):
    from langchain_core.messages import trim_messages

    run = LangChain()

    def fit(history):
        run.extend(history)
        options = {"token_counter": run.count, "include_system": True, "start_on": ("human", "ai")}
        return run.dicts(trim_messages(run.messages, max_tokens=budget, **options))

    return fit


def langchain_context_editing(budget):
    from langchain.agents.middleware import ClearToolUsesEdit

    run, edit = LangChain(), ClearToolUsesEdit(trigger=budget * 4 // 5)

    def as_dicts(messages):
        pairs = zip(run.dicts(messages), messages, strict=True)
        return [m | {"content": new.content} if new.content == edit.placeholder else m for m, new in pairs]

    def fit(history):
        run.extend(history)
        edited = list(run.messages)  # ContextEditingMiddleware edits a copy for each request
        edit.apply(edited, count_tokens=lambda messages: sum(count(text_of(m)) for m in as_dicts(messages)))
        return as_dicts(edited)

    return fit


def langchain_summarization(budget):
    from langchain.agents.middleware import SummarizationMiddleware
    from langchain_core.language_models import FakeListChatModel

    run, model = LangChain(), FakeListChatModel(responses=[SUMMARY])
    middleware = SummarizationMiddleware(model, trigger=("tokens", budget * 4 // 5), token_counter=run.count)

    def fit(history):
        run.extend(history)
        system, *rest = run.messages  # an agent keeps its system prompt outside its state
        if update := middleware.before_model({"messages": rest}, None):
            run.messages = [system, *update["messages"][1:]]
        return run.dicts(run.messages)

    return fit


def turns():
    """Reads of Python's own source, as long as the real runs' turns: about 1,100 characters a message."""
    source = "".join(read_text(path) for path in sorted(Path(os.__file__).parent.glob("*.py")))
    for number in itertools.count():
        text = source[number * 2100 % (len(source) - 2100) :][:2100]
        arguments = json.dumps({"command": f"sed -n {number},{number + 40}p shop/cart_{number % 50}.py"})
        call = {"id": f"c{number}", "type": "function", "function": {"name": "bash", "arguments": arguments}}
        yield [
            {"role": "assistant", "content": text[:900], "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": text[900:]},
        ]


def long_history(length):
    more = turns()
    history = [{"role": "system", "content": "You fix bugs."}, {"role": "user", "content": "Totals are off."}]
    return history + [message for turn in itertools.islice(more, length) for message in turn], more


def cost_of_a_turn(budget=100_000, lengths=(300, 3000)):
    """200 more turns at each length, side by side. The mean takes in their compactions too."""
    runs = {length: (*long_history(length), Window(budget)) for length in lengths}
    added = defaultdict(list)
    for _ in range(201):
        for length, (history, more, window) in runs.items():
            history.extend(next(more))
            added[length].append(cpu_time(partial(window.fit, history)))
    short, long = (added[length][1:] for length in lengths)
    label = f"one more turn at {lengths[1]:,} turns / at {lengths[0]:,}"
    report(f"{label}: median", median(long) / median(short), at_most=1.5)
    report(f"{label}: mean", mean(long) / mean(short), at_most=1.5)
    report("one more turn: median, ms", median(long) * 1000)
    for length, (history, _, window) in runs.items():
        texts = [text_of(message) for message in history]
        counting = cpu_time(partial(list, map(tokens.count, texts)))
        for way, state in (("with no state", None), ("with its state", window.state)):
            seconds = cpu_time(partial(Window(budget, state=state).fit, history))
            report(f"a fresh Window on {length + 201:,} turns {way}, ms", seconds * 1000)
            report("  over counting their tokens", seconds / counting)
    report("one more turn / counting the longer history", median(long) / counting, at_most=0.1)


def planted_rules(seeds=12):
    """The conformance kit's random sessions, with a build's output after each of the user's messages."""
    from compaction_kit.corpus import build_random_session

    kept = []
    for seed in range(seeds):
        (session, canaries), history, window = build_random_session(seed), [], Window(8000)
        for number, turn in enumerate(session.turns):
            history.append({"role": turn.role, "content": turn.text})
            if turn.role == "user":
                call = {"id": f"c{number}", "function": {"name": "bash", "arguments": '{"command": "make"}'}}
                output = "\n".join(f"cc -c src/unit_{number}_{line}.c" for line in range(60))
                history.append({"role": "assistant", "content": None, "tool_calls": [call]})
                history.append({"role": "tool", "tool_call_id": call["id"], "content": output})
                view = window.fit(history)
        text = "\n".join(map(text_of, view))
        kept += [canary.content in text for canary in canaries]
    report(f"planted rules that survive, of {len(kept)}, budget 8,000", mean(kept), at_least=1)


def cpu_time(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def counting_error(runs):
    """The provider's count of each request over Window's, alone and with `record` called after each reply."""
    ratios = defaultdict(list)
    for run in runs:
        messages, window = replay.as_sent(run), Window(10**7, result_limit=10**7)
        for index, message in enumerate(run["messages"]):
            if reported := message.get("x_prompt_tokens"):
                window.fit(messages[:index])
                stats = window.stats
                ratios[run["model"], "alone"].append(reported / sum(stats.kinds.values()))
                ratios[run["model"], "with record"].append(reported / stats.tokens)
                window.record({"prompt_tokens": reported})
    for (model, way), found in sorted(ratios.items()):
        low, *_, high = quantiles(found, n=100)
        print(f"{model}, {len(found):,} requests, {way}: {median(found):.2f} (98% within {low:.2f} to {high:.2f})")


def counting_error_in_sessions(folder):
    """A prompt's growth over Window's count, where one large tool result and no reasoning came between two requests."""
    ratios = defaultdict(list)
    for path in sorted(folder.glob("claude-code/*")):
        with Log() as log:
            events = main_thread(log.events(catch_up(log, identify(path)[0])))
        texts = {event.number: event.text for event in events if event.size == len(event.text)}
        for request in timeline(events).requests:
            if request.jump > 2000 and sorted(item.kind for item in request.added) == ["calls", "results"]:
                call, result = (tokens.count(texts.get(item.number, "")) for item in request.added)
                if result > 1000 and result > 10 * call:
                    ratios[request.usage.model].append(request.jump / (call + result))
    for model, found in sorted(ratios.items()):
        if len(found) >= 5:
            print(f"{model}, {len(found)} large results, alone: {median(found):.2f}")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--budgets", type=int, nargs="+", default=[BUDGET])
    parser.add_argument("--afresh", action="store_true", help="also replay with a Window for each request (minutes)")
    options = parser.parse_args()
    cost_of_a_turn()
    planted_rules()
    runs = replay.load(options.data / "trajectories") if options.data else []
    if not runs:
        print("Skipped the replay: it needs --data, with a folder `trajectories`.")
        return
    counting_error(runs)
    counting_error_in_sessions(options.data / "transcripts")
    runs = [replay.as_sent(run) for run in runs]
    arms = [raw, hide_old_results, sliding, window, window_without_names]
    if find_spec("langchain"):
        arms += [langchain_trim_messages, langchain_context_editing, langchain_summarization]
    else:
        print("Skipped the LangChain arms: langchain is not installed.")
    for budget in options.budgets:
        rows = {arm.__name__: replay.score(runs, arm, budget) for arm in [*arms, *[window_afresh] * options.afresh]}
        whole = rows["raw"]["bill"]
        print(f"\n{f'{len(runs)} runs, budget {budget:,}':30}", *(f"{name:>8}" for name in TARGETS))
        for name, row in rows.items():
            row["bill"] /= whole
            print(f"{name:30}", *(f"{value:8.3f}" for value in row.values()), flush=True)
        for name, target in TARGETS.items() if budget == BUDGET else ():
            for arm in rows.keys() & {"window", "window_afresh"}:
                report(f"{arm}: {name}", rows[arm].get(name, 1), **target)


if __name__ == "__main__":
    main()
