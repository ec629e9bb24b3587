"""Real git repositories for tests."""

import subprocess

from support.systems import GIT, require


def git(folder, *args):
    require("git")
    return subprocess.run(["git", *args], cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="")


def commit(folder, files, message="Change"):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)


def init_repo(folder, files=None):
    """Without git it is a checkout as Satchel knows one, so that only the tests which run git are skipped."""
    write(folder, files or {"README.md": "# Shop\n"})
    if GIT:
        git(folder, "init", "-qb", "main")
        commit(folder, {}, "Start")
    else:
        write(folder, {".git/HEAD": "ref: refs/heads/main\n", ".git/description": "", ".git/info/exclude": "#\n"})
    return folder
