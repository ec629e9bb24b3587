"""What `satchel memory` says each harness loads is what that harness sends to its model."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from e2e.rig.launch import run_scenario
from e2e.rig.mock import call, say
from e2e.rig.world import HOME, SHOP, write

from satchel.harnesses.registry import titles

VIEWS = str(SHOP / "api/views.py")
READS = {
    "claude": call("Read", {"file_path": VIEWS}),
    "opencode": call("read", {"filePath": VIEWS}),
    "gemini": call("read_file", {"file_path": VIEWS}),
}


def mark(path):
    return "mk-" + re.sub(r"[^a-z0-9]+", "-", str(path).removeprefix(str(HOME)).lower()).strip("-") + "-km"


def plant(path, more="", header=""):
    write(path, f"{header}{mark(SHOP / path)}\n\n{more}\n")


def plant_everything():
    for name in ("CLAUDE", "AGENTS", "GEMINI"):
        imports = f"@d/{name}1.md\n\nSee @d/{name}-mid.md and `@d/{name}-span.md`\n\n```\n@d/{name}-fence.md\n```"
        plant(f"{name}.md", f"{imports}\n\n<!-- @d/{name}-comment.md -->\n\nAlso @d/{name}-dot.md.")
        for kind in ("mid", "span", "fence", "comment", "dot"):
            plant(f"d/{name}-{kind}.md")
        for depth in range(1, 8):
            plant(f"d/{name}{depth}.md", f"@{name}{depth + 1}.md")
        for folder in (HOME, "api", ".claude", HOME / ".claude", HOME / ".codex", HOME / ".gemini"):
            plant(f"{folder}/{name}.md")
    plant("CLAUDE.local.md")
    plant(".claude/rules/deep/plain.md")
    plant(".claude/rules/api.md", header='---\npaths: ["api/*.{py,ts}"]\n---\n')
    plant(".claude/rules/web.md", header="---\npaths:\n  - web/**\n---\n")
    plant(".claude/rules/excluded.md")
    write(".claude/settings.local.json", {"claudeMdExcludes": ["**/rules/excluded.md"]})
    plant(HOME / ".claude/rules/mine.md")
    plant(HOME / ".claude/projects/-home-dev-shop/memory/MEMORY.md")
    for base in (HOME, SHOP, SHOP / "api"):
        for owner in ("claude", "agents", "codex", "gemini", "opencode"):
            name = f"mk-{base.name}-{owner}-km"
            write(base / f".{owner}/skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: Steps.\n---\nDo it.\n")


def sent(request):
    """The marks in a request, but for those in a drawing of the folder tree."""
    return set(re.findall(r"(?<!─)(?<!u2500)mk-[a-z0-9-]+?-km", request.text))


def listed(agent, folder=SHOP):
    done = subprocess.run(["satchel", "memory", "--json"], cwd=folder, env=agent.env, capture_output=True, check=True)
    (loading,) = (one for one in json.loads(done.stdout)["harnesses"] if one["harness"] == agent.name)
    return {
        Path(file["path"]).parent.name if file["path"].endswith("SKILL.md") else mark(file["path"]): file
        for file in loading["files"]
    }


def always(files):
    return {name for name, file in files.items() if file["loads"] == "always"}


def same(found, expected):
    assert found == expected, f"only sent: {sorted(found - expected)}; only listed: {sorted(expected - found)}"


def ask_in(agent, folder):
    agent.finish(agent.start(["sh", "-c", 'cd "$0" && exec "$@"', folder, *agent.command("Hello.", None)]))


def install_plugins(agent):
    """With the harness's own commands. One stays on, and one is switched off."""

    def run(*words):
        subprocess.run([agent.name, *words], cwd=SHOP, env=agent.env, input=b"y\n", check=True, timeout=120)

    market = HOME / "market"
    for name in ("on", "off"):
        header = f"---\nname: mk-{name}-km\ndescription: Steps.\n---\n"
        write(market / f"{name}/skills/mk-{name}-km/SKILL.md", f"{header}Do it.\n")
        write(market / f"{name}/GEMINI.md", mark(HOME / f".gemini/extensions/{name}/GEMINI.md"))
        for manifest in (".claude-plugin/plugin.json", "gemini-extension.json"):
            write(market / name / manifest, {"name": name, "version": "1.0.0"})
    plugins = [{"name": name, "source": f"./{name}"} for name in ("on", "off")]
    write(market / ".claude-plugin/marketplace.json", {"name": "local", "owner": {"name": "Dev"}, "plugins": plugins})
    if agent.name == "claude":
        run("plugin", "marketplace", "add", market)
        for words in (["install", "on@local"], ["install", "off@local"], ["disable", "off@local"]):
            run("plugin", *words)
    elif agent.name == "gemini":
        for name in ("on", "off"):
            run("extensions", "install", market / name, "--consent")
        run("extensions", "disable", "off")


