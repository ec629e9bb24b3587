"""Tasks with real workers, a long history, git over HTTP, and a real outside agent."""

import base64
import json
import os
import re
import signal
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from e2e.rig import mock
from e2e.rig.launch import run_scenario
from e2e.rig.world import OUT, SHOP, write
from support.github import GitHubServer
from support.provider import Provider, Turn, call, say
from support.repos import git
from support.tasks import configure, finish, wait_for
from support.trackers import LinearServer

from satchel.tasks.actions import add_task, continue_task, retry_task
from satchel.tasks.git.repos import find_repository
from satchel.tasks.store.database import Database
from satchel.tasks.store.queries import get_task, list_runs, list_tasks


@contextmanager
def serving(monkeypatch, *servers):
    with ExitStack() as stack:
        for server in servers:
            stack.enter_context(server)
            for name, value in (server.env() if isinstance(server, Provider) else server.env).items():
                monkeypatch.setenv(name, value)
        yield servers


@contextmanager
def started(*args):
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
    process = subprocess.Popen(["satchel", *args], stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c)
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


def test_a_ticket_becomes_a_pull_request_and_a_review_a_second_run(repo, monkeypatch):
    script = [
        call("write", path="cart.py", content="1"),
        say("Done"),
        call("write", path="test.py", content="2"),
        say("Done"),
    ]
    with (
        serving(monkeypatch, Provider(script), GitHubServer(), LinearServer()) as (model, server, linear),
        Database() as db,
    ):
        github = server.repo("acme/shop", repo)
        configure(f'poll_seconds = 1\ncheck = "test -f cart.py"\n[[tasks.linear]]\nrepo = "{github.remote}"')
        linear.issue("Add a cart", "Never use Decimal.")
        with started("worker", "--yes") as worker:
            wait_for(lambda: linear.attachments)
            github.review(1, "Add a test too")
            wait_for(lambda: any("run 2: done" in comment["body"] for comment in github.comments))
            worker.terminate()
            assert worker.wait() == 0
        [task] = list_tasks(db)
        assert (list(github.pulls), len(linear.comments)) == ([1], 1)
        assert git(github.bare, "diff", "--name-only", "main", task.branch).split() == ["cart.py", "test.py"]
        assert "> Never use Decimal." in model.requests[-1].text


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_run_whose_process_ended_is_carried_on(repo, monkeypatch, ending):
    script = [
        call("write", path="one", content="1"),
        Turn("Late", delay=300),
        call("shell", command="cp one two"),
        say("Done"),
    ]
    script += [call("write", path="three", content="3"), say("Done")]
    configure("takeover_seconds = 2")
    with serving(monkeypatch, Provider(script)) as (model,), Database() as db:
        with started("task", "add", "Make files", "--yes", "--wait") as first:
            wait_for(lambda: len(model.requests) == 2 and list_runs(db, 1)[0].tokens)
            first.send_signal(ending)
            first.wait()
            assert ending == signal.SIGKILL or "paused" in first.stderr.read()
        subprocess.run(["satchel", "task", "continue", "1", "One more", "--wait"], check=True, timeout=600)
        assert [run.state for run in list_runs(db, 1)] == ["done", "done"]
        assert git(repo, "diff", "--name-only", "main", get_task(db, 1).branch).split() == ["one", "three", "two"]


def test_fifty_runs_stay_within_the_budget(repo, monkeypatch):
    def script(request):
        number = re.findall(r"Add feature (\d+)", request.text)[-1]
        if request.turn:
            return say(f"Feature {number} is in.")
        writing = ("shell", {"command": f"seq {number}000 {number}150 | tee feature-{number}"})
        return Turn(calls=[writing, *[("recall", {"query": "purple"})] * (number == "50")])

    configure("window = 12000")
    with serving(monkeypatch, Provider(script, window=12_000)) as (model,), Database() as db:
        add_task(db, "Add feature 1. Keep the public API unchanged.", find_repository("."), yes=True)
        warned = [bool(finish(db, 1).warning)]
        for number in range(2, 51):
            continue_task(
                db, 1, f"Add feature {number}." + {5: " Never use Decimal.", 6: " It is purple."}.get(number, "")
            )
            warned.append(bool(finish(db, 1).warning))
        assert [run.state for run in list_runs(db, 1)] == ["done"] * 50
        assert (model.rejected, len(model.requests)) == ([], 100)
        last = model.requests[-1]
        assert all(text in last.text for text in ("public API unchanged", "Never use Decimal", "diff so far"))
        assert "task1-run6" in last.results[1] and "It is purple" in last.results[1]
        assert not any(warned[:5]) and "Split this task" in get_task(db, 1).warning


