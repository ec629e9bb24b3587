"""Git commands that reach a remote. GitHub's token gets to git in a file, since hooks inherit its environment."""

import shlex
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

from satchel.base.git import GitError, git
from satchel.base.project import Project, find_project, folder_key, owner_of_sessions, places
from satchel.base.remote.github import github_token, repository_name
from satchel.tasks.config import command_environment, tasks_folder
from satchel.tasks.store.records import Task

_TIMEOUT = 900


def with_config(env: Mapping[str, str], *pairs: tuple[str, str]) -> dict[str, str]:
    """An environment that adds to git's configuration."""
    start = int(env.get("GIT_CONFIG_COUNT") or 0)
    added = {"GIT_CONFIG_COUNT": str(start + len(pairs))}
    for index, (key, value) in enumerate(pairs, start):
        added |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return {**env, **added}


def remote_git(folder: Path, remote: str, *args: str) -> str:
    env, token = command_environment() | {"LC_ALL": "C"}, github_token()
    if not (token and remote.startswith("http") and repository_name(remote)):
        return git(folder, *args, env=env, timeout=_TIMEOUT)
    url = urlsplit(remote)
    with tempfile.TemporaryDirectory() as private:
        store = Path(private, "credentials")
        store.write_text(f"{url.scheme}://x-access-token:{quote(token, safe='')}@{url.netloc}\n", encoding="utf-8")
        # The empty helper clears the user's own, which would otherwise save our token.
        helpers = ("credential.helper", ""), ("credential.helper", f"store --file={shlex.quote(str(store))}")
        return git(folder, *args, env=with_config(env, *helpers), timeout=_TIMEOUT)


def clone_path(remote: str) -> Path:
    return tasks_folder() / "clones" / f"{folder_key(Path(remote.removesuffix('.git')))}.git"


def own_checkout(task: Task) -> Project | None:
    """The checkout that a task was added in, if that is on this machine. It may have moved since."""
    if task.repo == task.remote:
        return None
    place = places().get(owner_of_sessions()(task.repo, task.created).parent.name)
    root = Path(place.root if place and task.repo in (stay.root for stay in place.stays) else task.repo)
    return project if (project := find_project(root)).git_dir and project.root == root else None


def origin(task: Task) -> str:
    """Where its branches are now."""
    return task.remote or (str(checkout.root) if (checkout := own_checkout(task)) else task.repo)


def cached_clone(remote: str) -> Path:
    """This machine's bare clone, which all tasks of that remote share."""
    clone = clone_path(remote)
    if not clone.exists():
        clone.parent.mkdir(exist_ok=True)
        partial = tempfile.mkdtemp(dir=clone.parent)
        try:
            remote_git(clone.parent, remote, "clone", "--quiet", "--bare", "--origin=origin", "--", remote, partial)
            if not git(Path(partial), "for-each-ref", "--count=1", env=command_environment()):
                raise GitError("it has no commit yet")
            with suppress(OSError):  # another worker finished first
                Path(partial).rename(clone)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return clone
