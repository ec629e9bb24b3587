"""What is alike in all commands."""

import json
import os
import subprocess
import time
from contextlib import suppress

import click
import pytest
from support.commands import contexts
from support.story import Story
from support.systems import WINDOWS, require

from satchel.base import settings
from satchel.cli.options import Tokens

COMMANDS = {context.command_path: context.command for context in contexts()}


def complete(line):
    env = os.environ | {"_SATCHEL_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    return subprocess.run(["satchel"], env=env, capture_output=True, text=True).stdout.split()


def test_a_flag_means_the_same_in_every_command():
    options = [option for command in COMMANDS.values() for option in command.params if isinstance(option, click.Option)]
    forms = {}
    for option in options:
        short = tuple(name for name in option.opts if not name.startswith("--"))
        forms.setdefault(max(option.opts, key=len), set()).add((short, option.is_flag))
        assert option.help or option.show_default, option.opts
    assert {name for name, ways in forms.items() if len(ways) > 1} <= {"--diff", "--about", "--brief", "--text"}
    assert all(isinstance(option.type, Tokens) for option in options if option.opts[0].endswith("budget"))


def test_every_command_has_an_example():
    assert [name for name, command in COMMANDS.items() if name.count(" ") < 2 and not command.epilog] == []


def test_a_mistyped_command_or_flag_gets_the_nearest(satchel):
    for words, hint in (["breif"], "Did you mean brief?"), (["brief", "--budgt", "1"], "--budget"):
        done = satchel(*words)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert hint in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[agnt]", "there is no setting agnt. Did you mean agent?"),
        ("[agent]\nmodle = 'x'", "there is no setting agent.modle. Did you mean agent.model?"),
        ("[log]\nkeep_output_day = 3", "Did you mean log.keep_output_days?"),
        ("[prices]\nx = { input = 1, outptu = 2 }", "Did you mean prices.x.output?"),
        ("[[tasks.github]]\nrepo = 'a/b'\nlable = 'x'", "Did you mean tasks.github.label?"),
        ("[memory]\nignore = 3", "Expected `array`, got `int` - at `memory.ignore`"),
        ("[agent]\nmodel = 'x'", "agent.model is ignored in a project's settings"),
        ("[tasks]\ncheck = 'true'\nunattended = true", "tasks.unattended is ignored in a project's settings"),
        ("model = ", "is not valid TOML"),
    ],
)
def test_a_bad_setting_is_named_even_by_a_command_that_does_not_need_it(repo, satchel, text, message):
    (repo / "satchel.toml").write_text(text)
    done = satchel("show", "README.md")
    assert (done.returncode, done.stderr.count("\n")) == (0, 1)
    assert message in done.stderr


def test_a_bad_setting_stops_the_command_that_needs_it_and_is_named_once(repo, satchel):
    settings.file(None).parent.mkdir(parents=True)
    settings.file(None).write_text("[memory]\nignor = []")
    done = satchel("memory", "check")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "Did you mean memory.ignore?" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_are_read_as_windows_saves_them(repo, satchel, encoding):
    (repo / "satchel.toml").write_text('[tasks]\ncheck = "make café"\n', encoding=encoding, newline="\r\n")
    assert satchel("show", "README.md").stderr == ""
    assert settings.read(repo / "satchel.toml") == {"tasks": {"check": "make café"}}


def test_the_shell_completes_commands_flags_sessions_and_files(story):
    story.prompt()
    subprocess.run(["satchel", "sessions"], check=True, capture_output=True)
    assert complete("satchel han") == ["plain,handoff"]
    assert complete("satchel handoff --to cod") == ["plain,codex"]
    assert complete("satchel brief aa") == ["plain,aaaaaaaa"]
    assert complete("satchel show REA") == complete("satchel brief REA") == ["file,REA"]


@pytest.mark.needs("posix")
def test_a_removed_folder_is_named_as_the_cause(satchel, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    done = satchel("sessions")
    assert (done.returncode, "folder has been removed" in done.stderr) == (2, True)


@pytest.mark.needs("posix")
def test_a_closed_pipe_is_no_error(repo):
    (repo / "long.txt").write_text("a line of text\n" * 50_000)
    done = subprocess.run(
        "set -o pipefail; satchel pack | head -c 5", shell=True, executable="bash", capture_output=True
    )
    assert done.returncode == 0
    assert b"Error" not in done.stderr


@pytest.mark.parametrize("command", ["--help", "context", "doctor claude", "memory"])
@pytest.mark.needs("posix")
def test_a_narrow_terminal_loses_no_word_and_gets_no_colour(shop, satchel, command):
    ours, theirs = os.openpty()
    env = os.environ | {"COLUMNS": "72", "NO_COLOR": "1"}
    with subprocess.Popen(["satchel", *command.split()], stdout=theirs, env=env), os.fdopen(ours, "rb", 0) as screen:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while more := screen.read(4096):
                shown += more
    assert max(map(len, shown.decode().splitlines())) <= 72
    assert "".join(shown.decode().split()) == "".join(satchel(*command.split()).stdout.split())


@pytest.mark.parametrize("command", ["sessions", "note --list", "sources list", "task list", "plan list", "usage"])
def test_an_empty_list_is_a_success_in_both_forms(repo, satchel, command):
    if command.startswith(("task", "plan")):
        require("posix")
    assert [satchel(*command.split(), *form).returncode for form in ([], ["--json"])] == [0, 0]


@pytest.mark.parametrize("command", ["recall", "find"])
def test_a_search_that_finds_nothing_still_prints_json(story, satchel, command):
    story.prompt()
    done = satchel(command, "zzzzqq", "--json")
    assert (done.returncode, json.loads(done.stdout)["hits"]) == (1, [])


def test_the_bare_program_takes_the_briefs_flags(story, satchel):
    story.prompt()
    assert satchel("--json").stdout == satchel("brief", "--json").stdout != ""


@pytest.mark.parametrize("command", ["handoff", "pack"])
def test_an_output_of_a_dash_is_standard_output(story, satchel, command):
    story.prompt()
    assert satchel(command, "-o", "-").stdout == satchel(command).stdout != ""
    assert "nowhere" in satchel(command, "-o", "nowhere/x.md").stderr


def test_a_slip_is_named_for_what_it_is(story, satchel):
    story.prompt().say("Done.")
    assert "one reference at a time" in satchel("recall", "e2", "e3").stderr
    cause = "Run it in WSL" if WINDOWS else "has no branch typo"
    assert cause in satchel("task", "add", "Fix it", "--base", "typo", "--yes").stderr


@pytest.mark.parametrize(("since", "listed"), [("2h", 1), ("yesterday", 1), ("5d", 2), ("2w", 3)])
def test_a_time_can_be_written_as_people_say_it(repo, satchel, since, listed):
    for name, days in zip("abc", (0.01, 3, 10), strict=True):
        Story(repo, name, time=time.time() - days * 86_400).prompt().reply()
    assert len(json.loads(satchel("sessions", "--since", since, "--json").stdout)["sessions"]) == listed
