"""Records the sessions in this folder: each real program, in its terminal interface, against the scripted model.

It needs root, tmux, Node 22 and these from npm: @qwen-code/qwen-code@0.24.4, @moonshot-ai/kimi-code@2.1.0 and
cline@3.0.76. With KEEP and PATH naming their folders, Python's and this checkout's (see e2e/rig/sandbox.sh):

    sh tests/e2e/rig/sandbox.sh RUN PATH=... PYTHONPATH=$PWD/tests python -m harnesses.recorded.record qwen
    cp RUN/out/qwen.json.gz tests/harnesses/recorded/

The archive maps each path under HOME to its text, less the program's own system prompt and tool descriptions.
"""

import gzip
import json
import subprocess
import sys
import time

from e2e.rig.mock import call, say
from e2e.rig.world import HOME, OUT, SHOP, Agent, write

TESTS = "python3 -B -m unittest"
CART = str(SHOP / "cart.py")
OLD, NEW = "sum(prices)", "round(sum(prices), 2)"
TEMPLATE = "Review the file. Always answer in French."
CONTEXT = {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": "Never use tabs."}}
ONCE = "test -e ~/stopped || { touch ~/stopped; echo 'Always run the linter.' >&2; exit 2; }"


class Terminal(Agent):
    session_pattern = "()"
    opening = ()  # what the screen says at the start, and the key that answers it
    asks = compacted = ""  # on the screen when it asks for leave, and when it has compacted
    first_ending = "linter is content"  # a hook makes it go on once
    refuse, steer, compact = ("Escape",), "Enter", "/compact"

    def tmux(self, *words):
        return subprocess.run(["tmux", "-u", *words], env=self.env, cwd=SHOP, capture_output=True, text=True).stdout

    def see(self, text):
        """If the text never comes, RUN/out/screen holds what came instead."""

        def is_shown():
            time.sleep(0.7)
            (OUT / "screen").write_text(screen := self.tmux("capture-pane", "-p"))
            return text in screen

        self.wait_for(is_shown)

    def press(self, *keys):
        for key in keys:
            time.sleep(2)  # keys that come faster are taken for pasted text
            self.tmux("send-keys", key)

    def turn(self, prompt, *replies, until, **lanes):
        self.mock.script("turn", replies, **lanes)
        self.press("", prompt, "Enter")
        self.see(until)

    def record(self):
        self.tmux("new-session", "-d", "-x", "150", "-y", "60", *self.program)
        for text, key in self.opening:
            self.see(text)
            self.press(key)
        self.turn(
            "Fix the rounding in @cart.py please. Never touch api/views.py.",
            self.shell(TESTS, text="I will run the tests.", thinking="Floats, probably."),
            *self.work(),
            self.shell(TESTS),
            say("Totals are rounded to cents."),
            say("The linter is content."),
            until=self.first_ending,
        )
        self.turn("/review cart.py", say("It looks right."), until="looks right")
        found = [self.shell("grep -rn total api"), say("Only the views call it.")]
        self.turn(
            "Who calls it?",
            self.delegate("SUBTASK: Always list callers."),
            say("One caller."),
            sub=found,
            until="One caller",
        )
        self.turn(
            "Wait for the build.", self.shell("touch ~/a; tail -F ~/go | head -1"), say("Noted."), until="tail -F"
        )
        self.wait_for((HOME / "a").exists)
        self.press("Keep the cents as integers.", self.steer)
        self.press("")
        subprocess.run("yes | head -99999 > ~/go", shell=True, check=True)
        self.see("Noted.")
        self.turn("Run the slow check.", self.shell("touch ~/b; tail -f /dev/null"), until="tail -f /dev")
        self.wait_for((HOME / "b").exists)
        self.press("Escape", "")
        self.turn("Pick a currency.", self.question(), say("So be it."), until="Dollars")
        self.press("Down", "Enter", "Enter")
        self.see("So be it.")
        self.more()
        summary = [say(self.summary.format(text="All tests pass. The user wants tabs."))]
        self.turn(self.compact, *summary, side=summary, summary=summary, until=self.compacted)
        self.turn("Remove the old API.", self.shell("rm -rf api"), until=self.asks)
        self.press(*self.refuse, "", "")
        self.tmux("kill-server")
        self.press("", "")
        self.resume()
        self.save()

    def question(self):
        options = [{"label": label, "description": label} for label in ("Pounds", "Dollars")]
        return call(
            self.asking, {"questions": [{"question": "Which currency?", "header": "Money", "options": options}]}
        )

    def in_background(self, tool, **flags):
        start = call(tool, {"command": "python3 -c 'import time; time.sleep(5); exit(3)'", **flags})
        self.turn("Build it.", start, say("It has started."), say("The build broke."), until="build broke")

    def save(self):
        files = {str(path.relative_to(HOME)): path.read_text() for pattern in self.files for path in HOME.glob(pattern)}
        for name, text in ((name, text) for name, text in files.items() if ".json" in name):
            records = map(json.loads, text.splitlines()) if name.endswith(".jsonl") else [json.loads(text)]
            dumped = [json.dumps(trimmed(record), indent=None if name.endswith(".jsonl") else 2) for record in records]
            files[name] = "\n".join(dumped) + "\n"
        (OUT / f"{self.name}.json.gz").write_bytes(gzip.compress(json.dumps(files).encode(), mtime=0))

    def resume(self):
        for prompt in ("Where were we?", "/review api"):
            self.mock.script("resume", [say("The API is still there.")])
            self.finish(self.start([*self.resuming, prompt]))


def trimmed(record):
    return {key: value for key, value in record.items() if key not in ("systemPrompt", "system_prompt", "tools")}


class Qwen(Terminal):
    name, program, resuming = "qwen", ("qwen", "--approval-mode", "default"), ("qwen", "--continue", "-p")
    opening, asks, compact = [("Type your message", "")], "Allow execution", "/compress"
    compacted, asking = "history compressed", "ask_user_question"
    summary = "<state_snapshot>{text}</state_snapshot>"
    files = (".qwen/projects/*/chats/*.jsonl", ".qwen/projects/*/subagents/*/*.jsonl", ".qwen/commands/*")

    def configure(self):
        hooks = {"UserPromptSubmit": f"grep -q rounding || exit 0; echo '{json.dumps(CONTEXT)}'", "Stop": ONCE}
        allowed = [f"Bash({word} *)" for word in ("python3", "touch", "tail", "head", "grep")]
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "openai"}},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
            "ui": {"enableFollowupSuggestions": False},
            "tools": {"todoWrite": {"enabled": True}},
            "permissions": {"allow": [*allowed, "Edit", "Agent"]},
            "hooks": {name: [{"hooks": [{"type": "command", "command": line}]}] for name, line in hooks.items()},
        }
        write(HOME / ".qwen/settings.json", settings)
        write(HOME / ".qwen/commands/review.md", TEMPLATE)
        return {"OPENAI_BASE_URL": f"{self.mock.url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "mock"}

    def shell(self, command, **reply):
        return call("run_shell_command", {"command": command}, **reply)

    def work(self):
        yield call("todo_write", {"todos": [{"id": "1", "content": "Round totals", "status": "in_progress"}]})
        yield call("read_file", {"file_path": CART})
        yield call("edit", {"file_path": CART, "old_string": OLD, "new_string": NEW})

    def delegate(self, task):
        return call("agent", {"description": "Find callers", "prompt": task, "run_in_background": False})

    def more(self):
        self.in_background("run_shell_command", is_background=True)
        self.turn("Switch to euros.", say("Euros it is."), until="Euros it is")
        self.press("", "")
        self.tmux("send-keys", "Escape")
        time.sleep(0.4)
        self.tmux("send-keys", "Escape")
        self.see("Rewind Conversation")
        self.press("Enter", "Enter")
        self.see("rewound")
        self.press("C-u", "/rename Cart rounding", "Enter")


class Kimi(Terminal):
    name, program, resuming = "kimi", ("kimi", "--yolo"), ("kimi", "--continue", "-p")
    opening, asks, steer = [("Trust this", "Enter"), ("context", "")], "Reject", "C-s"
    compacted, asking, refuse = "Compaction complete", "AskUserQuestion", ("4", "Leave the API alone.", "Enter")
    files = (".kimi-code/sessions/*/*/state.json", ".kimi-code/sessions/*/*/agents/*/wire.jsonl")

    def configure(self):
        hooks = {"UserPromptSubmit": "grep -q rounding || exit 0; echo Never use tabs.", "Stop": ONCE}
        tables = [f'[[hooks]]\nevent = "{name}"\ncommand = "{line}"\n' for name, line in hooks.items()]
        write(HOME / ".kimi-code/config.toml", "".join(tables))
        write(HOME / ".kimi-code/skills/review/SKILL.md", f"---\nname: review\ndescription: Review\n---\n{TEMPLATE}")
        model = {"NAME": "mock", "BASE_URL": f"{self.mock.url}/v1", "API_KEY": "dummy", "PROVIDER_TYPE": "openai"}
        return {"KIMI_DISABLE_TELEMETRY": "1", **{f"KIMI_MODEL_{name}": value for name, value in model.items()}}

    def shell(self, command, **reply):
        return call("Bash", {"command": command}, **reply)

    def work(self):
        yield call("TodoList", {"todos": [{"title": "Round totals", "status": "in_progress"}]})
        yield call("Read", {"path": "cart.py"})
        yield call("Edit", {"path": "cart.py", "old_string": OLD, "new_string": NEW})

    def delegate(self, task):
        return call("Agent", {"description": "Find callers", "prompt": task})

    def more(self):
        self.in_background("Bash", run_in_background=True, description="Build")
        self.turn("Switch to euros.", say("Euros it is."), until="Euros it is")
        self.press("/undo 1", "Enter", "", "C-u", "/title Cart rounding", "Enter")
        self.press("!", "ls api && false", "Enter", "Escape")


class Cline(Terminal):
    name, program, opening, asks = "cline", ("cline", "--tui"), [("ClinePass", "Escape")], "rm -rf"
    compacted, first_ending, refuse, steer = "Context compacted", "rounded to cents", ("n",), "C-s"
    files = (".cline/data/sessions/*/*.json", ".cline/workflows/*")

    def configure(self):
        write(HOME / ".cline/workflows/review.md", TEMPLATE)
        model = ["-p", "openai-compatible", "-k", "dummy", "-m", "mock", "-b", f"{self.mock.url}/v1"]
        subprocess.run(["cline", "auth", *model], check=True)
        return {}

    def shell(self, command, **reply):
        return call("run_commands", {"commands": [command]}, **reply)

    def work(self):
        yield call("read_files", {"files": [{"path": CART}, {"path": str(SHOP / "missing.py")}]})
        yield call("editor", {"path": CART, "old_text": "no such text", "new_text": NEW})
        yield call("editor", {"path": CART, "old_text": OLD, "new_text": NEW})
        yield call("run_commands", {"commands": ["git status --short", "ls nowhere"]})

    def delegate(self, task):
        return call("spawn_agent", {"systemPrompt": "You search.", "task": task})

    def question(self):
        return call("ask_question", {"question": "Which currency?", "options": ["Pounds", "Dollars"]})

    def more(self):
        self.press("BTab")

    def resume(self):
        """It resumes only in its terminal interface. A run with no terminal is a second session."""
        (folder,) = HOME.glob(".cline/data/sessions/*")
        self.tmux("new-session", "-d", "-x", "150", "-y", "60", "cline", "--id", folder.name)
        self.see("Tab")
        self.turn("Where were we?", say("The API is still there."), until="still there")
        self.press("", "")
        self.tmux("kill-server")
        done = call("submit_and_exit", {"summary": "There is one view, and it imports total.", "verified": True})
        self.mock.script("alone", [say("Let me see."), *[self.shell("ls api")] * 3, done])
        self.finish(self.start(["cline", "--yolo", "Count the views."]))


if __name__ == "__main__":
    {"qwen": Qwen, "kimi": Kimi, "cline": Cline}[sys.argv[1]]().record()
