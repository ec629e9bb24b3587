import ast
from pathlib import Path

import satchel

SOURCE = Path(satchel.__file__).parent


def reaches_the_connection(node):
    return isinstance(node, ast.Attribute) and node.attr == "db" and ast.unparse(node.value).lower().endswith("log")


def test_only_the_log_package_writes_sql_against_the_log():
    trees = {path: ast.parse(path.read_bytes()) for path in SOURCE.rglob("*.py")}
    found = [path for path, tree in trees.items() if any(map(reaches_the_connection, ast.walk(tree)))]
    assert {path.relative_to(SOURCE).parts[0] for path in found} == {"log"}
