import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.story import section

from satchel.activity.checks.verdicts import check_parts, verdict
from satchel.log.calls import exit_outcome
from satchel.log.events import Result


@pytest.mark.parametrize(
    ("line", "code", "output", "expected"),
    [
        ("pytest -q", 0, "3 passed in 0.1s", "passed"),
        ("cd api && FOO=1 uv run python -m pytest 2>&1", 0, "", "passed"),
        ("pytest -q", 1, "1 failed", "failed"),
        ("pytest -q", 143, "a PASSED\nb PASSED", "killed"),
        ("timeout 5 pytest", 124, "", "killed"),
        ("pytest | tail", 0, "...", "unknown"),
        ("pytest | tail", 0, "=== 2 failed, 3 passed in 1.0s ===", "failed"),
        ("pytest | tail", 0, "=== 3 passed, 1 error in 1.0s ===", "failed"),
        ("pytest | tail", 0, "=== 3 passed in 1.0s ===", "passed"),
        ("go test ./... | head -2", 0, "ok  \tshop/a\t0.1s\nok  \tshop/b\t0.1s", "unknown"),
        ("go test ./... | grep ok", 0, "ok  \tshop/a\t0.1s", "unknown"),
        ("timeout 9 go test ./... | tail", 0, "ok  \tshop/a\t0.1s", "unknown"),
        ("make test | tail", 0, "All checks passed!", "unknown"),
        ("pytest | grep FAILED", 1, "", "unknown"),
        ("set -o pipefail; pytest | tail", 0, "", "passed"),
        ("pytest || true", 0, "", "unknown"),
        ("pytest; echo done", 0, "done", "unknown"),
        ("pytest &", 0, "", "unknown"),
        ("! pytest", 0, "", "unknown"),
        ("true || pytest", 0, "", "unknown"),
        ("(pytest) | tail", 0, "", "unknown"),
        ("(cd a && pytest && echo ok) | tail", 0, "", "unknown"),
        ("bash -c 'pytest | tail'", 0, "", "unknown"),
        ("go build ./... && ./shop serve", 1, "port in use", "unknown"),
        ("go build ./... && ./shop --help | head", 0, "", "passed"),
        ("go test -run Nope ./...", 0, "ok  \tshop\t0.1s [no tests to run]", "unknown"),
        ("make test", 0, "--- FAIL: TestTotal", "unknown"),
        ("npm test", 0, "Tests: 0 failed, 4 passed", "passed"),
        ("set -euo pipefail\npytest | tail\necho done", 0, "", "passed"),
        ("set -e; set +e; pytest; echo done", 0, "", "unknown"),
        ("set -o pipefail; set +o pipefail; pytest | tail", 0, "", "unknown"),
        ("bash -c 'set -e; pytest; echo done' | tail", 0, "", "unknown"),
        ("(set -e; make); pytest; echo done", 0, "", "unknown"),
        ("cd api || exit 1; pytest", 0, "", "passed"),
        ("cd api || exit 0; pytest", 0, "", "unknown"),
        ("(cd api && pytest)", 0, "", "passed"),
        ("test -f done || (make; pytest)", 0, "", "unknown"),
        ("set -e; if [ -d tests ]; then pytest; fi", 0, "", "unknown"),
        ("if [ -d a ]; then cd a; fi; pytest", 0, "", "passed"),
        ("set -e; check() { pytest; }", 0, "", "unknown"),
        ("bash -c 'pytest &'", 0, "", "unknown"),
        ("if bash -c pytest; then echo ok; fi", 0, "", "unknown"),
        ('pytest; echo "exit: $?"', 0, "exit: 0", "passed"),
        ('pytest; echo "exit: $?"', 0, "exit: 1", "failed"),
        ("timeout 9 pytest; echo $?", 0, "124", "killed"),
        ("pytest | tail; echo $?", 0, "0", "unknown"),
        ("pytest > out.log 2>&1; tail out.log", 0, "3 passed in 1.0s", "passed"),
        ("pytest > new.log 2>&1; tail old.log", 0, "3 passed in 1.0s", "unknown"),
        ("go test ./... > out.log & sleep 5; cat out.log", 0, "ok  \tshop/a\t0.1s", "unknown"),
        ("for p in a b; do pytest $p | tail -1; done", 0, "crashed\n3 passed in 1.0s", "unknown"),
        ("go test ./... | tail", 0, "ok  \tshop/a\t0.1s\nKilled", "unknown"),
        ("pytest -s | tail", 0, "app: error: no such user\n3 passed in 1.0s", "unknown"),
        ("npx jest | tail -4", 0, "Tests:       5 passed, 5 total\nTime: 1 s", "unknown"),
        ("npx jest | tail", 0, "Test Suites: 1 failed, 1 passed, 2 total\nTests:       5 passed, 5 total", "failed"),
        ("npx jest | tail", 0, "Test Suites: 2 passed, 2 total\nTests:       5 passed, 5 total\nTime: 1 s", "passed"),
        ("pnpm vitest run | tail", 0, " Test Files  2 passed (2)\n      Tests  5 passed (5)\n   Start at  1", "passed"),
        (
            "pnpm vitest | tail",
            0,
            " Test Files  2 passed (2)\n      Tests  5 passed (5)\n     Errors  1 error",
            "failed",
        ),
        ("npx mocha | tail", 0, "x\n  5 passing (9ms)\n  1 failing", "failed"),
        ("node --test | tail", 0, "ℹ pass 3\nℹ fail 1\nℹ cancelled 0", "failed"),
        ("cargo test | tail", 0, "test result: ok. 3 passed; 0 failed; 0 ignored", "passed"),
        ("cargo test | tail", 0, "test result: FAILED. 3 passed; 1 failed; 0 ignored", "failed"),
        ("./mvnw test | tail", 0, "[ERROR] Tests run: 5, Failures: 1, Errors: 0\n[INFO] BUILD FAILURE", "failed"),
        ("./gradlew :app:testDebugUnitTest | tail", 0, "BUILD SUCCESSFUL in 4s", "passed"),
        ("dotnet test | tail", 0, "Failed!  - Failed:     1, Passed:     4, Skipped:     0", "failed"),
        ("dotnet test | tail", 0, "Passed!  - Failed:     0, Passed:     4, Skipped:     0", "passed"),
        ("bundle exec rspec | tail", 0, "5 examples, 1 failure", "failed"),
        ("bin/rails test | tail", 0, "5 runs, 9 assertions, 0 failures, 1 errors, 0 skips", "failed"),
        ("vendor/bin/phpunit | tail", 0, "OK (5 tests, 9 assertions)", "passed"),
        ("mix test | tail", 0, "5 tests, 0 failures\n\nRandomized with seed 1", "passed"),
        ("ctest | tail", 0, "80% tests passed, 1 tests failed out of 5", "failed"),
        ("python -m unittest 2>&1 | tail", 0, "Ran 2 tests in 0.1s\n\nOK", "passed"),
        ("ruff check --fix", 0, "Found 2 errors (2 fixed, 0 remaining).", "passed"),
        ("docker compose run --rm -e A=1 web python -u -m pytest", 1, "", "failed"),
        (r".venv\Scripts\python.exe -m pytest", 0, "", "passed"),
        ("cargo test nope", 0, "running 0 tests\n\ntest result: ok. 0 passed; 0 failed; 9 filtered out", "unknown"),
        ("cargo test", 0, "test result: ok. 3 passed; 0 failed\nrunning 0 tests\ntest result: ok. 0 passed", "passed"),
        ("go test ./...", 0, "?   \tshop\t[no test files]", "unknown"),
        ("pytest", 0, "=== 3 skipped in 0.1s ===", "unknown"),
        ("python tests/test_cart.py", 0, "", "unknown"),
        ("python tests/test_cart.py", 0, "Ran 2 tests in 0.1s\n\nOK", "passed"),
    ],
)
def test_verdicts(line, code, output, expected):
    assert verdict(line, Result(call="", text=output, outcome=exit_outcome(code), exit_code=code))[0] == expected


