import json

import pytest
from support.trees import write

from satchel.base import tokens
from satchel.code.roles import role_of
from satchel.mcp import code_tools


def hits(done):
    return [(hit["path"], hit["start"], hit["end"]) for hit in json.loads(done.stdout)["hits"]]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("add_tax", ("shop/tax.py", 4, 6)),
        ("addTax", ("shop/tax.py", 4, 6)),
        ("Invoice.total", ("shop/invoice.py", 2, 3)),
        ("where are prices rounded?", ("shop/cart.py", 12, 14)),
        ("fortnight", ("README.md", 1, 3)),
        ("tests for add_tax", ("tests/test_tax.py", 4, 5)),
    ],
)
def test_the_best_span_comes_first(query, first, shop, satchel):
    assert hits(satchel("find", query, "--json"))[0] == first


@pytest.mark.parametrize(
    "trace",
    [
        'Traceback (most recent call last):\n  File "/srv/app/shop/checkout.py", line 7, in run\n'
        '  File "C:\\app\\shop\\tax.py", line 10, in run\nValueError',
        "ValueError\n    at run (/srv/app/shop/tax.py:10:3)\n    at run (/srv/app/shop/checkout.py:7:1)",
    ],
)
def test_a_traceback_leads_to_its_innermost_frame(trace, shop, satchel):
    report = f"Orders from abroad crash\r\n\r\n{trace}".encode("utf-16")
    assert hits(satchel("find", "-", "--json", input=report))[0] == ("shop/tax.py", 9, 10)


def test_files_are_ranked_once_each_up_to_the_limit(shop, satchel):
    found = [path for path, _, _ in hits(satchel("find", "tax", "--files", "--limit", 3, "--json"))]
    assert found[0] == "shop/tax.py"
    assert len(set(found)) == 3


def test_an_exact_search_lists_every_line_once_across_its_pages(shop, satchel):
    write(shop, {f"src/b{n}.rs": f"// x\r\nimpl Backend for B{n} {{}} // impl Backend for\r\n" for n in range(32)})
    write(shop, {"wide.txt": "impl Backend for".encode("utf-16"), "min.js": "a;" * 9000 + "impl Backend for Z"})
    assert "an exact search lists every line" in satchel("find", "impl Backend for").stdout
    seen, page = [], {"more": True, "page": 0}
    while page["more"]:
        done = satchel("find", "--exact", "impl Backend for", "--json", "--budget", 700, "--page", page["page"] + 1)
        page = json.loads(done.stdout)
        assert page["total"] == 34 and tokens.count(done.stdout) <= 700
        assert all("impl Backend for" in hit["text"] for hit in page["hits"])
        seen += hits(done)
    assert page["page"] > 2 and len(seen) == len(set(seen)) == 34
    assert "The last is 1" in satchel("find", "--exact", "impl Backend for", "--page", 2).stderr


def test_a_pattern_matches_within_a_line_and_a_path_narrows_any_search(shop, satchel):
    assert hits(satchel("find", "--regex", r"^def \w+\(a", "--json")) == [("shop/tax.py", 4, 4)]
    assert satchel("find", "--regex", r"0\.2\s+def").returncode == satchel("find", "--exact", "add.tax").returncode == 1
    bad = satchel("find", "--regex", "tax(")
    assert (bad.returncode, bad.stderr.count("\n")) == (2, 1)
    for flags in ([], ["--exact"], ["--refs"]):
        assert {hit[0] for hit in hits(satchel("find", "add_tax", "--path", "tests", "--json", *flags))} == {
            "tests/test_tax.py"
        }
    assert satchel("find", "tax", "--path", "nowhere").returncode == 2


def test_an_exact_search_cannot_be_used_to_guess_a_secret(shop, satchel):
    write(shop, {".env": "DB_PASSWORD=plumtree\n"})
    assert satchel("find", "--regex", "PASSWORD=plum").returncode == 1
    assert "DB_PASSWORD=[masked secret]" in satchel("find", "--exact", "DB_PASS").stdout


