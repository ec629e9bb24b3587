import json
import os
from pathlib import Path

import pytest
from support.saved_files import SAVED_AS, write

from satchel.base import tokens
from satchel.harnesses.instructions.loading import compact_instructions, load_for_agent, scoped_rules

SKILL = "---\nname: release\ndescription: >\n  Cut a\n  release.\n---\nA long body.\n"
PROJECT = {
    "AGENTS.md": "Sum integer cents.\n\n## Compact Instructions\n\nKeep the invoice ids.\n\n## Other\n\nMore.\n",
    "CLAUDE.md": "@AGENTS.md\n<!-- a note for people -->\n",
    "api/CLAUDE.md": "Views stay thin.\n",
    ".claude/rules/api.md": '---\npaths:\n  - "api/**/*.{py,pyi}"\n---\nValidate input.\n',
    ".claude/skills/release/SKILL.md": SKILL,
    ".gemini/settings.json": '{\n  // shared\n  "context": {"fileName": ["AGENTS.md",]}\n}\n',
    "opencode.json": '{"$schema": "https://example.com/x", "instructions": ["docs/*.md"]}',
    "docs/style.md": "Short names.\n",
}


def listing(satchel):
    found = json.loads(satchel("memory", "--json").stdout)["harnesses"]
    return {
        one["harness"]: {Path(os.path.relpath(file["path"])).as_posix(): file for file in one["files"]} for one in found
    }


def loads(files):
    return {name: file["loads"] for name, file in files.items() if file["loads"] != "never"}


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_each_harness_has_its_own_files_and_costs(repo, satchel, saved_as):
    write(PROJECT, saved_as)
    found = listing(satchel)
    skill = ".claude/skills/release/SKILL.md"
    late = {"api/CLAUDE.md": "on_read", ".claude/rules/api.md": "on_read"}
    assert loads(found["claude"]) == {"CLAUDE.md": "always", "AGENTS.md": "always", skill: "always", **late}
    assert loads(found["codex"]) == loads(found["gemini"]) == {"AGENTS.md": "always"}
    assert set(loads(found["opencode"])) == {"AGENTS.md", "docs/style.md", skill, "api/CLAUDE.md"}
    assert found["claude"]["CLAUDE.md"]["tokens"] == tokens.count("@AGENTS.md")
    assert found["claude"][skill]["tokens"] == tokens.count("- release: Cut a release.")
    assert found["claude"]["AGENTS.md"]["survives_compaction"]
    assert not found["claude"][".claude/rules/api.md"]["survives_compaction"]
    assert compact_instructions(repo) == "Keep the invoice ids."


def test_the_table_says_when_each_file_loads(repo, satchel):
    write(PROJECT)
    text = " ".join(satchel("memory").stdout.split())
    assert "rule, after a read of api/**/*.{py,pyi}; can be lost in compaction" in text
    assert "- CLAUDE.md not loaded" in text


def test_one_personal_file_ends_claude_codes_fallback(repo, satchel):
    write({"AGENTS.md": "Sum cents.\n"})
    assert loads(listing(satchel)["claude"]) == {"AGENTS.md": "always"}
    write({"CLAUDE.local.md": "Be brief.\n"})
    assert loads(listing(satchel)["claude"]) == {"CLAUDE.local.md": "always"}


def test_plugins_count_while_they_are_on(repo, home, satchel):
    plugin, extensions = home / "plugin", home / ".gemini/extensions"
    write(
        {
            plugin / "skills/release/SKILL.md": SKILL,
            home / ".claude/plugins/installed_plugins.json": json.dumps(
                {"plugins": {"ship@local": [{"installPath": str(plugin)}], "odd@local": None}}
            ),
            home / ".claude/settings.json": '{"enabledPlugins": {"ship@local": true, "odd@local": true}}',
            extensions / "ship/gemini-extension.json": '{"name": "ship"}',
            extensions / "ship/GEMINI.md": "Ship small. @gone.md\n",
        }
    )
    found = listing(satchel)
    assert [file["tokens"] for file in found["claude"].values()] == [tokens.count("- ship:release: Cut a release.")]
    assert [file["kind"] for file in found["gemini"].values()] == ["plugin"]
    assert satchel("memory", "check").returncode == 0
    write({".claude/settings.json": '{"enabledPlugins": {"ship@local": false}}'})
    write({extensions / "extension-enablement.json": json.dumps({"ship": {"overrides": [f"!{repo}/*"]}})})
    assert not any(listing(satchel).values())


def test_damaged_settings_and_odd_files_are_passed_over(repo, satchel):
    write({"opencode.json": "{", ".gemini/settings.json": "[1]", ".codex/config.toml": "=", "AGENTS.md": "@a\0b @.\n"})
    Path("CLAUDE.md").mkdir()
    getattr(os, "mkfifo", os.mkdir)("GEMINI.md")
    assert loads(listing(satchel)["codex"]) == {"AGENTS.md": "always"}


def test_our_agent_gets_scoped_files_only_for_their_paths(repo):
    write(PROJECT)
    assert [file.name or file.path.name for file in load_for_agent(repo)] == ["AGENTS.md", "release"]
    late = [file.text.strip() for file in load_for_agent(repo, ["api/v1/views.py"]) if file.when == "on_read"]
    assert late == ["Validate input.", "Views stay thin."]
    assert [rule.path.name for rule in scoped_rules(repo, [repo / "api/views.pyi"])] == ["api.md"]
    assert scoped_rules(repo, ["api/notes.txt", "cart.py", "/elsewhere/api/x.py"]) == []


@pytest.mark.needs("symlinks")
def test_a_repository_cannot_lead_our_agent_to_outside_files(repo, home):
    write({home / "private.md": "## Compact Instructions\nPrivate words.\n", "AGENTS.md": "@~/private.md\n"})
    Path(".claude/rules").mkdir(parents=True)
    Path(".claude/rules/linked.md").symlink_to(home / "private.md")
    assert [file.text for file in load_for_agent(repo)] == ["@~/private.md\n"]
    assert compact_instructions(repo) == ""
