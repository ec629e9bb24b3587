"""Search by meaning, with the real model from its hub."""

import json
import os
import subprocess

import pytest
from support.story import Story

# Read before each test's environment is cleaned: how this machine reaches the hub.
HUB = {name: value for name, value in os.environ.items() if name.startswith(("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_"))}
QUESTION = "why were customers billed twice"


@pytest.fixture
def run(repo):
    return lambda *words, env={}: subprocess.run(
        ["satchel", *words], env=os.environ | env, capture_output=True, text=True
    )


def test_a_question_that_shares_no_word_with_its_answer(repo, home, run):
    Story(repo, "a").prompt("Duplicate payment!").say("The retry charged the buyer's credit card a second time.")
    Story(repo, "b").prompt("Rename the CSS classes.").say("The stylesheet now uses short names.")
    assert run("recall", "--all", QUESTION).returncode == 1

    turned_on = run("index", "--meaning", env=HUB)
    assert turned_on.stdout == "Indexed 2 sessions. Search by meaning is on.\n", turned_on.stderr
    assert "Xenova/all-MiniLM-L6-v2 (24 MB)" in turned_on.stderr
    assert [hit["session"] for hit in json.loads(run("recall", "--all", "--json", QUESTION).stdout)["hits"]] == [
        "aaaaaaaa"
    ]
    Story(repo, "c").prompt("The app is sluggish when it launches.")
    assert "[cccccccc:e2]" in run("recall", "--all", "slow program startup time").stdout.split("\n\n")[1]
    assert run("recall", "--all", "charge_card").returncode == 1  # an identifier stays exact

    hook = subprocess.run(
        ["satchel", "hook", "claude"],
        input=json.dumps(
            {
                "hook_event_name": "SessionStart",
                "source": "compact",
                "cwd": str(repo),
                "session_id": Story(repo, "a").id,
                "transcript_path": str(Story(repo, "a").path),
            }
        ),
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
    )
    assert "Duplicate payment" in hook.stdout
    assert "onnxruntime" not in hook.stderr and "recall.index" not in hook.stderr

    (weights,) = home.rglob("model_quantized.onnx")
    weights.write_bytes(b"cut short")
    assert "is damaged" in run("recall", "--all", QUESTION).stderr
    assert run("index", "--no-meaning").stdout.endswith("is off.\n") and not weights.exists()
    assert run("recall", "--all", QUESTION).returncode == 1
