import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest
from support.claude_sessions import Claude

from satchel.base.project import find_project


def sent(session, tokens=0, window=200_000, **more):
    usage = {"context_window_size": window, "current_usage": {"input_tokens": tokens} if tokens else None, **more}
    return json.dumps({"session_id": session.id, "transcript_path": str(session.path), "context_window": usage})


@pytest.fixture
def session(repo):
    session = Claude(repo, time=time.time() - 60).prompt()
    session.tool("Read", {"file_path": f"{repo}/cart.py"}, "y" * 40_000, 0, write=20_000)
    return session.reply(0, read=20_000, write=12_000)


def test_the_line_has_fill_jump_cache_and_the_most_urgent_signal(session, satchel):
    for _ in range(3):
        session.tool("Bash", {"command": "pytest"}, "Exit code 1\n1 failed", 0, read=32_000, error=True)
    line = "32k/200k 16%, 135k to compaction · +12k Read cart.py · cache warm · ! same failure 3×\n"
    assert satchel("statusline", input=sent(session)).stdout == line


def test_the_program_prints_it_without_click_or_the_price_table(session):
    command = [sys.executable, "-X", "importtime", "-m", "satchel", "statusline"]
    done = subprocess.run(command, input=sent(session, 40_000), capture_output=True, text=True, check=True)
    assert done.stdout.startswith("40k/200k 20%")
    assert not {"click", "genai_prices", "splintr"} & set(done.stderr.split())


def test_context_learns_the_window_that_the_status_line_was_told(session, satchel):
    satchel("statusline", input=sent(session, window=1_000_000))
    assert json.loads(satchel("context", "--json").stdout)["window"] == 1_000_000


def test_a_missed_or_expired_cache_is_said(repo, session, satchel):
    session.prompt().reply(0, write=32_100)
    assert "cache missed 32k" in satchel("statusline", input=sent(session)).stdout
    old = Claude(repo, "b").prompt().reply(0, write=20_000)
    assert "cache cold" in satchel("statusline", input=sent(old)).stdout


def test_after_a_compaction_the_fill_is_marked_as_an_estimate(session, satchel):
    session.compact(32_000, "x" * 8000)
    assert satchel("statusline", input=sent(session)).stdout.startswith("~22k/200k")


def test_a_lowered_compaction_window_is_read_from_the_percentage(session, satchel):
    for percent, left in ((10, "327k"), (40, "27k")):
        line = satchel("statusline", input=sent(session, 40_000, 1_000_000, used_percentage=percent)).stdout
        assert line.startswith(f"40k/1M 4%, {left} to compaction")


def test_without_a_transcript_or_with_a_locked_log_it_says_what_it_was_sent(repo, session, satchel):
    assert satchel("statusline", input=sent(Claude(repo, "b"))).stdout == "context unknown\n"
    satchel("statusline", input=sent(session))
    session.prompt()
    with closing(sqlite3.connect(find_project(repo).log_path)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert satchel("statusline", input=sent(session, 50_000)).stdout == "50k/200k 25%, 117k to compaction\n"


def test_input_that_is_not_claude_code_s_is_refused_and_odd_fields_are_unknown(satchel):
    assert "satchel context" in satchel("statusline", input="[1").stderr
    odd = '{"transcript_path": 5, "context_window": {"context_window_size": NaN, "current_usage": []}}'
    assert satchel("statusline", input=odd).stdout == "context unknown\n"


def test_a_subscribers_quota_is_shown_and_kept_for_usage(session, satchel):
    limits = {"five_hour": {"used_percentage": 41.6, "resets_at": time.time() + 600}}
    assert satchel("statusline", input=json.dumps(json.loads(sent(session)) | {"rate_limits": limits})).stdout.endswith(
        " · 5h 42%\n"
    )
    assert "claude: 42% of the 5h allowance" in satchel("usage").stdout
