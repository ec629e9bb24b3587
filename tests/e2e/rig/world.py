"""What every harness's driver shares: a small project, the scripted model, and running programs."""

import json
import os
import re
import signal
import subprocess
import time
from itertools import count
from pathlib import Path

from e2e.rig.mock import Mock, Reply, say

HOME, OUT = Path("/home/dev"), Path("/opt/out")
SHOP = HOME / "shop"
FILES = {
    "cart.py": "def total(prices):\n    return sum(prices)\n",
    "test_cart.py": "import unittest\n\nfrom cart import total\n\n\nclass CartTest(unittest.TestCase):\n"
    "    def test_total(self):\n        self.assertEqual(total([0.1, 0.2]), 0.3)\n",
    "api/views.py": "from cart import total\n",
}
_runs = count(1)


def write(path, content):
    """A text or a JSON file, in the project unless the path is absolute."""
    path = SHOP / path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")


def is_recorded(text):
    """Whether a harness has written this to its transcripts, which lag behind its requests."""
    places = [
        ".claude/projects",
        ".codex/sessions",
        ".gemini/tmp",
        ".local/share/opencode",
        ".copilot/session-state",
        ".pi",
    ]
    return subprocess.run(["grep", "-rqsF", text, *places], cwd=HOME).returncode == 0


def is_logged(text):
    """Whether Satchel's log holds this, without a command that would bring the log up to date."""
    return any(text.encode() in log.read_bytes() for log in HOME.glob(".local/share/satchel/projects/*/log.db"))


def together(*replies):
    """One response that makes all these calls."""
    return Reply(calls=[one for reply in replies for one in reply.calls])


class Agent:
    """A real harness in the sample project, talking to the scripted model."""

    name = ""
    full = 0  # a reported prompt size that makes it compact
    summary = "{text}"  # how its summariser wraps an answer
    session_pattern = ""  # finds the session's id in its output

    def __init__(self, mock=None):
        assert Path.home() == HOME and os.uname().nodename == "devbox", "start this through launch.run_scenario"
        if not SHOP.exists():
            write(HOME / ".profile", f"PATH={os.environ['PATH']}\n")  # Codex runs commands in a login shell
            for name, text in FILES.items():
                write(name, text)
            commit = "git -c user.name=Dev -c user.email=dev@example.com commit -qm 'Add cart'"
            subprocess.run(f"git init -qb main && git add -A && {commit}", shell=True, cwd=SHOP, check=True)
        self.folder = SHOP
        self.mock = mock or Mock(OUT / "requests", summary=self.summary.format(text="Work on the cart goes on ({n})."))
        self.env = {**os.environ, "DO_NOT_TRACK": "1", "PWD": str(SHOP), **self.configure()}

    def configure(self):
        """Point the harness at the scripted model, and return its variables."""
        raise NotImplementedError

    def command(self, prompt, session):
        raise NotImplementedError

    def report(self, text):
        """A subagent's last reply."""
        return say(text)

    def satchel(self, *args, code=0):
        done = subprocess.run(
            ["satchel", *args], cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def install(self, *options):
        self.satchel("install", self.name, "--yes", *options)

    def start(self, argv, **options):
        """The process, with the file that takes its output as `output`."""
        output = OUT / f"{next(_runs)}-{self.mock.step}.stdout"
        with output.open("w") as file:
            options = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file, **options}
            process = subprocess.Popen(
                argv, cwd=self.folder, env=self.env, text=True, start_new_session=True, **options
            )
        process.output = output
        return process

    def wait_for(self, condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline, f"timed out in step {self.mock.step}"
            time.sleep(0.05)

    def finish(self, process, kill_when=None):
        """Wait for the end, or send SIGKILL once `kill_when()` holds. Returns the session's id."""
        self.wait_for(lambda: process.poll() is not None or (kill_when and kill_when()))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        output = process.output.read_text()
        assert process.returncode == (-signal.SIGKILL if kill_when else 0), output[-3000:]
        found = re.search(self.session_pattern, output)
        return found and found[1]

    def ask(self, prompt, session=None, kill_when=None):
        return self.finish(self.start(self.command(prompt, session)), kill_when)

    def requests(self, lane="main"):
        """Those of the current step."""
        return self.mock.seen(self.mock.step, lane)
