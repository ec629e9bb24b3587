"""A project's build and test commands, as its own files show them. Nothing is run, and nothing is guessed."""

import re
from collections.abc import Iterator
from pathlib import Path

from satchel.activity.lines import checks_in
from satchel.harnesses.instructions.files import existing, read
from satchel.memory.instructions.repository import scripts, targets

# Each job, and the names that projects give it.
JOBS = {
    "Set up": ("setup", "bootstrap", "deps"),
    "Build": ("build", "compile"),
    "Test": ("test", "tests", "test:unit"),
    "Lint": ("lint",),
    "Check types": ("typecheck", "type-check", "types", "mypy"),
    "Format": ("format", "fmt"),
    "All checks": ("check", "ci", "verify"),
}
_BY_MANIFEST = {
    "Cargo.toml": {"Build": "cargo build", "Test": "cargo test", "Format": "cargo fmt"},
    "go.mod": {"Build": "go build ./...", "Test": "go test ./...", "Lint": "go vet ./..."},
    "mvnw": {"Build": "./mvnw package", "Test": "./mvnw test"},
    "pom.xml": {"Build": "mvn package", "Test": "mvn test"},
    "gradlew": {"Build": "./gradlew build", "Test": "./gradlew test"},
    "build.gradle*": {"Build": "gradle build", "Test": "gradle test"},
    "*.sln": {"Build": "dotnet build", "Test": "dotnet test"},
    "*.csproj": {"Build": "dotnet build"},
    "Package.swift": {"Build": "swift build", "Test": "swift test"},
    "mix.exs": {"Build": "mix compile", "Test": "mix test"},
    "CMakeLists.txt": {"Build": "cmake -B build && cmake --build build"},
    "meson.build": {"Build": "meson setup build && meson compile -C build", "Test": "meson test -C build"},
    "build.sbt": {"Build": "sbt compile", "Test": "sbt test"},
    "build.zig": {"Build": "zig build"},
    ".rspec": {"Test": "bundle exec rspec"},
    "phpunit.xml*": {"Test": "vendor/bin/phpunit"},
}
_PROJECTS = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts")
_SIDE_FOLDERS = ("dist", "build", "target", "vendor", "third_party", "node_modules", "testdata", "examples", "example")
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_PYTHON_LOCKS = {"uv.lock": ("uv sync", "uv run "), "poetry.lock": ("poetry install", "poetry run ")}


def find_commands(root: Path) -> dict[str, list[str]]:
    """Commands by job: the root's own, or else those of the projects one folder down, or else what CI runs."""
    found = _in_folder(root)
    if "Test" not in found:
        parts = [path for path in sorted(root.glob("[!.]*/")) if path.is_dir() and is_main_folder(path.name)]
        below = [(path.name, jobs) for path in parts if existing(path, _PROJECTS) and (jobs := _in_folder(path))]
        for job in JOBS.keys() - found.keys():
            found[job] = [f"cd {name} && {line}" for name, jobs in below for line in jobs.get(job, [])][:4]
    found["Test"] = found.get("Test") or list(_ci_tests(root))[:1]
    return {job: found[job] for job in JOBS if found.get(job)}


def is_main_folder(name: str) -> bool:
    """Whether it holds the project's own work, under a name that is safe to write in a command."""
    return name.replace("-", "_").isidentifier() and name not in _SIDE_FOLDERS


def _in_folder(root: Path) -> dict[str, list[str]]:
    """A task runner's own entry wins; without one, each language has its say."""
    by_runner = dict(reversed(list(_runners(root))))
    by_language = [dict(reversed(list(found))) for found in (_node(root), _python(root), _manifests(root))]
    jobs = {
        job: [by_runner[job]] if job in by_runner else [one[job] for one in by_language if job in one] for job in JOBS
    }
    return {job: commands for job, commands in jobs.items() if commands}


def _named(prefix: str, names: list[str]) -> Iterator[tuple[str, str]]:
    return ((job, f"{prefix} {name}") for job, usual in JOBS.items() for name in usual if name in names)


