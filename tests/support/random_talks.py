"""Random conversations and budgets, judged by the providers' rules."""

import json

from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support.histories import Conversation, filler, flat, restarted, size, text_of

from satchel import Window

lines = st.sampled_from([0, 2, 20, 20, 90])
turn = st.tuples(st.just("turn"), st.lists(lines, max_size=3), st.sampled_from([1, 4, 12]), st.sampled_from([0, 1, 8]))
talking = st.one_of(*[turn.map(tuple) for _ in range(5)], st.tuples(st.just("user"), st.sampled_from([1, 10])))
by_hand = st.sampled_from(["compact", "rewind", "from", "to", "edit", "drop", "pin", "restart", "record"])
step = st.one_of(talking, talking.map(tuple), st.tuples(by_hand, st.integers(0, 9)))


def play(talk, kind, *details):
    window, label = talk.window, f"s{len(talk.messages)}"
    if kind == "turn":
        outputs, words, thinking = details
        calls = [("look_up", {"order": label}, filler(label, count)) for count in outputs]
        talk.turn(calls, filler("said", words), filler("thought", thinking))
        if not calls:
            talk.user(f"Request {label}.")
    elif kind == "user":
        talk.user(filler(label, details[0]))
    elif kind == "compact":
        window.compact("totals")
    elif kind == "pin":
        window.pin(f"rule {details[0]}", filler("rule", 3))
    elif kind == "restart":
        talk.window = restarted(window)
    elif kind == "record":
        window.record({"input_tokens": sum(window.stats.kinds.values()) * (100 + details[0]) // 100})
    else:
        change(talk, kind, details[0])


def change(talk, kind, choice):
    window = talk.window
    later = window.checkpoints()[1:]
    index = later[choice % len(later)].index if later else window.checkpoint()
    if kind == "rewind":
        window.rewind(index, "That led nowhere.")
    elif kind == "drop":
        del talk.messages[index:]
    elif kind == "edit" and later:
        talk.user(f"Edited at {len(talk.messages)}.")
        talk.messages[index] |= talk.messages.pop()
    elif kind != "edit":
        window.compact(**{"start" if kind == "from" else "end": index})
    if kind in ("rewind", "drop"):
        talk.user("Try it another way.")


def check_random_talks(format, examples):
    """Every view is valid and within the budget, and any process gives the same one."""

    @settings(max_examples=examples, phases=[Phase.generate])  # to shrink a failing conversation takes minutes
    @given(steps=st.lists(step, min_size=4, max_size=12), budget=st.integers(1300, 2000))
    def check(steps, budget):
        check_talk(format, steps, budget)

    check()


def check_talk(format, steps, budget):
    talk = Conversation(format, window=Window(budget))
    view = talk.fit()
    for kind, *details in steps:
        last, compactions = flat(view), talk.window.stats.compactions
        play(talk, kind, *details)
        given = json.dumps(talk.messages)
        view = talk.fit()  # which checks the providers' rules
        assert json.dumps(talk.messages) == given
        assert size(view) <= sum(talk.window.stats.kinds.values()) <= budget
        assert "Fix the cart totals. Never use Decimal." in text_of(view)
        if kind in ("turn", "user", "pin", "restart") and talk.window.stats.compactions == compactions:
            assert flat(view)[: len(last)] == last
    assert talk.fit(restarted(talk.window)) == view
    if {kind for kind, *_ in steps} <= {"turn", "user", "restart", "drop"}:
        assert talk.fit(Window(budget)) == view
