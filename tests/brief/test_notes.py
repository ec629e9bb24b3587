import json
import time

import pytest
from support.reading import quoted
from support.repos import commit, git
from support.story import Story, section

from satchel.base.budget import Budget
from satchel.base.project import find_project
from satchel.brief import resume
from satchel.brief.fold import gather
from satchel.harnesses.hooks import HookCall
from satchel.history.sessions import open_session
from satchel.hooks.restore import new_session
from satchel.log import database

CART = "import tax\n\ndef total(items):\n    return round(sum(items), 2)\n"
ROOM = Budget(size=4000)


def test_a_note_joins_the_session_that_shows_its_receipt_and_no_other(story, repo, satchel, brief):
    other = Story(repo, "b").prompt("Work on shipping rates.")
    answer = satchel("note", "--kind", "rejected", "Rounding at the end, because it drifts").stdout
    other.shell("satchel note --kind rejected ...", answer)
    story.prompt().shell("cat receipts.txt", answer)
    assert "drifts" not in brief("aaaaaaaa")
    assert "- Rejected: Rounding at the end, because it drifts [e5]" in brief("bbbbbbbb")


def test_an_unbound_note_belongs_to_its_worktree(story, repo, satchel, brief, tmp_path):
    satchel("note", "Prices are in cents")
    git(repo, "worktree", "add", "-q", str(tmp_path / "side"))
    Story(tmp_path / "side", "b").prompt()
    story.prompt()
    assert "Finding: Prices are in cents" in brief("aaaaaaaa")
    assert "cents" not in brief("bbbbbbbb")
    assert "Prices are in cents" in satchel("recall", "cents").stdout


def test_a_note_that_cannot_be_stored_is_taken_from_the_transcript(story, satchel, brief, monkeypatch):
    story.prompt()
    brief()
    with monkeypatch.context() as sandbox:
        sandbox.setattr(database, "can_write", lambda path: False)
        answer = satchel("note", "--kind", "decision", 'Keep "floats" for 合計')
    assert answer.returncode == 0
    assert "floats" not in brief()
    story.shell("satchel note ...", answer.stdout)
    assert 'Decision: Keep "floats" for 合計 [e5]' in brief()


def test_notes_are_listed_and_closed(satchel, repo):
    satchel("note", "--kind", "question", "Who owns tax?")
    (note,) = json.loads(satchel("note", "--list", "--json").stdout)["notes"]
    assert (note["kind"], note["text"]) == ("question", "Who owns tax?")
    assert satchel("note", "--close", note["ref"]).returncode == 0
    assert satchel("note", "--list").stdout == "No open notes.\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--kind", "rejected", "Decimal"], "needs its reason"),
        (["--evidence", "gone.py:1", "x"], "gone.py is not a source file"),
        (["--evidence", "README.md:9", "x"], "has lines 1 to 1"),
        (["--evidence", "README.md", "x"], "PATH:LINE"),
        (["x" * 2001], "over 2,000"),
    ],
)
def test_a_bad_note_is_refused(satchel, repo, arguments, cause):
    done = satchel("note", *arguments)
    assert (done.returncode, cause in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("files", "stale"),
    [
        ({"cart.py": "# Carts\n\n" + CART.replace("    ", "\t").replace("\n", "\r\n")}, False),
        ({"cart.py": "import tax\n", "totals.py": CART}, False),
        ({"cart.py": CART.replace("2)", "3)")}, True),
        ({"cart.py": ""}, True),
    ],
)
def test_evidence_expires_when_code_changes_and_not_when_it_moves(story, repo, satchel, brief, files, stale):
    commit(repo, {"cart.py": CART})
    story.prompt()
    satchel("note", "--evidence", "cart.py:4", "Rounded once")
    for name, text in files.items():
        (repo / name).write_text(text)
    assert ("cart.py:4, which has changed since" in brief()) == stale


def test_working_md_comes_back_and_goes_stale(story, repo, brief):
    (repo / "WORKING.md").write_text("# Step\n> Split the totals.\n", encoding="utf-16")
    story.prompt()
    assert "no request or edit since it was written)\n  # Step\n  Split the totals." in brief()
    story.time = time.time() + 5
    story.edit("cart.py")
    assert "stale: cart.py changed since it was written" in brief()