FORMS = ["X && Y", "Y && X", "X || Y", "Y || X", "X; Y", "Y\nX", "X | cat", "(X)", "{ X; }", "X &\nY", "set -e; X; Y"]
FORMS += ["if Y; then X; fi", "if X; then Y; fi", "for i in 1; do X; done", "f() { X; }", "X; echo $?"]
OTHERS = ["true", "false", "set -e", "set +e", "set -o pipefail", "exit 0", "wait"]


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(FORMS), st.sampled_from(OTHERS)), max_size=3))
def test_a_check_that_fails_silently_in_a_real_shell_never_passes(layers):
    line = "pytest"
    for form, other in layers:
        line = form.replace("Y", other).replace("X", line)
    done = subprocess.run(["bash", "-c", f"pytest() {{ return 1; }}\n{line}"], capture_output=True, text=True)
    result = Result(call="", text=done.stdout, outcome=exit_outcome(done.returncode))
    assert not check_parts(line) or verdict(line, result)[0] != "passed"


@pytest.mark.parametrize(
    "line",
    [
        "echo pytest",
        "git commit -m 'make test pass; pytest'",
        "pip install pytest",
        "npm install test",
        "npm ci",
        "pytest --collect-only",
        "grep -rn test src",
        "cat > run.sh <<'EOF'\npytest\nEOF",
        "go run ./cmd test",
        "test -f a.py",
        "command -v pytest",
        "make -n test",
        "tsc -v",
        "flake8 --exit-zero",
        "npm uninstall test",
        "make clean-test",
        "python check_users.py",
        "docker exec web grep -r pytest .",
        "docker run -d shop pytest",
    ],
)
def test_lines_that_run_no_check(line):
    assert not check_parts(line)


