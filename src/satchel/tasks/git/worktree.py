"""A task's git worktree.

Its HEAD is detached, so that a worker which was replaced cannot move the branch by committing, and so that the user
can check the branch out.
"""

import base64
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from satchel.base.git import GitError, ask, git
from satchel.base.text import well_formed
from satchel.tasks.config import command_environment
from satchel.tasks.git.remotes import remote_git, with_config
from satchel.tasks.git.repos import remote_name

_FETCHED = "refs/worktree/fetched"  # private to the worktree, and gone with it
_SAVED = "refs/worktree/saved"
_LARGEST_BUNDLE = 20_000_000
_MOST_IGNORED = 500  # files that are named one by one, so that the agent can still add others beside them
_NEVER_ADDED = b"__pycache__/\nnode_modules/\n.DS_Store\n"


class Worktree:
    """The checkout is `root`. Its parent folder holds our notes about it."""

    def __init__(self, root: Path, remote: str) -> None:
        self.root, self.remote = root, remote
        self.is_fetched = False
        self._tips: dict[str, str] | None = None
        self.ignored = root.parent / "ignored"
        self.env = with_config(command_environment(), ("core.excludesFile", str(self.ignored)))

    @classmethod
    def create(cls, repository: Path, root: Path, remote: str) -> "Worktree":
        """An empty worktree, to `fetch` into and then `reset`."""
        worktree = cls(root, remote)
        root.parent.mkdir(parents=True)
        default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
        usual = Path(ask(repository, "config", "--path", "core.excludesFile") or default)
        worktree.ignored.write_bytes(_NEVER_ADDED + (usual.read_bytes() + b"\n" if usual.is_file() else b""))
        anywhere = git(repository, "rev-list", "-1", "--branches", "--ignore-missing", "HEAD", env=worktree.env).strip()
        add = "worktree", "add", "--quiet", "--no-checkout", "--detach", str(root), anywhere or "HEAD"
        _patiently(lambda: git(repository, *add, env=worktree.env))
        return worktree

    def git(self, *args: str, **env: str) -> str:
        return _patiently(lambda: git(self.root, *args, env=self.env | env, timeout=900)).rstrip("\n")

    def ask(self, *args: str) -> str:
        try:
            return self.git(*args)
        except GitError:
            return ""

    def default_branch(self) -> str:
        listing = remote_git(self.root, self.remote, "ls-remote", "--symref", self._origin, "HEAD")
        return match[1] if (match := re.match(r"ref: refs/heads/(\S+)", listing)) else "main"

    def fetch(self, branches: Iterable[str]) -> None:
        # A pattern, unlike a name, may match nothing.
        specs = [f"+refs/heads/{name}*:{_FETCHED}/{name}*" for name in dict.fromkeys(branches)]
        quiet = "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", "--refmap="
        _patiently(lambda: remote_git(self.root, self.remote, "fetch", *quiet, "--prune", self._origin, *specs))
        self.is_fetched, self._tips = True, None

    def tip(self, branch: str) -> str:
        """The commit that a branch was at when it was fetched, if it exists. A commit stands for itself."""
        if self._tips is None:
            listing = self.git("for-each-ref", "--format=%(refname:lstrip=3) %(objectname)", _FETCHED)
            self._tips = dict(line.split(" ") for line in listing.splitlines())
        return self._tips.get(branch, branch if re.fullmatch("[0-9a-f]{40,64}", branch) else "")

    def reset(self, commit: str) -> None:
        self.git("reset", "--quiet", "--hard", commit)

    def head(self) -> str:
        return self.git("rev-parse", "HEAD")

    def tree(self) -> str:
        """The files as they are now, as a git tree. The index is left as the agent has it."""
        with tempfile.TemporaryDirectory(dir=self.root.parent) as scratch:
            index = str(shutil.copy2(self._git_dir / "index", scratch))
            self.git("add", "--all", GIT_INDEX_FILE=index)
            return self.git("write-tree", GIT_INDEX_FILE=index)

    def untracked(self, *options: str) -> set[str]:
        return set(filter(None, self.git("ls-files", "-z", "--others", "--exclude-standard", *options).split("\0")))

    def ignore_new_files(self, before: set[str]) -> None:
        """Keep what was not `untracked` before out of commits, unless the agent adds it by name."""
        paths = self.untracked() - before
        if len(paths) > _MOST_IGNORED:  # a folder of installed packages, say, is ignored whole
            for folder in self.untracked("--directory"):
                inside = {path for path in paths if path.startswith(folder)} if folder.endswith("/") else set()
                if len(inside) > _MOST_IGNORED and not any(old.startswith(folder) for old in before):
                    paths = paths - inside | {folder}
        patterns = ["/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") + "\n" for path in paths]
        with self.ignored.open("ab") as file:
            file.write(os.fsencode("".join(patterns)))

    def diff(self, base: str, tree: str) -> str:
        plain = "--no-color", "--no-ext-diff", "--stat", "--patch"
        return well_formed(self.git("diff", *plain, self.fork_point(base), tree, "--"))

    def fork_point(self, base: str) -> str:
        return self.git("merge-base", self.tip(base), "HEAD", *self._merging())

    def snapshot(self, tree: str) -> str:
        """A commit, on no branch, that holds uncommitted work and any merge in progress."""
        parents = [word for parent in ("HEAD", *self._merging()) for word in ("-p", parent)]
        return self.git("commit-tree", "--no-gpg-sign", *parents, "-m", "Unfinished work", tree, **self._identity)

    def bundle(self, snapshot: str) -> str | None:
        """What another machine needs, beside the remote, to `unbundle` a snapshot. None if that is too large."""
        with tempfile.NamedTemporaryFile(dir=self.root.parent) as file:
            self.git("update-ref", _SAVED, snapshot)
            self.git("bundle", "create", "--quiet", file.name, _SAVED, "--not", f"--glob={_FETCHED}")
            path = Path(file.name)
            return base64.b64encode(path.read_bytes()).decode() if path.stat().st_size <= _LARGEST_BUNDLE else None

    def unbundle(self, bundle: str) -> str:
        with tempfile.NamedTemporaryFile(dir=self.root.parent) as file:
            Path(file.name).write_bytes(base64.b64decode(bundle))
            return self.git("bundle", "unbundle", file.name).split()[0]

    def restore(self, snapshot: str) -> None:
        head, *merging = self.git("rev-parse", f"{snapshot}^@").split()
        self.reset(snapshot)
        self.git("reset", "--quiet", "--soft", head)
        if merging:
            (self._git_dir / "MERGE_HEAD").write_text(f"{merging[0]}\n", encoding="utf-8")

    def commit(self, message: str) -> None:
        """Commit whatever there is, with the project's hooks."""
        for last_try in (False, True):  # a hook that formats files fails once, and then passes
            self.git("add", "--all")
            staged = self.git("write-tree")
            if staged == self.git("rev-parse", "HEAD^{tree}") and not self._merging():
                return
            try:
                self.git("commit", "--quiet", "--message", message, **self._identity)
                return
            except GitError:
                if last_try or self.tree() == staged:
                    raise

    def merge(self, branch: str) -> list[str]:
        """Merge a fetched branch. If files conflict they are returned, and the merge stays in progress."""
        if not (tip := self.tip(branch)):
            return []
        try:
            self.git("merge", "--quiet", "--ff", "--no-verify", "--message", f"Merge {branch}", tip, **self._identity)
        except GitError:
            if not (files := self.git("diff", "--name-only", "--diff-filter=U").splitlines()):
                raise
            return files
        return []

    def descends(self, commit: str, ancestor: str) -> bool:
        return bool(commit and ancestor) and self.ask("merge-base", commit, ancestor) == ancestor

    def supersede(self, commit: str) -> None:
        """Make a commit part of the history, with the files as they are."""
        message = "Replace the earlier work"
        self.git("merge", "--quiet", "--no-ff", "--no-verify", "-s", "ours", "-m", message, commit, **self._identity)

    def stray_repositories(self, tree: str) -> list[str]:
        """New folders that are repositories of their own, and no submodules. Git would commit none of their files."""
        changes = self.git("diff-tree", "-r", "--diff-filter=A", "HEAD", tree).splitlines()
        nested = [line.partition("\t")[2] for line in changes if line.startswith(":000000 160000")]
        return [
            path
            for path in nested
            if not self.ask("config", "-f", ".gitmodules", "--fixed-value", "--get-regexp", "path$", path)
        ]

    def is_clean(self) -> bool:
        return self.tree() == self.git("rev-parse", "HEAD^{tree}") and not self._merging()

    def unresolved(self) -> list[str]:
        """The files that still hold the conflict markers of a merge in progress."""
        if not self._merging():
            return []
        marked = "diff", "--name-only", "-G^(<<<<<<<|>>>>>>>) "
        ours, theirs = (set(self.git(*marked, side, "--").splitlines()) for side in ("HEAD", "MERGE_HEAD"))
        return sorted(ours & theirs)

    def conflicts_with(self, branch: str) -> bool:
        try:
            self.git("merge-tree", "--write-tree", "--name-only", "HEAD", self.tip(branch))
        except GitError as error:
            return "CONFLICT" in str(error)  # before git 2.38 it cannot tell
        return False

    def keep(self, branch: str) -> None:
        """Move the local branch forward to HEAD. Git refuses if the user has it checked out."""
        self.git("fetch", "--no-write-fetch-head", "--no-auto-gc", ".", f"HEAD:refs/heads/{branch}")

    def push(self, branch: str) -> None:
        remote_git(self.root, self.remote, "push", "--quiet", self._origin, f"HEAD:refs/heads/{branch}")

    def remove(self) -> None:
        self.ask("worktree", "remove", "--force", "--force", str(self.root))
        shutil.rmtree(self.root.parent, ignore_errors=True)

    def _merging(self) -> list[str]:
        return ["MERGE_HEAD"] if (self._git_dir / "MERGE_HEAD").exists() else []

    @cached_property
    def _origin(self) -> str:
        # A folder is given in full, since the repository may know it by a path that is relative to the checkout.
        return remote_name(self.root) if ":" in self.remote else self.remote or "."

    @cached_property
    def _git_dir(self) -> Path:
        return Path(self.git("rev-parse", "--absolute-git-dir"))

    @cached_property
    def _identity(self) -> dict[str, str]:
        """Stands in where git does not know who the user is."""
        if self.ask("var", "GIT_COMMITTER_IDENT"):
            return {}
        fields = {"NAME": "Satchel", "EMAIL": "satchel@localhost"}
        return {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in fields.items()}


def _patiently(command: Callable[[], str]) -> str:
    """Git trips over another worktree of the repository while that is being made or removed."""
    for _ in range(5):
        try:
            return command()
        except GitError as error:
            if not re.search(r"bad object worktrees/|worktrees/\S+/(?:commondir|gitdir|HEAD|locked)\b", str(error)):
                raise
        time.sleep(0.1 + secrets.randbelow(200) / 1000)
    return command()
