"""How often `find --refs` is right, against the uses that each language's compiler sees."""

import json
import os
import re
import subprocess
import tarfile
import tempfile
from io import BytesIO
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from measure import report
from releases import CACHE, release

from satchel.code.find.search import find
from satchel.code.output import EmptyAnswerError

TARGETS = {"precision of the certain": 0.95, "recall of the certain": 0.75, "recall of all": 0.97}


def corpus(spec: str, files: str) -> Path | None:
    """A release, or those files of `git:OWNER/NAME@COMMIT`, from the clone $SATCHEL_CLONES/OWNER+NAME/repo."""
    folder = CACHE / re.sub(r"[^\w.]+", "-", spec)
    if folder.exists() or not spec.startswith("git:"):
        return release(spec)
    repository, commit = spec[4:].split("@")
    clone = Path(os.environ.get("SATCHEL_CLONES", "."), repository.replace("/", "+"), "repo")
    if not clone.exists():
        return print(f"skipped {repository}: it needs a clone at {clone}, by $SATCHEL_CLONES")
    with tarfile.open(fileobj=BytesIO(subprocess.check_output(["git", "-C", clone, "archive", commit]))) as archive:
        archive.extractall(folder, [member for member in archive if re.fullmatch(files, member.name)], filter="data")
    return folder


def score(case: dict, root: Path) -> list[float | None]:
    """Definitions, imports, and lines of which the compiler is unsure count neither way."""
    try:
        hits = json.loads(find(root, case["symbol"], mode="refs", limit=10_000, as_json=True))["hits"]
    except EmptyAnswerError:
        hits = []
    uses, neither = ({tuple(place) for place in places} for places in (case["uses"], case["ignored"] + case["unsure"]))
    found = {(hit["path"], hit["line"]) for hit in hits}
    certain = {(hit["path"], hit["line"]) for hit in hits if hit["certain"]} - neither
    right = len(certain & uses)
    return [right / len(certain) if certain else None, right / len(uses), len(found & uses) / len(uses)]


def accuracy(data: Path) -> None:
    cases = [json.loads(line) for line in (data / "references.jsonl").read_text(encoding="utf-8").splitlines()]
    roots = {spec: corpus(*spec) for spec in {(case["corpus"], case.get("files", ".+")) for case in cases}}
    with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, {"SATCHEL_HOME": home, "HOME": home}):
        found = ((case, roots[case["corpus"], case.get("files", ".+")]) for case in cases)
        scores = [score(case, root / case["root"]) for case, root in found if root]
    for (name, target), values in zip(TARGETS.items(), zip(*scores, strict=True), strict=False):
        report(f"{len(scores)} symbols: {name}", fmean(v for v in values if v is not None), at_least=target)
