"""Running a scenario in the sandbox, with this checkout of Satchel and the real harnesses.

It needs Linux, root, Node 20, git, `ip`, and micromamba for what Debian lacks. A harness is installed when a scenario
first needs it, at the version below, into $SATCHEL_TEST_HARNESSES.
A failed run leaves each request that the model was sent in its folder, under out/requests.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import satchel

PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "opencode": "opencode-ai@1.19.5",
    "opencode2": "@opencode/cli@2.2.5",
    "gemini": "@google/gemini-cli@0.72.0",
    "copilot": "@github/copilot@1.0.102",
    "pi": "@earendil-works/pi-coding-agent@1.11.0",
}
NEED_NODE_22 = {"pi"}
HARNESSES = Path(os.environ.get("SATCHEL_TEST_HARNESSES", "/var/tmp/satchel-rig/harness"))
TESTS = Path(__file__).resolve().parents[2]
CALLER_ENV = dict(os.environ)  # npm needs the caller's registry, which the tests' own environment drops


def install(prefix, *command):
    """Once, though several test processes may ask at the same time."""
    HARNESSES.mkdir(parents=True, exist_ok=True)
    with (HARNESSES / f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done := prefix / "installed").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run([*command, "--prefix", prefix], env=CALLER_ENV, check=True)
            done.touch()
    return prefix


def bin_folder(name):
    return install(HARNESSES / name, "npm", "install", PACKAGES[name]) / "node_modules" / ".bin"


def from_conda_forge(package):
    """The folder of a package's programs."""
    create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge", package]
    return install(HARNESSES / package.replace("=", "-"), *create) / "bin"


def run_scenario(folder, scenario, harness, others=()):
    """Call `scenario(agent)` inside the sandbox. `scenario` is a top-level function in a module under tests/.

    Only this harness and the `others` are on its PATH.
    """
    needed = [harness, *others]
    newer = [from_conda_forge("nodejs=22")] if NEED_NODE_22.intersection(needed) else []
    node = Path(shutil.which("node", path=CALLER_ENV["PATH"])).resolve().parent
    path = [Path(sys.executable).parent, *map(bin_folder, needed), *newer, node, "/usr/bin", "/bin"]
    keep = {sys.base_prefix, sys.prefix, str(node.parent), str(HARNESSES), str(TESTS), satchel.__path__[0]}
    module = ".".join(Path(scenario.__code__.co_filename).resolve().relative_to(TESTS).with_suffix("").parts)
    start = (
        f"import sys; sys.path.insert(0, {str(TESTS)!r}); from e2e.rig.agents import AGENTS; import {module} as module;"
        f" module.{scenario.__name__}(AGENTS[{harness!r}]())"
    )
    done = subprocess.run(
        ["sh", TESTS / "e2e/rig/sandbox.sh", folder, f"PATH={':'.join(map(str, path))}", sys.executable, "-c", start],
        env={"KEEP": ":".join(sorted(keep - {"/", "/usr"})), "PATH": os.defpath},
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, f"in {folder}\n{done.stdout[-3000:]}{done.stderr[-6000:]}"
