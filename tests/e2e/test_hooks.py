"""Satchel inside the real harnesses. Each scenario runs in the sandbox, and judges what the model was really sent."""

import html
import re
import shutil
import subprocess

import pytest
from e2e.rig.agents import Claude, Codex
from e2e.rig.launch import run_scenario
from e2e.rig.mock import say
from e2e.rig.world import HOME, SHOP, is_logged, is_recorded, together, write

GOAL = "Cart totals are off by a cent. Fix it in cart.py. Keep the public API unchanged and do not add dependencies."
RULE = "Also: never use Decimal here."
TASK = "SUBTASK: find every caller of total() and report back."
FAILING = "python3 -m unittest -q test_cart.CartTest"
EVERY = ["claude", "codex", "opencode", "gemini"]  # the others have scenarios in test_more_harnesses.py
SCENARIOS = []


def scenario(*harnesses, others=()):
    def register(function):
        SCENARIOS.extend(pytest.param(function, name, others, id=f"{function.__name__}-{name}") for name in harnesses)
        return function

    return register


def only_brief(request):
    assert len(request.briefs) == 1, f"{len(request.briefs)} briefs in request {request.n}"
    return html.unescape(request.briefs[0])


def bulk(agent):
    """Some harnesses discard a compaction that frees nothing."""
    return [agent.shell("python3 -c \"print('filler ' * 4000)\"") for _ in range(2)]


def windows(agent):
    """The main requests of this step, split at each compaction."""
    found = [[]]
    for request in agent.mock.seen(agent.mock.step):
        if request.lane == "main":
            found[-1].append(request)
        elif request.lane == "summary" and found[-1]:
            found.append([])
    return found


def meet(agent, word, place="here"):
    """A command that waits until a second session has come as far."""
    write("meet.sh", 'touch "/tmp/$1.$2"; until [ "$(ls /tmp/*."$2" | wc -l)" = 2 ]; do sleep 0.1; done\n')
    return agent.shell(f"sh meet.sh {word} {place}")


def compact_once(agent, prompt=GOAL):
    """The brief in the last request of a session that has compacted."""
    steps = [*bulk(agent), say("Done."), agent.shell("true", tokens=agent.full), agent.shell("echo one")]
    agent.mock.script("compact", steps)
    agent.ask(RULE, agent.ask(prompt))
    return only_brief(agent.requests()[-1])


@scenario(*EVERY)
def three_compactions(agent):
    write("AGENTS.md", "# Shop\n\n## Compact Instructions\nAlways keep the ticket number.\n")
    write("WORKING.md", "Next: try integer cents.\n")
    agent.install()
    claim = say(agent.summary.format(text="The cart is fixed and all tests pass."))
    first = [agent.create("refund_rules.py", "LIMIT = 3\n"), agent.shell(FAILING), *bulk(agent), say("Failing.")]
    rounds = [[agent.shell("true", tokens=agent.full), *bulk(agent)] for _ in range(3)]
    # Gemini CLI compacts only up to a prompt, so there each compaction needs a turn of its own.
    turns = rounds if agent.name == "gemini" else [[step for steps in rounds for step in steps]]
    script = [*first, *(step for turn in turns for step in (*turn, say("Stopping here.")))]
    agent.mock.script("work", script, summary=[claim] * 6)
    session = agent.ask(GOAL)
    for number in range(len(turns)):
        agent.ask(f"Carry on with part {number}.", session)

    before, *after = windows(agent)
    assert not any(request.briefs for request in before)
    assert len(after) == 3
    for number, window in enumerate(after, 1):
        briefs = {only_brief(request) for request in window[agent.name == "gemini" :]}
        assert len(briefs) == 1, "the brief changed between compactions"
        (brief,) = briefs
        assert all(fact in brief for fact in (GOAL, "refund_rules.py", f"after compaction {number}")), brief
        assert "try integer cents" in brief and "stale" in brief, brief
        assert any(FAILING in line and "failed" in line for line in brief.splitlines()), brief
        assert "Corrections to the summary" in brief and "no result seen" not in brief, brief
    if agent.name in ("claude", "opencode"):
        for request in agent.requests("summary"):
            assert "each rejected approach" in request.text and "Always keep the ticket number." in request.text

    agent.mock.script("later")
    agent.ask(RULE, session)
    assert only_brief(agent.requests()[0]) == brief
    assert "resume point" not in agent.requests()[0].text
    assert re.search(r"ok +brief", agent.satchel("doctor", agent.name))


