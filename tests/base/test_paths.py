import sys

import pytest

from satchel.base import paths

SHOP = [r"C:\Users\dev\café", "c:/users/DEV/café/", "/c/Users/dev/café", "file:///C:/Users/dev/caf%C3%A9"]
SHOP += ["C:/Users/dev/cafe\u0301", r"\\?\C:\Users\dev\café", "/cygdrive/c/Users/dev/lib/../café"]


@pytest.mark.parametrize("spelling", SHOP)
def test_one_folder_has_many_spellings(spelling):
    assert paths.same(spelling, SHOP[0]) and paths.same(SHOP[0], spelling)
    assert paths.relative(f"{spelling}/lib/Cart.py", SHOP[0]) == "lib/Cart.py"
    assert paths.inside(rf"{SHOP[0]}\cart.py", spelling)
    assert not paths.inside(f"{SHOP[0]}-old", spelling)


@pytest.mark.parametrize(("system", "is_blind"), [("linux", False), ("darwin", True)])
def test_case_matters_where_the_system_says_so(monkeypatch, system, is_blind):
    monkeypatch.setattr("sys.platform", system)
    assert paths.same("/Users/dev/Shop", "/users/dev/shop") == is_blind


@pytest.mark.parametrize(
    ("path", "root", "expected"),
    [
        ("lib/../a.py", "/shop", "a.py"),
        ("../a.py", "/shop/lib", "/shop/a.py"),
        ("/shop", "/shop/", "."),
        ("/a.py", "/", "a.py"),
        ("/c/a.py", "/shop", "C:/a.py" if sys.platform == "win32" else "/c/a.py"),
        ("~/a.py", "/shop", "~/a.py"),
        ("a.py", "", "a.py"),
        (r"D:\a.py", "C:\\", "D:/a.py"),
    ],
)
def test_relative_paths(path, root, expected):
    assert paths.relative(path, root) == expected
