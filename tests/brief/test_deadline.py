import json
import subprocess
import sys

import pytest
from support.reading import quoted
from support.repos import commit

from satchel.base.project import find_project
from satchel.brief.render import DEFAULT_BUDGET, render
from satchel.brief.snapshot import take_snapshot
from satchel.history.sessions import identify, open_session
from satchel.hooks import last_resort


def test_slow_parts_are_dropped_near_the_deadline_and_named(story, repo, satchel):
    commit(repo, {"cart.py": "def total():\n    return 1\n"})
    story.prompt("Never use Decimal here.").edit("cart.py", "    return 0", "    return 1")
    satchel("note", "--evidence", "cart.py:2", "One is the total")
    with open_session(None) as (log, session):
        late, timely = (
            render(take_snapshot(log, session, root=repo, until=when), DEFAULT_BUDGET) for when in (0, 1e18)
        )
    assert "Left out for time: the working tree's state, whether cited code changed, symbols." in late
    assert "> Never use Decimal here." in late and "One is the total" in late and "(total)" not in late
    assert "Left out for time" not in timely and "(total)" in timely


def test_an_open_note_is_shown_or_counted_however_old(story, repo, brief):
    from satchel.history import notes

    story.prompt()
    for number in range(70):
        notes.add(f"Note number {number}", "finding", ["README.md:1"], repo)
    text = brief("--budget", "600")
    assert f"notes ({70 - text.count('Note number')})" in text


# The hook's own thread never gets on, and the deadline comes once the fallback is ready.
STUCK = """
import sys, threading, time
import satchel.cli.hook as hook, satchel.hooks.live as live, satchel.hooks.run as run
stuck, ready, prepare = threading.Event(), threading.Event(), run.HookRun.prepare_fallback
live.catch_up = lambda *_: (stuck.set(), threading.Event().wait())
run.HookRun.prepare_fallback = lambda self: (prepare(self), ready.set())
time.sleep = lambda seconds: (ready if seconds == hook.DEADLINE_SECONDS else stuck).wait()
hook.DEADLINE_SECONDS, sys.argv[1:] = 1000, ["hook", "claude"]
hook.main()
"""
BROKEN = """
import sys, satchel.cli.hook as hook, satchel.brief.render as render
render.render = None
hook.DEADLINE_SECONDS, sys.argv[1:] = 1000, ["hook", "claude"]
hook.main()
"""


@pytest.mark.parametrize("trouble", [STUCK, BROKEN], ids=["deadline", "fault"])
def test_the_users_words_arrive_whatever_becomes_of_the_hook(story, repo, brief, trouble):
    story.prompt("Never use Decimal here.").say("Ok.")
    brief()
    story.prompt("Now add the refunds page.")
    event = {"session_id": story.path.stem, "transcript_path": str(story.path), "cwd": str(repo)}
    event |= {"hook_event_name": "SessionStart", "source": "compact"}
    done = subprocess.run(
        [sys.executable, "-c", trouble], input=json.dumps(event), capture_output=True, text=True, timeout=120
    )
    text = json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
    assert text.startswith("Satchel brief: session aaaaaaaa. Only the user's words")
    ref = "not logged yet" if trouble is STUCK else "e4"
    assert quoted(text) == f"> Now add the refunds page. [{ref}]\n> Never use Decimal here. [e2]"


@pytest.mark.parametrize(("until", "found"), [(0, 1), (float("inf"), 30)])
def test_a_long_transcript_is_read_from_its_end(story, repo, monkeypatch, until, found):
    for number in range(30):
        story.say("Filler. " * 150).prompt(f"Rename the helper number {number}, with key sk-ant-api03-{'aB3x' * 12}.")
    story.say("Filler. " * 500).say("Filler. " * 500)
    monkeypatch.setattr(last_resort, "_PART_BYTES", 1000)
    text = last_resort.words_brief(identify(story.path)[0], find_project(repo).log_path, 9500, until)
    assert "## Now\n> Rename the helper number 29," in text and "aB3x" not in text
    assert text.count("Rename the helper") >= found and ("may be missing" in text) == (found == 1)
