from pathlib import Path

import pytest
from msgspec.structs import replace
from support.histories import FORMATS, Conversation, briefs, logged, text_of

from satchel import Window, WindowError
from satchel.base.project import find_project
from satchel.log.events import Prompt, Result
from satchel.window.tracking.journal import open_thread

KEY = "ghp_" + "a1B2" * 9


def test_by_default_nothing_is_written(home):
    talk = Conversation("chat", window=Window(3000))
    talk.work(20, words=12)
    assert briefs(talk.fit())
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("format", FORMATS)
def test_a_restart_gives_the_same_view(repo, format):
    talk = Conversation(format, window=Window(3000, session="nightly"))
    talk.work(12, words=12, thinking="Hmm.")
    talk.shell("cat big", "row\n" * 5000)
    view, events = talk.fit(), logged(talk.window)
    talk.window.close()
    with Window(3000, session="nightly") as talk.window:
        assert briefs(view) and talk.fit() == view
        assert logged(talk.window) == events


def test_a_session_shows_on_the_command_line(repo, satchel):
    with Window(3000, session="nightly") as window:
        talk = Conversation("chat", window=window)
        talk.shell("pytest", "KeyError: 'vat_rate'\nExit code: 1")
        window.record({"prompt_tokens": 120, "completion_tokens": 9}, model="gpt-5")
        talk.fit()
    assert "nightly" in satchel("sessions").stdout
    assert "> Fix the cart totals. Never use Decimal." in satchel("brief").stdout
    assert "KeyError" in satchel("recall", "vat_rate").stdout


def test_secrets_stay_in_the_request_and_out_of_the_log(repo):
    talk = Conversation("anthropic", f"Deploy with {KEY}.", Window(3000, session="keys"))
    talk.reply()
    talk.user("Now look through all of the modules.")
    talk.work(15, words=12, thinking="Hmm.")
    assert KEY in briefs(talk.fit())[0]
    assert KEY.encode() not in find_project().log_path.read_bytes()
    view, talk.window = talk.fit(), Window(3000, session="keys")
    assert talk.fit() == view
    assert KEY in talk.window.recall("e1") and KEY in talk.window.recall("Deploy with")


def test_a_lost_history_is_rebuilt_from_the_log(repo):
    talk = Conversation("chat", window=Window(20_000, session="crash"))
    talk.window.pin("style", "Tabs, not spaces.")
    talk.shell("./migrate.sh", "never seen")
    talk.window.track(talk.messages[:-1])

    window = Window(20_000, session="crash")
    messages = window.resume()
    text = text_of(window.fit([*messages, {"role": "user", "content": "Go on."}]))
    assert all(part in text for part in ("Never use Decimal", "`./migrate.sh` (no result seen", "Tabs, not"))
    assert [(event.text[:6], event.undone) for event in logged(window, Prompt)] == [
        ("Fix th", False),
        ("Go on.", False),
    ]
    assert Window(20_000, session="new").resume() == []


def test_a_compacted_session_can_be_asked_about_before_its_history_is_back():
    talk = Conversation("chat", window=Window(3000, session="lost"))
    talk.reply()
    talk.user("Now go through all of the modules.")
    talk.work(15, words=12)
    window = Window(3000, session="lost")
    assert window.stats.compactions and window.stats.tokens == 0
    assert "Now go through all" in text_of(window.fit(window.resume()))


def test_a_result_that_the_caller_logged_is_kept():
    thread = open_thread("agent", Path.cwd())
    talk = Conversation("chat", window=(window := Window(5000, session=thread)))
    talk.shell("sleep 99", "stopped")
    window.track(talk.messages[:-1])
    call = talk.messages[-1]["tool_call_id"]
    thread.log.append(thread.session, [Result(call=call, key=f"result:{call}", outcome="killed")])
    talk.fit()
    assert [event.outcome for event in logged(window, Result)] == ["killed"]


def test_a_subagent_has_a_thread_of_its_own():
    thread = open_thread("agent", Path.cwd())
    main = Conversation("chat", window=Window(3000, session=thread))
    main.work(1)
    child = Conversation("chat", "Find every caller of total().", Window(3000, session=replace(thread, agent="a1")))
    child.work(20, words=12)
    assert briefs(child.fit()) and "Decimal" not in text_of(child.fit())
    assert main.fit() == main.messages
    assert [event.text[:7] for event in logged(main.window, Prompt)] == ["Fix the"]


def test_two_windows_never_mix_under_one_name(repo):
    history = [{"role": "user", "content": "The alpha job."}]
    with Window(8000, session="nightly") as first, Window(8000, session="nightly") as second:
        first.fit(history)
        with pytest.raises(WindowError, match="Another Window"):
            second.fit([{"role": "user", "content": "The beta job."}])
        first.fit([*history, {"role": "assistant", "content": "Done."}, {"role": "user", "content": "Go on."}])
        first.rewind(first.checkpoints()[1])
        opening = str(first.resume())
    assert "alpha" in opening
    assert "beta" not in opening


def test_recall_does_not_reach_another_conversation():
    ann, bob = Window(8000, session="support-1041"), Window(8000, session="support-2077")
    ann.fit([{"role": "user", "content": "My diagnosis is asthma."}])
    bob.fit([{"role": "user", "content": "Hello."}])
    assert "asthma" not in bob.recall("support-1041:e1")
    assert "1041" not in bob.recall("support:e1")
    assert "Hello." in bob.recall("support-2077:e1")
