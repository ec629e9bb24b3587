"""The page in a real browser, and totals against ccusage.

SATCHEL_TEST_SCREENSHOT=docs/context.png renews the README's picture.
"""

import gzip
import json
import os
import random
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from e2e.rig.launch import CALLER_ENV, HARNESSES
from playwright.sync_api import sync_playwright
from support.claude_sessions import MODEL, Claude

ROOT = Path(__file__).parents[2]
TRANSCRIPTS = ROOT.parent / "shared" / "data" / "transcripts"
NODE, CHROMIUM = map(shutil.which, ("node", "chromium"))
CCUSAGE = "ccusage@20.0.24"
FIELDS = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheCreationTokens",
}
SONNET_4 = "claude-sonnet-4-20250514"
needs_data = pytest.mark.skipif(not TRANSCRIPTS.is_dir(), reason="the public transcripts are not here")


def scripted_session(repo, prompt="Cart totals are off by a cent. Keep the public API unchanged."):
    """Long work with a compaction, a lunch break, a file read again and again, and a test that keeps failing."""
    session, chance = Claude(repo, "7655bedd").prompt(prompt), random.Random(3)
    cached, fill = 0, 19_000

    def step(tool, arguments, result, **more):
        nonlocal cached, fill
        session.time += 20
        session.tool(tool, arguments, result, 3, read=cached, write=fill - cached, output=90, **more)
        cached, fill = fill, fill + (len(result) + len(json.dumps(arguments))) * 2 // 7 + 60

    def read(name, lines):
        step(
            "Read",
            {"file_path": f"{repo}/shop/{name}.py"},
            "".join(f"{name}_{n} = price(line, {n})\n" for n in range(lines)),
        )

    def work(names):
        for name in names:
            read(name, chance.randint(150, 700))
            step("Grep", {"pattern": name}, "shop/cart.py:12: total\n" * chance.randint(10, 120))
            change = {"old_string": "a = 1\n" * 90, "new_string": "a = 2\n" * chance.randint(90, 600)}
            step("Edit", {"file_path": f"{repo}/shop/{name}.py", **change}, "Updated.")
            step(
                "Bash",
                {"command": f"pytest tests/test_{name}.py"},
                "." * chance.randint(200, 4000) + "\n9 passed in 1s",
            )

    work(["cart", "tax", "money", "orders", "coupons", "invoice", "stock", "shipping"])
    step("Bash", {"command": "git log -p shop/tax.py"}, "+rate = 0.2\n" * 6000)
    session.time, cached = session.time + 3000, 0
    work(
        ["ledger", "reports", "export", "currency", "receipts", "checkout", "payments", "audit", "rates", "fees", "api"]
    )
    session.compact(fill, "The totals drift because each line is rounded twice. " * 250)
    cached, fill = 19_000, 22_800
    work(["refunds", "credit", "returns", "wallet"])
    for _ in range(3):
        read("pricing", 900)
        step(
            "Bash",
            {"command": "pytest tests/test_refunds.py"},
            "Exit code 1\n" + "E  assert 1999 == 2000\n" * 300,
            error=True,
        )
    session.reply(3, read=cached, write=fill - cached)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--no-sandbox", "--no-proxy-server"])


def contrast(page, selector):
    def light(colour):
        parts = [int(part) / 255 for part in colour[4:-1].split(",")]
        return sum(
            weight * ((part + 0.055) / 1.055) ** 2.4
            for weight, part in zip((0.2126, 0.7152, 0.0722), parts, strict=True)
        )

    ink = page.eval_on_selector(selector, "node => getComputedStyle(node).color")
    low, high = sorted(map(light, (ink, page.evaluate("getComputedStyle(document.body).backgroundColor"))))
    return (high + 0.05) / (low + 0.05)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1100), ("dark", 1100), ("light", 340), ("dark", 340)])
