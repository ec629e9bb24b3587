"""How often `satchel why` names the session that wrote a line, on real sessions."""

import gzip
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from measure import SATCHEL, arguments, clean_home, report

from satchel.harnesses.claude.transcripts import folder_name


def lay_out(project: Path, files: set[str], home: Path, env: dict[str, str]) -> Path:
    """The files at the labelled commit, in a new repository, and each session where its harness keeps it."""
    source, root = json.loads((project / "SOURCE.json").read_text()), home / project.name
    clone = Path(os.environ["SATCHEL_CLONES"], source["repository"].replace("/", "+"), "repo")
    subprocess.run(["git", "init", "-q", root], env=env, check=True)
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(subprocess.check_output(["git", "-C", clone, "show", f"{source['commit']}:{name}"]))
    for packed in project.glob("sessions/*.jsonl.gz"):
        text = gzip.decompress(packed.read_bytes()).replace(b"/home/dev/", bytes(home) + b"/")
        is_codex = json.loads(text.partition(b"\n")[0]).get("type") == "session_meta"
        codex = f".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{packed.stem}"
        path = home / (codex if is_codex else f".claude/projects/{folder_name(root)}/{packed.stem}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text)
    return root


def answers(project: Path, every: int) -> Iterator[tuple[list[str], str | None]]:
    """For each line, the sessions that are right, and the one that was named."""
    lines = [json.loads(line) for line in (project / "lines.jsonl").read_text().splitlines()][::every]
    with clean_home() as (home, env):
        root = lay_out(project, {line["path"] for line in lines}, home.resolve(), env)

        def ask(*words: str) -> dict:
            return json.loads(
                subprocess.run([SATCHEL, *words, "--json"], cwd=root, env=env, stdout=subprocess.PIPE).stdout
            )

        for line in lines:
            edits = ask("why", f"{line['path']}:{line['line']}")["edits"]
            yield [id.replace("-", "")[:8] for id in line["sessions"]], edits[0]["session"][:8] if edits else None


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask about every Nth line only")
    options = parser.parse_args()
    if not options.data or "SATCHEL_CLONES" not in os.environ:
        print(
            "Skipped `why`: it needs --data, and SATCHEL_CLONES with OWNER+NAME/repo for each project.", file=sys.stderr
        )
        sys.exit()
    projects = sorted(path.parent for path in options.data.glob("history/*/lines.jsonl"))
    found = [answer for project in projects for answer in answers(project, options.every)]
    report("why: traced to the right session", fmean(named in right for right, named in found if right), at_least=0.76)
    report("why: traced to a wrong session", fmean(named not in [None, *right] for right, named in found), at_most=0.01)
    report("why: older lines with no edit", fmean(not named for right, named in found if not right), at_least=0.98)
