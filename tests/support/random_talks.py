"""Random conversations and budgets, judged by the providers' rules."""

import json
from random import Random

from support.histories import Conversation, filler, flat, restarted, size, text_of

from satchel import Window, WindowError

BY_HAND = ["compact", "rewind", "from", "to", "edit", "drop", "pin", "restart", "record"]


class Patient(Conversation):
    """Large turns can refill a small window again and again. That is an error once, and then it goes on."""

    def fit(self, window=None):
        try:
            return super().fit(window)
        except WindowError as error:
            assert "refilled at once" in str(error)
            return super().fit(window)


def random_turn(random):
    outputs = random.choices([0, 2, 20, 20, 90], k=random.randint(0, 3))
    return "turn", outputs, random.choice([1, 4, 12]), random.choice([0, 1, 8])


def random_step(random, by_hand):
    if by_hand and random.random() < 0.35:
        return random.choice(BY_HAND), random.randint(0, 9)
    return ("user", random.choice([1, 10])) if random.random() < 0.15 else random_turn(random)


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
    for seed in range(examples):
        random = Random(f"{format} {seed}")
        steps = [random_step(random, by_hand=seed % 3) for _ in range(random.randint(4, 11))]
        budget = random.randint(1300, 2000)
        try:
            check_talk(format, steps, budget)
        except Exception as error:
            error.add_note(f"check_talk({format!r}, {steps}, {budget})")
            raise


def check_talk(format, steps, budget):
    talk = Patient(format, window=Window(budget))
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
