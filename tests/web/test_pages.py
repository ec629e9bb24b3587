import html
import re

import pytest
from support.tasks import take

from satchel.log.calls import make_call
from satchel.log.events import Prompt, Result
from satchel.tasks.plans import proposals
from satchel.tasks.plans.proposals import list_proposals
from satchel.tasks.plans.saved import get_plan, save_plan
from satchel.tasks.store.queries import list_runs, list_tasks
from satchel.web.app import ROUTES
from satchel.web.filters import FILTERS

pytestmark = pytest.mark.needs("posix")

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


@pytest.fixture(autouse=True)
def model_is_set(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")  # never called, since there is no worker


def test_every_route_needs_the_token_and_none_sets_a_cookie(client):
    assert "set-cookie" not in client.get("/?token=the-token").headers
    del client.headers["Authorization"]
    assert client.get("/?token=the-token").status_code == 200
    for method, path, _ in ROUTES:
        url = re.sub(r"\{.*?\}", "1", path)
        assert client.request(method, url, params={"token": "wröng"}).status_code == 401
        assert "<main" not in client.get(url, headers={"Sec-Fetch-Mode": "navigate"}).text


@pytest.mark.parametrize(
    "headers", [{"Host": "shop.example:7655"}, {"Origin": "http://127.0.0.1:3000"}, {"Origin": "null"}]
)
def test_a_change_must_come_from_our_own_page(client, db, headers):
    assert client.post("/tasks", data={"prompt": "Fix it", "yes": "on"}, headers=headers).status_code == 403
    assert list_tasks(db) == []


@pytest.mark.parametrize(
    ("fields", "cause"), [({}, "no sandbox"), ({"yes": "on", "repo": "nowhere"}, "neither a folder nor a git URL")]
)
def test_a_refused_form_says_why(client, db, fields, cause):
    answer = client.post("/tasks", data={"prompt": "Fix the totals", **fields})
    assert (answer.status_code, cause in answer.text, list_tasks(db)) == (400, True, [])


def test_a_missing_model_is_said_before_anything_is_added(client, db, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    save_plan(db, PLAN)
    forms = {"/tasks": {"prompt": "Fix"}, "/plans": {"request": "Cards"}, "/plans/1": {"text": PLAN, "name": "model"}}
    for url, form in forms.items():
        assert "No model is set" in client.get(url).text
        assert "No model is set" in client.post(url, data=form | {"yes": "on", "do": "start"}).text
    assert (list_tasks(db), list_proposals(db)) == ([], [])


def test_every_form_is_safe_to_send_twice(client, db, monkeypatch):
    monkeypatch.setattr(proposals, "carry_on", lambda db: None)
    save_plan(db, PLAN)
    revision = re.search(r'"revision" value="(\w+)', client.get("/plans/1").text)[1]
    forms = [
        ("/tasks", {"prompt": "Fix it", "yes": "on"}),
        ("/tasks/1", {"feedback": "More"}),
        ("/tasks/1", {"do": "cancel"}),
        ("/tasks/1", {"do": "retry"}),
        ("/plans", {"request": "Add cards"}),
        ("/plans/1", {"text": PLAN, "do": "start", "name": "model", "yes": "on", "revision": revision}),
    ]
    for url, form in forms:
        first, second = (client.post(url, data=form | {"once": "a"}) for _ in range(2))
        assert (first.status_code, second.status_code, second.url) == (200, 200, first.url)
    assert (len(list_tasks(db)), len(list_runs(db, 1)), len(list_proposals(db))) == (2, 4, 1)
    assert "changed elsewhere" in client.post(url, data=form | {"once": "b"}).text


def test_a_next_step_is_a_button_or_a_link(client, db):
    client.post("/tasks", data={"prompt": "Fix it", "yes": "on"})
    steps = (
        "See `satchel task logs 1 task1-run1:e4`, then run `satchel task retry 1` or run `satchel task continue 1 X`."
    )
    take(db, 1).write(state="failed", message=f"{steps} It said: `satchel task retry 2`")
    text = client.get("/tasks/1").text
    assert text.count('value="retry"') == 1 and "satchel task" not in text.replace("satchel task retry 2", "")
    assert "See task1-run1:e4, then Retry or send feedback." in re.sub("<.*?>", "", text)


def test_a_page_that_has_seen_the_latest_is_told_so(client, db):
    client.post("/tasks", data={"prompt": "Fix it", "yes": "on"})
    news = html.unescape(re.search('data-follow="(.*?)"', client.get("/tasks/1/diff").text)[1])
    assert client.get(news).status_code == 204
    client.post("/tasks/1", data={"do": "cancel"})
    assert "cancelled" in client.get(news).text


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
    assert ("has a cycle" in refused.text, get_plan(db, 1).text) == (True, PLAN)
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


def test_a_failed_proposal_is_replaced_by_its_edit_or_discarded(client, db, monkeypatch):
    monkeypatch.setattr(proposals, "carry_on", lambda db: None)
    client.post("/plans", data={"request": "Add cards"})
    for form, left in [({"request": "Add gift cards"}, ["Add gift cards"]), ({"do": "discard"}, [])]:
        [proposal] = list_proposals(db)
        client.post("/plans", data={"do": "discard", "proposal": proposal.id})  # too early
        assert db.update("proposals", {"id": proposal.id}, error="No credit")
        client.post("/plans", data=form | {"proposal": proposal.id})
        assert [one.request for one in list_proposals(db)] == left
