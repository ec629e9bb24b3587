"""Whole scenarios in plain words, for stand-ins or for a real model and a real repository.

`make live REPO=owner/name` sets SATCHEL_TEST_LIVE_REPO. The keys then come from the caller's environment.
"""

import os
import secrets
import subprocess
from contextlib import ExitStack

import pytest
from support.github import GitHubServer
from support.provider import Provider, call, say
from support.repos import git
from support.tasks import configure, wait_for

from satchel.agent.config import KEYS
from satchel.base.remote.github import TOKEN_VARIABLES, GitHub
from satchel.tasks.git.remotes import clone_path
from satchel.tasks.store.queries import get_task, list_runs, list_tasks, task_diff

LIVE_REPO = os.environ.get("SATCHEL_TEST_LIVE_REPO", "")
PASSED_ON = (
    *KEYS,
    *TOKEN_VARIABLES,
    "ANTHROPIC_BASE_URL",
    "OPENAI_BASE_URL",
    "GITHUB_API_URL",
    "SATCHEL_MODEL",
    "SATCHEL_API",
)
CALLERS = {name: os.environ[name] for name in PASSED_ON if LIVE_REPO and name in os.environ}
PATIENCE = 600  # seconds for a run

ADD = "Create a file hello.txt that holds only the word hello."
CHANGE = "Replace the word in hello.txt with the word goodbye."
ASK = "Which word is in hello.txt now?"


def stand_in(request):
    asked = max((ADD, CHANGE, ASK), key=request.text.rfind)
    if asked == ASK or request.results:
        return say("It holds goodbye." if asked == ASK else "Done.")
    return call("write", path="hello.txt", content="hello\n" if asked == ADD else "goodbye\n")


@pytest.fixture
def scratch(repo, monkeypatch):
    """The name of a repository on GitHub, with the environment set for it and for a model."""
    with ExitStack() as stack:
        env = CALLERS
        if not LIVE_REPO:
            server = stack.enter_context(GitHubServer())
            server.repo("acme/shop", repo)
            env = server.env | stack.enter_context(Provider(stand_in)).env("anthropic")
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        yield LIVE_REPO or "acme/shop"


def test_a_chat_edits_a_file_and_remembers_it_when_resumed(scratch, repo, satchel):
    for words in (["-p", ADD], ["--resume", "-p", CHANGE], ["--resume", "-p", ASK]):
        done = satchel("chat", "--allow", "edit", "--max-turns", 10, *words)
        assert done.returncode == 0, done.stderr
    assert (repo / "hello.txt").read_text().strip() == "goodbye" and "goodbye" in done.stdout.lower()


def test_an_issue_becomes_a_pull_request_which_takes_a_review_and_a_question(scratch, db):
    def ended(number):
        runs = wait_for(lambda: [run for run in list_runs(db, 1)[number - 1 :] if run.ended], PATIENCE)
        return runs[0].status

    base, label = f"/repos/{scratch}", f"satchel-{secrets.token_hex(3)}"
    with GitHub() as github, ExitStack() as stack:
        remote = github.get(base)["clone_url"]
        configure(f'poll_seconds = 3\nmax_cost = 1\n[[tasks.github]]\nrepo = "{remote}"\nlabel = "{label}"')
        issue = github.post(f"{base}/issues", title="Say hello", body=ADD, labels=[label])["number"]
        stack.callback(github.patch, f"{base}/issues/{issue}", state="closed")
        worker = stack.enter_context(subprocess.Popen(["satchel", "worker", "--yes"]))
        stack.callback(worker.terminate)
        assert ended(1) == "done", list_tasks(db)
        task = get_task(db, 1)
        stack.callback(github.patch, f"{base}/pulls/{task.pull}", state="closed")
        comments = f"{base}/issues/{task.pull}/comments"
        github.post(comments, body=CHANGE)
        assert ended(2) == "done" and "+goodbye" in task_diff(db, 1)
        assert git(clone_path(remote), "show", f"{task.branch}:hello.txt") == "goodbye"
        github.post(comments, body=ASK)
        assert ended(3) == "answered"
        answer = wait_for(lambda: github.get(comments)[-1]["body"].partition("run 3: answered.")[2], PATIENCE)
        assert "goodbye" in answer.lower()
        assert len(github.get(f"{base}/pulls", head=f"{scratch.split('/')[0]}:{task.branch}")) == 1
