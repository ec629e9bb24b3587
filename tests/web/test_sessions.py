import html
import re
import subprocess
import sys

import pytest
from starlette.testclient import TestClient

from satchel.base.project import find_project
from satchel.log.calls import make_call
from satchel.log.events import Branch, Compaction, Notice, Prompt, Reply, Result, Summary, Thought, Title, Usage
from satchel.log.store import Log
from satchel.web.app import build
from satchel.web.pages import Site

MARKUP = (
    '</title><script>alert("x")</script> ![a](http://127.0.0.1:9/a.png) [b](javascript:alert(1)) <http://b.example>'
)


@pytest.fixture
def logged(repo):
    """Logs events as a session, and returns its page's address."""

    def write(*events, name="one", folder=repo):
        path = find_project(folder).log_path
        with Log(path) as log:
            for event in events:
                event.time = event.time or 1_790_000_000
            log.append(log.start("satchel", name, str(folder)), events)
        return f"/sessions/{path.parent.name}/{name}"

    return write


def shell(name, command, output, code=0):
    result = Result(call=name, key=f"result:{name}", text=output, outcome="failed" if code else "ok", exit_code=code)
    return make_call(name, "shell", "shell", {"command": command}), result


def words(response):
    assert response.status_code == 200, response.text
    return " ".join(html.unescape(re.sub("<.*?>", " ", response.text, flags=re.DOTALL)).split())


def test_the_list_and_search_reach_this_project_or_all(client, logged, home):
    address = logged(
        Branch(text="tax"), Prompt(text="Round the cart totals"), Reply(text="Halves are rounded to even.")
    )
    (home / "blog").mkdir()
    logged(Prompt(text="Round the corners of photos"), name="two", folder=home / "blog")
    assert "cart totals" in (here := words(client.get("/sessions"))) and "photos" not in here
    assert "photos" in words(client.get("/sessions?in=everywhere"))
    assert "photos" not in words(client.get("/sessions?in=everywhere&branch=tax"))
    assert "Nothing matches" in words(client.get("/sessions?since=2030-01-01"))
    found = client.get("/sessions", params={"q": "how is a half rounded to even?", "speaker": "agent"}).text
    assert f'"{address}?e=3#e3"' in found and "<mark>rounded</mark>" in found
    assert "photos" in words(client.get("/sessions?q=corners&in=everywhere"))


def test_a_transcript_stays_text(client, logged):
    edit = make_call("e", MARKUP, "edit", {"path": MARKUP, "old": "a", "new": MARKUP})
    said = [kind(text=MARKUP) for kind in (Title, Branch, Prompt, Reply, Compaction, Summary, Thought)]
    address = logged(*said, edit, *shell("c", MARKUP, MARKUP))
    for url in ("/sessions", "/sessions?q=alert", f"{address}?seen=", *(f"{address}/e{n}" for n in range(1, 11))):
        text = client.get(url).text
        assert 'alert("x")' in html.unescape(re.sub("</?mark>", "", text))
        assert not re.search('<script>|<img|href="(?![/#])', text)


def test_an_edit_is_a_diff_and_the_fill_stands_beside_it(client, logged):
    edit = make_call("e", "edit", "edit", {"path": "cart.py", "old": "x = 1\ntotal = x", "new": "x = 1\ntotal = 2"})
    usage = Usage(request="r", fill=42_000, window=200_000)
    text = client.get(logged(Prompt(text="Fix it"), usage, edit, Result(call="e", key="result:e"))).text
    lines = re.findall(r'<span class="(|added|removed)">(.*)\n', text)
    assert lines == [("", " x = 1"), ("removed", "-total = x"), ("added", "+total = 2")]
    assert '<meter max="200000" value="42000"' in text


def test_a_reply_after_a_compaction_has_the_fill_after_it(client, logged):
    before, after = (Usage(request=str(fill), fill=fill) for fill in (150_000, 20_000))
    address = logged(Prompt(text="Go"), before, Compaction(), Reply(text="On"), Thought(), Thought(), after)
    assert re.findall(r'<meter max="\d+" value="(\d+)', client.get(address).text) == ["150000", "20000"]


def test_each_compaction_is_checked_against_what_had_happened_by_then(client, logged, satchel):
    claim = "All tests pass."
    address = logged(
        *(Prompt(text="Fix the cart"), *shell("a", "pytest", "1 failed", 1), Compaction(), Summary(text=claim)),
        *(*shell("b", "pytest", "1 passed"), Compaction(), Summary(text=claim)),
        Notice(text="Satchel brief: as it was given", source="satchel"),
    )
    opened = client.get(address)
    assert "Reading…" in words(opened)
    news = html.unescape(re.search('data-follow="(.*?)"', opened.text)[1])
    _, first, second = words(client.get(news)).rsplit("The summary e", 2)
    assert "would have given Satchel brief:" in first and "pytest" in first.rpartition("Corrections")[2]
    assert "as it was given Corrections None were found" in second
    assert "Reading…" not in words(client.get(address))
    satchel("forget", "one:e1")
    assert "Fix the cart" not in client.get(news).text


def test_every_event_has_a_link_and_a_long_session_comes_in_pages(client, logged):
    turns = [event for n in range(200) for event in (Prompt(text=f"Ask {n}."), *shell(f"c{n}", "ls", f"Out {n}."))]
    address = logged(*turns, Thought(text="Deep"), Reply(text="Aside", agent="sub1"), *shell("z", "ls", "x\n" * 5000))
    assert "Out 0." in (first := words(client.get(address))) and "Out 199." not in first
    assert re.search(r'<details open>(?:(?!</details>).)*id="e600"', client.get(f"{address}?e=600").text, re.DOTALL)
    assert "the agent's reasoning" in words(client.get(f"{address}?e=601"))
    assert "in a subagent" in words(client.get(f"{address}?e=602"))
    assert f'{address}/e604">All 5,000 lines' in client.get(f"{address}?page=99").text
    assert client.get(f"{address}/e604").text.count("x\n") >= 5000


def test_bad_requests_get_a_clear_answer(client, logged):
    address = logged(Prompt(text="Fix it"))
    missing = [f"{address}x", f"{address}/e9", f"{address}/e{10**30}", f"{address}?e=9", "/sessions/%2E%2E/one"]
    assert [client.get(url).status_code for url in missing] == [404] * 5
    assert "is not a date" in client.get("/sessions?since=soon").text
    for query in ('"', "NEAR(a b) OR *", "-- ;", "\0", "e1", "one:e1"):
        assert client.get("/sessions", params={"q": query, "page": "x"}).status_code in (200, 400)


def test_without_the_extra_the_first_page_is_the_sessions(repo, client):
    site = Site(repo, no_tasks="It needs the extra.")
    bare = TestClient(build(site, "the-token", 7655), base_url=client.base_url, headers=client.headers)
    assert (bare.get("/").url.path, "needs the extra" in bare.get("/plans").text) == ("/sessions", True)


def test_the_pages_of_sessions_load_nothing_that_tasks_need():
    script = "import sys, satchel.web.app, satchel.web.worker, satchel.web.sessions, satchel.web.conversation;"
    script += "print({'sqlalchemy', 'dbos', 'acp', 'anthropic', 'openai'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
