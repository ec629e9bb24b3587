"""Many conversations, and many processes for each."""

import asyncio
import gzip
import json
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.histories import FORMATS, Conversation, briefs, restarted, text_of
from support.storage import STORED, holding

from satchel import Window
from satchel.base.project import find_project
from satchel.window.conversations import Conversations

KEY = "ghp_" + "a1B2" * 9


class Afresh(Conversation):
    """Each request is served by a new Window. With `stores`, it is handed the state of the last."""

    def __init__(self, format, stores, **options):
        self.stores, self.options = stores, options
        super().__init__(format, window=Window(3000, **options))

    def fit(self, window=None):
        state = json.loads(json.dumps(self.window.state)) if self.stores else None
        self.window = Window(3000, state=state, **self.options)
        return super().fit(window)


def serve(talk):
    talk.turn([("note", {"text": "The supervisor approved 500 euros.", "kind": "decision"}, "Noted.")])
    for number in range(7):
        talk.work(1, lines=50, words=12, thinking="Hmm.")
        talk.shell("pytest -q", f"{number + 1} failed\nExit code: 1")
        talk.reply(f"Part {number} is read.")
        talk.user(f"Now part {number + 1}.")
    return talk


@pytest.mark.parametrize("format", FORMATS)
def test_a_window_for_each_request_gives_the_bytes_of_one_that_lives_on(format):
    heard, afresh = [], []
    lasting = serve(Conversation(format, window=Window(3000, on_compaction=heard.append)))
    assert serve(Afresh(format, False, on_compaction=afresh.append)).views == lasting.views
    assert "500 euros" in briefs(lasting.views[-1])[0]
    assert [done.left for done in afresh] == [done.left for done in heard] != []


def test_the_state_carries_what_the_history_cannot():
    def run(make):
        asked = []
        talk = make(lambda prompt: asked.append(prompt) or f"Summary {len(asked)}.")
        talk.window.pin("tier", "A gold customer.")
        talk.window.note("Prefers e-mail.")
        talk.fit()
        talk.window.record({"input_tokens": 200})
        serve(talk).window.compact("refunds")
        talk.fit()
        talk.window.overflowed()
        talk.fit()
        return talk, asked

    lasting, asked = run(lambda summarizer: Conversation("anthropic", window=Window(3000, summarizer=summarizer)))
    stored, asked_again = run(lambda summarizer: Afresh("anthropic", True, summarizer=summarizer))
    assert (stored.views, asked_again) == (lasting.views, asked)
    assert all(part in briefs(stored.views[-3])[0] for part in ("gold customer", "Prefers e-mail.", "Summary"))
    assert len(json.dumps(stored.window.state)) < 1500


def test_a_state_may_be_behind_or_ahead_of_the_history():
    talk = Conversation("chat", window=Window(3000))
    talk.work(8, words=12)
    early, view, length = talk.window.state, talk.fit(), len(talk.messages)
    talk.work(12, words=12)
    assert talk.fit(Window(3000, state=early)) == talk.fit()
    assert Window(3000, state=talk.window.state).fit(talk.messages[:length]) == view


def test_a_state_gives_another_conversation_no_summary_and_no_note():
    ann = Conversation("chat", "I am Ann.", Window(3000, summarizer=lambda prompt: "Ann has asthma."))
    ann.window.note("Her asthma is mild.")
    ann.work(12, words=12)
    bob = Conversation("chat", "I am Bob.", restarted(ann.window))
    bob.work(12, words=12)
    assert "asthma" in text_of(ann.fit())
    assert "asthma" not in text_of(bob.fit()) + bob.window.recall("mild Ann") + json.dumps(bob.window.state)


@pytest.mark.parametrize("shared", ["session", "state", "nothing"])
def test_two_workers_take_turns(shared):
    options = {"session": "thread-7"} if shared == "session" else {}
    workers, talk = [Window(3000, **options), Window(3000, **options)], Conversation("anthropic")
    talk.window = workers[0]
    if shared != "nothing":
        talk.window.pin("tier", "A gold customer.")
    for number in range(16):
        last, talk.window = talk.window, workers[number % 3 % 2]
        if shared == "state":
            talk.window.state = last.state
        talk.work(1, words=12, thinking="Hmm.")
    assert talk.breaks() == talk.window.stats.compactions > 1
    assert ("gold customer" in briefs(talk.fit())[0]) == (shared != "nothing")
    assert "1 found" in talk.window.recall('"part1x0 line 7"')


def test_a_session_writes_no_secret_wherever_it_came_in(repo):
    talk = Conversation("chat", window=Window(3000, session="keys", summarizer=lambda prompt: f"It used {KEY}."))
    talk.window.pin("key", KEY)
    talk.window.note(f"The key is {KEY}.")
    talk.turn([("log_in", {"key": KEY}, f"Welcome, {KEY}")])
    talk.work(12, words=12)
    talk.window.compact(f"the key {KEY}")
    assert briefs(talk.fit())[0].count(KEY) >= 3 and KEY in talk.window.recall("Welcome")
    assert holding(KEY) == []