def _runners(root: Path) -> Iterator[tuple[str, str]]:
    for tool, names in [("make", ["GNUmakefile", "Makefile", "makefile"]), ("just", ["justfile", "Justfile"])]:
        for path in existing(root, names):
            yield from _named(tool, targets(path))
    for path in existing(root, ["mise.toml", ".mise.toml"]):
        yield from _named("mise run", re.findall(r'^\[tasks\."?([\w:-]+)', read(path), re.MULTILINE))
    for path in existing(root, ["Taskfile.yml", "Taskfile.yaml"]):
        yield from _named("task", re.findall(r"^  ([\w:-]+):", read(path).partition("tasks:\n")[2], re.MULTILINE))
    rake = re.findall(r"(?:\btask[ (]+:?|TestTask\.new\(:)(\w+)", read(root / "Rakefile"))
    yield from _named("bundle exec rake" if existing(root, ["Gemfile"]) else "rake", rake)
    for path in existing(root, ["deno.json"]):
        yield from _named("deno task", list(scripts(path, "tasks")))
    yield from _named("composer", list(scripts(root / "composer.json")))


def _node(root: Path) -> Iterator[tuple[str, str]]:
    if existing(root, ["package.json"]):
        declared = re.findall(r'"packageManager"\s*:\s*"(pnpm|yarn|bun|npm)@', read(root / "package.json"))
        tool = [*declared, *(_NODE_LOCKS[path.name] for path in existing(root, _NODE_LOCKS)), "npm"][0]
        names = [name for name, line in scripts(root / "package.json").items() if "no test specified" not in line]
        yield "Set up", f"{tool} install"
        if tool != "bun" and "test" in names:  # `bun test` is its own test runner, not the script
            yield "Test", f"{tool} test"
        yield from _named(f"{tool} run", names)


def _python(root: Path) -> Iterator[tuple[str, str]]:
    files = [*existing(root, ["pyproject.toml", "setup.cfg", "tox.ini"]), *root.glob("requirements*.txt")]
    settings = "\n".join(map(read, files))
    install, run = next((_PYTHON_LOCKS[path.name] for path in existing(root, _PYTHON_LOCKS)), ("", ""))
    tests = [*root.glob("test_*.py"), *root.glob("tests/test_*.py")][:20]
    if install:
        yield "Set up", install
    if "pytest" in settings or existing(root, ["pytest.ini", "conftest.py", "tests/conftest.py"]):
        yield "Test", f"{run}pytest"
    elif existing(root, ["manage.py"]):
        yield "Test", f"{run}python manage.py test"
    elif tests and all("unittest" in read(path) for path in tests):
        yield "Test", f"{run}python3 -m unittest" + ("" if tests[0].parent == root else " discover -s tests")
    elif any(re.search(r"^def test_", read(path), re.MULTILINE) for path in tests):
        yield "Test", f"{run}pytest"
    elif "[testenv]" in settings:
        yield "Test", "tox"
    if "[tool.ruff" in settings or existing(root, ["ruff.toml", ".ruff.toml"]):
        yield "Lint", f"{run}ruff check"
    if re.search(r"\[(tool\.)?mypy\]", settings) or existing(root, ["mypy.ini"]):
        yield "Check types", f"{run}mypy" + ("" if re.search(r"^files *=", settings, re.MULTILINE) else " .")


def _manifests(root: Path) -> Iterator[tuple[str, str]]:
    yield from (pair for pattern, jobs in _BY_MANIFEST.items() if any(root.glob(pattern)) for pair in jobs.items())
    if re.search(r"(?i)enable_testing\(|include\(CTest\)", read(root / "CMakeLists.txt")):
        yield "Test", "ctest --test-dir build"


def _ci_tests(root: Path) -> Iterator[str]:
    """The steps that run tests, if they need none of the workflow's variables."""
    for path in sorted(root.glob(".github/workflows/*.y*ml")):
        for line in re.findall(r"^[ -]*run: +([\w./][\w ./:=-]{2,100})$", read(path), re.MULTILINE):
            if any(part.kind == "test" for part in checks_in(line)):
                yield line.strip()