@scenario("gemini")
def kept_brief_is_not_doubled(agent):
    """Gemini CLI keeps its newest turns, and the last brief may be among them. Tools also run side by side."""
    agent.install()
    full, pair = agent.shell("true", tokens=agent.full), together(agent.shell("echo a"), agent.shell("echo b"))
    agent.mock.script("work", [*bulk(agent), say("Done."), full, pair, full, agent.shell("echo c")])
    agent.ask(RULE, agent.ask(GOAL))
    _, first, second = windows(agent)
    assert len({only_brief(request) for request in (*first[1:], *second)}) == 1


@scenario(*EVERY)
def killed_with_a_subagent_running(agent):
    agent.install()
    search = agent.shell("grep -rn 'import total' --include=*.py .")
    search.text = "So far, api/views.py calls it."
    agent.mock.script("crash", agent.delegate(TASK), sub=[search, say("Never sent.", delay=60)])
    session = agent.ask(GOAL, kill_when=lambda: len(agent.requests("sub")) >= 2 and is_recorded(search.text))
    started = agent.requests("sub")[0].text.partition("Satchel context from the main session")[2]
    assert "do not add dependencies" in started

    agent.mock.script("resume")
    agent.ask("Go on.", session)
    point = agent.mock.seen("resume")[-1].text.partition("Satchel resume point")[2]
    assert all(fact in point for fact in (GOAL, "did not finish", "api/views.py calls it")), point
    assert "find every caller" in point or agent.name == "codex", point  # Codex encrypts a subagent's task


@scenario(*EVERY)
def note_and_recall_through_mcp(agent):
    agent.install()
    note = agent.mcp("note", {"text": "Rounding at the end, because it drifts on long carts.", "kind": "rejected"})
    steps = [agent.shell("echo needle-$((6*7)) found"), note, *bulk(agent), say("Noted.")]
    recall = agent.mcp("recall", {"query": "needle found"})
    agent.mock.script("work", [*steps, agent.shell("true", tokens=agent.full), recall, say("Done.")])
    agent.ask(RULE, agent.ask(GOAL))
    compacted, recalled = windows(agent)[1]
    assert "drifts on long carts" in only_brief(recalled)
    assert recalled.text.count("needle-42") > compacted.text.count("needle-42")


@scenario("codex")
def recall_and_note_in_the_default_sandbox(agent):
    agent.use_default_sandbox()
    agent.install()
    steps = [agent.shell("echo needle-$((6*7)) found"), agent.shell("satchel note 'Totals are kept in cents.'")]
    recall = agent.shell("satchel recall 'needle found'; touch ~/outside")
    steps += [agent.mcp("note", {"text": "Refunds are negative."}), agent.shell("true", tokens=agent.full)]
    agent.mock.script("work", [*steps, recall, agent.mcp("recall", {"query": "needle found"}), say("Done.")])
    agent.ask(GOAL)
    compacted, recalled, served = windows(agent)[1]
    assert "Refunds are negative." in only_brief(compacted)
    assert served.text.count("needle-42") > recalled.text.count("needle-42")
    assert not (HOME / "outside").exists(), "the sandbox was not on"
    assert "Totals are kept in cents." in only_brief(compacted)
    assert recalled.text.count("needle-42") > compacted.text.count("needle-42")


@scenario("codex")
def exit_after_a_manual_compaction(agent):
    """Codex then never fires its `compact` start. Doctor also tells an approved hook from one that waits."""
    agent.satchel("install", "codex", "--yes")
    assert "not approved: SessionStart, SubagentStart" in agent.satchel("doctor", "codex", code=1)
    agent.approve_hooks()
    agent.mock.script("work", [agent.shell(FAILING), say("Still failing.")])
    session = agent.ask(GOAL)
    thread = {"threadId": session}
    agent.serve(("thread/resume", thread), ("thread/compact/start", thread), until="turn/completed")
    for step in ("next", "again"):
        agent.mock.script(step)
        agent.ask(RULE, session)
        assert GOAL in only_brief(agent.requests()[0])
    agent.satchel("doctor", "codex")


@scenario("claude")
def manual_compaction_with_a_focus(agent):
    write(".claude/rules/api.md", '---\npaths: ["api/**"]\n---\nViews return plain dicts.\n')
    agent.install()
    agent.mock.script("work", [agent.read("api/views.py"), say("Seen.")])
    session = agent.ask(GOAL)
    agent.mock.script("compact")
    agent.ask("/compact the rounding fix", session)
    assert "focus for this summary:\nthe rounding fix" in agent.requests("summary")[0].text
    agent.mock.script("next")
    agent.ask("Go on.", session)
    assert ".claude/rules/api.md" in only_brief(agent.requests()[0])


