import json
import time

import pytest
from support.claude_sessions import Claude
from support.repos import commit, git

from satchel.base.project import find_project
from satchel.log.events import Branch, Usage
from satchel.log.store import Log


@pytest.fixture
def session(repo):
    return Claude(repo, time=time.time() - 7200).prompt()


def work(repo, session, branch, tokens, subject="Work"):
    git(repo, "checkout", "-qB", branch)
    commit(repo, {f"{branch}.py": f"x = {tokens}\n"}, subject)
    git(repo, "checkout", "-q", "main")
    session.branch = branch
    session.reply(tokens, 0)


def squash(repo, branch, message):
    git(repo, "merge", "-q", "--squash", branch)
    git(repo, "commit", "-qm", message)


def erase(repo, branch):
    git(repo, "branch", "-qD", branch)
    git(repo, "reflog", "expire", "--expire=all", "--all")


@pytest.fixture
def attribution(satchel):
    def read():
        report = json.loads(satchel("usage", "--by", "pr", "--json").stdout)
        pulls = {int(row["name"].split()[0][1:]): row["input"] for row in report["rows"]}
        rest = {row["name"]: row["input"] for row in report["unattributed"]}
        return pulls, rest, [int(name[1:]) for name in report["unmatched"]]

    return read


@pytest.mark.parametrize(
    "message",
    [
        "Merge pull request #7 from shop/fix/tax\n\nFix tax",
        "Merge branch 'fix/tax' into 'main'\n\nFix tax\n\nSee merge request shop/shop!7",
        "Merged in fix/tax (pull request #7)\n\nFix tax",
        "Merge pull request 'Fix tax' (#7) from fix/tax into main",
    ],
)
def test_a_merge_commit_names_its_branch(attribution, repo, session, message):
    work(repo, session, "fix/tax", 100)
    git(repo, "merge", "-q", "--no-ff", "fix/tax", "-m", message)
    erase(repo, "fix/tax")
    assert attribution() == ({7: 100}, {}, [])


@pytest.mark.parametrize("deleted", [False, True])
def test_a_squash_is_matched_by_its_change_after_the_trunk_moved(attribution, repo, session, deleted):
    work(repo, session, "tax", 100)
    work(repo, session, "refunds", 20)
    squash(repo, "refunds", "Add refunds (#8)")
    squash(repo, "tax", "Fix tax (#7)")
    if deleted:
        git(repo, "branch", "-qD", "tax", "refunds")
    assert attribution() == ({7: 100, 8: 20}, {}, [])


def test_a_squash_changed_in_review_is_matched_by_its_subjects(attribution, repo, session):
    work(repo, session, "tax", 100, "Round each line")
    commit(repo, {"tax.py": "x = 2\n"}, "Fix tax (#7)\n\n* Round each line\n\n* Apply a suggestion")
    assert attribution() == ({7: 100}, {}, [])


def test_a_squash_is_matched_by_the_command_that_opened_it(attribution, repo, session):
    work(repo, session, "tax", 100)
    session.tool("Bash", {"command": "gh pr create --fill"}, "https://github.com/shop/shop/pull/7\n", 5, output=0)
    squash(repo, "tax", "Fix tax (#7)")
    erase(repo, "tax")
    assert attribution() == ({7: 105}, {}, [])


@pytest.mark.parametrize("deleted", [False, True])
def test_a_rebase_merge_has_the_number_under_which_it_was_opened(attribution, repo, session, deleted):
    work(repo, session, "tax", 100)
    session.tool("Bash", {"command": "gh pr create --fill"}, "https://github.com/shop/shop/pull/7\n", 5, output=0)
    work(repo, session, "open", 3000)
    session.tool("Bash", {"command": "gh pr create --fill"}, "https://github.com/shop/shop/pull/8\n", 0, output=0)
    work(repo, session, "by-hand", 20, "Other work")
    git(repo, "merge", "-q", "--ff-only", "by-hand")
    git(repo, "cherry-pick", "tax")
    git(repo, "branch", "idle")
    session.branch = "idle"
    session.reply(1, 0)
    if deleted:
        git(repo, "branch", "-qD", "tax", "by-hand")
    rest = {
        "by-hand: merged, but no pull request is named": 20,
        "open: no merge found": 3000,
        "idle: no merge found": 1,
    }
    assert attribution() == ({7: 105}, rest, [])


@pytest.mark.parametrize("recorded", ["", "main"])
def test_the_reflog_gives_the_branch_that_a_harness_does_not(attribution, repo, satchel, monkeypatch, recorded):
    start = time.time() + 100
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{start + 10:.0f} +0000")
    git(repo, "checkout", "-qb", "tax")
    commit(repo, {"tax.py": "x = 1\n"})
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{start + 30:.0f} +0000")
    git(repo, "checkout", "-q", "main")
    squash(repo, "tax", "Fix tax (#7)")
    with Log(find_project().log_path) as log:
        requests = [Usage(request=str(n), input=10**n, time=start + 20 * n) for n in range(3)]
        log.append(log.start("opencode", "one", str(repo)), [Branch(text=recorded, time=start), *requests])
    assert attribution() == ({7: 10}, {"main: not on a branch of its own": 101}, [])
    rows = json.loads(satchel("usage", "--by", "branch", "--json").stdout)["rows"]
    assert {row["name"]: row["input"] for row in rows} == {"main": 101, "tax": 10}


def test_a_branch_used_twice_is_split_at_the_first_merge(attribution, repo, session, monkeypatch):
    for number, tokens in ((1, 100), (2, 20)):
        work(repo, session, "dev", tokens)
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{session.time + 5:.0f} +0000")
        git(repo, "merge", "-q", "--no-ff", "dev", "-m", f"Merge pull request #{number} from shop/dev")
        session.time += 10
    assert attribution() == ({1: 100, 2: 20}, {}, [])


def test_what_cannot_be_attributed_is_said_and_still_adds_up(attribution, repo, session, satchel):
    session.reply(1, 0)
    work(repo, session, "open", 20)
    work(repo, session, "lost", 300)
    squash(repo, "lost", "Something else (#9)")
    erase(repo, "lost")
    work(repo, session, "tax", 4000)
    squash(repo, "tax", "Fix tax (#7)")
    session.time = time.time() + 3600
    session.reply(50_000, 0)
    rest = {
        "main: not on a branch of its own": 1,
        "open: no merge found": 20,
        "lost: no merge found": 300,
        "tax: after its merge": 50_000,
    }
    assert attribution() == ({7: 4000}, rest, [9])
    assert json.loads(satchel("usage", "--by", "pr", "--json").stdout)["total"]["input"] == 54_321
    text = satchel("usage", "--by", "pr").stdout
    assert "#7 Fix tax" in text and "not attributed" in text and "traced to them: #9" in text


@pytest.mark.parametrize("with_git", [False, True])
def test_a_folder_without_history_has_no_pull_requests(attribution, tmp_path, monkeypatch, with_git):
    monkeypatch.chdir(tmp_path)
    if with_git:
        git(tmp_path, "init", "-q")
    Claude(tmp_path).prompt().reply(5, 0)
    pulls, rest, _ = attribution()
    assert (pulls, list(rest.values())) == ({}, [5])
