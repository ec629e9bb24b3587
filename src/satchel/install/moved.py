"""What an install left under a project's former folders, since harnesses keep some settings by a project's path."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from satchel.base import paths, saving
from satchel.base.project import Project, folder_key, satchel_folder
from satchel.harnesses.settings.entries import Addition, Before
from satchel.harnesses.settings.setup import Setup, Target
from satchel.log.rows import moved


def former_folders(project: Project) -> list[str]:
    """The latest first. One that is in use again holds some other project's install."""
    return [stay.root for stay in reversed(project.place.stays[:-1]) if not Path(stay.root).exists()]


def record_path(path: Path) -> Path:
    """Where Satchel keeps what it must know to undo its change to a file."""
    return satchel_folder("data") / "installs" / f"{folder_key(path)}.json"


def left_behind(setup: Setup, target: Target) -> list[Addition]:
    """The entries that only an install in a former folder would have made. The records of the others move here."""
    root, present = target.project.main_root, {_identity(entry) for entry in setup.entries(target)}
    found = []
    for old in [] if target.user else former_folders(target.project):
        for entry in setup.entries(replace(target, project=Project(Path(old)))):
            if paths.inside(entry.path, old):
                was, entry = entry.path, replace(entry, path=Path(moved(str(entry.path), old, str(root))))
                _move_record(was, entry.path, old, str(root))
            found += [entry] * (_identity(entry) not in present)
    return found


def _identity(entry: Addition) -> object:
    return entry.label(), getattr(entry, "keys", ())


def _move_record(was: Path, path: Path, old: str, new: str) -> None:
    with suppress(OSError, msgspec.DecodeError):
        before = msgspec.json.decode(record_path(was).read_bytes(), type=Before)
        before.folders = [moved(folder, old, new) for folder in before.folders]
        saving.replace(record_path(path), msgspec.json.encode(before))
        record_path(was).unlink()
