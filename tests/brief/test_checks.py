import pytest
from support.story import section


def test_a_killed_run_is_never_passed_and_the_summary_is_corrected(story, brief):
    story.prompt().shell("pytest -v", "a PASSED\nb PASSED\nc PASSED", 143).compact(9000, "The test suite passed.")
    text = brief()
    assert section(text, "Checks").splitlines()[1:] == ["- `pytest -v`: killed (exit 143) [e4]"]
    assert "It says the tests pass. The last run, `pytest -v`, was killed before it finished. [e4]" in text


def test_a_check_goes_stale_when_a_file_changes(story, brief):
    story.prompt().edit("cart.py").shell("pytest", "..").compact(9000, "Fine.")
    assert section(brief(), "Checks").endswith("- `pytest`: passed [e6]")
    story.edit("tax.py")
    assert section(brief(), "Checks").endswith("passed [e6]; stale: tax.py changed since")


@pytest.mark.needs("git")
def test_a_change_outside_the_session_makes_a_check_stale(story, brief, repo):
    story.prompt().shell("pytest", "1 passed")
    (repo / "README.md").write_text("Changed by hand.")
    assert "stale: README.md changed since" in brief()


def test_an_error_is_open_until_a_later_run_covers_it(story, brief):
    story.prompt().shell("pytest tests/a.py", "1 passed").shell("pytest tests/a.py", "..\nE   assert 3 == 4", 1)
    story.shell("pytest tests/b.py", "1 passed")
    assert "failed [e6]; last passed at [e4]" in brief()
    assert "assert 3 == 4" in brief()
    story.shell("pytest", "2 passed")
    assert "assert 3 == 4" not in brief()


@pytest.mark.parametrize(
    ("failed", "passed", "is_open"),
    [
        ("pytest a.py b.py", "pytest a.py", True),
        ("pytest a.py", "pytest -v a.py b.py", False),
        ("pytest tests/a.py::test_x", "pytest tests", False),
        ("pytest", "pytest tests/a.py", True),
        ("pytest tests/a.py", "pytest --ignore=tests/a.py", True),
        ("pytest -k total", "pytest -k tax", True),
        ("pytest", "npm test", True),
        ("pytest", "cd api && pytest", True),
        ("pytest a.py", "make test", False),
        ("npm run test:e2e", "npm test", True),
        ("make lint test", "make lint", True),
        ("go test ./a/... ./b/...", "go test ./a/ ./b/ ./c/", False),
        ("go test -tags=integration ./a", "go test ./...", True),
        ("npm run lint && npm test | tail", "npm run lint", False),
        ("npm run lint && npm test", "npm run lint", True),
        ("pytest", "pytest > /dev/null || true", True),
    ],
)
def test_which_later_runs_close_an_error(story, brief, failed, passed, is_open):
    story.prompt().shell(failed, "AssertionError: 3 != 4", 1).shell(passed, "fine")
    assert ("3 != 4" in brief()) == is_open


@pytest.mark.parametrize(
    ("again", "is_open"), [("tsc | tail -5", False), ("tsc | grep cart", True), ("tsc > log; ls", True)]
)
def test_an_error_is_gone_when_a_later_run_shows_its_end_without_it(story, brief, again, is_open):
    story.prompt().shell("tsc | tail", "a.ts(1,2): error TS2552: Cannot find name").edit("a.ts").shell(again)
    assert "unknown (exit status not seen)" in brief()
    assert ("TS2552" in brief()) == is_open


def test_a_check_at_the_end_of_a_long_line_is_still_shown(story, brief):
    story.prompt().shell("cat > t.py <<'EOF'\n" + "x = 1\n" * 99 + "EOF\ncd api && pytest -k 'a or b'", "1 passed")
    assert "- `… pytest -k 'a or b'` in api: passed [e4]" in brief()


def test_a_check_may_be_stale_after_the_rest_of_its_own_line(story, brief):
    story.prompt().shell("git stash && pytest && git stash pop", "1 passed")
    assert "passed [e4]; may be stale: `git stash pop` ran since" in brief()