class PrivateGit(BaseHTTPRequestHandler):
    """Git's smart HTTP for the repositories under the server's `root`, behind a token."""

    def serve(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Authorization"] != f"Basic {base64.b64encode(b'x-access-token:dummy-token').decode()}":
            self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n")
            return
        path, _, query = self.path.partition("?")
        env = {"GIT_PROJECT_ROOT": self.server.root, "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "owner"}
        env |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
        env |= {"CONTENT_TYPE": self.headers.get("Content-Type", "")}
        answer = subprocess.run(["git", "http-backend"], input=sent, env=os.environ | env, capture_output=True)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer.stdout)

    do_GET = do_POST = serve


def test_the_token_opens_a_private_remote_and_is_stored_nowhere(repo, home, monkeypatch, tmp_path):
    git(repo, "clone", "-q", "--bare", ".", tmp_path / "acme" / "shop.git")
    git(repo, "config", "--global", "credential.helper", "store")
    script = [call("write", path="one", content="1"), say("Done")]
    with (
        serving(monkeypatch, Provider(script), GitHubServer("dummy-token")) as (_, server),
        ThreadingHTTPServer(("127.0.0.1", 0), PrivateGit) as remote,
        Database() as db,
    ):
        remote.root, github = str(tmp_path), server.repo("acme/shop")
        threading.Thread(target=remote.serve_forever, daemon=True).start()
        add_task(db, "Add one", find_repository(f"http://127.0.0.1:{remote.server_port}/acme/shop.git"), yes=True)
        monkeypatch.setenv("GITHUB_TOKEN", "dummy-expired")
        assert "GITHUB_TOKEN" in finish(db, 1).message
        monkeypatch.setenv("GITHUB_TOKEN", "dummy-token")
        retry_task(db, 1)
        assert (finish(db, 1).status, len(github.pulls)) == ("done", 1)
        remote.shutdown()
    assert [path for path in home.rglob("*") if path.is_file() and b"dummy-" in path.read_bytes()] == []


def opencode_does_two_runs(agent):
    write("satchel.toml", '[tasks]\ncheck = "python3 -m unittest -q"')
    write("opencode.json", {"permission": {"bash": "ask"}})
    git(SHOP, "add", "opencode.json")
    git(SHOP, "-c", "user.name=Dev", "-c", "user.email=dev@example.com", "commit", "-qm", "Ask first")
    fix = agent.shell("sed -i 's/sum(prices)/round(&, 2)/' cart.py")
    agent.mock.script("first", [agent.shell("python3 -m unittest -q"), fix, mock.say("Fixed the rounding.")])
    agent.satchel("task", "add", "Fix the total. Never use Decimal.", "--agent", "opencode acp", "--yes", "--wait")
    agent.mock.script("second", [agent.shell("satchel recall --all Decimal > NOTES"), mock.say("Noted.")])
    agent.satchel("task", "continue", "1", "Write down my rule", "--wait")
    assert "> Fix the total. Never use Decimal." in agent.requests()[0].text
    shown = json.loads(agent.satchel("task", "show", "1", "--json", "--diff"))
    assert "+    return round(sum(prices), 2)" in shown["diff"] and "+[task1-run1:e2] the user" in shown["diff"]
    assert [(run["checks"], run["window"]) for run in shown["runs"]] == [("passed", 200_000)] * 2
    logs = agent.satchel("task", "logs", "1")
    write(OUT / "logs.txt", logs)
    assert re.search(r"`python3 -m unittest -q`\n\[e\d+\] output \(data\): failed", logs), logs


def test_opencode_over_acp(tmp_path):
    run_scenario(tmp_path, opencode_does_two_runs, "opencode")