def test_ranked_pages_follow_on(shop, satchel):
    pages = [hits(satchel("find", "tax", "--limit", 2, "--page", page, "--json")) for page in (1, 2)]
    assert pages[0] + pages[1] == hits(satchel("find", "tax", "--limit", 4, "--json"))


def test_unspaced_text_and_file_names_are_found(shop, satchel):
    write(shop, {"notes.txt": "退款需要两周时间\n", "shop/ledger.py": "x = 1\n"})
    assert hits(satchel("find", "两周", "--json"))[0][0] == "notes.txt"
    assert hits(satchel("find", "ledger", "--json"))[0][0] == "shop/ledger.py"


@pytest.mark.parametrize("query", ['tax" OR NOT (', "tax*:^-", "tax " * 100_000, "tax \udcff", "a." * 9000 + " tax"])
def test_a_query_is_never_syntax(query, shop, satchel):
    assert "shop/tax.py" in satchel("find", query).stdout


def test_nothing_found_exits_1_with_valid_json(shop, satchel):
    done = satchel("find", "zebra", "--json")
    assert (done.returncode, hits(done)) == (1, [])
    assert satchel("find", "?!").returncode == 1
    assert satchel("find", "-", input=" \n").returncode == 2


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_the_budget_holds_and_spare_room_shows_whole_spans(flags, shop, satchel):
    write(shop, {"shop/long.py": "def tax_table():\n" + "".join(f"    row_{n} = {n}\n" for n in range(30))})
    for budget in (60, 150, 400):
        assert 0 < tokens.count(satchel("find", "tax", "--budget", budget, *flags).stdout) <= budget
    assert "row_29" in satchel("find", "tax_table", "--budget", "2k", *flags).stdout
    assert "row_29" not in satchel("find", "tax_table", *flags).stdout


def test_an_error_message_leads_to_the_line_that_prints_it(shop, satchel):
    stock = "def take(item):\n    pass\n\n\ndef check(item):\n    raise ValueError(f'{item} is out of stock today')\n"
    write(shop, {"shop/a.py": stock, "shop/b.py": "def stock_out(today):\n    return today.stock.out\n"})
    for query in ("tea is out of stock today", "It broke\n\nWe ordered and got\nValueError: tea is out of stock today"):
        assert hits(satchel("find", query, "--json"))[0] == ("shop/a.py", 5, 6)


@pytest.mark.parametrize("query", ["$Price", "class $Price", "`$Price`"])
def test_a_symbol_is_found_as_its_language_writes_it(query, shop, satchel):
    write(shop, {"web/a.js": "class $Price {}\n", "web/price.js": "function price(price) {}\n"})
    assert hits(satchel("find", query, "--json"))[0][0] == "web/a.js"


def test_ignore_rules_that_hide_everything_are_named_as_the_cause(shop, satchel):
    write(shop, {".gitignore": "/*\n"})
    for command in (["find", "tax"], ["map"]):
        done = satchel(*command, "--json")
        assert (done.returncode, json.loads(done.stdout)["left_out"]["files"]) == (1, {})
        assert "ignore" in done.stderr


@pytest.mark.parametrize(
    ("path", "role"),
    [
        *((path, "test") for path in ("testing/a.py", "Shop.Tests/Cart.cs", "cart_unittest.cc", "cart_test.go")),
        *((path, "aside") for path in ("web/chart-3.5.1.js", "api/cart.pb.go", "deps/zip/zip.c")),
        *((path, "source") for path in ("shop/testing/client.py", "shop/contest.py")),
    ],
)
def test_a_path_tells_what_a_file_is_for(path, role):
    assert role_of(path) == role


def test_the_tool_takes_exact_text_a_pattern_a_path_and_a_page(shop):
    write(shop, {"lib/many.py": "".join(f"rate_{n} = add_tax({n})\n" for n in range(300))})
    first, second = (code_tools.find('"= add_tax("', path="lib", page=page) for page in (1, 2))
    assert "of 300 hits; more on page 2." in first and "rate_0 " in first and "rate_0 " not in second
    assert code_tools.find(r"/rate_29\d/").endswith("\n10 hits.")
