"""Every test runs with a temporary HOME and a cleaned environment, and never sees the machine's own agents."""

import os
import subprocess
import sys
from collections import Counter

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from support.repos import init_repo
from support.story import Story
from support.systems import environment, require

from satchel.cli.main import run

settings.register_profile(
    "quick", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for mark in item.iter_markers("needs"):
        require(*mark.args)


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count:5} {reason}")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if not name.startswith(("PYTEST_", "SATCHEL_TEST_")):
            monkeypatch.delenv(name)
    clean = {
        **environment(folder),
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_AUTHOR_NAME": "Test",
        "GIT_AUTHOR_EMAIL": "test@example.com",
        "GIT_COMMITTER_NAME": "Test",
        "GIT_COMMITTER_EMAIL": "test@example.com",
    }
    for name, value in clean.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """A git repository with one commit, as the current folder."""
    folder = init_repo(tmp_path / "shop")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def satchel():
    """Run a command line in this process, which is quick. Returns what `subprocess.run` would."""

    def invoke(*args, input=None):
        words = [str(arg) for arg in args]
        with CliRunner().isolation(input=input) as (out, err, _):
            for stream in (sys.stdout, sys.stderr):
                stream.reconfigure(newline="\n")  # as the program does
            try:
                code = run(words)
            except SystemExit as stop:
                code = stop.code
            sys.stdout.flush()
            sys.stderr.flush()
            return subprocess.CompletedProcess(words, code, out.getvalue().decode(), err.getvalue().decode())

    return invoke


@pytest.fixture
def db():
    """The task database."""
    from satchel.tasks.store.database import Database

    with Database() as db:
        yield db


@pytest.fixture
def story(repo):
    """A Claude Code session in the repository, ready to be told."""
    return Story(repo)


@pytest.fixture
def brief(satchel):
    def text(*args):
        done = satchel("brief", *args)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return text
