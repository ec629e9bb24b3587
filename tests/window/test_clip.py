import re

from hypothesis import given
from hypothesis import strategies as st

from satchel.window.compaction.clip import clip


def test_it_keeps_the_opening_the_errors_and_the_end():
    lines = [f"step {number}" for number in range(1, 5001)]
    lines[2000], lines[3000] = "src/a.c:4: error: no such type", "FAILED tests/test_a.py::test_total"
    short = clip("\n".join(lines), 1000, "e7")
    assert short.startswith("step 1\n") and short.endswith("\nstep 5000")
    assert lines[2000] in short and lines[3000] in short
    before, first, last, after = re.search(r"(\d+)\n.*lines (\d+)-(\d+)(?s:.*)end:]\nstep (\d+)", short).groups()
    assert (int(before) + 1, int(last) + 1) == (int(first), int(after))


@given(st.lists(st.sampled_from(["ok", "", "ValueError: x", "é" * 700]), max_size=200), st.integers(250, 3000))
def test_it_keeps_to_its_limit(lines, limit):
    text = "\n".join(f"{line}{number}" for number, line in enumerate(lines))
    short = clip(text, limit, "`satchel recall 7655bedd:e41`")
    assert len(short) <= limit
    assert short == text if len(text) <= limit else "7655bedd:e41" in short and short[:40] == text[:40]
