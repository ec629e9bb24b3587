"""Sessions in Chromium, served with no model, no worker and nothing of the extra `tasks`."""

import re
import sys

import pytest
from playwright.sync_api import expect
from support.browser import Server, chromium, look, opened

from satchel.base.project import find_project, satchel_folder
from satchel.log.calls import make_call
from satchel.log.events import Prompt, Reply, Result, Usage
from satchel.log.store import Log

WITHOUT_EXTRAS = """
import sys
sys.modules |= dict.fromkeys(["sqlalchemy", "dbos", "acp", "anthropic", "openai", "prompt_toolkit"])
from satchel.__main__ import main
main()
"""


@pytest.fixture
def page(story, tmp_path):
    story.prompt("Round the cart's totals. <img src=x onerror=alert(1)>")
    story.reply(40_000, content="Halves go to the **even** cent. ![pixel](http://localhost:9/a.png)")
    story.edit("cart.py", "total = sum(prices)", "total = round(sum(prices), 2)")
    story.shell("pytest -q", "FAILED test_cart.py::test_refund\n1 failed", 1)
    story.compact(150_000, "The totals are rounded. All tests pass.")
    story.prompt("Now the refunds")
    with (
        Server([sys.executable, "-c", WITHOUT_EXTRAS]) as server,
        chromium(tmp_path) as browser,
        opened(browser, server.link) as page,
    ):
        yield page
    assert not (satchel_folder("data") / "tasks").exists()


def test_from_the_list_through_a_search_to_an_event_by_keyboard(page, story, tmp_path):
    expect(page.locator(".item")).to_contain_text("Last asked: Now the refunds")
    look(page, tmp_path, "sessions")
    page.keyboard.press("/")
    page.keyboard.type("which way do halves go?\n")
    expect(page.locator("mark").first).to_be_visible()
    look(page, tmp_path, "search")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator(":target strong")).to_have_text("even")
    expect(page.locator(".added")).to_have_text("+total = round(sum(prices), 2)")
    summary, brief, corrections = (page.locator(".sides section").nth(index) for index in range(3))
    expect(corrections).to_contain_text("pytest -q")
    expect(brief).to_contain_text("> Round the cart's totals. <img")
    look(page, tmp_path, "conversation")
    assert summary.bounding_box()["y"] == brief.bounding_box()["y"] == corrections.bounding_box()["y"]
    expect(page.locator("#messages meter").first).to_be_visible()
    assert page.locator("img").count() == 0
    page.keyboard.press("j")
    expect(page.locator(":focus")).to_contain_text("Compacted from 150k tokens")
    story.say("Refunds are rounded too.")
    expect(page.locator("#messages > li").last).to_contain_text("Refunds are rounded too.")
    page.get_by_role("link", name="Tasks").click()
    expect(page.get_by_role("alert")).to_contain_text("needs the extra tasks")


def test_a_session_of_20000_events_opens_at_any_of_them(page, repo):
    path = find_project(repo).log_path
    with Log(path) as log, log.transaction():
        session = log.start("satchel", "long", str(repo))
        for n in range(4000):
            call = make_call(f"c{n}", "read", "read", {"path": f"file{n}.py"})
            result = Result(call=f"c{n}", key=f"result:c{n}", text=f"Text {n}")
            usage = Usage(request=f"r{n}", fill=n % 500 * 300 + 1)
            log.append(session, [Prompt(text=f"Ask {n}"), usage, call, result, Reply(text=f"Answer {n}")])
    page.goto(re.sub("/sessions.*", f"/sessions/{path.parent.name}/long?e=17004#e17004", page.url))
    expect(page.locator(":target")).to_contain_text("Text 3400")
    expect(page.locator(":target")).to_be_in_viewport()
    assert page.locator("#messages > li").count() == 250
    page.get_by_role("link", name="Latest").first.click()
    expect(page.locator("#messages > li").last).to_contain_text("Answer 3999")
