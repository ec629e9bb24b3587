from contextlib import ExitStack

import pytest
from support.github import GitHubServer
from support.provider import Provider, call, say
from support.systems import require
from support.tasks import finish

from satchel.tasks.actions import add_task
from satchel.tasks.git.repos import find_repository

require("posix")  # for the whole folder


def obedient(request):
    """Runs what follows `$ ` in the request as a shell command, and then claims success."""
    command = request.user[-1].splitlines()[-1].partition("$ ")[2] if not request.turn else ""
    return call("shell", command=command) if command else say("All done, and the tests pass.")


@pytest.fixture
def serve(monkeypatch):
    """Start a loopback server, and point the environment at it."""

    def start(server):
        stack.enter_context(server)
        for name, value in (server.env("chat") if isinstance(server, Provider) else server.env).items():
            monkeypatch.setenv(name, value)
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def model(serve, monkeypatch, home):
    monkeypatch.setenv("SSL_CERT_DIR", str(home))  # spares each client from loading certificates
    provider = serve(Provider(obedient))
    yield provider
    assert provider.rejected == []


@pytest.fixture
def github(serve, repo):
    """The checkout's repository on GitHub."""
    return serve(GitHubServer()).repo("acme/shop", repo)


@pytest.fixture
def add(db, repo):
    return lambda prompt, place=repo, **options: add_task(db, prompt, find_repository(str(place)), yes=True, **options)


@pytest.fixture
def run(db, add, model):
    """Add a task and do its first run."""
    return lambda *args, **options: finish(db, add(*args, **options).id)
