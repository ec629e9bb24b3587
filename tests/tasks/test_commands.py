import json

import pytest
from support.repos import commit
from support.tasks import configure

from satchel.tasks.store.queries import list_tasks


def test_wait_needs_no_worker_and_runs_only_its_own_task(db, repo, model, satchel):
    assert "No worker is running" in satchel("task", "add", "$ touch other", "--yes").stderr
    done = satchel("task", "add", "-", "--yes", "--wait", input="Add a cart\r\n$ touch cart".encode("utf-16"))
    assert (done.returncode, done.stdout[:13]) == (0, "Task 2: done.")
    assert [task.state for task in list_tasks(db)] == ["done", "queued"]
    assert "Add a cart" in satchel("task", "list", "--state", "done").stdout
    assert "b/cart" in satchel("task", "show", 2, "--diff").stdout
    assert satchel("task", "show", 2, "--brief").stdout.startswith("Satchel brief: session task2-run1")
    assert "started from this" not in satchel("task", "show", 2, "--brief").stdout
    assert "has no events" in satchel("task", "logs", 1).stderr
    assert json.loads(satchel("task", "show", 2, "--json").stdout)["runs"][0]["prompt"] == "Add a cart\n$ touch cart"
    assert "`touch cart`" in satchel("task", "logs", 2, "--follow").stdout
    assert "the user" in satchel("task", "logs", 2, "cart").stdout
    assert db.rows("SELECT DISTINCT serialization FROM workflow_status") == [("portable_json",)]


def test_only_the_user_can_opt_in(db, repo, satchel):
    commit(repo, {"satchel.toml": "[tasks]\nunattended = true\nagent = 'theirs'"})
    assert "--yes" in satchel("task", "add", "Anything").stderr
    configure(f'[[tasks.linear]]\nrepo = "{repo}"')
    assert "--yes" in satchel("worker").stderr
    configure("unattended = true")
    assert satchel("task", "add", "Anything").returncode == 0
    assert [task.agent for task in list_tasks(db)] == [""]


def test_cancel_and_retry_and_secrets_are_not_shown(repo, satchel):
    secret = "ghp_" + "a1" * 18
    satchel("task", "add", f"Use {secret}", "--yes")
    assert "is queued" in satchel("task", "retry", 1).stderr
    assert "cancelled" in satchel("task", "cancel", 1).stdout
    assert "nothing to cancel" in satchel("task", "cancel", 1).stderr
    assert "queued" in satchel("task", "retry", 1).stdout
    assert "a1a1" not in satchel("task", "show", 1, "--json").stdout


@pytest.mark.parametrize(
    ("args", "code", "error"),
    [
        (["add", " ", "--yes"], 2, "empty"),
        (["add", "x" * 100_001, "--yes"], 2, "over 100,000"),
        (["add", "Fix", "--yes", "--repo", "nowhere"], 2, "neither a folder nor a git URL"),
        (["add", "Fix", "--yes", "--repo", "~"], 2, "not in a git repository"),
        (["add", "Fix", "--yes", "--repo", "https://me:dummy@127.0.0.1/a/b"], 2, "set GITHUB_TOKEN"),
        (["add", "Fix", "--yes", "--base", "a..b"], 2, "not a branch name"),
        (["add", "Fix", "--yes", "--agent", "'open"], 2, "quotes"),
        (["show", 10**30], 2, "no task"),
        (["logs", 7], 2, "no task 7"),
        (["list"], 0, "no task yet"),
    ],
)
def test_bad_input_gets_one_line(repo, satchel, args, code, error):
    done = satchel("task", *args)
    assert (done.returncode, done.stderr.count("\n")) == (code, 1)
    assert error in done.stderr


def test_a_newer_or_unusable_database_is_refused(db, satchel, monkeypatch):
    db.insert("satchel_format", version=99)
    assert "format 99" in satchel("task", "list").stderr
    monkeypatch.setenv("SATCHEL_DATABASE_URL", "mysql://me:dummy@127.0.0.1/tasks")
    assert "not a PostgreSQL URL" in satchel("task", "list").stderr


def test_a_missing_model_is_said_before_a_task_is_added(db, repo, satchel):
    refused = satchel("task", "add", "Fix it", "--yes", "--wait")
    assert (refused.returncode, "ANTHROPIC_API_KEY" in refused.stderr, list_tasks(db)) == (2, True, [])
    assert "ANTHROPIC_API_KEY" in satchel("task", "add", "Fix it", "--yes").stderr
    assert "ANTHROPIC_API_KEY" not in satchel("task", "add", "Fix it", "--yes", "--agent", "other").stderr


def test_an_unknown_task_plan_or_session_exits_alike(repo, satchel):
    assert [satchel(*words, 7).returncode for words in (["task", "show"], ["plan", "show"], ["brief"])] == [2, 2, 2]
