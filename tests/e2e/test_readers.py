"""The Codex, OpenCode and Gemini CLI readers on real transcripts."""

import gzip
import json
import random
import re
from pathlib import Path

import pytest
from support.reading import Reading, quoted, read_in_pieces

from satchel.log.events import Call, Compaction, Plan, Prompt, Result, Summary, Usage

SHARED = Path(__file__).resolve().parents[3] / "shared"
pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the shared transcripts beside the checkout")


def files(*patterns):
    return sorted(path for pattern in patterns for path in SHARED.glob(pattern))


def is_main(path):
    return b'"parent_thread_id"' not in path.read_bytes().partition(b"\n")[0]


def named(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name[-40:])


def unzipped(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


CODEX = files("data/transcripts/codex/*")
LINES = [*CODEX, *filter(is_main, files("samples/codex/**/rollout-*", "samples/gemini/**/session-*"))]
DOCUMENTS = files("data/transcripts/opencode/*", "data/transcripts/gemini-cli/*", "samples/opencode/*/export.json")
DATABASES = files("samples/opencode/**/opencode.db")
STORIES = [path for path in LINES if {"session", "classic"} & set(path.parts)] + DATABASES


@named(LINES + DOCUMENTS + DATABASES)
def test_every_record_is_read_and_the_brief_quotes_only_the_user(path, satchel):
    reading = Reading(path)
    assert reading.skipped == 0
    assert {result.call for result in reading.of(Result)} == {call.call for call in reading.of(Call)}
    requests = [usage.request for usage in reading.of(Usage)]
    assert len(requests) == len(set(requests)) > 0
    assert not [text for text in reading.prompts if text.startswith(("<", "# AGENTS.md", "Continue if"))]
    brief = satchel("brief", path)
    assert brief.returncode == 0
    said = " ".join(" ".join(reading.prompts).split())
    for line in quoted(brief.stdout).splitlines():
        words = re.split(r" \[(?:part of )?e\d|…", line[2:])[0]
        assert " ".join(words.split())[:30] in said


@named(LINES)
def test_reading_in_pieces_gives_the_same_log(path, tmp_path):
    data = unzipped(path)
    pieces = read_in_pieces(tmp_path / "pieces.jsonl", data, random.Random(1).sample(range(len(data)), 25))
    assert pieces.events == Reading(pieces.path).events


@named(DOCUMENTS)
def test_compact_json_reads_as_indented_json_does(path, tmp_path):
    compact = tmp_path / "compact.json"
    compact.write_text(json.dumps(json.loads(unzipped(path))))
    assert Reading(compact).events == Reading(path).events


@named(CODEX)
def test_codex_agrees_with_its_own_screen_events(path):
    screen = [json.JSONDecoder().raw_decode(line)[0]["payload"] for line in unzipped(path).decode().split("\n") if line]
    reading = Reading(path)
    typed = [event["message"] for event in screen if event.get("type") == "user_message"]
    prompts = [prompt.text for prompt in reading.of(Prompt) if prompt.via != "answer"]
    assert [text[:20] for text in prompts] == [text.strip()[:20] for text in typed]
    codes = {result.call: result.exit_code for result in reading.of(Result)}
    ended = {event["call_id"]: event["exit_code"] for event in screen if event.get("type") == "exec_command_end"}
    assert ended.items() <= codes.items()


@named(STORIES)
def test_every_harness_tells_the_same_story(path):
    reading = Reading(path)
    assert [text.split()[-1] for text in reading.prompts] == [
        *(f"MK_USER_{mark}" for mark in ("GOAL", "SECOND", "THIRD", "CRASH")),
        "we?",
    ]
    outcomes = list(zip(reading.of(Call), reading.outcomes, strict=True))
    assert [outcome for call, outcome in outcomes if "unittest" in call.command] == [("failed", 1), ("ok", 0)]
    assert [Path(call.paths[0]).name for call in reading.of(Call) if call.action == "edit"] == ["cart.py"]
    assert [step.status for step in reading.of(Plan)[0].steps] == ["active", "pending"]
    assert [type(one) for one in reading.of(Compaction | Summary)] == [Compaction, Summary] * 2
    answer = [result for result in reading.of(Result) if result.child][-1]
    assert (answer.outcome, answer.text) == ("ok", "Two callers. MK_SUB_RESULT")
    assert [call.command[:8] for call in reading.of(Call, answer.child) if call.command] == ["grep -rn"]
    assert reading.of(Prompt, answer.child) == []