@scenario("claude", "codex")
def two_sessions_at_once(agent):
    def work(word):
        note = agent.shell(f"satchel note 'The {word} are weighed.'")
        return [note, meet(agent, word), agent.shell("true", tokens=agent.full)]

    agent.install()
    agent.mock.script("both", work("apples"), other=work("pears"))
    for process in [agent.start(agent.command(prompt, None)) for prompt in ("Price apples.", "OTHER: price pears.")]:
        agent.finish(process)
    briefs = [only_brief(request) for request in agent.mock.seen("both") if request.briefs]
    assert sorted(("apples" in brief, "pears" in brief) for brief in briefs) == [(False, True), (True, False)]
    assert all("are weighed." in brief.partition("## Notes")[2] for brief in briefs), briefs


@scenario(*EVERY)
def two_sessions_each_recall_their_own(agent):
    def work(word, query):
        return [meet(agent, word), agent.mcp("recall", {"query": query}), meet(agent, word, "done")]

    agent.install()
    agent.mock.script("both", work("apples", "price"), other=work("pears", "PRICE"))
    first = agent.start(agent.command("Price apples.", None))
    agent.wait_for(agent.requests)  # two OpenCodes cannot make their database at once
    for process in (agent.start(agent.command("OTHER: Price pears.", None)), first):
        agent.finish(process)
    for lane, own, other in (("main", "apples", "pears"), ("other", "pears", "apples")):
        before, *_, after = (request.text for request in agent.requests(lane))
        assert after.count(f"Price {own}") > before.count(f"Price {own}") and f"Price {other}" not in after


@scenario(*EVERY)
def installed_twice_from_an_odd_path_and_then_deleted(agent):
    link = HOME / "Ana's tools & more" / "satchel"
    link.parent.mkdir()
    link.symlink_to(shutil.which("satchel"))
    agent.env["PATH"] = f"{link.parent}:{agent.env['PATH']}"
    agent.satchel("install", agent.name, "--user", "--yes")
    agent.install()
    assert GOAL in compact_once(agent)
    agent.satchel("doctor", agent.name)

    link.unlink()
    (SHOP / ".codex/config.toml").unlink(missing_ok=True)  # or the rig would have Codex insist on the server
    agent.mock.script("deleted", [agent.shell("echo needle-$((6*7))")])
    agent.ask("Hello.")
    assert "needle-42" in agent.requests()[-1].text
    assert f"{link} is gone" in agent.satchel("doctor", agent.name, code=1)


@scenario(*EVERY)
def logged_as_the_turn_ends(agent):
    agent.install()
    agent.mock.script("work", [say("The last word.")])
    agent.ask(GOAL)
    agent.wait_for(lambda: is_logged("The last word."))


@scenario("claude", "codex")
def installed_from_a_linked_worktree(agent):
    agent.folder = HOME / "side"
    subprocess.run(["git", "worktree", "add", "-q", agent.folder], cwd=SHOP, check=True)
    agent.install()
    assert GOAL in compact_once(agent)
    assert re.search(r"ok +brief", agent.satchel("doctor", agent.name))


@scenario(*EVERY)
def new_sessions(agent):
    """One line if work was left; a handoff that was asked for, once; otherwise nothing."""
    agent.install()
    agent.mock.script("crash", [agent.shell(FAILING), say("Never sent.", delay=60)])
    first = agent.ask(GOAL, kill_when=lambda: len(agent.requests()) >= 2 and is_recorded("failures=1"))

    def opening(step):
        agent.mock.script(step)
        agent.ask("Hello.")
        return agent.requests()[0].text

    text = opening("after-crash")
    assert text.count("left work unfinished") == 1 and GOAL not in text
    agent.satchel("handoff", first, "--next")
    assert GOAL in compact_once(agent, "Take over."), "the handoff did not outlive a compaction"
    assert GOAL in agent.requests()[0].text
    text = opening("fresh")
    assert GOAL not in text and "left work unfinished" not in text


@scenario("claude", others=["codex"])
def handoff_to_codex(agent):
    """From a session that never had Satchel installed, into Codex's real screen."""
    agent.mock.script("work", [agent.create("refund_rules.py", "LIMIT = 3\n"), agent.shell(FAILING), say("Failing.")])
    agent.ask(GOAL)
    codex = Codex(agent.mock)
    agent.mock.script("handoff")
    tmux = ["tmux", "-S", "/tmp/tmux.sock", "new-session", "-d", "-x", "160", "-y", "50", "satchel handoff --to codex"]
    subprocess.run(tmux, cwd=SHOP, env=codex.env, check=True)
    agent.wait_for(agent.requests)
    assert all(fact in agent.requests()[0].text for fact in (GOAL, "refund_rules.py", FAILING))


@scenario("claude", "opencode", "gemini", others=["claude"])
def handoff_with_no_terminal(agent):
    claude = Claude(agent.mock)
    agent.mock.script("work", [claude.shell(FAILING), say("Failing.")])
    claude.ask(GOAL)
    agent.mock.script("handoff")
    agent.satchel("handoff", "--to", agent.name)
    assert all(fact in agent.requests()[0].text for fact in ("Satchel handoff:", GOAL, FAILING))