def test_a_handoff_has_exact_fields(story, satchel, repo, tmp_path):
    story.prompt("Fix the totals. Never use Decimal.").edit("cart.py").shell("pytest", "1 failed", 1)
    for kind in ("finding", "decision", "rejected", "question", "next"):
        story.shell("satchel note", satchel("note", "--kind", kind, f"A {kind}, because of tax").stdout)
    assert satchel("handoff", "--json", "--output", tmp_path / "h.json").stdout == ""
    fields = json.loads((tmp_path / "h.json").read_text())
    assert fields["goal"] == [{"text": "Fix the totals. Never use Decimal.", "ref": "aaaaaaaa:e2"}]
    assert [rule["text"] for rule in fields["instructions"]] == ["Never use Decimal."]
    lists = ("findings", "decisions", "rejected", "questions", "next_steps")
    assert [fields[name][0]["text"].split()[1] for name in lists] == [
        f"{kind}," for kind in ("finding", "decision", "rejected", "question", "next")
    ]
    assert (fields["changes"][0]["path"], fields["checks"][0]["verdict"]) == ("cart.py", "failed")
    assert "A rejected" in section(fields["text"], "Rejected approaches")


def test_a_new_session_gets_one_line_or_the_handoff_once(story, satchel, repo):
    story.prompt("Fix the totals for refunds.")
    satchel("handoff", "--next")
    call = HookCall("claude", "SessionStart", "new", repo, find_project(repo), {})
    assert "> Fix the totals for refunds." in new_session(call)
    line = new_session(call)
    assert (line.count("\n"), "satchel brief aaaaaaaa" in line, "refunds" in line) == (1, True, False)
    story.say("Done.")
    assert new_session(call) == ""


def test_subagents_that_nothing_links_are_found_by_their_tasks(story, repo, brief):
    story.prompt("Audit the refunds and the taxes.")
    for name in ("refunds", "taxes"):
        story.start("Agent", {"prompt": f"Read only.\nTrace {name}.", "description": name})
    for agent, name in (("x", "taxes"), ("y", "refunds")):
        Story(repo, agent=agent).prompt(f"Read only.\nTrace {name}.\nMore context.").say(f"The {name} are off.")
    lines = section(brief(), "Started").splitlines()
    assert '"refunds"' in lines[1]
    assert "The refunds are off." in lines[2]


def test_a_handoff_that_a_hook_gave_is_what_the_session_started_from(story, brief):
    given = {"type": "hook_additional_context", "content": ["Satchel handoff: the goal is refunds."]}
    story.prompt("Go on.").record("attachment", attachment=given).say("Looking.").compact(9000, "Summary.")
    assert "the goal is refunds" in section(brief(), "Goal")


def test_the_manifest_has_results_and_findings_so_far(story, repo):
    story.prompt("Audit the refunds. Do not edit anything.")
    story.tool("Agent", {"description": "Count callers", "prompt": "Count them."}, "There are two.")
    call = story.start("Agent", {"description": "Trace refunds", "prompt": "Follow a refund to the ledger."})
    child = Story(repo, agent="x")
    child.path.with_suffix(".meta.json").write_text(json.dumps({"toolUseId": call}))
    child.prompt("Follow a refund to the ledger.").say("Refunds skip tax.").read("ledger.py")
    with open_session(None) as (log, session):
        manifest = section(resume.resume_text(log, gather(log, session), ROOM), "Subagents")
        assert quoted(resume.subagent_text(log, session, ROOM)) == "> Do not edit anything. [e2]"
    assert "finished; use its result [e4]\n  There are two." in manifest
    assert "given: Follow a refund to the ledger.\n  It did not finish; its findings so far\n  Refunds skip" in manifest


def test_a_pasted_review_gives_no_instructions(story, satchel):
    story.prompt("Never use Decimal.").say("Ok.").prompt("Look:\n" + "Some remark.\n" * 200 + "Always squash commits.")
    assert [rule["text"] for rule in json.loads(satchel("handoff", "--json").stdout)["instructions"]] == [
        "Never use Decimal."
    ]