@pytest.mark.needs("git")
def test_a_later_edit_by_hand_to_a_changed_file_makes_a_check_stale(story, brief, repo):
    story.prompt().edit("README.md").shell("pytest", "1 passed")
    (repo / "README.md").write_text("Changed by hand.")
    assert "stale: README.md changed since" in brief()


def test_an_exit_that_the_harness_read_as_success_is_no_pass(story, brief):
    call = story.prompt().start("Bash", {"command": "pytest -q > out && grep passed out"})
    story.finish(call, "", returnCodeInterpretation="No matches found")
    assert "unknown (exit status not seen)" in section(brief(), "Checks")


@pytest.mark.parametrize(
    "then",
    [
        lambda s: s.shell("pytest tests/typo.py", "ERROR: file or directory not found", 4),
        lambda s: s.shell("git stash && pytest; git stash pop", "1 failed"),
        lambda s: s.shell("pytest", "", 143),
        lambda s: s.edit("cart.py").start("Bash", {"command": "pytest"}),
    ],
)
def test_a_pass_is_not_corrected_by_a_run_that_says_nothing_against_it(story, brief, then):
    then(story.prompt().shell("pytest", "9 passed"))
    story.compact(9000, "All tests pass.")
    assert not section(brief(), "Corrections")


@pytest.mark.parametrize(
    ("summary", "corrected"),
    [
        ("All 12 tests are now passing.", True),
        ("Fixed the rounding, and the tests pass.", True),
        ("- **Tests passed** with no failures", True),
        ("Tests: 14/14 passing", True),
        ("The full test suite ran successfully.", True),
        ("I ran the tests and they passed.", True),
        ("`pytest` passes.", True),
        ("The suite is green.", True),
        ("Everything passes now.", True),
        ("The change passes all tests.", True),
        ("There are no test failures.", True),
        ("No failing tests remain.", True),
        ("The test run came back clean.", True),
        ("Verified with pytest (14 passed).", True),
        ("Testing: all OK", True),
        ("| Tests | ✅ |", True),
        ("The tests for refunds pass.", False),
        ("Added a test that passes a zero amount.", False),
        ("Added a passing test for refunds.", False),
        ("The test passes `None` to the cart.", False),
        ("`pytest tests/a.py` passes.", False),
        ("Tests: 12 passed, 2 failed", False),
        ("Tests: 12/14 passing", False),
        ('User: "the tests pass"', False),
        ("The tests do not pass yet.", False),
        ("Next: make the tests pass.", False),
        ("Make sure all tests pass.", False),
        ("The user asked whether the tests pass.", False),
        ("The unit tests pass.", False),
        ("All tests passed. Then a new test failed.", False),
        ("Earlier, all tests passed.", False),
        ("- [ ] All tests pass", False),
        ("On main, the tests pass.", False),
    ],
)
def test_only_a_plain_last_claim_is_corrected(story, brief, summary, corrected):
    story.prompt().shell("pytest", "1 failed", 1).compact(9000, summary)
    assert bool(section(brief(), "Corrections")) == corrected


def test_a_run_after_the_summary_corrects_nothing(story, brief):
    story.prompt().shell("pytest", "1 passed").compact(9000, "All tests pass.").shell("pytest", "1 failed", 1)
    assert not section(brief(), "Corrections")


def test_a_plan_without_an_answer_is_not_approved(story, brief):
    story.prompt().start("ExitPlanMode", {"plan": "Round once, in total()."})
    story.compact(9000, "The user approved the plan.")
    text = brief()
    assert "The agent proposed a plan [e3]: no approval seen" in section(text, "What the request points at")
    assert "It says the plan was approved. No approval was seen." in text


def test_a_failed_push_is_not_pushed(story, brief):
    story.prompt().shell("git push", "error: failed to push some refs", 1).compact(9000, "Committed and pushed.")
    assert "The last push failed" in section(brief(), "Corrections")


def test_other_things_are_pushed_too(story, brief):
    story.prompt().shell("git push", "error: failed to push some refs", 1).compact(9000, "Pushed the limit to 100.")
    assert not section(brief(), "Corrections")
