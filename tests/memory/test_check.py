import json
import os
from pathlib import Path

import pytest
from support.repos import commit, git
from support.saved_files import SAVED_AS, write

from satchel.harnesses.claude.instructions import memory_folder

TOKEN = "ghp_" + "a1B2" * 9
CODE = {
    "src/cart.py": "def cart_total(prices):\n    return sum(prices)\n",
    "Makefile": "test lint: deps\n\tpytest\ndocs-%:\n\ttrue\n",
    "package.json": '{"scripts": {"build": "tsc"}}',
    ".gitignore": "src/built/\n",
}


@pytest.fixture
def check(satchel):
    def found(*args, key="problems"):
        done = satchel("memory", "check", "--json", *args)
        report = json.loads(done.stdout)
        assert done.returncode == bool(report["problems"])
        return [(Path(os.path.relpath(one["path"])).as_posix(), one["line"], one["kind"]) for one in report[key]]

    return found


def numbered(label, count):
    return "".join(f"{label} {number:05}".ljust(63, ".") + "\n" for number in range(count))


def test_codex_stops_reading_inside_the_nested_file(repo, satchel, monkeypatch):
    write({"AGENTS.md": numbered("root", 480), "api/AGENTS.md": numbered("api", 80)})
    monkeypatch.chdir("api")
    done = satchel("memory", "check")
    assert done.returncode == 1
    assert done.stdout.startswith("AGENTS.md:33: Codex CLI stops reading here")
    assert "last 3,072 bytes" in done.stdout
    write({repo / ".codex/config.toml": "project_doc_max_bytes = 65536\n"})
    assert satchel("memory", "check").returncode == 0


def test_the_last_lines_of_a_long_memory_index_do_not_load(repo, satchel):
    write({memory_folder(repo) / "MEMORY.md": "".join(f"- fact {number}\n" for number in range(215))})
    done = satchel("memory", "check")
    assert done.returncode == 1
    assert "MEMORY.md:201: " in done.stdout
    assert "the last 15 lines" in done.stdout


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_each_fault_is_reported_at_its_line(repo, check, satchel, saved_as):
    lines = [
        "# Shop",
        "Totals are in `src/basket.py`.",
        "Run `make tests` first.",
        "Totals come from `basket_total()`.",
        "@docs/missing.md",
        "Amounts are integer cents everywhere.",
        f"The deploy token is {TOKEN}",
        "* amounts are integer cents, everywhere",
        "See [the guide](docs/guide.md).",
        "```sh",
        "npm run bundle && ./scripts/ship.sh",
        "```",
    ]
    write(
        {**CODE, "CLAUDE.md": "\n".join(lines) + "\n", "satchel.toml": '[memory]\nharnesses = ["claude"]\n'}, saved_as
    )
    kinds = [(2, "path"), (3, "command"), (4, "symbol"), (5, "import"), (7, "secret"), (8, "duplicate"), (9, "path")]
    assert [found[1:] for found in check()] == [*kinds, (11, "command"), (11, "path")]
    assert TOKEN not in satchel("memory", "check").stdout


def test_what_exists_or_need_not_exist_raises_no_alarm(repo, check):
    text = """
Totals are in `cart.py`, `./src/cart.py:1` and `src/cart.py::cart_total`, by `cart_total()`.
Run `make lint`, `make docs-html`, `npm run build`, `pnpm install` or `make -j4`.
Output lands in `src/built/app.js`. Tests are named `tests/test_<module>.py` or `src/*.test.ts`.
Put each feature in its own file, such as `src/refunds.py`. Never call `os_system()`.
`src/old.py` was removed. We use `application/json`, `origin/main`, `Next.js` and `requests.get()`.
Ask @maintainer about @types/node, or write to dev@example.com. `@docs/none.md` @~/mine.md
See [the site](https://example.com/a.md) and [below](#more). Set `API_KEY=your-key-here`.
Run one with `pytest tests/test_file.py`, or `DB_PASSWORD=testpass pytest tests/path/to/test_cart.py`.
Plans go in `src/plans.py`. <!-- satchel: ignore -->

Do not use:
- `legacy_total()`

```
just run the tests
make sure they pass
```

```python
from src.gone import missing_name
```
"""
    write({**CODE, "CLAUDE.md": text, "tests/fixtures/app/CLAUDE.md": "See `src/other.py`.\n"})
    assert check() == []


@pytest.mark.parametrize(
    ("gone", "there"),
    [
        ("Styles are in `src/main.css`.", "Styles are in `src/cart.css`."),
        ("See src/basket.py, too.", "See src/cart.py, and/or lib/x.py in Next.js."),
        ("Start at `src\\basket.py`.", "Start at `src\\cart.py`."),
        ("Import `src/basket`.", "Import `src/cart`."),
        ("Do not edit `src/basket.py`.", "Do not add `src/basket.py`."),
        ("Run `make -j4 release`.", "Run `make -j 4 test`."),
        ("Run `python -m src.basket`.", "Run `python -m src.cart` or `python -m http.server`."),
        ("Call `Cart.grand_total()`.", "Call `Path.read_text()`."),
        ("```\n├── cart.py\n├── cart.css\n└── basket.py\n```", "```\n├── cart.py\n├── one.py\n└── two.py\n```"),
        ('password: "k9Tq3vW8zz"', 'password: "SecurePass123!"'),
    ],
)
def test_other_ways_to_write_a_name(home, check, gone, there):
    write({**CODE, "src/cart.py": "class Cart: ...\n", "src/cart.css": "", "AGENTS.md": f"{there}\n"})
    assert check() == []
    write({"AGENTS.md": f"{gone}\n"})
    assert len(check()) == 1