def test_the_page_is_readable_and_fetches_nothing(repo, satchel, browser, tmp_path, scheme, width):
    scripted_session(repo)
    assert satchel("context", "--html", "page.html").returncode == 0
    page, fetched = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 965}), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto((repo / "page.html").as_uri())
    page.screenshot(path=tmp_path / "page.png", full_page=True)
    if (scheme, width) == ("light", 1100) and (picture := os.environ.get("SATCHEL_TEST_SCREENSHOT")):
        page.screenshot(path=ROOT / picture)
    assert fetched == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [page.locator(f".marks .{mark}").count() for mark in ("compaction", "break", "signal")] == [1, 1, 2]
    assert page.locator("path.results").bounding_box()["height"] > 200
    assert "Read shop/pricing.py" in page.locator("table").first.inner_text()
    assert all(contrast(page, selector) >= 4.5 for selector in ("h1", "th", ".marks .break", ".marks .signal"))


def test_markup_in_a_transcript_is_shown_and_not_run(repo, satchel, browser):
    markup = '"></td><img src=x onerror=alert(1)><script>alert(2)</script>'
    Claude(repo).prompt(markup + " " * 9000).reply(9000)
    satchel("context", "--html", "page.html")
    page = browser.new_page()
    page.goto((repo / "page.html").as_uri())
    assert markup[:40] in page.inner_text("body") and page.locator("img, script").count() == 0


@needs_data
def test_every_public_session_has_a_fill_that_its_parts_add_up_to(satchel):
    paths = sorted(TRANSCRIPTS.glob("*/*.gz"))
    assert paths
    for path in paths:
        report = json.loads(satchel("context", path, "--json").stdout)
        assert 0 < report["tokens"] == sum(report["parts"].values()) <= (report["window"] or 10**7), path.name


@pytest.fixture(scope="module")
def ccusage():
    """Its command line. It is installed on first use, beside the harnesses."""
    folder = HARNESSES / "ccusage"
    program = folder / "node_modules" / ".bin" / "ccusage"
    if not program.exists():
        subprocess.run(["npm", "install", "--prefix", folder, CCUSAGE], env=CALLER_ENV, check=True)
    return [NODE, program, "claude", "daily", "--offline", "--json"]


def compare(satchel, ccusage):
    """Checks each day's tokens, and returns each model's cost by both."""
    days = json.loads(subprocess.check_output(ccusage))["daily"]
    ours = json.loads(satchel("usage", "--all", "--json").stdout)["rows"]
    assert {row["name"]: [row[name] for name in FIELDS] for row in ours} == {
        day["date"]: [day[name] for name in FIELDS.values()] for day in days
    }
    theirs = Counter()
    for day in days:
        theirs.update({model["modelName"]: model["cost"] for model in day["modelBreakdowns"]})
    models = json.loads(satchel("usage", "--all", "--by", "model", "--json").stdout)["rows"]
    return {row["name"]: row["cost"] for row in models}, dict(theirs)


def test_totals_equal_those_of_ccusage(repo, satchel, ccusage):
    scripted_session(repo)
    first, resumed = Claude(repo, "a").prompt(), Claude(repo, "b").prompt()
    for session, output in ((first, 4), (first, 220), (resumed, 220)):
        session.reply(700, output, read=9000, id="msg_repeated")
    Claude(repo, "a", agent="a1").prompt().reply(50, 7, write=15_000)
    ours, theirs = compare(satchel, ccusage)
    assert list(ours) == [MODEL] and ours == pytest.approx(theirs)


def test_ccusage_bills_only_part_of_a_long_prompt_to_sonnet_4_at_the_premium(repo, satchel, ccusage):
    """It charges double for the part of each count that is above 200,000."""
    Claude(repo).prompt().reply(0, 0, read=500_000, model=SONNET_4)
    ours, theirs = compare(satchel, ccusage)
    assert ours == pytest.approx({SONNET_4: 500_000 * 0.6e-6})
    assert theirs == pytest.approx({SONNET_4: 200_000 * 0.3e-6 + 300_000 * 0.6e-6})


@needs_data
def test_totals_of_the_public_sessions_equal_those_of_ccusage(home, satchel, ccusage):
    folder = home / ".claude" / "projects" / "all"
    folder.mkdir(parents=True)
    for path in TRANSCRIPTS.glob("claude-code/*.gz"):
        (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    ours, theirs = compare(satchel, ccusage)
    assert len(ours) > 5 and ours | {SONNET_4: 0} == pytest.approx(theirs | {SONNET_4: 0})
