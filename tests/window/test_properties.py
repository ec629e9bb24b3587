"""A few random conversations. tests/e2e/test_window_properties.py draws many more."""

from random import Random

import pytest
from support.histories import FORMATS, Conversation, size
from support.random_talks import check_random_talks, play, random_turn

from satchel import Window, WindowError

every_format = pytest.mark.parametrize("format", FORMATS)


@every_format
def test_every_view_is_valid_and_any_process_gives_it(format):
    check_random_talks(format, 10)


@every_format
@pytest.mark.parametrize("budget", [1, 40, 150, 300, 450, 700, 900, 1500])
def test_any_budget_gives_a_valid_view_or_a_clear_error(format, budget):
    talk, random = Conversation(format), Random(f"{format} {budget}")
    for _ in range(random.randint(1, 10)):
        play(talk, *random_turn(random))
    window = Window(budget)
    try:
        view = talk.fit(window)
    except WindowError as error:
        assert budget < 900
        assert f"The budget is {budget:,} tokens" in str(error)
    else:
        assert size(view) <= window.stats.tokens <= budget
