"""The brief: what survives real compactions, and how its time and memory grow with the transcript."""

import gzip
import itertools
import json
import re
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path

import carry_on
import survival
from measure import PYTHON_START, SATCHEL, arguments, best, clean_home, report, run

from satchel.harnesses.claude.transcripts import folder_name

MB = 1_000_000
SESSION = str(uuid.UUID(int=1))
BARE_PARSE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
FLOORS = {"request": 1.0, "prompts": 0.97, "files": 0.98, "commands": 0.80, "names": 0.53}
KINDS = ("intent", "decision", "state", "next", "artifact")


def sessions(data: Path | None) -> list[bytes]:
    """Real transcripts or, without any, the example with outputs of a usual size."""
    if data:
        paths = sorted((data / "transcripts" / "claude-code").glob("*.jsonl*"))
        return [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in paths]
    example = (Path(__file__).parents[1] / "examples" / "session.jsonl").read_bytes()
    return [example.replace(b'"content": "def tax', b'"content": "' + b"a line of the file\\n" * 3000 + b"def tax")]


def endless(texts: list[bytes], project: Path) -> Iterator[bytes]:
    """The transcripts' lines over and over, as one session in which no id repeats."""
    for turn, text in enumerate(itertools.cycle(texts)):
        text = text.replace(re.search(rb'"cwd": ?"([^"]+)"', text)[1], bytes(project))
        text = re.sub(rb'("sessionId": ?")[^"]+', rb"\g<1>" + SESSION.encode(), text)
        text = re.sub(rb'("(?:uuid|parentUuid|id|tool_use_id)": ?")', rb"\g<1>%d-" % turn, text)
        yield from (line + b"\n" for line in text.splitlines())


def grow(path: Path, lines: Iterator[bytes], size: int) -> None:
    with path.open("ab") as file:
        while file.tell() < size:
            file.write(next(lines))


def speed(data: Path | None, full: bool) -> None:
    with clean_home() as (home, env):
        project = home / "shop"
        subprocess.run(["git", "init", "-q", project], env=env, check=True)
        path = home / ".claude" / "projects" / folder_name(project) / f"{SESSION}.jsonl"
        path.parent.mkdir(parents=True)
        lines = endless(sessions(data), project)

        def first_read() -> tuple[float, float]:
            shutil.rmtree(home / ".local", ignore_errors=True)
            return run([SATCHEL, "brief"], project, env)

        event = {"session_id": SESSION, "transcript_path": str(path), "cwd": str(project)}
        compacted = json.dumps(event | {"hook_event_name": "SessionStart", "source": "compact"}).encode()

        def a_few_more(*command: str) -> float:
            with path.open("ab") as file:
                file.writelines(itertools.islice(lines, 5))
            return run([SATCHEL, *command], project, env, compacted)[0]

        def parse() -> float:
            return run([sys.executable, "-c", BARE_PARSE, path], project, env)[0]

        grow(path, lines, 10 * MB)
        small, bare = best(lambda: first_read()[0], parse, rounds=7)
        hook, typed, start = best(
            lambda: a_few_more("hook", "claude"),
            lambda: a_few_more("brief"),
            lambda: run(PYTHON_START, project, env)[0],
        )
        report("a hook's brief of 10 MB, already read / python -c pass", hook / start, at_most=12)
        report("the same, typed", typed / start)
        report("first read of 10 MB / json.loads over its lines", small / bare, at_most=8)
        grow(path, lines, 100 * MB)
        large, bare = best(lambda: first_read()[0], parse, rounds=2)
        report("first read of 100 MB / json.loads over its lines", large / bare, at_most=8)
        report("first read of 100 MB / that of 10 MB", large / small, at_most=15)
        if full:
            grow(path, lines, 1000 * MB)
            seconds, memory = first_read()
            report("first read of 1 GB / that of 100 MB", seconds / large, at_most=15)
            report("first read of 1 GB, peak MiB", memory, at_most=200)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--quick", action="store_true", help="skip the scores and the 1 GB transcript")
    options = parser.parse_args()
    if options.data and not options.quick:
        scores = survival.evaluate(options.data / "transcripts" / "claude-code", f"{SATCHEL} brief {{}}")
        print("Claude Code's own summaries:", json.dumps(scores["harness summary"]))
        for name, floor in FLOORS.items():
            report(f"survival: {name}", scores["command"][name], at_least=floor)
        report("survival: misquotes", scores["command"]["misquotes"], at_most=0)
        if (questions := options.data / "questions" / "carry_on.jsonl").exists():
            held = carry_on.evaluate(questions, options.data / "transcripts")
            report("carry on: questions whose evidence the brief holds", held["held"], at_least=0.80)
            for kind in KINDS:
                report(f"carry on: {kind}", held[kind], at_least=0.65)
    else:
        print("Skipped the survival scores, which need --data.")
    speed(options.data, full=not options.quick)


if __name__ == "__main__":
    main()
