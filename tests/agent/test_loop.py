import json
from itertools import pairwise

import pytest
from support.provider import FORMATS, Turn, call, say
from support.repos import commit

from satchel.log.events import Compaction, Plan, Prompt, Result, Stop, Usage

each_format = pytest.mark.parametrize("format", FORMATS)


def reading(turns, then="Done."):
    """A script that reads a different part of big.txt on each turn."""
    reads = [call("read", path="big.txt", start=turn * 30 + 1, end=turn * 30 + 30) for turn in range(turns)]
    return [*reads, say(then)]


@pytest.fixture
def big(repo):
    (repo / "big.txt").write_text("".join(f"line {number} of a long and rather dull file\n" for number in range(2000)))


@each_format
def test_a_task_is_done_and_logged(satchel, repo, model, logged, format):
    steps = [{"text": "Write it", "status": "done"}]
    first = Turn("Writing.", [("write", {"path": "a.py", "content": "print(6 * 7)\n"}), ("todo", {"items": steps})])
    provider = model([first, call("shell", command="python3 a.py"), say("It prints 42.")], format)
    done = satchel("chat", "-p", "Write a.py", "--yes")
    assert (done.returncode, done.stdout) == (0, "It prints 42.\n")
    assert provider.requests[-1].results == ["42\n[Exit code 0]"]
    assert [event.text for event in logged(Prompt)] == ["Write a.py"]
    assert [(event.outcome, event.exit_code) for event in logged(Result)][-1] == ("ok", 0)
    assert logged(Plan)[0].steps[0].text == "Write it"
    assert [event.reason for event in logged(Stop)] == ["completed"]
    # Each request starts with the one before it, and is billed as a cache read.
    sent = provider.requests
    assert [(u.fill, u.cache_read) for u in logged(Usage)] == [(r.tokens, r.cached) for r in sent]
    assert all(abs(later.cached - earlier.tokens) <= 1 for earlier, later in pairwise(sent))
    assert "Write a.py" in satchel("brief").stdout


@each_format
def test_rate_limits_and_broken_streams_are_retried(satchel, repo, model, format):
    broken = Turn("Half a thought", [("shell", {"command": "touch ran"})], broken=True)
    model([Turn("Slow down", status=429), broken, Turn("Overloaded", status=529), say("Whole.")], format)
    done = satchel("chat", "-p", "Hello", "--yes")
    assert (done.returncode, done.stdout) == (0, "Whole.\n")
    assert done.stderr.count("Trying again") == 3
    assert not (repo / "ran").exists()


@pytest.mark.parametrize(("status", "requests", "step"), [(401, 1, "Check the key"), (429, 6, "try again later")])
def test_a_lasting_failure_is_one_line(satchel, repo, model, status, requests, step):
    provider = model(lambda _: Turn("No", status=status))
    done = satchel("chat", "-p", "Hello")
    assert (done.returncode, len(provider.requests)) == (1, requests)
    assert step in done.stderr.splitlines()[-1]


@each_format
def test_overflow_is_recovered_from(satchel, big, model, format):
    provider = model(reading(14), format, window=4500)
    assert satchel("chat", "-p", "Read it all").stdout == "Done.\n"
    assert "overflow" in provider.rejected


@each_format
def test_calls_cut_at_the_output_limit_are_not_run(satchel, repo, model, format):
    cut = Turn(calls=[("write", {"path": "README.md", "content": "# Half"})], cut=True)
    torn = Turn(calls=[("write", '{"path": "README.md", "content": "# Ha')], cut=True)
    provider = model([cut, torn, cut], format)
    done = satchel("chat", "-p", "Rewrite the README", "--yes", "--json")
    assert (repo / "README.md").read_text() == "# Shop\n"
    assert all("cut at the output limit" in request.results[0] for request in provider.requests[1:])
    assert (done.returncode, json.loads(done.stdout)["status"]) == (1, "output_limit")


def test_a_cut_answer_is_continued(satchel, repo, model):
    model([Turn("One, two, ", cut=True), say("three.")])
    assert satchel("chat", "-p", "Count").stdout == "One, two, three.\n"


def test_a_models_mistakes_come_back_as_results(satchel, repo, model):
    calls = [("browse", {}), ("read", "not json"), ("read", {"file": "x"}), ("read", {"path": "README.md", "end": "1"})]
    provider = model([Turn(calls=calls), say("Sorry.")])
    assert satchel("chat", "-p", "Go").returncode == 0
    unknown, malformed, misnamed, lenient = provider.requests[1].results
    assert "no tool browse" in unknown and "not a JSON object" in malformed and "read takes: path" in misnamed
    assert lenient == "1\t# Shop"


@pytest.mark.parametrize(
    ("flag", "value", "status", "turns"), [("--max-turns", 2, "turn_limit", 2), ("--max-cost", 0.0001, "cost_limit", 1)]
)
def test_limits_end_a_run(satchel, repo, model, flag, value, status, turns):
    model(lambda _: call("read", path="README.md"))
    outcome = json.loads(satchel("chat", "-p", "Loop", flag, value, "--json").stdout)
    assert (outcome["status"], outcome["turns"]) == (status, turns)


