"""Runs are sessions like any other."""

import json

from support.provider import call, say
from support.tasks import finish

from satchel.tasks.actions import continue_task
from satchel.tasks.store.queries import get_task


def names(satchel):
    return sorted(session["name"] for session in json.loads(satchel("sessions", "--json").stdout)["sessions"])


def test_sessions_recall_and_usage_reach_the_runs(db, repo, run, model, satchel):
    model.script = lambda request: say("Done") if request.turn else call("write", path="tax.py", content="RATE = 19\n")
    run("Add the pelican tax")
    continue_task(db, 1, "Is that all?")
    finish(db, 1)
    assert names(satchel) == ["task1-run1", "task1-run2"]
    found = json.loads(satchel("recall", "--all", "pelican", "--json").stdout)
    assert [hit["ref"] for hit in found["hits"]] == ["task1-run1:e3"]  # the next run's opening is no copy of it
    assert "pelican tax" in satchel("task", "logs", 1, "task1-run1:e3").stdout
    total = json.loads(satchel("usage", "--json").stdout)["total"]
    assert sum(total[kind] for kind in ("input", "output", "cache_read", "cache_write")) == get_task(db, 1).tokens
    assert satchel("brief").returncode == 1  # a run is not the checkout's latest session


def test_runs_that_were_done_elsewhere_arrive_with_the_next_command(db, run, satchel, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("satchel.tasks.worker.run.copy_runs", lambda db, task: None)
        run("$ touch one")
    assert names(satchel) == []
    satchel("task", "list")
    assert names(satchel) == ["task1-run1"]


def test_a_secret_is_never_shown_and_is_kept_only_while_a_run_needs_it(db, repo, add, model, satchel, home):
    secret = "ghp_" + "a1" * 18
    (repo / "plan.toml").write_text(f'request = "{secret}"\n[[task]]\nname = "a"\nrepo = "."\nprompt = "{secret}"')
    add(f"Use {secret} $ touch one")
    add("Later", agent=f"env GITHUB_TOKEN={secret} agent", acceptance=f"check {secret}")
    lines = [
        ["task", "show", 1],
        ["task", "show", 2],
        ["task", "list"],
        ["plan", "show", "plan.toml"],
        ["plan", "list"],
    ]
    for words in (*lines, *([*line, "--json"] for line in lines)):
        done = satchel(*words)
        assert (done.returncode, secret in done.stdout) == (0, False)
    assert finish(db, 1).state == "done" and secret in model.requests[0].text
    assert secret not in str([db.rows(f"SELECT * FROM {table}") for table in ("runs", "events", "work")])
