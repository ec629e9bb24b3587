"""Git keeps no record of a worktree that has been removed, so its name and its branch must tell whose it was."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from satchel.base.project import Project, find_project
from satchel.base.text import read_text
from satchel.harnesses.transcript import Transcript, modified

_USUAL = {"main", "master", "develop", "trunk", "HEAD"}  # any repository may have these


def was_worktree(project: Project, transcript: Transcript) -> bool:
    """Whether the session's folder is gone, was named after this repository, and held one of its branches."""
    folder, name = Path(transcript.cwd), project.main_root.name
    if not project.git_dir or name not in transcript.cwd or folder.exists() or find_project(folder).git_dir:
        return False
    branches = _branches(project.git_dir, modified(project.git_dir / "refs/heads"))
    is_beside = folder.parent == project.main_root.parent and re.match(rf"{re.escape(name)}[-_.]", folder.name)
    if is_beside and folder.name[len(name) + 1 :] in {one.replace("/", "-") for one in branches}:
        return True
    is_managed = "worktrees" in transcript.cwd and name in (folder.name, folder.parent.name)
    return transcript.branch in branches and bool(is_beside or is_managed)


def former_project(transcript: Transcript, likely: Project | None) -> Project | None:
    """The project of which the session's folder was a worktree: this one, or a repository beside the folder."""
    folder = Path(transcript.cwd)
    if folder.exists():
        return None
    starts = [folder.name[: mark.start()] for mark in re.finditer(r"(?<=\w)[-_.]", folder.name)]
    choices = [likely] if likely else [find_project(folder.with_name(start)) for start in starts]
    return next((project for project in choices if was_worktree(project, transcript)), None)


@lru_cache(maxsize=4)
def _branches(git_dir: Path, _version: float) -> set[str]:
    """Its own, its remotes', and deleted ones that were once checked out or merged."""
    paths = [path.relative_to(git_dir).as_posix() for path in git_dir.glob("refs/**/*") if path.is_file()]
    for name in ("packed-refs", "logs/HEAD"):
        with suppress(OSError):
            paths.append(read_text(git_dir / name))
    named = r"(?:refs/heads/|refs/remotes/[^/\s]+/|\tmerge |\tcheckout: moving from )([^\s:]+)"
    return set(re.findall(named, "\n".join(paths))) - _USUAL
