import json
import os
import shutil
from xml.etree import ElementTree

import pytest
from support.repos import init_repo
from support.trees import write

from satchel.base import tokens

KEY = "ghp_" + "a1B2c3D4e5" * 4


def paths(done):
    return [hit["path"] for hit in json.loads(done.stdout)["hits"]]


def test_other_encodings_are_packed_and_a_picture_is_named(shop, satchel):
    write(
        shop,
        {
            "sjis.py": "# 日本語のコメント\ndef from_tokyo():\n    pass\n".encode("shift_jis"),
            "wide.py": "def from_windows():\r\n    pass\r\n".encode("utf-16"),
            "logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
        },
    )
    done = satchel("pack")
    assert "def from_tokyo():" in done.stdout
    assert "def from_windows():\n    pass\n" in done.stdout
    assert '<file path="logo.png" view="left out: binary"/>' in done.stdout
    assert "logo.png (binary)" in done.stderr


def test_a_replacement_character_or_a_bad_byte_hides_nothing(shop, satchel):
    write(shop, {"a.py": "# \ufffd\ndef literal_mark(): pass\n", "b.py": b"# \xff\ndef invalid_byte(): pass\n"})
    for path, name in (("a.py", "literal_mark"), ("b.py", "invalid_byte")):
        assert f"def {name}" in satchel("pack").stdout
        assert paths(satchel("find", name, "--json"))[0] == path


@pytest.mark.parametrize("command", [["map"], ["find", "tax"], ["pack"], ["show", "big.js"]])
def test_a_huge_line_is_left_out_or_cut_and_said_so(command, shop, satchel):
    write(shop, {"big.js": "var a=1;" * 400_000, **{f"m{n}.py": f"def f{n}(): pass\n" for n in range(4)}})
    done = satchel(*command, "--budget", 600)
    assert done.returncode == 0
    assert tokens.count(done.stdout) <= 600
    assert "big.js" in done.stdout
    assert "too large" in done.stdout or "is cut" in done.stdout


def test_a_minified_file_is_not_searched(shop, satchel):
    write(shop, {"app.min.js": "function tax(){};" * 2000})
    assert "Left out: app.min.js (minified)." in satchel("find", "tax").stdout


def test_no_command_prints_what_an_env_file_holds(shop, satchel):
    env = "DB_PASSWORD=plumtree\nexport smtp_pw = 'plumtree two'\n# OLD=plumtree\nKEY=\"a\nplumtree\"\nDEBUG=true\n"
    write(shop, {".env": env, "secrets/rotate.py": "def rotate_keys():\n    pass\n"})
    assert "secrets/rotate.py" in satchel("map").stdout
    assert paths(satchel("find", "rotate keys", "--json"))[0] == "secrets/rotate.py"
    for command in (["map"], ["find", "DB_PASSWORD smtp"], ["show", ".env"], ["pack"], ["pack", "--budget", "9k"]):
        done = satchel(*command)
        assert done.returncode == 0
        assert "plumtree" not in done.stdout + done.stderr
    assert "DEBUG=true" in satchel("show", ".env").stdout


def test_only_the_key_is_masked(shop, satchel):
    lines = ["TOKEN_LIMIT = 4096", "password = read_password(user) if a < b & c else None", f'KEY = "{KEY}"']
    write(shop, {"conf.py": "\n".join(lines) + "\n"})
    for command in (["show", "conf.py"], ["pack"], ["pack", "--format", "markdown"]):
        text = satchel(*command).stdout
        assert all(line + "\n" in text for line in [*lines[:2], 'KEY = "[masked secret]"'])
    assert "Secrets are masked" in satchel("show", "conf.py").stdout
    assert "Secrets are masked" not in satchel("show", "conf.py#1-2").stdout
    assert KEY not in satchel("map", "conf.py").stdout + satchel("find", "KEY").stdout


@pytest.mark.needs("symlinks")
def test_nothing_outside_is_read_through_a_link(tmp_path, monkeypatch, satchel):
    outside = write(tmp_path / "outside", {"a.py": "def private_matter(): pass\n"})
    root = init_repo(tmp_path / "repo", {"lib/a.py": "def public_matter(): pass\n", "b.py": "matter = 1\n"})
    shutil.rmtree(root / "lib")
    for name, target in (("lib", outside), ("link.py", outside / "a.py"), ("loop", root / "loop"), ("in.py", "b.py")):
        (root / name).symlink_to(target)
    monkeypatch.chdir(root)
    for command in (["map"], ["map", "--diff"], ["find", "matter"], ["pack"], ["show", "loop"]):
        assert "private" not in satchel(*command).stdout
    for command in (["show", "link.py"], ["show", "lib/a.py:private_matter"], ["pack", "lib"], ["pack", "lib/a.py"]):
        done = satchel(*command)
        assert (done.returncode, done.stdout) == (2, "")
        assert "outside" in done.stderr
    assert "link.py (link)" in satchel("map").stdout
    assert "matter = 1" in satchel("show", "in.py").stdout


@pytest.mark.needs("linux")
def test_odd_names_and_a_pipe_stall_nothing(shop, satchel):
    names = ["new\nline.py", os.fsdecode(b"caf\xe9.py"), '-a "b" <c>&.py', "日本.py", "\x1b[31m.py"]
    write(shop, {name: f"def odd_{n}(): pass\n" for n, name in enumerate(names)})
    os.mkfifo(shop / "pipe.py")
    for n in range(len(names)):
        assert f"def odd_{n}()" in satchel("show", f"odd_{n}").stdout
        assert f"odd_{n}" in satchel("find", f"odd_{n}", "--json").stdout
    drawn = satchel("map").stdout
    assert '"new\\nline.py"' in drawn
    assert "\x1b" not in drawn
    assert "pipe.py (unreadable)" in drawn
    assert satchel("show", "pipe.py").returncode == 1
    assert set(names[::2][:2]) < {file.get("path") for file in ElementTree.fromstring(satchel("pack").stdout)}
