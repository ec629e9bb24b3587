import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.trees import SHOP, write

from satchel.base import tokens
from satchel.code.index.store import index_path
from satchel.code.pack.counts import Counts
from satchel.code.pack.document import write_pack
from satchel.code.pack.formats import FORMATS, PackedFile

FORGERY = [
    "]]>",
    "</file>",
    '<file path="x">',
    "</pack>",
    "```",
    "\n",
    "## `x`",
    '"},{"',
    "<|endoftext|>",
    "/",
    " ",
    "&",
]
texts = st.lists(st.sampled_from([*FORGERY, "word", "é"]), max_size=12).map("".join)


def views(done):
    return {file["path"]: file["view"] for file in json.loads(done.stdout)["files"]}


@given(st.dictionaries(texts.filter(bool), texts, min_size=1, max_size=3))
def test_no_text_forges_the_structure_and_the_count_is_exact(home, files):
    documents = {}
    for name, form in FORMATS.items():
        parts = []
        sections = [PackedFile(path, "whole", text) for path, text in files.items()]
        summary = write_pack(parts.append, form, "Note.", sections, Counts(home))
        documents[name] = b"".join(parts).decode()
        assert summary.tokens == tokens.count(documents[name])
    assert {f.get("path"): f.text[1:] for f in ElementTree.fromstring(documents["xml"]).iter("file")} == files
    assert documents["xml"].count("<file ") == documents["xml"].count("</file>") == len(files)
    parsed = json.loads(documents["json"])
    assert {file["path"]: file["text"] for file in parsed["files"]} == files
    assert parsed["tokens"] == tokens.count(documents["json"])
    blocks = MarkdownIt().parse(documents["markdown"])
    assert [b.content.rstrip("\n") for b in blocks if b.type == "fence"] == [t.rstrip("\n") for t in files.values()]
    assert sum(block.type == "heading_open" for block in blocks) == len(files) + 1


def test_the_summary_has_the_total_and_the_heaviest_file(shop, satchel):
    write(shop, {"bell.txt": "\x07\x1b[0m"})
    done = satchel("pack")
    assert re.search(rf"7 files whole: {tokens.count(done.stdout)} tokens.*\n +\d+  shop/cart.py\n", done.stderr)
    assert ElementTree.fromstring(done.stdout).find("file[@path='bell.txt']").text == "\n␇␛[0m"


def test_remembered_counts_follow_edits_and_survive_damage(shop, satchel):
    satchel("pack")
    write(shop, {"README.md": "# Shop\n\nRefunds take a whole month.\n"})
    for _ in range(2):
        done = satchel("pack")
        assert f": {tokens.count(done.stdout)} tokens" in done.stderr
        path = Counts(shop).path
        path.write_bytes(path.read_bytes()[:-5] + b"\x01" + path.read_bytes()[-4:])


def test_a_plain_pack_parses_nothing_and_never_packs_its_own_output(shop):
    script = "import sys; from satchel.cli.main import run; run(['pack']); assert 'tree_sitter' not in sys.modules"
    with (shop / "zz.xml").open("w") as output:
        subprocess.run([sys.executable, "-c", script], stdout=output, check=True)
    assert {file.get("path") for file in ElementTree.parse(shop / "zz.xml").iter("file")} == set(SHOP)
    assert not index_path(shop).exists()


def test_output_takes_its_format_from_its_name_and_is_the_same_on_a_rerun(shop, satchel):
    satchel("pack", "-o", "out.md")
    first = (shop / "out.md").read_text()
    assert satchel("pack", "-o", "out.md").stdout == ""
    assert (shop / "out.md").read_text() == first
    assert first.startswith("# Pack")
    assert satchel("pack", "README.md", "-o", "README.md").returncode == 2
    assert (shop / "README.md").read_text() == SHOP["README.md"]


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (["--include", "*.md,tests"], ["README.md", "tests/test_tax.py"]),
        (["--include", "shop/{cart,tax}.py", "--ignore", "tax.*"], ["shop/cart.py"]),
        (["./tests/", "shop/tax.py", "tests"], ["shop/tax.py", "tests/test_tax.py"]),
        (["../other"], ["a.py"]),
    ],
)
def test_choosing_files(args, expected, shop, satchel):
    write(shop.parent, {"other/a.py": "a = 1\n"})
    assert list(views(satchel("pack", "--json", *args))) == expected


def test_compress_keeps_signatures_and_says_that_it_is_lossy(shop, satchel):
    text = satchel("pack", "--compress").stdout
    assert "lossy" in text
    assert "def total(self)" in text
    assert "round(" not in text


