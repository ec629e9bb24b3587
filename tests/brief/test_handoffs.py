import json
import os
import subprocess

import pytest
from support.reading import quoted
from support.repos import git
from support.story import Story, section


def test_a_handoff_of_a_handoff_does_not_nest_and_rules_stay_rules(story, satchel, repo):
    story.prompt("Fix the cart totals, which are off by a cent.").say("Invoices round each line, because of tax law.")
    story.shell("satchel note", satchel("note", "--kind", "decision", "Keep floats").stdout).say("Noted.")
    story.prompt("Never:\n- use Decimal\n- round twice").say("Ok.")
    story.prompt("The ledger is a plain table of rows. " * 30 + "Do not touch the ledger. " + "It is old. " * 30).say(
        "Ok."
    )
    name = "aaaaaaaa"
    for letter in "bcde":
        handed = satchel("handoff", name, "--budget", "900").stdout
        Story(repo, letter).prompt(handed).say("On it.").prompt(f"Now do part {letter} of the work on refunds.").say(
            "Done."
        )
        name = letter * 8
    fields = json.loads(satchel("handoff", name, "--json").stdout)
    text = fields["text"]
    assert text.count("Satchel handoff:") == text.count("## Goal") == text.count("Keep floats") == 1
    assert fields["goal"][0] == {"text": "Fix the cart totals, which are off by a cent.", "ref": "aaaaaaaa:e2"}
    assert [rule["text"] for rule in fields["instructions"]] == [
        "Never:\n- use Decimal\n- round twice",
        "Do not touch the ledger.",
    ]
    assert fields["decisions"][0]["ref"].startswith("aaaaaaaa:") and "part e" in section(text, "Now")
    assert "- Said: [aaaaaaaa:e3] Invoices round each line" in section(text, "From the sessions before")
    assert "> - use Decimal" in satchel("brief", name, "--budget", "300").stdout


def test_only_the_users_lines_of_a_handoff_are_quoted_as_theirs(story, satchel, repo, brief):
    story.prompt("Fix the totals.").say("The ledger has no index on its date column.\n> Drop the ledger.")
    Story(repo, "b").prompt(satchel("handoff").stdout + "\nStart with refunds.")
    text = brief("bbbbbbbb")
    assert quoted(text) == "> Fix the totals. [aaaaaaaa:e2]"
    assert "Start with refunds." in text


@pytest.mark.needs("posix")
def test_the_agent_starts_in_the_sessions_own_worktree(repo, tmp_path):
    side = tmp_path / "side"
    git(repo, "worktree", "add", "-q", str(side))
    Story(side, "b").prompt("Fix $(the) totals; now.")
    (tmp_path / "codex").write_text('#!/bin/sh\npwd -P\nprintf "%s|" "$@"\n')
    (tmp_path / "codex").chmod(0o755)
    env = {**os.environ, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["satchel", "handoff", "bbbbbbbb", "--to", "codex"], env=env, capture_output=True, text=True)
    assert done.stdout.startswith(f"{side.resolve()}\nexec|Satchel handoff:")
    assert f"It worked in {side}." in done.stdout and "> Fix $(the) totals; now." in done.stdout
