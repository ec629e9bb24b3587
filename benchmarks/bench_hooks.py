"""How long hooks take beside starting Python, and what `install --trim` would have saved on real transcripts."""

import json
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import PYTHON_START, SATCHEL, arguments, best, clean_home, report, run

from satchel.base import tokens
from satchel.harnesses.claude.transcripts import folder_name
from satchel.history.ingest import catch_up
from satchel.history.sessions import identify
from satchel.hooks.moments import HUGE_CHARACTERS
from satchel.hooks.trim import KEPT_CHARACTERS, is_trimmable
from satchel.log.events import Call, Result
from satchel.log.store import Log
from satchel.window.compaction.clip import clip

TURNS = 30  # of ten tool calls each: about what fills a window of 200,000 tokens


def write_session(home: Path, project: Path) -> Path:
    """A finished Claude Code session that reads, edits and tests the project's files."""
    session = str(uuid.uuid4())
    records = []

    def add(kind: str, content: object) -> None:
        stamp = datetime.fromtimestamp(time.time() - 9000 + len(records), UTC).isoformat()
        record = {"type": kind, "uuid": f"u{len(records)}", "parentUuid": f"u{len(records) - 1}", "timestamp": stamp}
        records.append(record | {"sessionId": session, "cwd": str(project), "message": {"content": content}})

    for turn in range(TURNS):
        add("user", f"Fix the rounding in part {turn}. Keep its public API unchanged, and never use floats for money.")
        for step in range(10):
            path, call = str(project / f"part{(turn + step) % 40}.py"), f"toolu_{turn}_{step}"
            tool, given = [
                ("Read", {"file_path": path}),
                ("Bash", {"command": f"grep -rn total_{turn} ."}),
                ("Read", {"file_path": path, "offset": 20, "limit": 40}),
                ("Edit", {"file_path": path, "old_string": "return 0", "new_string": f"return {turn}"}),
                ("Bash", {"command": f"pytest -q tests/test_part{turn % 5}.py"}),
            ][step % 5]
            add("assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}])
            add("user", [{"type": "tool_result", "tool_use_id": call, "content": "a line of output\n" * 140}])
        add("assistant", [{"type": "text", "text": f"Part {turn} now sums integer cents, and its tests pass."}])
    path = home / ".claude" / "projects" / folder_name(project) / f"{session}.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def time_hooks() -> None:
    with clean_home() as (home, env):
        project = home / "shop"
        project.mkdir()
        for part in range(40):
            (project / f"part{part}.py").write_text("".join(f"def total_{n}():\n    return {n}\n" for n in range(60)))
        commit = "git init -q && git add -A && git -c user.name=A -c user.email=a@example.com commit -qm Start"
        subprocess.run(commit, shell=True, cwd=project, env=env, check=True)
        transcript = write_session(home, project)
        known = {"session_id": transcript.stem, "transcript_path": str(transcript), "cwd": str(project)}
        new = {"session_id": "new", "transcript_path": str(transcript.with_name("new.jsonl"))}
        cases = [
            ("a new session, with nothing to pick up", "claude", "SessionStart", {"source": "startup", **new}, 10),
            ("a resumed session whose turn had ended", "claude", "SessionStart", {"source": "resume"}, 10),
            ("a subagent's end", "claude", "SubagentStop", {"agent_type": "Explore"}, 10),
            ("a tool's end in Gemini CLI", "gemini", "AfterTool", {}, 10),
            (f"the brief, after {TURNS * 10} tool calls", "claude", "SessionStart", {"source": "compact"}, 12),
        ]
        trials = []
        for _, harness, event, fields, target in cases:
            command, stdin = [SATCHEL, "hook", harness], json.dumps({**known, "hook_event_name": event, **fields})
            answer = subprocess.run(command, input=stdin, cwd=project, env=env, capture_output=True, text=True).stdout
            assert "Satchel brief:" in answer if target == 12 else not answer, answer
            trials.append(lambda command=command, stdin=stdin: run(command, project, env, stdin.encode())[0])

        def with_no_log() -> float:
            with TemporaryDirectory(dir=home) as empty:
                return run(command, project, env | {"SATCHEL_HOME": empty}, stdin.encode())[0]

        start, *times, cold = best(lambda: run(PYTHON_START, project, env)[0], *trials, with_no_log, rounds=30)
        failures = [path.read_text() for path in home.glob("**/*.failed")]
        assert not failures, failures
    report("python -c pass, ms", start * 1000)
    for (name, *_, target), seconds in zip(cases, times, strict=True):
        report(f"hook / python -c pass: {name}", seconds / start, at_most=target)
    report("hook / python -c pass: the same brief, with the log still to fill", cold / start, at_most=12)


def trim_saving(files: list[Path]) -> None:
    """By the hooks' own rules. Results that the harness had already moved to a file count at the size it sent."""
    results = trimmed = sent = saved = 0
    for transcript in (identify(file)[0] for file in files):
        if transcript.harness not in ("claude", "opencode"):
            continue
        with Log() as log:
            events = list(log.events(catch_up(log, transcript), [Call, Result]))
        calls = {event.call: event for event in events if isinstance(event, Call)}
        for result in (event for event in events if isinstance(event, Result) and event.call in calls):
            call, text = calls[result.call], result.text[: result.size]
            results, sent = results + 1, sent + tokens.count(text)
            can_replace = transcript.harness == "opencode" or (result.outcome == "ok" and call.tool in ("Bash", "Grep"))
            if can_replace and len(text) > HUGE_CHARACTERS and is_trimmable(call):
                trimmed += 1
                saved += tokens.count(text) - tokens.count(clip(text, KEPT_CHARACTERS, "`satchel recall 7655bedd:e41`"))
    report("trim: tool results in Claude Code and OpenCode transcripts", results)
    report("trim: results shortened", trimmed)
    report("trim: tokens of tool results", sent)
    report("trim: tokens saved, % of those", 100 * saved / max(sent, 1))


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    time_hooks()
    if options.data:
        trim_saving(sorted(options.data.glob("transcripts/*/*.gz")))
    else:
        print("Skipped what --trim saves: it needs --data.", file=sys.stderr)
