import html

import pytest
from starlette.testclient import TestClient
from support.tasks import take

from satchel.log.calls import make_call
from satchel.log.events import Prompt, Result
from satchel.tasks.plans.saved import get_plan, save_plan
from satchel.tasks.store.queries import list_runs, list_tasks
from satchel.web.app import ROUTES, build
from satchel.web.filters import FILTERS
from satchel.web.pages import Site

HERE = "http://127.0.0.1:7655"
MARKUP = '</textarea></title><script>alert("x")</script>'
PLAN = """request = "Cards"
[[task]]
name = "model"
repo = "."
prompt = "Add the model"
[[task]]
name = "view"
repo = "."
prompt = "Add the view"
after = ["model"]
"""


@pytest.fixture
def stranger(db, repo):
    return TestClient(build(Site(db, repo, yes=False), "the-token", 7655), base_url=HERE, headers={"Origin": HERE})


@pytest.fixture
def client(stranger):
    assert stranger.get("/?token=the-token").url == f"{HERE}/"
    return stranger


def test_every_route_needs_the_token(stranger):
    for method, path, _ in ROUTES:
        url = path.replace("{task:int}", "1").replace("{plan:int}", "1")
        assert stranger.request(method, url, params={"token": "wröng"}).status_code == 401


@pytest.mark.parametrize(
    "headers", [{"Host": "shop.example:7655"}, {"Origin": "http://127.0.0.1:3000"}, {"Origin": "null"}, {}]
)
def test_a_change_must_come_from_our_own_page(client, db, headers):
    if not headers:
        del client.headers["Origin"]
    assert client.post("/tasks", data={"prompt": "Fix it", "yes": "on"}, headers=headers).status_code == 403
    assert list_tasks(db) == []


@pytest.mark.parametrize(
    ("fields", "cause"), [({}, "no sandbox"), ({"yes": "on", "repo": "nowhere"}, "neither a folder nor a git URL")]
)
def test_a_refused_form_keeps_what_was_typed(client, db, fields, cause):
    answer = client.post("/tasks", data={"prompt": "Fix the totals", **fields})
    assert (answer.status_code, cause in answer.text, "Fix the totals" in answer.text) == (400, True, True)
    assert list_tasks(db) == []


def test_outside_text_stays_text(client, db):
    client.post("/tasks", data={"prompt": MARKUP, "yes": "on"})
    save_plan(db, PLAN.replace('"Cards"', f"'{MARKUP}'").replace('"Add the view"', f"'{MARKUP}'"))
    db.update("tasks", {"id": 1}, ticket_url="javascript:alert(1)")
    db.update("work", {"task": 1}, diff=f"+{MARKUP}")
    events = [Prompt(text=MARKUP), make_call("c", "shell", "shell", {"command": MARKUP}), Result(call="c", text=MARKUP)]
    lease = take(db, 1)
    lease.record(*events)
    lease.write(message=f"`{MARKUP}`")
    for url in ("/", "/tasks/1", "/tasks/1/live", "/tasks/1/diff", f"/tasks/1/recall?q={MARKUP}", "/plans", "/plans/1"):
        text = client.get(url).text
        assert MARKUP in html.unescape(text)
        assert "<script>" not in text
        assert "javascript:" not in text


def test_feedback_cancel_and_retry(client, db):
    client.post("/tasks", data={"prompt": "Fix it", "yes": "on"})
    client.post("/tasks/1", data={"feedback": "And\r\ntest it"})
    assert [run.prompt for run in list_runs(db, 1)] == ["Fix it", "And\ntest it"]
    assert 'value="retry"' in client.post("/tasks/1", data={"do": "cancel"}).text
    assert "nothing to cancel" in client.post("/tasks/1", data={"do": "cancel"}).text
    client.post("/tasks/1", data={"do": "retry"})
    assert list_tasks(db)[0].state == "queued"


def test_a_plan_is_edited_and_only_the_chosen_tasks_start(client, db):
    save_plan(db, PLAN)
    cycle = PLAN.replace('prompt = "Add the model"', 'prompt = "Typed with care"\nafter = ["view"]')
    refused = client.post("/plans/1", data={"text": cycle, "do": "start", "name": "model", "yes": "on"})
    assert ("has a cycle" in refused.text, "Typed with care" in refused.text, get_plan(db, 1).text) == (
        True,
        True,
        PLAN,
    )
    assert "No task is chosen" in client.post("/plans/1", data={"text": PLAN, "do": "start", "yes": "on"}).text
    edited = PLAN.replace("Add the model", "Add a better model")
    client.post("/plans/1", data={"text": edited, "do": "start", "name": "model", "yes": "on"})
    assert [task.title for task in list_tasks(db)] == ["Add a better model"]


def test_a_plans_sizes_are_counted_from_its_own_folder(client, db, repo, home, monkeypatch):
    (repo / "big.txt").write_text("word " * 100_000)
    save_plan(db, PLAN + 'files = ["big.txt"]')
    monkeypatch.chdir(home)
    assert client.get("/plans/1").text.count("split it") == 1


def test_a_removed_line_that_looks_like_a_heading_is_shown():
    diff = "diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ -1 +0,0 @@\n--- a comment"
    assert [kind for kind, _ in FILTERS["diff_lines"](diff)] == ["file", "quiet", "removed"]


def test_bad_requests_get_a_clear_answer(client):
    assert [client.get(f"/tasks/{n}/brief").status_code for n in (7, 10**30)] == [404, 404]
    assert client.get("/?before=x").status_code == 200
    assert client.post("/tasks", content=b"x" * (5 << 20)).status_code == 413
