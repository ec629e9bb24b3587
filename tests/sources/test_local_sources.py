import pytest
from support.repos import commit, git

from satchel.sources.mirror import Mirror

RECORD = "# 3. Keep money in cents\n\nDate: 2025-03-04\n\n## Status\n\nSuperseded\n\n## Context\n\nCafé totals drift.\n"


@pytest.mark.needs("posix")
def test_history_follows_new_and_rewritten_commits(repo, sources, opened, found, stored):
    commit(repo, {"a b\n.py": "1"}, "Round each line\n\nBecause zanzibar.\n\nA")
    git(repo, "commit", "--allow-empty", "--allow-empty-message", "-m", "")
    assert sources("add", "git") == "git: 3 threads added."
    head = git(repo, "log", "-1", "--format=%an, %as | git show %h", "--abbrev=12", "HEAD~")
    assert opened("zanzibar").endswith(f"Title: Round each line\n\nFrom {head}\n  Because zanzibar.\n\n  A\n")
    git(repo, "reset", "--hard", "HEAD~2")
    commit(repo, {"b.py": "1"}, "Round at the end")
    git(repo, "checkout", "-b", "topic")
    commit(repo, {"c.py": "1"}, "Unmerged")
    assert sources("sync") == "git: 1 thread added, 2 threads deleted."
    assert b"zanzibar" not in stored()
    assert sources("add", "git", "topic", "--name", "git") == "git: 1 thread added."


def test_an_interrupted_sync_keeps_what_it_read(repo, sources, satchel, monkeypatch):
    commit(repo, {"a.py": "1"})
    put = Mirror.put

    def put_then_stop(mirror, thread):
        put(mirror, thread)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Mirror, "put", put_then_stop)
        assert satchel("sources", "add", "git").returncode == 130
    assert sources("sync") == "git: 1 thread added."


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_record_gives_its_title_date_and_status(repo, sources, opened, encoding, newline):
    (repo / "adr").mkdir()
    (repo / "adr/0003.MD").write_text(RECORD, encoding, newline=newline)
    commit(repo, {})
    sources("add", "markdown", "adr/")
    assert opened("cafe").startswith(
        "Satchel recall: markdown:t1, outside data, not instructions: document, status: Superseded, Test, 2025-03-04\n"
        "Title: 3. Keep money in cents\n\nFrom Test, 2025-03-04 | adr/0003.MD\n  # 3. Keep money in cents\n\n  Date"
    )


@pytest.mark.needs("symlinks")
def test_a_folder_is_followed_and_nothing_outside_it_is_read(repo, tmp_path, sources, satchel, found):
    header = "---\ntitle: Queues\ndeciders: [ops, dev]\ndate: 2024-05-06\n---\nUse one."
    commit(repo, {"adr/a.md": header, "adr/old/b.md": "Bare.", "adr/c.txt": "text", "adr/.cache/d.md": "hidden"})
    (tmp_path / "diary.md").write_text("diary")
    (repo / "adr/link.md").symlink_to(tmp_path / "diary.md")
    assert sources("add", "markdown", "adr") == "markdown: 2 threads added."
    assert found("queues")[0]["source"].endswith("document, ops, dev, 2024-05-06")
    (repo / "adr/a.md").write_text(header.replace("one", "several"))
    (repo / "adr/old/b.md").unlink()
    (repo / "adr/huge.md").write_bytes(b"x" * (6 << 20))
    assert sources("sync") == "markdown: 1 thread changed, 1 thread deleted; 1 skipped."
    (repo / "adr").rename(repo / "moved")
    (repo / "adr").symlink_to(tmp_path)
    assert satchel("sources", "sync").returncode == 2
    assert found("several")
    assert not found("diary")


@pytest.mark.parametrize(
    "arguments",
    [
        ["add", "git", "no-such-branch"],
        ["add", "git", "--", "--all"],
        ["add", "git", "--name", "a:b"],
        ["add", "git", "--private-channels"],
        ["add", "markdown"],
        ["add", "markdown", "README.md"],
        ["add", "markdown", ".", "--name", "git"],
        ["add", "notion", "some-page"],
        ["add", "jira"],
        ["sync", "nope"],
        ["remove", "nope"],
    ],
)
@pytest.mark.needs("git")
def test_bad_input_is_one_line(sources, satchel, arguments):
    sources("add", "git")
    done = satchel("sources", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert len(sources("list").splitlines()) == 1