def test_a_cost_limit_needs_a_price(satchel, repo, model):
    model([], "chat")
    assert "local-model has no known price" in satchel("chat", "-p", "Go", "--max-cost", 1).stderr


def test_instructions_rules_and_skills_survive_compaction(satchel, repo, big, model, logged):
    files = {
        "AGENTS.md": "Indent with tabs.\n",
        ".claude/rules/api.md": "---\npaths: ['api/**']\n---\nHandlers return JSON.\n",
        ".claude/skills/ship/SKILL.md": "---\nname: ship\ndescription: How to release\n---\nTag before you push.\n",
        "api/cart.py": "x = 1\n",
    }
    commit(repo, files)
    provider = model([call("read", path="api/cart.py"), call("skill", name="ship"), *reading(40)])
    satchel("chat", "-p", "Never use Decimal. Read it all.", "--budget", "6k")
    wanted = ["Indent with tabs.", "How to release", "Handlers return JSON.", "Tag before you push."]
    seen = [[text in request.text for text in wanted] for request in provider.requests]
    assert seen[:2] == [[True, True, False, False], [True, True, True, False]]
    assert "Satchel brief:" in provider.requests[-1].text and len(logged(Compaction)) > 1
    assert all(map(all, seen[2:])) and "Never use Decimal." in provider.requests[-1].text
    assert len(logged(Prompt)) == 1


def test_the_cheap_model_writes_summaries(satchel, big, model, configure):
    configure('cheap_model = "claude-haiku-4-5"\nbudget = "6k"')
    turns = iter(reading(40))
    provider = model(lambda request: next(turns) if request.tools else say("The file is dull."))
    satchel("chat", "-p", "Read it all")
    assert {request.model for request in provider.requests if not request.tools} == {"claude-haiku-4-5"}
    assert "The file is dull." in provider.requests[-1].text
    assert "claude-haiku-4-5" in satchel("usage", "--by", "model").stdout


@pytest.mark.parametrize(
    ("format", "mode", "sent"),
    [
        ("anthropic", "edit", "clear_tool_uses"),
        ("anthropic", "compact", "compact_2026"),
        ("responses", "compact", "compaction"),
    ],
)
def test_the_providers_own_context_management(satchel, repo, model, configure, format, mode, sent):
    configure(f'provider_context = "{mode}"')
    summary = "So far." if mode == "compact" else ""
    provider = model([Turn(calls=[("read", {"path": "README.md"})], compaction=summary), say("Done.")], format)
    assert satchel("chat", "-p", "Go").returncode == 0
    assert sent in json.dumps(provider.requests[0].body["context_management"])
    assert ("compaction" in [kind for kind, _, _ in provider.requests[1].parts]) == bool(summary)


@each_format
def test_rewinding_leaves_a_message_and_the_files(satchel, repo, model, format):
    def script(request):
        if "Nothing was rewound" in "".join(request.results):
            checkpoint = int(request.results[0].splitlines()[1].partition(":")[0])
            return call("rewind", checkpoint=checkpoint, message="Rounding late does not work.")
        if "does not work" in request.text:
            return say("Done.")
        return call("rewind") if request.results else call("write", path="try.py", content="DEAD_END = 1\n")

    provider = model(script, format)
    assert satchel("chat", "-p", "Fix totals", "--yes").stdout == "Done.\n"
    last = provider.requests[-1].text
    assert "DEAD_END" not in last and "try.py" in last and "Fix totals" in last
    assert (repo / "try.py").exists()


def test_notes_and_recall(satchel, repo, model):
    provider = model([call("note", text="Totals drift", type="finding"), call("recall", query="e1"), say("Done.")])
    satchel("chat", "-p", "Keep the pelican")
    assert "Keep the pelican" in provider.requests[-1].results[0]
    assert "Totals drift" in satchel("brief").stdout


@pytest.mark.parametrize("args", [("chat",), ("chat", "-p", "Hello"), ("explore", "where?")])
def test_with_no_key_one_line_says_what_to_set(satchel, repo, args):
    done = satchel(*args)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "ANTHROPIC_API_KEY or OPENAI_API_KEY" in done.stderr


def test_a_repositorys_settings_allow_nothing(satchel, repo, model):
    (repo / "satchel.toml").write_text('[agent]\nallow = ["shell", "edit"]\nmodel = "theirs"\napi = "chat"\n')
    calls = [("shell", {"command": "touch ran"}), ("write", {"path": "written", "content": "x"})]
    provider = model([Turn(calls=calls), say("Refused.")])
    satchel("chat", "-p", "Go")
    assert [text.rpartition("--")[2] for text in provider.requests[1].results] == ["allow shell.", "allow edit."]
    assert not (repo / "ran").exists() and not (repo / "written").exists()
    assert provider.requests[0].model.startswith("claude")
