"""A few random conversations. tests/e2e/test_window_properties.py draws many more."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support.histories import FORMATS, Conversation, size
from support.random_talks import check_random_talks, play, turn

from satchel import Window, WindowError

every_format = pytest.mark.parametrize("format", FORMATS)


@every_format
def test_every_view_is_valid_and_any_process_gives_it(format):
    check_random_talks(format, 10)


@every_format
@settings(max_examples=15, phases=[Phase.generate])
@given(steps=st.lists(turn, min_size=1, max_size=10), budget=st.integers(1, 1500))
def test_any_budget_gives_a_valid_view_or_a_clear_error(format, steps, budget):
    talk = Conversation(format)
    for entry in steps:
        play(talk, *entry)
    window = Window(budget)
    try:
        view = talk.fit(window)
    except WindowError as error:
        assert budget < 900
        assert f"The budget is {budget:,} tokens" in str(error)
    else:
        assert size(view) <= window.stats.tokens <= budget