names = st.sampled_from(["support-1041", "support-2077", "support", "window", "support-", "s", "*", "%", ""])
queries = st.one_of(
    st.builds("{}:e{}".format, names, st.integers(0, 9)),
    st.builds("{}:e1-e{}".format, names, st.integers(1, 9)),
    st.builds("e{}".format, st.sampled_from([1, 2, 3, 4, 5, 1_000_001, 1_000_002])),
    st.sampled_from(["diagnosis", "Ann", "patient", '"my diagnosis"', "session:support-1041 diagnosis", "%", "a*"]),
)


@pytest.mark.parametrize("session", [None, "support"])
def test_no_query_reaches_another_conversation(session):
    """Through a Window or as an adapter asks, and even if a framework gives two conversations one name."""
    conversations = Conversations(8000, {"session": session})
    ann, bob = Conversation("chat", "I am Ann, and my diagnosis is asthma."), Conversation("chat", "Hello.")
    ann.turn([("note", {"text": "The patient has asthma."}, "Noted."), ("chart", {"patient": "Ann"}, "Asthma.")])
    ann.fit(conversations.get("1041").window)
    conversations.get("1041").window.pin("patient", "Ann has asthma.")
    bob.fit(conversations.get("2077").window)

    @settings(max_examples=40)
    @given(queries, st.booleans())
    def check(query, same_name):
        conversation = conversations.get("twice" if same_name and not session else "2077")
        if same_name and not session:
            assert "asthma" in conversation.run_tool(ann.messages, "recall", {"query": "diagnosis"})
            conversation.run_tool(ann.messages, "note", {"text": "Her asthma is mild."})
        answer = conversation.run_tool(bob.messages, "recall", {"query": query})
        assert "asthma" not in answer.lower() and ("1041" not in answer or "1041" in query)

    check()
    assert "Hello." in conversations.get("2077").window.recall("Hello")


def test_customers_who_write_the_same_words_share_no_pin():
    conversations, ann, hello = Conversations(8000, {}), object(), [{"role": "user", "content": "Hello."}]
    later = [*hello, {"role": "assistant", "content": "How can I help?"}, {"role": "user", "content": "A refund."}]

    def window(history, owner, stored=None):
        return conversations.identify(history, owner, stored, is_anyones=False).restore(stored)

    window(hello, ann).pin("patient", "Ann has asthma.")
    for history, other in [(hello, object()), (hello, None), (later, object())]:
        assert "asthma" not in json.dumps(window(history, other).state)
    conversations = Conversations(8000, {})
    bobs = window(hello, object())
    window(hello, ann).pin("patient", "Ann has asthma.")
    anns = window(later, ann).state
    assert "asthma" in json.dumps(anns) and "asthma" in json.dumps(window(later, object(), anns).state)
    assert "asthma" not in json.dumps(bobs.state) and window([*hello, later[1]], object()) is bobs


def test_afit_leaves_the_event_loop_free():
    counting, ticked = threading.Event(), threading.Event()

    def count(text):
        counting.set()
        assert ticked.wait(60)
        return len(text)

    async def tick():
        await asyncio.to_thread(counting.wait, 60)
        ticked.set()

    async def both():
        return (await asyncio.gather(Window(900, count_tokens=count).afit(messages), tick()))[0]

    messages = [{"role": "user", "content": "Hello."}]
    assert asyncio.run(both()) == messages


def test_a_fit_reads_only_what_is_new():
    counted = []
    talk = Conversation("chat", window=Window(10**6, count_tokens=lambda text: counted.append(text) or len(text)))
    talk.work(20)
    talk.fit()
    counted.clear()
    talk.shell("ls", "a.txt")
    talk.fit()
    assert counted == ["bash", '{"command": "ls"}', "a.txt"]


def test_an_edit_in_place_far_behind_the_view_is_noticed():
    talk = Conversation("chat")
    talk.turn([("ship", {"to": "Lyon"}, "Shipped.")])
    talk.work(300, lines=1)
    talk.window = Window(3000)
    assert "Lyon" in briefs(talk.fit())[0]
    talk.messages[2]["tool_calls"][0]["function"]["arguments"] = '{"to": "Nice"}'
    talk.work(4, lines=1)
    assert "Nice" in briefs(talk.views[-1])[0]


def test_a_session_that_format_1_stored_gives_the_view_that_it_gave(repo):
    stored, path = json.loads(gzip.decompress((STORED / "window-1.json.gz").read_bytes())), find_project().log_path
    path.parent.mkdir(parents=True)
    path.write_bytes(gzip.decompress((STORED / "window-1.db.gz").read_bytes()))
    talk = Conversation("anthropic", window=Window(3000, session="nightly"))
    talk.messages = stored["messages"]
    assert talk.fit() == stored["view"]
    talk.work(12, words=12, thinking="Hmm.")
    assert all(part in briefs(talk.fit())[0] for part in ("Tabs, not spaces.", "blue script", "in euros", "it drifts"))
    assert "part9x0 line 29" in talk.window.recall(stored["reference"])