def test_a_killed_run_is_never_passed_and_the_summary_is_corrected(story, brief):
    story.prompt().shell("pytest -v", "a PASSED\nb PASSED\nc PASSED", 143).compact(9000, "The test suite passed.")
    text = brief()
    assert section(text, "Checks").splitlines()[1:] == ["- `pytest -v`: killed (exit 143) [e4]"]
    assert "It says the tests pass. The last run, `pytest -v`, was killed before it finished. [e4]" in text


def test_a_check_goes_stale_when_a_file_changes(story, brief):
    story.prompt().edit("cart.py").shell("pytest", "1 passed").compact(9000, "Fine.")
    assert section(brief(), "Checks").endswith("- `pytest`: passed [e6]")
    story.edit("tax.py")
    assert section(brief(), "Checks").endswith("passed [e6]; stale: tax.py changed since")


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


def test_a_check_at_the_end_of_a_long_line_is_still_shown(story, brief):
    story.prompt().shell("cat > t.py <<'EOF'\n" + "x = 1\n" * 99 + "EOF\ncd api && pytest -k 'a or b'", "1 passed")
    assert "- `… pytest -k 'a or b'` in api: passed [e4]" in brief()


def test_a_check_may_be_stale_after_the_rest_of_its_own_line(story, brief):
    story.prompt().shell("git stash && pytest && git stash pop", "1 passed")
    assert "passed [e4]; may be stale: `git stash pop` ran since" in brief()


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
    assert "The agent proposed a plan [e3]: no approval seen" in section(text, "Plan")
    assert "It says the plan was approved. No approval was seen." in text


def test_a_failed_push_is_not_pushed(story, brief):
    story.prompt().shell("git push", "error: failed to push some refs", 1).compact(9000, "Committed and pushed.")
    assert "The last push failed" in section(brief(), "Corrections")


def test_other_things_are_pushed_too(story, brief):
    story.prompt().shell("git push", "error: failed to push some refs", 1).compact(9000, "Pushed the limit to 100.")
    assert not section(brief(), "Corrections")
