"""The agents in examples/, as real processes against a scripted model."""

import json
import os
import re
import subprocess
import sys
import urllib.request
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import pytest
from support.histories import filler
from support.provider import Provider, Turn, call, say

EXAMPLES = Path(__file__).parents[2] / "examples"
OFFER = "I can offer:\n1. A new lamp.\n2. Store credit of 60 euros.\n3. A refund of 48 euros.\nWhich would you like?"
LINES = [
    "My lamp arrived broken. Never phone me.",
    "The third one.",
    *(f"Where is order {n}?" for n in range(100, 124)),
]


def run(provider, format, name, *arguments, **options):
    command = [sys.executable, "-B", EXAMPLES / name, "scripted", *arguments]
    return subprocess.Popen(
        command, env=os.environ | provider.env(format), stdout=subprocess.PIPE, text=True, **options
    )


def shop(request):
    said = request.user[-1]
    if said.startswith("What is my secret"):
        return say(request.results[0]) if request.results else call("recall", query="lamp")
    if "broken" in said:
        return say(OFFER)
    if "third" in said:
        return (
            say("I will refund 48 euros in 5 days. Your case is CS-20931.")
            if request.results
            else call("refund", order=7)
        )
    order = int(re.search(r"\d+", said)[0])
    return (
        say(f"Order {order} is on its way.\n{filler('chatter', 45)}")
        if request.results
        else call("look_up", order=order)
    )


def breaks(requests):
    return sum(after.parts[: len(before.parts)] != before.parts for before, after in pairwise(requests))


@pytest.fixture(scope="module")
def lasting():
    """The requests of the support agent with one Window for the whole conversation, once a test has run it."""
    return []


def support_requests(lasting):
    if not lasting:
        with Provider(shop) as provider:
            agent = run(provider, "anthropic", "support_agent.py", stdin=subprocess.PIPE)
            output, _ = agent.communicate("\n".join(LINES), timeout=300)
        assert (agent.returncode, provider.rejected) == (0, []) and "Order 123 is on its way." in output
        lasting += provider.requests
    return lasting


def test_the_support_agent_keeps_the_rule_the_choice_the_refund_and_the_promise(lasting):
    last = support_requests(lasting)[-1]
    (brief,) = (text for text in last.user if text.startswith("Satchel brief:"))
    kept = ["Never phone me.", "Store credit", "> The third one.", '"order":7', "R-7", "in 5 days", "CS-20931"]
    assert [part for part in kept if part not in brief] == []


def test_the_service_survives_a_kill_and_breaks_the_cache_no_more_than_one_window(lasting, tmp_path):
    doomed = []

    def script(request):
        if doomed:  # it dies with its request at the model
            doomed[0].kill()
            doomed.pop().wait()
        return shop(request)

    def post(url, name, text):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{url}/{name}", json.dumps({"text": text}).encode(), timeout=300) as response:
            return json.load(response)["reply"]

    with Provider(script) as provider, ExitStack() as stack:

        def start():
            worker = stack.enter_context(run(provider, "anthropic", "service.py", tmp_path / "turns.db", "0"))
            stack.callback(worker.kill)
            return worker, worker.stdout.readline().strip()

        workers = [start(), start()]
        for number, line in enumerate(LINES):
            if number == 15:
                doomed.append(workers[1][0])
                with pytest.raises(OSError):
                    post(workers[1][1], "ann", line)
                workers[1] = workers[0]
            post(workers[number % 2][1], "ann", line)
        served = list(provider.requests)
        assert post(workers[0][1], "bob", "What is my secret?").startswith("Nothing matches")
    alone = support_requests(lasting)
    assert provider.rejected == [] and len(served) == len(alone) + 1
    assert 0 < breaks(served) <= breaks(alone)
    assert served[-1].text == alone[-1].text


def test_the_research_agent_reads_more_than_its_window_holds(tmp_path):
    for number in range(14):
        fee = "\nThe termination fee is 48,000 euros.\n" * (number == 0)
        (tmp_path / f"paper{number:02}.txt").write_text(filler("opening", 300) + fee + filler("closing", 300))
    turns = [call("catalogue"), call("note", text="Only paper00 is a contract.")]
    turns += [Turn(f"{filler('so far', 90)}", [("document", {"name": f"paper{n:02}.txt"})]) for n in range(14)]
    turns += [call("recall", query="termination fee")]

    def script(request):
        if not request.tools:
            return say("The papers so far are about tides.")
        return turns.pop(0) if turns else say(request.results[0])

    with Provider(script) as provider:
        agent = run(provider, "responses", "research_agent.py", tmp_path, "What is the fee?", stderr=subprocess.PIPE)
        output, progress = agent.communicate(timeout=300)
    assert (agent.returncode, provider.rejected) == (0, []), progress
    assert "48,000 euros" in output and "tokens were saved" in progress
    kept = ["Only paper00 is a contract.", "about tides", '"name": "paper13.txt", "bytes"']
    assert [part for part in kept if part not in provider.requests[-1].text] == []
