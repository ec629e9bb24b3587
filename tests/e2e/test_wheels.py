"""Installing needs no compiler. docs/install.md states the same systems, versions and extras."""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest
from support.systems import INDEX

PROJECT = Path(__file__).resolve().parents[2] / "pyproject.toml"
MACS, WINDOWS = ["x86_64-apple-darwin", "aarch64-apple-darwin"], ["x86_64-pc-windows-msvc"]
INSTALLS = [
    *product(MACS, ["3.11", "3.12", "3.13"], ["tasks meaning"]),
    *product(MACS, ["3.14"], ["tasks"]),
    *product(WINDOWS, ["3.11", "3.12", "3.13", "3.14"], ["meaning"]),
]


@pytest.fixture(scope="module")
def resolve(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")

    def pins(system, python, *words, input=None):
        command = ["uv", "pip", "compile", "--quiet", "--no-header", "--no-annotate", "--cache-dir", cache, *words]
        command += ["--python", sys.executable, "--python-platform", system, "--python-version", python]
        env = os.environ | INDEX | {"MACOSX_DEPLOYMENT_TARGET": "13.0"}
        done = subprocess.run(command, input=input, env=env, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stderr[:2000]
        return done.stdout

    return pins


@pytest.mark.parametrize(("system", "python", "extras"), INSTALLS)
def test_what_an_installer_chooses_has_wheels(resolve, system, python, extras):
    # In one step with --only-binary, uv would fall back to older releases, which a user's installer does not.
    chosen = resolve(system, python, PROJECT, *(f"--extra={extra}" for extra in extras.split()))
    assert "tree-sitter==" in chosen
    assert resolve(system, python, "--only-binary=:all:", "--no-deps", "-", input=chosen) == chosen
