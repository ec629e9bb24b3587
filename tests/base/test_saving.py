import os
import subprocess
import sys

import pytest
from support.systems import require

from satchel.base.errors import SatchelError
from satchel.base.saving import open_file

SAVE_WITHOUT_ROOM = """
import pathlib, resource
from satchel.base.saving import open_file
resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
open_file(pathlib.Path("file")).save("new " * 20)
"""


@pytest.fixture(params=["plain", "link", "hard link"])
def file(request, home):
    real = home / ("file" if request.param == "plain" else "twin")
    real.write_bytes(b"the old text\n")
    if request.param == "link":
        require("symlinks")
    if request.param != "plain":
        (os.symlink if request.param == "link" else os.link)(real, home / "file")
    return home / "file"


@pytest.mark.parametrize("text", ["new\n", "a text that is longer\n"])
def test_every_name_of_a_file_gets_the_new_text(file, text):
    open_file(file).save(text)
    assert {path.read_text() for path in file.parent.iterdir()} == {text}


def test_a_file_that_another_program_has_open_is_saved(file):
    with file.open("rb"):
        open_file(file).save("new\n")
    assert {path.read_bytes() for path in file.parent.iterdir()} == {b"new\n"}


@pytest.mark.needs("posix")
def test_a_full_disk_leaves_the_old_text_and_nothing_else(file):
    assert subprocess.run([sys.executable, "-B", "-c", SAVE_WITHOUT_ROOM], capture_output=True).returncode == 1
    assert {path.read_text() for path in file.parent.iterdir()} == {"the old text\n"}


def test_text_that_the_encoding_cannot_hold_is_refused(home):
    (path := home / "notes.md").write_bytes(b"Caf\xe9\n")
    with pytest.raises(SatchelError, match="is not UTF-8, so 'ü' cannot be added"):
        open_file(path).append("über")
    open_file(path).append("plain")
    assert path.read_bytes() == b"Caf\xe9\n\nplain\n"
