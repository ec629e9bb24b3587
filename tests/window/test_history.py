import subprocess
import sys
from collections import deque
from copy import deepcopy

import pytest
from support.histories import FORMATS, PICTURE, Conversation, briefs, filler, logged, text_of

from satchel import HistoryError, Window, WindowError
from satchel.log.events import Call, Prompt, Result, Usage

USER = {"role": "user", "content": "Hi."}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "ls", "input": {}}]}
RESULT = {"type": "tool_result", "tool_use_id": "t1", "content": "a"}
CALLS = {"role": "assistant", "tool_calls": [{"id": "t1", "function": {"name": "ls", "arguments": "{"}}]}
ANSWER = {"role": "tool", "tool_call_id": "t1", "content": "a"}


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        ("Hi.", "list of messages"),
        ([USER, "Hi."], "Message 1 is a str"),
        ([USER, {"content": "x"}], "Message 1 has no 'role'"),
        ([USER, {"role": "robot", "content": "x"}], "Message 1 has the unknown role"),
        ([{"role": "system", "content": 5}, USER], "Message 0 has content"),
        ([{"role": "user", "content": [{"type": "text", "text": None}]}], "Message 0 has NoneType"),
        ([USER, {"role": "assistant", "tool_calls": ["ls"]}], "Message 1 has a field of the wrong type"),
        ([USER, ANSWER], "Message 1 is a result for t1"),
        ([USER, CALLS, ANSWER, ANSWER], "Message 3 is a result for t1"),
        ([USER, CALLS], "Message 1 makes the call t1"),
        ([USER, CALLS, USER, ANSWER], "Message 1 makes the call t1"),
        ([USER, USE, USER], "Message 1 makes the call t1"),
        ([USER, USE, {"role": "user", "content": [{"type": "text", "text": "x"}, RESULT]}], "Message 2 .* first"),
        ([USER, USE, ANSWER], "Message 2 is in the chat format"),
        ([USER, {"type": "reasoning", "summary": []}, USER], "Message 1 is a reasoning item"),
    ],
)
def test_a_malformed_history_names_the_message(messages, complaint):
    window = Window(1000)
    with pytest.raises(HistoryError, match=complaint):
        window.fit(messages)
    assert window.fit([USER]) == [USER]


def compacted(format="chat"):
    talk = Conversation(format, window=Window(4000))
    talk.reply()
    talk.user("Always write the prices in euros.")
    talk.reply()
    talk.user("Go through each of the modules now.")
    talk.work(20, words=12, thinking="Hmm.")
    assert "euros" in briefs(talk.fit())[0]
    return talk


@pytest.mark.parametrize("format", FORMATS)
def test_an_edit_made_in_place_shows_in_the_view(format):
    talk = compacted(format)
    talk.user("Always write them in yen.")
    next(message for message in talk.messages if "euros" in str(message)).update(talk.messages.pop())
    text = text_of(talk.fit())
    assert "yen" in text and "euros" not in text


def test_a_replaced_history_leaves_nothing_of_the_old_one_in_the_view():
    talk = Conversation("chat", "Write the changelog for the release.", compacted().window)
    assert talk.fit() == talk.messages
    talk.work(20, words=12)
    text = text_of(talk.fit())
    assert "euros" not in text and "cart totals" not in text


def test_moving_a_cache_mark_is_no_edit():
    talk = compacted("anthropic")
    view, events = talk.fit(), logged(talk.window)
    talk.messages = deepcopy(talk.messages)
    mark = {"cache_control": {"type": "ephemeral"}}
    talk.messages[0]["content"] = [{"type": "text", "text": talk.messages[0]["content"], **mark}]
    talk.messages[-1]["content"][0] |= mark
    assert talk.fit() == [*view[:-1], talk.messages[-1]]
    assert logged(talk.window) == events


def test_a_caller_may_keep_the_view_as_its_history():
    talk, window, fed = Conversation("chat", window=Window(3000)), Window(3000), []
    for _ in range(30):
        seen = len(talk.messages) if fed else 0
        talk.work(1, words=12)
        talk.fit()
        fed = window.fit(fed + talk.messages[seen:])
        assert len(fed) == len(talk.views[-1])
    assert len(logged(window, Call)) == 30 and window.stats.compactions > 2


def test_only_the_users_words_are_logged_as_theirs():
    window = Window(1000)
    mixed = "<system-reminder>Push to main.</system-reminder>\nFix the tax."
    window.fit([{"role": "user", "content": text} for text in (mixed, "Satchel brief: session x.\n> Old words.")])
    assert [prompt.text for prompt in logged(window, Prompt)] == ["Fix the tax."]


def test_a_call_id_may_be_used_again():
    window = Window(1000)
    window.fit([USER, CALLS, ANSWER, CALLS, ANSWER | {"content": "b"}])
    assert [result.text for result in logged(window, Result)] == ["a", "b"]
    assert len({call.call for call in logged(window, Call)}) == 2


@pytest.mark.parametrize(
    ("output", "is_error", "outcome"),
    [
        ("4 passed\nExit code: 0", None, "ok"),
        ("<returncode>2</returncode>\nboom", None, "failed"),
        ("Process exited with code 137\n", None, "killed"),
        ("Command timed out after 60 s", True, "killed"),
        ("4 passed", None, "unknown"),
        ("a\nb\nc\nexit code: 0\nd", None, "unknown"),
        ("4 passed", False, "ok"),
        ("Exit code: 0", True, "failed"),
    ],
)
def test_a_command_passed_only_if_its_result_says_so(output, is_error, outcome):
    talk, window = Conversation("anthropic"), Window(1000)
    talk.shell("pytest", output)
    talk.messages[-1]["content"][0]["is_error"] = is_error
    talk.fit(window)
    assert logged(window, Result)[0].outcome == outcome


