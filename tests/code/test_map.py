import json

import pytest
from support.repos import commit, git, init_repo
from support.trees import SHOP, write

from satchel.base import tokens
from satchel.code.index.store import index_path


def names(done):
    return [symbol["name"] for file in json.loads(done.stdout)["files"] for symbol in file["symbols"]]


def test_a_large_tree_fits_each_budget_with_the_same_bytes_every_time(shop, satchel):
    source = "from p{0}.m{1} import Job{1}\n\nclass Job{2}(Job{1}):\n    def run_{2}(self, when):\n        Job7()\n"
    write(shop, {f"p{n % 9}/m{n}.py": source.format(n // 2 % 9, n // 2, n) for n in range(500)})
    first = {budget: satchel("map", "--budget", budget).stdout for budget in (200, 1000, 4000)}
    index_path(shop).unlink()
    for budget, text in first.items():
        assert budget * 0.8 < tokens.count(text) <= budget
        assert "class Job7(" in text
        assert satchel("map", "--budget", budget).stdout == text
    assert tokens.count(satchel("map", "--json", "--budget", 300).stdout) <= 300


def test_the_most_used_symbol_is_kept_unless_another_is_named(shop, satchel):
    assert "add_tax" in names(satchel("map", "--json", "--budget", 90))
    for focus in ("Invoice", "shop/invoice.py", "@shop/invoice.py:Invoice.total"):
        assert "class Invoice" in satchel("map", focus, "--budget", 52).stdout
    assert "class Invoice" not in satchel("map", "--budget", 52).stdout


def test_bad_requests_say_what_to_do(shop, satchel):
    mistyped = satchel("map", "Invoce")
    assert mistyped.returncode == 1
    assert "shop/invoice.py:Invoice" in mistyped.stderr
    assert "Give at least" in satchel("map", "--budget", 3).stderr
    assert "needs a git repository" in satchel("map", "--diff").stderr


def changes(done):
    return {(c["path"], c["symbol"]): c for c in json.loads(done.stdout)["changes"]}


@pytest.mark.needs("git")
def test_a_diff_shows_changed_symbols_with_callers_and_tests(shop, satchel):
    init_repo(shop, SHOP)
    assert satchel("map", "--diff").returncode == 1
    tax = SHOP["shop/tax.py"].replace("(1 + RATE)", "(1.0 + RATE)").replace("exempt", "spared")
    write(shop, {"shop/tax.py": tax, "notes.txt": "new\n"})
    (shop / "shop/cart.py").unlink()
    found = changes(satchel("map", "--json", "--diff"))
    assert {key[1]: change["status"] for key, change in found.items() if key[0] == "shop/tax.py"} == {
        "add_tax": "changed",
        "spared": "added",
        "exempt": "removed",
    }
    assert found["shop/tax.py", "add_tax"]["callers"] == ["shop/checkout.py:pay"]
    assert found["shop/tax.py", "add_tax"]["tests"] == ["tests/test_tax.py:test_add_tax"]
    assert found["shop/cart.py", "Cart.total"]["callers"] == ["shop/checkout.py:pay"]  # now broken
    assert found["notes.txt", ""]["status"] == "added"
    assert tokens.count(satchel("map", "--diff", "--budget", 80).stdout) <= 80


@pytest.mark.needs("git")
def test_a_common_name_in_an_unrelated_file_is_no_caller(shop, satchel):
    init_repo(shop, SHOP | {"shop/cache.py": "def reset(seen):\n    seen.clear()\n", "tests/test_cart.py": ""})
    write(shop, {"shop/cart.py": SHOP["shop/cart.py"] + "        return self\n"})
    [change] = changes(satchel("map", "--json", "--diff")).values()
    assert (change["symbol"], change["callers"], change["tests"]) == ("Cart.clear", [], ["tests/test_cart.py"])


def test_a_diff_against_a_branch_leaves_out_what_the_branch_did_since(shop, satchel):
    init_repo(shop, SHOP)
    git(shop, "branch", "work")
    commit(shop, {"theirs.py": "def theirs(): pass\n"})
    git(shop, "switch", "-q", "work")
    commit(shop, {"ours.py": "def ours(): pass\n"})
    assert set(changes(satchel("map", "--json", "--diff", "main"))) == {("ours.py", ""), ("ours.py", "ours")}
    assert satchel("map", "--diff=--output=x").returncode == 2


def test_before_the_first_commit_everything_is_added(shop, satchel):
    git(shop, "init", "-q")
    git(shop, "add", "shop")
    assert "added add_tax" in satchel("map", "shop/tax.py", "--diff").stdout


def test_a_named_symbol_brings_its_callers_and_callees(shop, satchel):
    others = "".join(f"def other_{n}():\n" + "    pass\n" * 30 for n in range(20))
    jobs = f"from shop.tax import add_tax\n{others}def net_price():\n    return add_tax(1)\n"
    write(shop, {"shop/jobs.py": jobs, "shop/cli.py": f"import jobs\n{others}def main():\n    jobs.net_price()\n"})
    assert {"net_price", "add_tax", "main"} <= set(names(satchel("map", "net_price", "--json", "--budget", 200)))


@pytest.mark.needs("git")
def test_a_diff_tells_a_method_from_its_namesake_and_marks_what_it_cannot(shop, satchel):
    use = "from shop.invoice import Invoice\nfrom shop import cart\n\n"
    use += "def bill():\n    Invoice().total()\n\ndef any(x):\n    x.total()\n"
    init_repo(shop, SHOP | {"shop/bill.py": use})
    write(shop, {"shop/cart.py": SHOP["shop/cart.py"].replace(", 2)", ", 3)")})
    assert "callers: shop/checkout.py:pay, shop/bill.py:any?\n" in satchel("map", "--diff").stdout


def test_rank_follows_imports_and_not_names_and_follows_an_edit(shop, satchel):
    body = "def load():\n" + "    pass\n" * 20
    write(shop, {"a/disk.py": body, "a/net.py": body, "a/__init__.py": "from .net import load as fetch\n"})
    write(shop, {f"a/user{n}.py": "import a\na.fetch()\n" for n in range(9)})
    for used, other in (("net", "disk"), ("disk", "net")):
        write(shop, {"a/__init__.py": f"from .{used} import load as fetch\n"})
        drawn = satchel("map", "--budget", 42).stdout
        assert f"a/{used}.py" in drawn and f"a/{other}.py" not in drawn
