"""`statusline` against Python's own start, and `usage` against ccusage over 1 GB of Claude Code transcripts."""

import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

from measure import PYTHON_START, SATCHEL, arguments, best, clean_home, report, run

from satchel.harnesses.claude.transcripts import folder_name

CCUSAGE = "ccusage@20.0.24"
PEERS = Path(os.environ.get("SATCHEL_PEERS", tempfile.gettempdir()), "satchel-ccusage")
FIELDS = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheCreationTokens",
}


def ccusage(env: dict[str, str]) -> list[str] | None:
    """The native program, so that Node's start is not held against it."""
    launcher = PEERS / "node_modules" / ".bin" / "ccusage"
    if not launcher.exists() and shutil.which("npm"):
        subprocess.run(["npm", "install", "--silent", "--prefix", str(PEERS), CCUSAGE], check=False)
    native = next(PEERS.glob("node_modules/@ccusage/*/bin/ccusage"), None)
    if native is None or not (node := shutil.which("node")):
        return None
    subprocess.run([node, launcher, "--version"], env=env, check=True, capture_output=True)  # finishes its install
    return [str(native), "claude", "daily", "--offline", "--json"]


def lay_out(transcripts: list[bytes], home: Path, size: float) -> list[Path]:
    """Copies of the transcripts up to a size, each with its own ids, so that every request has to be counted."""
    paths, written = [], 0
    while written < size:
        original = transcripts[len(paths) % len(transcripts)]
        data = re.sub(rb'"(msg|req)_', rb'"\1_%d_' % (len(paths) // len(transcripts)), original)
        cwd = re.search(rb'"cwd": ?("[^"]*")', data)
        folder = home / ".claude" / "projects" / folder_name(Path(json.loads(cwd[1]) if cwd else "none"))
        folder.mkdir(parents=True, exist_ok=True)
        paths.append(folder / f"{uuid.uuid5(uuid.NAMESPACE_OID, str(len(paths)))}.jsonl")
        written += paths[-1].write_bytes(data)
    return paths


def statusline(transcripts: list[bytes]) -> None:
    """As in use: the longest session, which has grown by a few records before each run."""
    with clean_home() as (home, env):
        (path,) = lay_out([max(transcripts, key=len)], home, 1)
        lines = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(b"".join(lines[:-60]))
        rest = iter([b"".join(lines[len(lines) - 60 + start :][:4]) for start in range(0, 60, 4)])
        stdin = json.dumps({"session_id": path.stem, "transcript_path": str(path), "cwd": str(home)}).encode()
        shown = subprocess.run([SATCHEL, "statusline"], input=stdin, env=env, capture_output=True, check=True)
        print(f"statusline prints: {shown.stdout.decode().strip()}")
        if b"cache" not in shown.stdout:
            raise SystemExit("statusline did not read the transcript, so its time would say nothing.")

        def grown() -> float:
            with path.open("ab") as file:
                file.write(next(rest))
            return run([SATCHEL, "statusline"], home, env, stdin)[0]

        start, line = best(lambda: run(PYTHON_START, home, env)[0], grown)
        report(f"statusline on {path.stat().st_size / 1e6:.0f} MB, ms", line * 1000)
        report("statusline / python -c pass", line / start, at_most=10)


def usage(transcripts: list[bytes], size: float) -> None:
    with clean_home() as (home, env):
        paths = lay_out(transcripts, home, size)
        ours = [SATCHEL, "usage", "--all", "--json"]
        cold, memory = run(ours, home, env)
        report(f"usage, cold: {len(paths)} transcripts, {size / 1e9:g} GB, seconds", cold)
        report("usage, cold, peak MiB", memory)
        if not (peer := ccusage(env)):
            print("ccusage is not installed and npm could not fetch it: skipped")
            return
        mine, theirs = (json.loads(subprocess.check_output(command, cwd=home, env=env)) for command in (ours, peer))
        gap = sum(abs(mine["total"][name] - theirs["totals"][other]) for name, other in FIELDS.items())
        report(f"tokens by which the totals of {mine['total']['requests']:,} requests differ", gap, at_most=0)
        warm, native = best(lambda: run(ours, home, env)[0], lambda: run(peer, home, env)[0], rounds=7)
        report("usage, warm, seconds", warm)
        report("ccusage, seconds", native)
        report("ccusage / usage, warm", native / warm, at_least=5)
        report("usage, cold / ccusage", cold / native, at_most=2)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["statusline", "usage"])
    options = parser.parse_args()
    found = sorted(options.data.glob("transcripts/claude-code/*.jsonl*")) if options.data else []
    if not found:
        print("gauge: skipped, since it needs --data with transcripts/claude-code")
        return
    transcripts = [gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in found]
    if options.only != "usage":
        statusline(transcripts)
    if options.only != "statusline":
        usage(transcripts, 1e9)


if __name__ == "__main__":
    main()
