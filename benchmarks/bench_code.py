"""map, find and pack beside aider, Repomix and ripgrep on Django 5.2.7, and how often find is right."""

import os
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import references
import retrieval
from measure import SATCHEL, arguments, best, clean_home, report, run
from releases import release

from satchel.base import tokens

PEERS = Path(os.environ.get("SATCHEL_PEERS", Path.home() / ".cache/satchel-peers"))
QUESTION = "how are migrations serialized and written to disk"
REPORT = """QuerySet.get_or_create() raises IntegrityError when two requests create the same row

With ATOMIC_REQUESTS and a unique constraint on two fields, the second request fails instead of returning the row
that the first one saved. I expected the lookup to be retried inside the savepoint, as the documentation describes.

Traceback (most recent call last):
  File "/srv/venv/lib/python3.11/site-packages/django/db/models/query.py", line 953, in get_or_create
    return self.create(**params), True
  File "/srv/venv/lib/python3.11/site-packages/django/db/backends/utils.py", line 105, in _execute
    return self.cursor.execute(sql, params)
django.db.utils.IntegrityError: duplicate key value violates unique constraint
"""
AIDER_MAP = """
import subprocess
from aider.io import InputOutput
from aider.models import Model
from aider.repomap import RepoMap
files = subprocess.check_output(["git", "ls-files", "-z"], text=True).split("\\0")[:-1]
mapper = RepoMap(map_tokens=1000, root=".", main_model=Model("gpt-4o"), io=InputOutput(yes=True))
assert mapper.get_repo_map([], files)
"""

Env = dict[str, str]


def installed(name: str, proof: Path, *commands: list[str | Path]) -> bool:
    """Install a peer into the cache, once."""
    if not proof.exists():
        try:
            for command in commands:
                subprocess.run(command, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError):
            print(f"skipped {name}: it could not be installed into {PEERS}")
    return proof.exists()


def as_repository(tree: Path, env: Env) -> Path:
    for command in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *command], cwd=tree, env=env, check=True)
    return tree


def cold(command: list[str], tree: Path, env: Env, program: str | Path = SATCHEL) -> float:
    shutil.rmtree(Path(env["HOME"], ".cache/satchel"), ignore_errors=True)
    return run([program, *command], tree, env)[0]


def warm(command: list[str], tree: Path, env: Env, rounds: int = 5) -> float:
    return best(lambda: run([SATCHEL, *command], tree, env)[0], rounds=rounds)[0]


def bench_pack(tree: Path, env: Env) -> None:
    node = shutil.which("node", path=os.pathsep.join([str(PEERS / "node/bin"), os.environ["PATH"]]))
    if not node or int(subprocess.check_output([node, "--version"])[1:3]) < 22:
        return print(f"skipped Repomix: it needs Node 22, on PATH or in {PEERS}/node/bin")
    program = PEERS / "repomix/node_modules/.bin/repomix"
    if not installed("Repomix", program, ["npm", "install", "--prefix", PEERS / "repomix", "repomix@1.19"]):
        return None
    out, env = Path(env["HOME"], "pack.xml"), env | {"TMPDIR": env["HOME"]}
    ours, theirs = [SATCHEL, "pack", "-o", out], [node, program, "--quiet", "-o", out.with_name("peer.xml"), "."]
    run(theirs, tree, env)  # fills its token cache
    first = min(cold(["pack", "-o", str(out)], tree, env) for _ in range(3))
    runs = [(run(ours, tree, env), run(theirs, tree, env)) for _ in range(4)]
    (seconds, memory), (peer_seconds, peer_memory) = (
        map(min, zip(*side, strict=True)) for side in zip(*runs, strict=True)
    )
    report(f"first pack: times as fast as warm Repomix ({first:.2f} s)", peer_seconds / first, at_least=3)
    report(
        f"pack: times as fast as warm Repomix ({seconds:.2f} s, {peer_seconds:.2f} s)",
        peer_seconds / seconds,
        at_least=4,
    )
    return report(
        f"pack: share of its memory ({memory:.0f} MiB, {peer_memory:.0f} MiB)", memory / peer_memory, at_most=0.333
    )


def bench_map(tree: Path, env: Env) -> None:
    ours = [min(cold(["map"], tree, env) for _ in range(2)), warm(["map"], tree, env)]
    text = subprocess.check_output([SATCHEL, "map"], cwd=tree, env=env, text=True)
    report("map: tokens for a budget of 1,000", tokens.count(text), at_most=1000)
    with (tree / "django/shortcuts.py").open("a") as file:
        file.write("\n")
    report("map, after an edit: seconds", warm(["map"], tree, env, 1))
    python = PEERS / "aider/bin/python"
    steps = [sys.executable, "-m", "venv", PEERS / "aider"], [python, "-m", "pip", "install", "aider-chat==0.86.*"]
    if installed("aider", python.with_name("aider"), *steps):
        peer_env = env | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        run([python, "-c", "import aider.repomap, aider.models, litellm, networkx"], tree, peer_env)  # compiles them
        first, *later = (run([python, "-c", AIDER_MAP], tree, peer_env)[0] for _ in range(3))
        shutil.rmtree(tree / ".aider.tags.cache.v4")
        for state, seconds, theirs, target in zip(("cold", "warm"), ours, (first, min(later)), (4, 15), strict=True):
            report(
                f"map, {state}: times as fast as aider ({seconds:.2f} s, {theirs:.1f} s)",
                theirs / seconds,
                at_least=target,
            )