def test_token_budget_fails_only_a_larger_pack(shop, satchel):
    size = tokens.count(satchel("pack").stdout)
    assert [satchel("pack", "--token-budget", limit).returncode for limit in (size, size - 1)] == [0, 1]


@pytest.mark.parametrize("form", FORMATS)
def test_a_budget_is_met_in_three_tiers(form, shop, satchel):
    write(shop, {f"jobs/job{n}.py": f"def job_{n}(a):\n" + "    a += 1\n" * 60 for n in range(80)})
    for budget in (150, 700, 2000):
        done = satchel("pack", "--budget", budget, "--about", "value added tax", "--format", form)
        assert budget * 0.7 < tokens.count(done.stdout) <= budget
    assert all(tier in done.stderr for tier in ("whole", "as outlines", "by name"))
    if form == "json":
        order = list(views(done).items())
        assert order[0] == ("shop/tax.py", "whole")
        assert order[-1][1] == "whole"
        assert len(order) + json.loads(done.stdout)["unnamed"] == 86


def test_a_budget_that_holds_everything_leaves_nothing_out(shop, satchel):
    size = tokens.count(satchel("pack", "--json").stdout)
    assert views(satchel("pack", "--json", "--budget", size + 40)) == dict.fromkeys(SHOP, "whole")


@pytest.mark.parametrize(
    ("args", "code"), [(["missing"], 2), (["--about", "tax"], 2), (["--budget", 5], 2), (["--include", "*.zig"], 1)]
)
def test_a_bad_request_writes_nothing(args, code, shop, satchel):
    done = satchel("pack", "-o", "out.xml", *args)
    assert (done.returncode, done.stderr.count("\n")) == (code, 1)
    assert not (shop / "out.xml").exists()


def test_a_large_file_is_packed_when_it_is_named(shop, satchel):
    write(shop, {"rows.csv": "1234567890\n" * 200_000})
    assert views(satchel("pack", "--json"))["rows.csv"] == "left out: too large"
    assert views(satchel("pack", "--json", "rows.csv")) == {"rows.csv": "whole"}


def test_an_earlier_pack_is_neither_packed_nor_searched(shop, satchel):
    for name in ("old.xml", "old.md", "old.json"):
        satchel("pack", "-o", name)
    write(shop, {"wide.xml": (shop / "old.xml").read_text().replace("\n", "\r\n").encode("utf-16")})
    write(shop, {"own.json": '{"note": "mine"}', "own.md": "# Pack\n\nHow to pack.\n"})
    found = views(satchel("pack", "--json"))
    assert {found[name] for name in ("old.xml", "old.md", "old.json", "wide.xml")} == {"left out: written by Satchel"}
    assert found["own.json"] == found["own.md"] == "whole"
    assert "\n1 hit." in satchel("find", "--exact", "fortnight").stdout
    assert views(satchel("pack", "old.xml", "--json")) == {"old.xml": "whole"}


def test_a_file_whose_characters_were_replaced_is_not_called_whole(shop, satchel):
    write(shop, {"latin.py": "name = 'café'\n".encode("latin-1"), "mark.py": "name = '\ufffd'\n"})
    for flags in ([], ["--budget", "9k"]):
        done = satchel("pack", "latin.py", "mark.py", "--json", *flags)
        assert views(done) == {"latin.py": "not UTF-8, characters replaced", "mark.py": "whole"}
        assert "1 file whole, 1 with characters replaced" in done.stderr
    assert "characters replaced" in satchel("show", "latin.py").stdout


def test_a_notebook_is_its_cells_without_its_plots(shop, satchel):
    plot = {"output_type": "display_data", "data": {"image/png": "QUJD" * 600_000, "text/plain": ["<Figure>"]}}
    code = {"cell_type": "code", "source": ["def monthly_revenue():\n", "    return 1"], "outputs": [plot]}
    cells = [{"cell_type": "markdown", "source": "Sales ![](data:image/png;base64,QUJD)"}, code]
    write(shop, {"sales.ipynb": json.dumps({"cells": cells}), "broken.ipynb": '{"cells": ['})
    done = satchel("pack", "--json")
    assert (views(done)["sales.ipynb"], views(done)["broken.ipynb"]) == ("notebook cells", "whole")
    assert "QUJD" not in done.stdout and "# <Figure>" in done.stdout
    assert "5\tdef monthly_revenue():" in satchel("show", "monthly_revenue").stdout


def test_what_was_clean_in_one_file_is_still_masked_in_another(shop, satchel):
    write(shop, {"notes.txt": "COLOUR=plumtree\n"})
    assert "plumtree" in satchel("pack").stdout
    (shop / "notes.txt").rename(shop / ".env")
    assert all("plumtree" not in satchel("pack").stdout for _ in range(2))