def test_history_shows_that_a_bare_name_was_ours(repo, check):
    commit(repo, {"ledger.py": "class OldLedger: ...\n", "AGENTS.md": "`ledger.py` has `OldLedger`, on `BaseModel`.\n"})
    assert check() == []
    git(repo, "rm", "-q", "ledger.py")
    git(repo, "commit", "-qm", "Drop the ledger")
    assert check() == [("AGENTS.md", 1, "path"), ("AGENTS.md", 1, "symbol")]


def test_circular_and_too_deep_imports(repo, check):
    write({"CLAUDE.md": "@a.md\n@d1.md\n", "a.md": "@b.md\n", "b.md": "\n@a.md\n"})
    write({f"d{depth}.md": f"@d{depth + 1}.md\n" if depth < 5 else "End.\n" for depth in range(1, 6)})
    assert check() == [("b.md", 2, "import"), ("d4.md", 1, "import")]


RULES = "Amounts are integer cents.\n"


@pytest.mark.parametrize(
    ("files", "unloaded"),
    [
        ({"AGENTS.md": RULES, "CLAUDE.md": "Plan first.\n"}, ["AGENTS.md"]),
        ({"AGENTS.md": RULES, "CLAUDE.md": "@AGENTS.md\nPlan first.\n", ".codex/config.toml": ""}, []),
        ({"AGENTS.md": RULES, "CLAUDE.md": RULES}, []),
        ({"AGENTS.md": "See CLAUDE.md.\n", "CLAUDE.md": RULES}, []),
        ({"AGENTS.md": RULES, ".gemini/settings.json": "{}"}, ["AGENTS.md"]),
        ({"AGENTS.md": RULES, "AGENTS.override.md": "Plan first.\n"}, ["AGENTS.md"]),
        ({"AGENTS.md": "@rules.md\n", "rules.md": RULES, ".codex/config.toml": ""}, ["AGENTS.md"]),
        ({"CLAUDE.md": RULES, ".codex/config.toml": ""}, ["CLAUDE.md"]),
        ({"CLAUDE.md": "Plan first.\n", "api/AGENTS.md": RULES}, ["api/AGENTS.md"]),
        # Where names are blind to case, this one does load.
        pytest.param(
            {"agents.md": RULES, "docs/agents.md": "Page.\n"}, ["agents.md"], marks=pytest.mark.needs("linux")
        ),
        ({".claude/rules/web.md": "---\npaths: web/**\n---\nUse hooks.\n"}, [".claude/rules/web.md"]),
    ],
)
def test_files_that_one_of_the_projects_harnesses_never_loads(repo, check, files, unloaded):
    write(files)
    assert check() == [(name, 1, "unloaded") for name in unloaded]


@pytest.mark.needs("symlinks")
def test_a_link_is_one_file(repo, check):
    write({"AGENTS.md": "Totals come from `basket_total()` alone.\n"})
    Path("CLAUDE.md").symlink_to("AGENTS.md")
    assert check() == [("AGENTS.md", 1, "symbol")]


def test_the_budget_counts_what_loads_on_every_turn(repo, check, satchel):
    write({"CLAUDE.md": "@big.md\n", "big.md": numbered("big", 40), "api/CLAUDE.md": numbered("api", 400)})
    assert check("--budget", "1k") == []
    assert check("--budget", "100") == [("big.md", 1, "budget")]
    assert satchel("memory", "check", "--budget", "lots").returncode == 2


def test_advice_never_fails_the_check(repo, check):
    steps = "".join(f"{number}. Upload part {number} of the build, and wait for it.\n" for number in range(40))
    write(
        {
            "CLAUDE.md": f"# Shop\n\n## Releasing\n\n{steps}",
            ".claude/rules/docs.md": "---\npaths: '*.md'\n---\nShort lines.\nNever publish customer names.\n",
            "WORKING.md": "".join(f"## 2026-03-0{day}\nWorked on totals.\n" for day in range(1, 6)),
        }
    )
    assert check() == []
    advice = [(".claude/rules/docs.md", 5, "scoped-rule"), ("CLAUDE.md", 3, "skill"), ("WORKING.md", 1, "diary")]
    assert check(key="advice") == advice


def test_settings_leave_files_out(repo, check, satchel):
    write({"examples/AGENTS.md": "See `src/other.py`.\n", "satchel.toml": '[memory]\nignore = ["examples/"]\n'})
    assert check() == []
    write({"satchel.toml": '[memory]\nharnesses = ["emacs"]\n'})
    assert satchel("memory", "check").returncode == 2