def bench_first_find(tree: Path, env: Env, earlier: Path | None) -> None:
    programs = [SATCHEL, earlier] if earlier else [SATCHEL]
    ours, *theirs = best(*(partial(cold, ["find", "get_or_create"], tree, env, one) for one in programs), rounds=2)
    report("first find: seconds", ours)
    if not theirs:
        return print("skipped the first find beside version 0.1: it needs --earlier")
    return report(f"first find: share of version 0.1's time ({theirs[0]:.1f} s)", ours / theirs[0], at_most=0.5)


def bench_find(trees: dict[str, Path], env: Env) -> None:
    if not (ripgrep := shutil.which("rg")):
        return print("skipped ripgrep: it is not on PATH")
    for where, tree in trees.items():
        queries = {"identifier": ["get_or_create"], "question": [QUESTION], "bug report": [REPORT]}
        queries["--refs"] = ["--refs", "django/db/models/query.py:QuerySet.get_or_create"]
        commands = [[ripgrep, "-n", "get_or_create", "."], *([SATCHEL, "find", *query] for query in queries.values())]
        theirs, *ours = best(*(lambda command=command, tree=tree: run(command, tree, env)[0] for command in commands))
        for kind, seconds in zip(queries, ours, strict=True):
            name = f"find {kind}, {where}: times ripgrep ({seconds * 1000:.0f} ms, {theirs * 1000:.0f} ms)"
            report(name, seconds / theirs, at_most=4)
    return None


def bench_scale(tree: Path, env: Env) -> None:
    large = Path(env["HOME"], "large")
    for n in range(10):
        shutil.copytree(tree, large / f"copy{n}", ignore=shutil.ignore_patterns(".git"), copy_function=os.link)
    as_repository(large, env)

    def times(folder: Path) -> dict[str, float]:
        return {
            "find, cold": cold(["find", QUESTION], folder, env),
            "find, warm": warm(["find", QUESTION], folder, env),
            "map, warm": warm(["map"], folder, env, 3),
            "pack": warm(["pack"], folder, env, 2),
        }

    for (name, small), big in zip(times(tree).items(), times(large).values(), strict=True):
        report(f"ten times the tree: {name} ({small:.2f} s, {big:.2f} s)", big / small, at_most=15)


def bench_linux(tree: Path, env: Env) -> None:
    question = "how does the OOM killer choose its victim"
    commands = {"index": ["find", question], "find": ["find", question], "map": ["map"], "pack": ["pack"]}
    for name, command in commands.items():
        began, peak = time.perf_counter(), 0
        with subprocess.Popen([SATCHEL, *command], cwd=tree, env=env, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, resident(process.pid))
                time.sleep(0.05)
        if process.returncode:
            raise SystemExit(f"satchel {command[0]} exited {process.returncode}")
        report(f"Linux, {name} ({time.perf_counter() - began:.1f} s): MiB with its workers", peak / 1024, at_most=2048)
    report(
        "Linux: MiB of index",
        max(path.stat().st_size for path in Path(env["HOME"]).glob(".cache/satchel/code/*")) / 2**20,
    )


def resident(pid: int) -> int:
    """KiB of a process and its children, which `wait4` does not add up."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") // 1024 + sum(resident(int(child)) for child in children)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--full", action="store_true", help="also the issues and the tenfold tree")
    parser.add_argument("--earlier", type=Path, help="the `satchel` program of version 0.1, to compare a first find")
    parser.add_argument("--linux", type=Path, help="Debian's linux-source, unpacked, less the `/*` in its .gitignore")
    parser.add_argument("--only", choices=["pack", "map", "first", "find", "scale", "linux", "accuracy", "refs"])
    args = parser.parse_args()
    with clean_home() as (home, env):
        plain = release("django==5.2.7")
        tree = as_repository(shutil.copytree(plain, home / "django"), env)
        data = args.data and args.data / "retrieval"
        parts = {
            "pack": ("", lambda: bench_pack(tree, env)),
            "map": ("", lambda: bench_map(tree, env)),
            "first": ("", lambda: bench_first_find(tree, env, args.earlier)),
            "find": ("", lambda: bench_find({"in git": tree, "outside git": plain}, env)),
            "scale": ("" if args.full else "--full", lambda: bench_scale(tree, env)),
            "linux": ("" if args.linux else "--linux", lambda: bench_linux(args.linux, env)),
            "accuracy": ("" if data else "--data", lambda: retrieval.accuracy(data, full=args.full)),
            "refs": ("" if data else "--data", lambda: references.accuracy(data)),
        }
        for name, (missing, bench) in parts.items():
            if args.only in (None, name):
                print(f"skipped {name}: it needs {missing}") if missing else bench()


if __name__ == "__main__":
    main()