def loading(agent):
    plant_everything()
    install_plugins(agent)
    files = listed(agent)
    assert ("mk-on-km" in files) == (agent.name in ("claude", "gemini"))
    read = [READS[agent.name]] if agent.name in READS else []
    filler = "python3 -c \"print('filler ' * 4000)\""  # a compaction that frees nothing is thrown away
    pause = [say("Done.")] if agent.name == "gemini" else []  # it compacts only up to a prompt
    steps = [*read, agent.shell(filler), agent.shell(filler), *pause, agent.shell("true", tokens=agent.full)]
    agent.mock.script("root", [*steps, agent.shell("echo one"), say("Done.")])
    session = agent.ask("Hello.")
    if pause:
        agent.ask("Go on.", session)
    requests = agent.requests()
    same(sent(requests[0]), always(files))
    on_read = {name for name, file in files.items() if any(path.startswith("api/") for path in file["paths"])}
    same(sent(requests[1]), always(files) | on_read)
    assert agent.requests("summary")
    assert {name for name, file in files.items() if file["survives_compaction"]} <= sent(requests[-1])

    agent.mock.script("subfolder", [])
    ask_in(agent, SHOP / "api")
    same(sent(agent.requests()[0]), always(listed(agent, SHOP / "api")))

    # Without its own files, a harness may fall back on another's. Gemini CLI has to be told to.
    own = "AGENTS" if agent.name in ("codex", "opencode") else "CLAUDE"
    for folder in (HOME, SHOP, SHOP / "api", SHOP / ".claude"):
        for path in folder.glob(f"{own}*.md"):
            path.unlink()
    write(".gemini/settings.json", {"context": {"fileName": ["AGENTS.md"]}})
    write(".claude/settings.json", {"autoMemoryEnabled": False})
    agent.mock.script("fallback", [])
    agent.ask("Hello.")
    same(sent(agent.requests()[0]), always(listed(agent)))


def first_run(agent):
    agent.satchel("memory", "init")
    agent.satchel("memory", "check")
    # Claude Code follows an import from above its start folder only once a person has approved that.
    for folder in [SHOP] if agent.name == "claude" else [SHOP, SHOP / "api"]:
        agent.mock.script(folder.name, [])
        ask_in(agent, folder)
        text = agent.requests()[0].text
        assert text.count("python3 -m unittest") == text.count("It is not a diary") == 1, folder


def cap(agent):
    if agent.name == "codex":
        write("AGENTS.md", "".join(f"root {number:05}".ljust(63, ".") + "\n" for number in range(480)))
        path, width = SHOP / "api/AGENTS.md", 63
    else:
        path, width = HOME / ".claude/projects/-home-dev-shop/memory/MEMORY.md", 0
    write(path, "".join(f"- line {number:03} ends".rjust(width, ".") + "\n" for number in range(1, 216)))
    (problem,) = json.loads(agent.satchel("memory", "check", "--json", code=1))["problems"]
    agent.mock.script("cap", [])
    ask_in(agent, SHOP / "api")
    text = agent.requests()[0].text
    assert f"line {problem['line'] - 1:03} ends" in text
    assert f"line {problem['line'] + 1:03} ends" not in text  # Claude Code's warning quotes the first line that is cut


@pytest.mark.parametrize("harness", titles("instructions"))
def test_what_is_listed_is_what_the_model_gets(tmp_path, harness):
    run_scenario(tmp_path, loading, harness)


@pytest.mark.parametrize("harness", titles("instructions"))
def test_after_init_every_harness_loads_agents_md_once(tmp_path, harness):
    run_scenario(tmp_path, first_run, harness)


def wording(agent):
    agent.mock.script("work", [say("Done.")])
    agent.ask("Fix the cart. Never use floats for money.")
    (rule,) = json.loads(agent.satchel("memory", "mine", "--idle", "0", "--json"))["new"]
    agent.satchel("memory", "review", "--reject", str(rule["id"]))
    agent.mock.script("more", [say("Done.")])
    agent.ask("Always bump the version first.")
    (rule,) = json.loads(agent.satchel("memory", "mine", "--idle", "0", "--json"))["new"]
    agent.mock.script("word", [say(json.dumps([{"rule": "Raise it.", "refs": [rule["sources"][0]["ref"]]}]))])
    (rule,) = json.loads(agent.satchel("memory", "mine", "--idle", "0", "--json", "--agent", agent.name))["new"]
    assert (rule["kind"], rule["text"]) == ("worded", "Raise it.")
    assert len(json.loads(agent.satchel("sessions", "--json"))["sessions"]) == 2


@pytest.mark.parametrize("harness", ["claude", "codex", "opencode", "gemini"])
def test_an_installed_agent_words_a_rule(tmp_path, harness):
    run_scenario(tmp_path, wording, harness)


@pytest.mark.parametrize("harness", ["claude", "codex"])
def test_a_cap_falls_where_the_check_says(tmp_path, harness):
    run_scenario(tmp_path, cap, harness)
