import json

import pytest
from support.trees import write

from satchel.base import tokens

TOTAL = (
    'shop/cart.py#12-14\n12\t    def total(self):\n13\t        """The price of everything, rounded to cents."""\n'
    "14\t        return round(add_tax(sum(self.items)), 2)\n"
)


@pytest.mark.parametrize(
    "ref",
    [
        *("shop/cart.py#12-14", "@shop/cart.py#L12-L14", "./shop/cart.py:12-14", "shop\\cart.py:total"),
        *(
            "shop/cart.py:Cart.total",
            "shop/cart.py::Cart::total",
            "Cart.total",
            "@Cart.total()",
            "shop.cart.Cart.total",
        ),
    ],
)
def test_every_way_to_point_at_a_method(ref, shop, satchel):
    assert satchel("show", ref).stdout == TOTAL


@pytest.mark.parametrize("name", ["add_tax", "@types", "README.md#1-2", "README.md:Cart", "[id].py"])
def test_a_path_that_exists_is_taken_literally(name, shop, satchel):
    write(shop, {name: "literal\n"})
    assert satchel("show", name).stdout == f"{name}#1-1\n1\tliteral\n"


@pytest.mark.parametrize(
    ("ref", "candidates"),
    [
        ("total", ["shop/cart.py:Cart.total", "shop/invoice.py:Invoice.total"]),
        ("add_txa", ["shop/tax.py:add_tax"]),
        ("shop/cart.py:Cart.totl", ["shop/cart.py:Cart.total"]),
        ("shop/chekout.py#1-4", ["shop/checkout.py"]),
        ("invoice.py", ["shop/invoice.py"]),
        ("shop.tax", ["shop/tax.py"]),
        ("Cart.ttoal", ["shop/cart.py:Cart.total"]),
    ],
)
def test_an_unclear_name_gets_candidates_that_can_be_shown(ref, candidates, shop, satchel):
    done = satchel("show", ref)
    assert done.returncode == 1
    assert ", ".join(candidates) in done.stderr
    assert json.loads(satchel("show", ref, "--json").stdout)["problems"][0]["candidates"] == candidates
    assert satchel("show", *candidates).returncode == 0


def test_one_bad_pointer_does_not_hide_the_others(shop, satchel):
    done = satchel("show", "Cart.total", "zebra")
    assert done.returncode == 1
    assert done.stdout.startswith(TOTAL)
    assert "no file or symbol zebra" in done.stdout


def test_what_is_over_the_budget_becomes_an_outline_or_says_where_it_goes_on(shop, satchel):
    write(shop, {"big.py": "".join(f"def step_{n}(a):\n" + "    a += 1\n" * 99 for n in range(5))})
    text = satchel("show", "big.py", "Cart.total", "--budget", 200).stdout
    assert "401-500 def step_4(a)\n[Over the budget" in text
    assert TOTAL in text
    assert tokens.count(text) <= 200
    [part] = json.loads(satchel("show", "step_1", "--budget", 200, "--json").stdout)["parts"]
    assert (part["start"], part["view"]) == (101, "code")
    assert f"big.py#{part['end'] + 1}-200" in part["note"]


def test_lines_are_numbered_as_an_editor_does(shop, satchel):
    write(shop, {"a.txt": "one\x0c\u2028\r\ntwo\r\n", "empty.py": ""})
    assert satchel("show", "a.txt#2-99").stdout == "a.txt#2-2\n2\ttwo\n"
    assert "has 2 lines" in satchel("show", "a.txt#3-4").stderr
    assert satchel("show", "empty.py", "tests").stdout == "empty.py\n\ntests/\ntest_tax.py\n"


@pytest.mark.parametrize("ref", ["com.shop.Till", "Com\\Shop\\Safe", "till.Open"])
def test_a_name_may_start_with_its_package(ref, shop, satchel):
    files = {"src/com/shop/Till.java": "class Till {}\n", "Com/Shop/Safe.php": "<?php class Safe {}\n"}
    write(shop, files | {"till/a.go": "func Open() {}\n", "door/a.go": "func Open() {}\n"})
    assert satchel("show", ref).returncode == 0


def test_an_outline_over_the_budget_keeps_every_class_before_any_member(shop, satchel):
    methods = "".join(f"    def step_{n}(self):\n        pass\n" for n in range(40))
    write(shop, {"big.py": "".join(f"class Excerpt{n}:\n{methods}" for n in range(5))})
    text = satchel("show", "big.py", "--budget", 150).stdout
    assert all(f"class Excerpt{n}" in text for n in range(5))