@scenario("claude")
def instant(agent):
    agent.install("--instant")
    steps = [agent.create("refund_rules.py", "LIMIT = 3\n"), agent.shell(FAILING, tokens=agent.full)]
    agent.mock.script("work", [*steps, agent.shell("echo one"), agent.shell("true", tokens=agent.full), say("Done.")])
    session = agent.ask(GOAL)
    assert not agent.requests("summary")
    for request, number in zip(agent.requests()[2:], (1, 1, 2), strict=True):
        brief = only_brief(request)
        assert GOAL in brief and f"after compaction {number}" in brief
        assert any(FAILING in line and "failed" in line for line in brief.splitlines()), brief
    agent.mock.script("resume")
    agent.ask(RULE, session)
    assert only_brief(agent.requests()[0]) == brief
    agent.satchel("doctor", "claude")

    next(HOME.glob(".local/share/satchel/projects/*/log.db")).write_text("damaged " * 1000)
    agent.mock.script("broken", [agent.shell("true", tokens=agent.full), say("Done.")])
    agent.ask("Go on.", session)
    assert len(agent.requests("summary")) == 1 and "Work on the cart goes on" in agent.requests()[-1].text
    assert "InstantCompact failed" in agent.satchel("doctor", "claude", code=1)


@scenario("claude", "opencode")
def trim(agent):
    write("big.txt", "".join(f"file line {number} of many\n" for number in range(900)))
    status = 3 if agent.name == "opencode" else 0  # Claude Code lets no hook replace a failing command's output
    noisy = agent.shell(f"seq -f 'output line %g of many' 900; exit {status}")
    agent.install("--trim")
    agent.mock.script("work", [noisy, agent.shell("cat big.txt")])
    session = agent.ask(GOAL)
    text = agent.requests()[-1].text
    assert "output line 900 " in text and "output line 450 " not in text and "file line 450 " in text
    assert not status or "[Exit status 3]" in text
    reference = re.search(r"The whole is at `satchel recall (\S+)`", text)[1]
    assert "output line 450 " in agent.satchel("recall", reference, "--budget", "20k")

    next(HOME.glob(".local/share/satchel/projects/*/log.db")).chmod(0o400)
    agent.mock.script("unwritable", [noisy])
    agent.ask("Again.", session)
    assert "output line 450 " in agent.requests()[-1].text


@scenario(*EVERY)
def code_tools_and_the_explorer(agent):
    if agent.name == "claude":  # it starts an agent's own servers only in a trusted folder
        write(HOME / ".claude.json", {"projects": {str(SHOP): {"hasTrustDialogAccepted": True}}})
    agent.install("--code")
    if agent.name == "gemini":
        agent.satchel("install", "gemini", "--user", "--yes")  # a project's agents wait for approval on the screen
    query = {"query": "total prices"}
    uses_shell = agent.name in ("codex", "opencode")
    find = agent.shell("satchel find 'total prices'") if uses_shell else agent.mcp("find", query, "satchel-code")
    is_held_to_length = agent.name in ("claude", "opencode")
    reports = [agent.report("In cart.py:1." + " And so on." * 900 * is_held_to_length), agent.report("In cart.py:1.")]
    sub = [find, agent.create("stray.py", "X = 1\n"), agent.shell("touch stray.py"), *reports]
    agent.mock.script("work", [agent.mcp("find", query), *agent.delegate(TASK, "satchel-explore")], sub=sub)
    agent.ask("Where are totals made?")
    assert "sum(prices)" in agent.requests()[1].text
    assert "You explore this codebase" in agent.requests("sub")[0].text
    assert "sum(prices)" in agent.requests("sub")[1].text
    assert agent.name == "codex" or not (SHOP / "stray.py").exists()  # Codex gives a subagent its parent's sandbox
    assert "In cart.py:1." in agent.requests()[-1].text
    assert agent.requests()[-1].text.count("And so on.") < 500


@scenario(*EVERY)
def explore_through_mcp(agent):
    agent.env |= {"OPENAI_BASE_URL": f"{agent.mock.url}/v1", "OPENAI_API_KEY": "dummy", "SATCHEL_MODEL": "coder"}
    agent.install()
    agent.mock.script("work", [agent.mcp("explore", {"question": TASK})], sub=[say("It is cart.py:1-2.")])
    agent.ask("Where are totals made?")
    assert "It is cart.py:1-2.\n\n[1 range checked" in agent.requests()[-1].text.replace("\\n", "\n")


@pytest.mark.parametrize(("function", "harness", "others"), SCENARIOS)
def test_in_the_real_harness(tmp_path, function, harness, others):
    run_scenario(tmp_path, function, harness, others)
