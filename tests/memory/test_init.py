from pathlib import Path

import pytest
from support.saved_files import SAVED_AS, snapshot, write

from satchel.base import tokens
from satchel.base.text import read_text
from satchel.harnesses.instructions.loading import compact_instructions
from satchel.memory.instructions.commands import find_commands


def test_init_sets_a_project_up_once(repo, satchel):
    write({"Makefile": "build:\n\tcc main.c\ntest: build\n\t./a.out\n", "src/main.c": ""})
    assert satchel("memory", "init").returncode == 0
    text = Path("AGENTS.md").read_text()
    assert "- Build: `make build`\n- Test: `make test`\n" in text
    assert "WORKING.md" in text
    assert tokens.count(text) < 400
    assert compact_instructions(repo)
    assert Path("CLAUDE.md").read_text() == Path("GEMINI.md").read_text() == "@AGENTS.md\n"
    for heading in ("Current step", "Decisions", "Rejected approaches", "Open questions"):
        assert f"## {heading}" in Path("WORKING.md").read_text()
    assert satchel("memory", "check").stdout.startswith("No problems")
    before = snapshot(repo)
    assert satchel("memory", "init").stdout.startswith("Nothing to add")
    assert snapshot(repo) == before


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_existing_files_are_only_added_to(repo, satchel, saved_as):
    files = {"AGENTS.md": "Prices are in €.\n", "CLAUDE.md": "Plan first.\n", "WORKING.md": "Half done.\n"}
    write(files, saved_as)
    satchel("memory", "init")
    for name, text in files.items():
        assert Path(name).read_bytes().startswith(SAVED_AS[saved_as](text))
    assert read_text(Path("CLAUDE.md")).splitlines() == ["Plan first.", "", "@AGENTS.md"]
    assert read_text(Path("WORKING.md")).strip() == "Half done."
    assert compact_instructions(repo)


@pytest.mark.needs("symlinks")
def test_nested_files_and_links_end_up_loaded_by_all(repo, satchel):
    write({"AGENTS.md": "Sum cents.\n", "api/AGENTS.md": "Views stay thin.\n"})
    Path("CLAUDE.md").symlink_to("AGENTS.md")
    satchel("memory", "init")
    assert "@AGENTS.md" not in Path("AGENTS.md").read_text()
    assert satchel("memory", "check").returncode == 0


@pytest.mark.parametrize(
    ("files", "test"),
    [
        ({"package.json": '{"scripts": {"test": "vitest"}}', "pnpm-lock.yaml": ""}, ["pnpm test"]),
        ({"package.json": '{"scripts": {"test": "vitest"}}', "bun.lock": ""}, ["bun run test"]),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\""}}'}, None),
        ({"package.json": "{broken"}, None),
        (
            {"pyproject.toml": "[tool.pytest.ini_options]\n", "uv.lock": "", "Cargo.toml": ""},
            ["uv run pytest", "cargo test"],
        ),
        ({"pyproject.toml": "[project]\n"}, None),
        ({"tests/test_cart.py": "import unittest\n"}, ["python3 -m unittest discover -s tests"]),
        ({"go.mod": "module shop\n", "justfile": "test *args:\n  go test\n"}, ["just test"]),
        ({"Makefile": "test := 1\n.PHONY: test\n", "go.mod": ""}, ["go test ./..."]),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw test"]),
        ({"Rakefile": "Rake::TestTask.new(:test)\n", "Gemfile": ""}, ["bundle exec rake test"]),
        ({"Taskfile.yml": "version: 3\ntasks:\n  test:\n    cmds: [x]\n"}, ["task test"]),
        ({"CMakeLists.txt": "enable_testing()\n"}, ["ctest --test-dir build"]),
        (
            {"api/go.mod": "", "web/package.json": '{"scripts": {"test": "x"}}', "examples/go.mod": ""},
            ["cd api && go test ./...", "cd web && npm test"],
        ),
        ({".github/workflows/ci.yml": "- run: pytest ${{ x }}\n- run: pip list\n- run: pytest -q\n"}, ["pytest -q"]),
    ],
)
def test_commands_come_from_what_the_repository_shows(home, files, test):
    write(files)
    assert find_commands(home).get("Test") == test
