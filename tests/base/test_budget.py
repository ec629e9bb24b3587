import pytest

from satchel.base import tokens
from satchel.base.budget import Budget, Room


@pytest.mark.parametrize("text", ["a line of words\n" * 200, "one long line " * 200, "端数" * 2000])
@pytest.mark.parametrize("budget", [Budget(60), Budget(size=300), Budget(60, 150)])
def test_a_head_fits_and_says_how_to_go_on(text, budget):
    shown, _, closing = budget.head(text, "Ask for more.").rpartition("\n")
    assert budget.fits(f"{shown}\n{closing}") and closing == "[Cut here. Ask for more.]"
    assert shown and text.startswith(shown) and (not text.isascii() or text[len(shown)].isspace())


def test_a_text_that_fits_is_not_cut():
    assert Budget(60).head("short", "Ask for more.") == "short"


def test_a_part_replaces_the_one_with_its_key_only_if_it_fits():
    room = Room(Budget(size=20))
    assert room.take("a", "123456789") and room.take("b", "1234")
    assert room.take("a", "12345678901234") and not room.take("b", "12345") and not room.take("c", "")


def test_a_share_holds_room_back():
    text = "word " * 30
    room = Room(Budget(2 * tokens.count(text) + 2))
    assert room.take(1, text, 0.6) and not room.take(2, text, 0.6) and room.take(2, text)
