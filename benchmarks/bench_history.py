"""How often `satchel recall` finds the session that answers a question, and how quickly over 1 GB in 20 projects."""

import gzip
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import fmean

from measure import SATCHEL, arguments, best, clean_home, report, run

from satchel.harnesses.claude.transcripts import folder_name
from satchel.recall.query import parse_query

PROJECTS = 20
TARGETS = {
    "first": (0.70, 0.78),
    "top five": (0.88, 0.95),
    "top five, in other words": (0.82, 0.92),
    "evidence": (0.70, 0.80),
}


def questions(project: Path) -> list[dict]:
    return [json.loads(line) for line in (project / "questions.jsonl").read_text(encoding="utf-8").splitlines()]


def lay_out(project: Path, root: Path, env: dict[str, str], size: float = 1e12, prefix: str = "") -> int:
    """A repository, and up to `size` bytes of the project's sessions where their harness keeps them."""
    subprocess.run(["git", "init", "-q", root], env=env, check=True)
    written = 0
    for packed in sorted(project.glob("sessions/*.jsonl.gz")):
        if written >= size:
            break
        name = prefix + packed.stem[len(prefix) :]
        text = gzip.decompress(packed.read_bytes()).replace(f"/home/dev/{project.name}".encode(), bytes(root))
        text = text.replace(packed.stem[:36].encode(), name[:36].encode())
        is_codex = json.loads(text.partition(b"\n")[0]).get("type") == "session_meta"
        times = sorted(re.findall(rb'"timestamp":"([0-9T:.-]+Z)"', text[:100_000] + text[-100_000:]))
        began, ended = (datetime.fromisoformat(moment.decode()) for moment in (times[0], times[-1]))
        codex = f".codex/sessions/{began:%Y/%m/%d}/rollout-{began:%Y-%m-%dT%H-%M-%S}-{name}"
        path = root.parent / (codex if is_codex else f".claude/projects/{folder_name(root)}/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        written += path.write_bytes(text)
        os.utime(path, (ended.timestamp(),) * 2)
    return written


def judge(project: Path, home: Path, env: dict[str, str]) -> Iterator[dict[str, bool]]:
    def ask(*words: str) -> dict:
        done = subprocess.run([SATCHEL, *words, "--json"], cwd=home / project.name, env=env, stdout=subprocess.PIPE)
        return json.loads(done.stdout)

    ids = {session["name"]: session["id"] for session in ask("sessions")["sessions"]}
    for case in questions(project):
        hits = ask("recall", "--all", case["query"])["hits"][:5]
        right = [ids[hit["session"]] in case["sessions"] for hit in hits]
        shown = " ".join(" ".join(hit["text"] for hit in hits).split())[:7000]
        scores = {
            "first": any(right[:1]),
            "top five": any(right),
            "evidence": any(e in shown for e in case["evidence"]),
        }
        yield scores | ({"top five, in other words": any(right)} if case["kind"] == "paraphrase" else {})


def quality(projects: list[Path], model: Path | None) -> None:
    with clean_home() as (home, env):
        home = home.resolve()
        if model:
            shutil.copytree(model, home / "satchel/data/models/all-MiniLM-L6-v2")
        for project in projects:
            lay_out(project, home / project.name, env)
        env["SATCHEL_HOME"] = str(home / "satchel")
        scores = [one for project in projects for one in judge(project, home, env)]
    for name, targets in TARGETS.items():
        share = round(fmean(one[name] for one in scores if name in one), 3)
        report(f"recall{', by meaning' * bool(model)}: {name}", share, at_least=targets[bool(model)])


def scan(home: Path, question: str) -> float:
    """Seconds to look through every text of every log for each word, as a search with no index must."""
    terms, began = parse_query(question).parts, time.perf_counter()
    for path in home.glob("satchel/data/projects/*/log.db"):
        with closing(sqlite3.connect(path)) as db:
            held = " + ".join(["(text LIKE ?)"] * len(terms))
            db.execute(f"SELECT sum({held}) FROM events", [f"%{term}%" for term in terms]).fetchall()
    return time.perf_counter() - began


def speed(projects: list[Path], size: float) -> None:
    with clean_home() as (home, env):
        home, written = home.resolve(), 0
        env["SATCHEL_HOME"] = str(home / "satchel")
        roots = [home / f"project{number:02}" for number in range(1, PROJECTS + 1)]
        for done, (root, project) in enumerate(zip(roots, cycle(projects))):
            written += lay_out(project, root, env, (size - written) / (PROJECTS - done), root.name[-2:])

        def seconds(*words: str, folder: Path = home) -> float:
            return run([SATCHEL, *words], folder, env)[0]

        listed = seconds("sessions", "--everywhere")
        with ThreadPoolExecutor(2) as pool:
            indexed = sum(pool.map(lambda root: seconds("index", folder=root), roots))
        asked = [case["query"] for project in projects for case in questions(project)[::10]]
        trials = [partial(seconds, "recall", "--everywhere", question) for question in asked]
        start, *times = best(partial(seconds, "--help"), *trials, rounds=5)
        report(
            f"recall: a question over {written / 1e9:.2g} GB in {PROJECTS} projects, x --help",
            fmean(times) / start,
            at_most=3,
        )
        report("recall: the slowest of those questions, x --help", max(times) / start)
        report("recall: a question, x a scan", times[0] / scan(home, asked[0]), at_most=0.1)
        report("recall: reading and indexing it all, seconds on one core", indexed)
        report("sessions --everywhere: the first run, x reading and indexing it all", listed / indexed)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--gigabytes", type=float, default=1, help="for the timing; 0 skips it")
    parser.add_argument(
        "--model", type=Path, help="score search by meaning, with the folder that `satchel index` filled"
    )
    options = parser.parse_args()
    if not options.data:
        print("Skipped `recall`: it needs --data.", file=sys.stderr)
        sys.exit()
    found = sorted(path.parent for path in options.data.glob("history/*/questions.jsonl"))
    quality(found, options.model)
    if options.gigabytes:
        speed(found, options.gigabytes * 1e9)
