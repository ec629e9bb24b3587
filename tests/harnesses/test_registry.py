"""All that is particular to a vendor is in that vendor's folder."""

import ast
from pathlib import Path

import pytest

import satchel
from satchel.harnesses.registry import BUILT_IN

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
