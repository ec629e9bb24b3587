"""What a file is for, by the names that projects commonly give to files and folders."""

import re
from typing import Literal

from satchel.code.languages import language_of, suffix_of

Role = Literal["source", "test", "aside", "prose", "data"]

_TEST_NAME = r"^tests?[_.]|^conftest\.|[_.-](?:tests?|unittest|spec|test-d)\.\w+$|[a-z]Tests?\.\w+$"
_ASIDE_NAME = r"[._-](?:min|pb|pb2|pb2_grpc|g|gen|generated|[dD]esigner|\d+\.\d+\.\d+)\.\w+$"
_TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "spec", "specs", "testdata", "fixtures", "e2e", "__mocks__"})
_ASIDE_FOLDERS = frozenset(
    {"example", "examples", "samples", "demo", "demos", "tutorials", "doc", "docs", "bench", "benchmarks"}
    | {"vendor", "_vendor", "vendored", "third_party", "extern", "externals", "node_modules", "dist", "generated"}
    | {"third-party", "thirdparty", "3rdparty", "deps", "site-packages", "javadoc"}
    | {"deprecated", "legacy", "locale", "locales"}
)
_PROSE = frozenset({"md", "mdx", "rst", "txt", "adoc", "tex"})
_UNPARSED_SOURCE = frozenset(
    {"scala", "dart", "pl", "pm", "r", "jl", "ex", "exs", "erl", "hs", "ml", "clj", "zig"}
    | {"m", "mm", "fs", "groovy", "ps1", "pyx", "cu", "sol", "proto"}
)


def is_source(path: str, text: str = "") -> bool:
    return bool(language_of(path, text[:200])) or suffix_of(path) in _UNPARSED_SOURCE


def role_of(path: str, text: str = "") -> Role:
    """`aside` is code that is not the product: examples, other people's code, what a build wrote."""
    if not is_source(path, text):
        return "prose" if suffix_of(path) in _PROSE else "data"
    *folders, name = path.split("/")
    folders = [folder.lower() for folder in folders]
    in_tests = any(folder in _TEST_FOLDERS or folder.endswith((".tests", "_tests")) for folder in folders)
    # Deeper down, `testing` holds the helpers that a library offers its users.
    if in_tests or folders[:1] == ["testing"] or re.search(_TEST_NAME, name):
        return "test"
    return "source" if _ASIDE_FOLDERS.isdisjoint(folders) and not re.search(_ASIDE_NAME, name) else "aside"


def module_name(path: str) -> str:
    """The word by which other files import this one: cart for cart.py and for cart/index.js."""
    folder, _, name = path.rpartition("/")
    stem = name.partition(".")[0]
    return folder.rpartition("/")[2] if stem in ("__init__", "index", "mod") or name.endswith(".go") else stem


def tested_name(path: str) -> str:
    """The file name that a test's name points to: cart.py for tests/test_cart.py."""
    return re.sub(r"^tests?_|(?:_tests?|Tests?|[._]spec|\.test)(?=\.)", "", path.rpartition("/")[2])
