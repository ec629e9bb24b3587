"""The lines that `install` writes on Windows, run by the real PowerShell and by a POSIX shell such as Git Bash."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from e2e.rig.launch import from_conda_forge
from support.story import Story

from satchel.base.project import find_project
from satchel.harnesses.settings.program import either_shell, program_of
from satchel.harnesses.settings.setup import Target
from satchel.hooks import trace
from satchel.install.plan import all_setups


@pytest.fixture
def program(tmp_path):
    """Satchel in a folder with an awkward name, beside PowerShell under the name that Windows gives it."""
    folder = tmp_path / "Ana's tools & more"
    folder.mkdir()
    (folder / "satchel").symlink_to(Path(sys.executable).with_name("satchel"))
    (folder / "powershell").write_text(f'#!/bin/sh\nexec "{from_conda_forge("powershell")}/pwsh" "$@"\n')
    (folder / "powershell").chmod(0o755)
    return folder / "satchel"


def as_on_windows(monkeypatch, make):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        return make()


def run(words, told, program):
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    env = os.environ | quiet | {"PATH": f"{program.parent}:{os.environ['PATH']}"}
    done = subprocess.run(words, input=json.dumps(told, ensure_ascii=False), env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "copilot"])
def test_a_hook_runs_with_no_git_bash(repo, program, monkeypatch, name):
    target, setup = Target(find_project(), False, [str(program)]), all_setups()[name]
    handler = as_on_windows(monkeypatch, lambda: setup.handler(target))
    shell = [] if "args" in handler else ["powershell", "-NoProfile", "-Command"]
    told = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(repo), "source": "startup"}
    run([*shell, handler["command"], *handler.get("args", [])], told, program)
    assert [(one.event, one.error) for one in trace.outcomes(target.project, name)] == [("SessionStart", "")]


@pytest.mark.parametrize(
    "shell", [["powershell", "-NoProfile", "-Command"], ["bash", "-c"]], ids=lambda words: words[0]
)
def test_the_status_line_runs_in_either_shell(repo, program, monkeypatch, shell):
    line = as_on_windows(monkeypatch, lambda: either_shell([str(program)], "statusline"))
    assert program_of(line, "statusline") == str(program)
    told = {"transcript_path": str(Story(repo).prompt().reply(50_000).path)}
    assert run([*shell, line], told, program).startswith("50k/200k")