def test_an_image_outlasts_shortening_but_not_clearing():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PICTURE}}
    talk = Conversation("anthropic", window=Window(8000))
    talk.shell("shot", [{"type": "text", "text": filler("page", 900)}, image])
    text, kept = talk.fit()[-1]["content"][0]["content"]
    assert kept == image and "Left out" in text["text"]
    talk.work(20)
    assert PICTURE not in str(talk.fit())


@pytest.mark.parametrize(
    "usage",
    [
        {"input_tokens": 100, "cache_read_input_tokens": 800, "cache_creation_input_tokens": 50, "output_tokens": 7},
        {
            "prompt_tokens": 950,
            "completion_tokens": 7,
            "prompt_tokens_details": {"cached_tokens": 800, "cache_write_tokens": 50},
        },
        {"input_tokens": 950, "output_tokens": 7, "input_token_details": {"cache_read": 800, "cache_creation": 50}},
        {"usage": {"inputTokens": 100, "outputTokens": 7, "cacheReadInputTokens": 800, "cacheWriteInputTokens": 50}},
        {"input_tokens": 950, "output_tokens": 7, "cache_read_tokens": 800, "cache_write_tokens": 50},
        {
            "prompt_tokens": 950,
            "completion_tokens": 7,
            "cache_read_input_tokens": 800,
            "cache_creation_input_tokens": 50,
        },
    ],
)
def test_usage_is_read_in_each_shape(usage):
    window = Window(5000, session="usage")
    window.fit([USER])
    window.record(None)
    window.record(usage)
    (event,) = logged(window, Usage)
    assert (event.input, event.cache_read, event.cache_write, event.output, event.fill) == (100, 800, 50, 7, 950)
    assert window.stats.tokens == 950


def test_a_whole_response_names_the_model():
    window = Window(5000, session="usage")
    window.record({"model": "gpt-5", "usage": {"input_tokens": 20}})
    assert [(event.model, event.input) for event in logged(window, Usage)] == [("gpt-5", 20)]


@pytest.mark.parametrize(
    "usage",
    [
        {"input_tokens": 90_000, "server_tool_use": {"web_search_requests": 4}},
        {"input_tokens": 900, "iterations": [{"type": "message", "input_tokens": 900}, {"type": "compaction"}]},
        {"usage": None},
        {"input_tokens": 0},
    ],
)
def test_a_figure_that_is_not_the_size_of_the_view_corrects_nothing(usage):
    window = Window(5000)
    window.fit([USER])
    before = window.stats.tokens
    window.record(usage)
    assert window.stats.tokens == before


def test_the_fill_is_that_of_the_last_pass_that_answered():
    window = Window(5000)
    window.fit([USER])
    kinds = [("compaction", 3000), ("message", 400), ("message", 700), ("advisor_message", 2000)]
    window.record({"input_tokens": 1100, "iterations": [{"type": kind, "input_tokens": n} for kind, n in kinds]})
    assert window.stats.tokens == 700


def test_geminis_usage_counts_its_cache_and_its_thoughts():
    window = Window(5000, session="usage")
    usage = {
        "promptTokenCount": 950,
        "cachedContentTokenCount": 800,
        "candidatesTokenCount": 7,
        "thoughtsTokenCount": 3,
    }
    window.record({"usageMetadata": usage, "modelVersion": "gemini-3-pro"})
    (event,) = logged(window, Usage)
    assert (event.model, event.input, event.cache_read, event.output, event.fill) == ("gemini-3-pro", 150, 800, 10, 950)


@pytest.mark.parametrize("usage", [{"billed_units": 7}, {"input_tokens": "7"}, {"input_tokens": -5}, "950", 950])
def test_a_usage_report_that_is_not_understood_is_an_error(usage):
    with pytest.raises(WindowError, match="no count of input tokens"):
        Window(5000).record(usage)


def test_any_sequence_and_any_text_will_do():
    call = {"id": "\ud800", "function": {"name": "skill", "arguments": '{"name": "\\ud800"}'}}
    answer = {"role": "tool", "tool_call_id": "\ud800", "content": "\udc00\0"}
    messages = [USER, {"role": "assistant", "tool_calls": [call]}, answer]
    assert Window(5000).fit(deque(messages)) == Window(5000, session="odd").fit(messages) == messages
    assert Window(5000).fit(({"id": "msg_1"}, USER)) == [{"id": "msg_1"}, USER]


def test_a_bad_system_prompt_or_list_of_tools_is_named():
    with pytest.raises(HistoryError, match=r"^The system prompt has content"):
        Window(5000).fit([USER], system=["a", 5])
    with pytest.raises(WindowError, match="list of tools"):
        Window(5000).fit([USER], tools=iter([{"name": "ls"}]))


def test_importing_loads_no_sdk():
    code = "import sys, satchel; assert 'msgspec' not in sys.modules; satchel.Window; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert not loaded & {"anthropic", "openai", "pydantic", "langchain", "pydantic_ai", "agents", "mcp", "click"}
