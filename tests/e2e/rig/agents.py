"""The harnesses: how to start each, and how its model calls each kind of tool."""

import json
import subprocess

from e2e.rig.mock import call
from e2e.rig.world import HOME, SHOP, Agent, write


class Claude(Agent):
    name, full, summary = "claude", 390_000, "<analysis>Notes.</analysis>\n<summary>{text}</summary>"
    session_pattern = r'"session_id":"([^"]+)"'

    def configure(self):
        quiet = ["DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]
        return {"ANTHROPIC_BASE_URL": self.mock.url, "ANTHROPIC_API_KEY": "dummy", **dict.fromkeys(quiet, "1")}

    def command(self, prompt, session):
        tools = "Bash,Read,Edit,Write,Agent,mcp__satchel,mcp__satchel-code"
        flags = ["--output-format", "stream-json", "--verbose", "--permission-mode", "acceptEdits"]
        return ["claude", "-p", prompt, *flags, "--allowedTools", tools, *(["--resume", session] if session else [])]

    def shell(self, command, **reply):
        return call("Bash", {"command": command}, **reply)

    def read(self, name):
        return call("Read", {"file_path": str(SHOP / name)})

    def create(self, name, text):
        return call("Write", {"file_path": str(SHOP / name), "content": text})

    def mcp(self, tool, arguments, server="satchel"):
        return call(f"mcp__{server}__{tool}", arguments)

    def delegate(self, task, kind="general-purpose"):
        arguments = {"description": "Find callers", "prompt": task, "subagent_type": kind, "run_in_background": False}
        return [call("Agent", arguments)]


class Codex(Agent):
    name, full, session_pattern = "codex", 250_000, r'"thread_id":"([^"]+)"'
    config = HOME / ".codex" / "config.toml"

    def configure(self):
        write(
            self.config,
            f"""\
model_provider = "mock"
sandbox_mode = "danger-full-access"
approval_policy = "never"
check_for_update_on_startup = false
analytics.enabled = false
features.daemon_auto_start = false
[model_providers.mock]
name = "mock"
base_url = "{self.mock.url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
[projects."{SHOP}"]
trust_level = "trusted"
""",
        )
        return {"MOCK_KEY": "dummy"}

    def command(self, prompt, session):
        # The scripted model answers sooner than a server starts, and Codex waits only for one that is required.
        wait = ["-c", "mcp_servers.satchel.required=true"] if (self.folder / ".codex/config.toml").exists() else []
        return ["codex", "exec", "--json", *wait, *(["resume", session] if session else []), prompt]

    def install(self, *options):
        super().install(*options)
        self.approve_hooks()

    def use_default_sandbox(self):
        write(self.config, self.config.read_text().replace('sandbox_mode = "danger-full-access"', ""))

    def approve_hooks(self):
        """Record what a person's approval on the review screen would."""
        (listed,) = self.serve(("hooks/list", {"cwds": [str(self.folder)]}))
        for hook in listed["data"][0]["hooks"]:
            if hook["key"] not in (known := self.config.read_text()):
                write(self.config, f'{known}[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def serve(self, *requests, until=None):
        """The app server's answers to these requests, after which it may be waited on for a notification."""
        server = self.start(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        messages, results = map(json.loads, server.stdout), []
        hello = ("initialize", {"clientInfo": {"name": "rig", "version": "1"}})
        for number, (method, params) in enumerate([hello, *requests]):
            print(json.dumps({"id": number, "method": method, "params": params}), file=server.stdin, flush=True)
            results.append(next(one for one in messages if one.get("id") == number and "method" not in one)["result"])
        if until:
            next(one for one in messages if one.get("method") == until)
        server.stdin.close()
        server.wait(30)
        return results[1:]

    def tool(self, name, arguments, **reply):
        """Current models reach every tool through one that runs JavaScript."""
        return call("exec", f"text(await tools.{name}({json.dumps(arguments)}));", **reply)

    def shell(self, command, **reply):
        return self.tool("exec_command", {"cmd": command}, **reply)

    def create(self, name, text):
        return self.tool("apply_patch", f"*** Begin Patch\n*** Add File: {name}\n+{text}*** End Patch\n")

    def mcp(self, tool, arguments):
        return self.tool(f"mcp__satchel__{tool}", arguments)

    def delegate(self, task, kind=None):
        role = {"agent_type": kind, "fork_turns": "none"} if kind else {}
        return [
            call("collaboration.spawn_agent", {"task_name": "callers", "message": task, **role}),
            call("collaboration.wait_agent", {"timeout_ms": 60_000}),
        ]


class OpenCode(Agent):
    name, full, session_pattern = "opencode", 180_000, r'"sessionID":"([^"]+)"'

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.mock.url}/v1", "apiKey": "dummy"},
            "models": {"coder": {"limit": {"context": 200_000, "output": 32_000}}},
        }
        settings = {"model": "mock/coder", "autoupdate": False, "share": "disabled", "provider": {"mock": provider}}
        write(HOME / ".config/opencode/opencode.json", settings)
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {"npm_config_offline": "true", **{f"OPENCODE_DISABLE_{name}": "1" for name in off}}

    def command(self, prompt, session):
        # Given as an argument, the prompt would be stored in quotes.
        run = ["opencode", "run", "--format", "json", *(["--session", session] if session else [])]
        return ["sh", "-c", 'printf %s "$0" | "$@"', prompt, *run]

    def shell(self, command, **reply):
        return call("bash", {"command": command, "description": "Run"}, **reply)

    def create(self, name, text):
        return call("write", {"filePath": str(SHOP / name), "content": text})

    def mcp(self, tool, arguments):
        return call(f"satchel_{tool}", arguments)

    def delegate(self, task, kind="general"):
        return [call("task", {"description": "Find callers", "prompt": task, "subagent_type": kind})]


class OpenCode2(OpenCode):
    summary = "## Objective\n- {text}\n\n## Next Move\n1. Go on."

    def command(self, prompt, session):
        return [*super().command(prompt, session), "--standalone", "--auto"]

    def shell(self, command, **reply):
        return call("shell", {"command": command}, **reply)

    def create(self, name, text):
        return call("write", {"path": str(SHOP / name), "content": text})

    def mcp(self, tool, arguments):
        return call("execute", {"code": f"return await tools.satchel.{tool}({json.dumps(arguments)})"})

    def delegate(self, task, kind="general"):
        return [call("subagent", {"description": "Find callers", "prompt": task, "agent": kind})]


class Gemini(Agent):
    name, full, summary = "gemini", 600_000, "<state_snapshot>{text}</state_snapshot>"
    session_pattern = r'"session_id":"([^"]+)"'

    def configure(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "telemetry": {"enabled": False},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write(HOME / ".gemini/settings.json", settings)
        write(HOME / ".gemini/trustedFolders.json", {str(SHOP): "TRUST_FOLDER"})
        model = {"GOOGLE_GEMINI_BASE_URL": self.mock.url, "GEMINI_API_KEY": "dummy", "GEMINI_MODEL": "gemini-2.5-pro"}
        return {**model, "GEMINI_CLI_NO_RELAUNCH": "true"}

    def command(self, prompt, session):
        resume = ["--resume", session] if session else []
        return ["gemini", "--yolo", "--output-format", "stream-json", *resume, "-p", prompt]

    def shell(self, command, **reply):
        return call("run_shell_command", {"command": command}, **reply)

    def create(self, name, text):
        return call("write_file", {"file_path": str(SHOP / name), "content": text})

    def mcp(self, tool, arguments, server="satchel"):
        return call(f"mcp_{server}_{tool}", arguments)

    def delegate(self, task, kind="generalist"):
        return [call("invoke_agent", {"agent_name": kind, "prompt": task})]

    def report(self, text):
        return call("complete_task", {"result": text})


class Copilot(Agent):
    name, full, session_pattern = "copilot", 195_000, r'"sessionId":"([^"]+)"'

    def configure(self):
        write(HOME / ".copilot/config.json", {"trustedFolders": [str(SHOP)]})
        provider = {"BASE_URL": f"{self.mock.url}/v1", "API_KEY": "dummy", "MAX_PROMPT_TOKENS": "200000"}
        own = {"OFFLINE": "true", "AUTO_UPDATE": "false", "MODEL": "coder"}
        own |= {f"PROVIDER_{name}": value for name, value in provider.items()}
        return {f"COPILOT_{name}": value for name, value in own.items()}

    def command(self, prompt, session):
        resume = ["--resume", session] if session else []
        return ["copilot", "--allow-all-tools", "--output-format", "json", *resume, "-p", prompt]

    def shell(self, command, **reply):
        return call("bash", {"command": command, "description": "Run"}, **reply)

    def create(self, name, text):
        return call("create", {"path": str(SHOP / name), "file_text": text})

    def mcp(self, tool, arguments):
        return call(f"satchel-{tool}", arguments)

    def delegate(self, task, kind="general-purpose"):
        about = {"name": "callers", "description": "Find callers", "mode": "sync"}
        return [call("task", {"agent_type": kind, "prompt": task, **about})]


class Pi(Agent):
    name, full, session_pattern = "pi", 195_000, r'"type":"session".*?"id":"([^"]+)"'

    def configure(self):
        provider = {"baseUrl": f"{self.mock.url}/v1", "api": "openai-completions", "apiKey": "dummy"}
        provider["models"] = [{"id": "coder", "contextWindow": 200_000}]
        write(HOME / ".pi/agent/models.json", {"providers": {"mock": provider}})
        settings = {"defaultProvider": "mock", "defaultModel": "coder", "defaultProjectTrust": "always"}
        write(HOME / ".pi/agent/settings.json", settings | {"compaction": {"keepRecentTokens": 10}})
        return {"PI_OFFLINE": "1"}

    def command(self, prompt, session):
        return ["pi", "--mode", "json", *(["--session", session] if session else []), "-p", prompt]

    def shell(self, command, **reply):
        return call("bash", {"command": command}, **reply)

    def create(self, name, text):
        return call("write", {"path": name, "content": text})

    def mcp(self, tool, arguments):
        return call(f"mcp__satchel__{tool}", arguments)


AGENTS = {agent.name: agent for agent in (Claude, Codex, OpenCode, Gemini, Copilot, Pi)} | {"opencode2": OpenCode2}
