"""When each hook last ran and last failed. It is kept apart from the log, which may be the very thing that failed."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from satchel.base.project import Project, satchel_folder
from satchel.base.text import one_line, read_text
from satchel.harnesses.transcript import modified


class Outcome(Struct):
    event: str  # empty if the input did not say
    time: float
    error: str


def record(project: Project, harness: str, event: str, error: str) -> None:
    """One file for each event and outcome, so that hooks need no lock and the trace never grows."""
    if error:
        from satchel.base.masking import mask

        error = one_line(mask(error[:4000]), 400)
    for folder in _folders(project):
        with suppress(OSError):
            if not folder.is_dir():
                for part in reversed([folder, *folder.parents[:3]]):
                    part.mkdir(mode=0o700, parents=True, exist_ok=True)
            path = folder / f"{harness}.{event[:40]}.{'failed' if error else 'ran'}"
            path.write_bytes(error.encode("utf-8", "replace") + b"\n")
            return


def outcomes(project: Project, harness: str) -> list[Outcome]:
    """Oldest first."""
    found = [
        Outcome(path.name.split(".")[1], modified(path), read_text(path).strip() if path.suffix == ".failed" else "")
        for folder in _folders(project)
        for path in folder.glob(f"{harness}.*.*")
    ]
    return sorted(found, key=lambda outcome: outcome.time)


def _folders(project: Project) -> list[Path]:
    return [satchel_folder("cache") / "hooks" / "projects" / project.key, project.log_path.with_name("hooks")]
