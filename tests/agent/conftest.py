from contextlib import ExitStack

import pytest
from support.provider import Provider
from support.systems import require

from satchel.agent.models import model as models
from satchel.base.project import find_project, satchel_folder
from satchel.log.store import Log

require("posix")  # for the whole folder


@pytest.fixture
def model(monkeypatch):
    """Start a scripted model, and point the SDKs at it. A test fails if any of its requests broke a rule."""
    monkeypatch.setattr(models, "FIRST_WAIT", 0.001)
    started = []

    def start(script, format="anthropic", **options):
        started.append(stack.enter_context(Provider(script, **options)))
        for name, value in started[-1].env(format).items():
            monkeypatch.setenv(name, value)
        return started[-1]

    with ExitStack() as stack:
        yield start
    assert [reason for provider in started for reason in provider.rejected if reason != "overflow"] == []


@pytest.fixture
def configure():
    """Write the user's own settings."""

    def write(text):
        satchel_folder("config").mkdir(parents=True, exist_ok=True)
        (satchel_folder("config") / "satchel.toml").write_text(f"[agent]\n{text}")

    return write


@pytest.fixture
def logged(repo):
    """The latest session's events of some kinds."""

    def events(*kinds):
        with Log(find_project(repo).log_path) as log:
            return list(log.events(log.sessions()[0], kinds))

    return events
