"""All that is particular to a vendor is in that vendor's folder."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import satchel
from satchel.harnesses.registry import BUILT_IN, GROUP

SOURCE = Path(satchel.__path__[0])
# These two talk to model providers, and `claude` is also the start of a model's name.
ELSEWHERE = ("harnesses/registry.py", "agent/", "window/")


def vendors_named(text):
    """Those that the code imports, or has as a whole string, which is how it would have to branch on one."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Constant) and node.value in BUILT_IN:
            yield node.value
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = [f"{getattr(node, 'module', None) or ''}.{alias.name}." for alias in node.names]
            yield from (vendor for vendor in BUILT_IN if any(f"harnesses.{vendor}." in name for name in names))


@pytest.mark.parametrize(
    "code", ["if name == 'codex': pass", "from satchel.harnesses import codex", "import satchel.harnesses.codex.tools"]
)
def test_a_branch_on_a_vendor_is_noticed(code):
    assert list(vendors_named(code)) == ["codex"]


def test_no_code_outside_a_vendors_folder_branches_on_it():
    files = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}
    texts = {name: path.read_text(encoding="utf-8") for name, path in files.items() if not name.startswith(ELSEWHERE)}
    found = {
        (name, vendor)
        for name, text in texts.items()
        for vendor in vendors_named(text)
        if not name.startswith(f"harnesses/{vendor}/")
    }
    assert found == set()


def test_a_hook_loads_no_other_vendor_and_no_reader_that_it_does_not_need(repo):
    told = json.dumps({"hook_event_name": "PostToolUse", "session_id": "s", "cwd": str(repo)})
    show = "print(*sys.modules)"
    code = f"import sys; from satchel.hooks.run import HookRun; HookRun('copilot').answer(sys.stdin.buffer); {show}"
    loaded = subprocess.run([sys.executable, "-c", code], input=told, capture_output=True, text=True).stdout.split()
    assert {name.split(".")[2] for name in loaded if name.startswith("satchel.harnesses.")} & {*BUILT_IN} == {"copilot"}
    assert not {"sqlite3", "satchel.harnesses.copilot.reader", "importlib.metadata"} & set(loaded)


def test_the_manuals_harness_works_from_another_package(repo, home, tmp_path):
    page = (Path(__file__).parents[2] / "docs/new-harness.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page))
    (package := tmp_path / "site").mkdir()
    (package / "satchel_wren.py").write_text(blocks["python"])
    points = tomllib.loads(blocks["toml"])["project"]["entry-points"][GROUP] | {"broken": "nowhere:HARNESS"}
    (package / "satchel_wren-1.dist-info").mkdir()
    (package / "satchel_wren-1.dist-info/METADATA").write_text("Name: satchel-wren\nVersion: 1\n")
    listed = "".join(f"{name} = {value}\n" for name, value in points.items())
    (package / "satchel_wren-1.dist-info/entry_points.txt").write_text(f"[{GROUP}]\n{listed}")
    (home / ".wren").mkdir()
    (home / ".wren/1.jsonl").write_text(blocks["json"].replace("/home/dev/shop", repo.as_posix()))
    env = os.environ | {"PYTHONPATH": str(package)}
    done = subprocess.run([sys.executable, "-m", "satchel", "brief"], env=env, capture_output=True, text=True)
    assert "> Fix the cart totals." in done.stdout and re.search("pytest.*failed", done.stdout)
    assert "nowhere:HARNESS is left out" in done.stderr
