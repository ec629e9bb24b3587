import json
import sys
from pathlib import Path

import pytest
from support.claude_sessions import START, Claude
from support.saved_files import SAVED_AS, write

from satchel.base.errors import SatchelError
from satchel.base.project import find_project
from satchel.base.saving import open_file
from satchel.base.text import read_text
from satchel.memory.inbox.proposals import conflict

AGENTS = Path("AGENTS.md")
RULES = ["Never use floats for money.", "Always use pnpm, not npm.", "Always squash commits."]


@pytest.fixture
def review(repo, satchel):
    """`memory review`, with proposals 1 to 3 pending."""
    Claude(repo).prompt(" ".join(RULES))
    satchel("memory", "mine")
    return lambda *args, **options: satchel("memory", "review", *args, **options)


def pending(review):
    return [proposal["id"] for proposal in json.loads(review("--json").stdout)["proposals"]]


def test_by_keyboard(review, monkeypatch, home):
    (editor := home / "edit.py").write_text("import sys\nopen(sys.argv[1], 'w').write('Never use floats for prices.')")
    monkeypatch.setenv("EDITOR", f'"{Path(sys.executable).as_posix()}" "{editor.as_posix()}"')
    done = review(input="x\ne\na\nr\ns\n")
    assert "> Never use floats for money. [aaaaaaaa:e" in done.stdout
    assert "+- Never use floats for prices." in done.stdout
    assert AGENTS.read_text() == "## Learned\n\n- Never use floats for prices.\n"
    assert pending(review) == [3]


def test_nothing_is_applied_without_a_verdict(review):
    assert review(input="").returncode == review("--list").returncode == 0
    assert review("--accept", 1, "--accept", 99).returncode == review("--accept", 1, "--reject", 1).returncode == 2
    assert review("--accept", 1, "--text", " ").returncode == review("--undo", 1).returncode == 2
    assert review("--accept", 1, "--text", "Use ghp_" + "a1B2" * 9).returncode == 2
    assert review("--accept", 1, "--to", "../outside.md").returncode == 2
    assert not AGENTS.exists()
    assert pending(review) == [1, 2, 3]


def test_a_rejected_rule_does_not_return_in_other_words(review, repo, satchel):
    review("--reject", 1)
    Claude(repo, "b", time=START + 500).prompt("Please don't use floats for money!")
    satchel("memory", "mine")
    assert pending(review) == [2, 3]
    review("--undo", 1)
    assert pending(review) == [1, 2, 3]


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_accepting_keeps_the_files_form_and_undo_restores_it(review, saved_as):
    write({AGENTS: "# Shop\n\nPrices are in €.\n"}, saved_as)
    before = AGENTS.read_bytes()
    review("--accept", 1, "--accept", 3)
    assert AGENTS.read_bytes().startswith(before)
    assert read_text(AGENTS).splitlines()[2:] == [
        "Prices are in €.",
        "",
        "## Learned",
        "",
        *(f"- {RULES[i]}" for i in (0, 2)),
    ]
    assert read_text(AGENTS).count("\r\n") in (0, read_text(AGENTS).count("\n"))
    review("--undo", 3, "--undo", 1)
    assert AGENTS.read_bytes() == before


@pytest.mark.needs("symlinks")
def test_bytes_that_are_not_utf8_and_links_are_kept(review):
    AGENTS.write_bytes(b"Caf\xe9\n")
    Path("CLAUDE.md").symlink_to(AGENTS)
    assert review("--json").returncode == review("--accept", 1, "--to", "CLAUDE.md").returncode == 0
    assert Path("CLAUDE.md").is_symlink()
    assert AGENTS.read_bytes() == b"Caf\xe9\n\n## Learned\n\n- Never use floats for money.\n"


def test_it_goes_to_the_file_that_the_projects_harness_loads(review):
    write({"CLAUDE.md": "## Learned\n\n- Old.\n\n## Later\n\nText.\n"})
    review("--accept", 1, "--text", "Never read @secrets.md <!-- aloud")
    assert (
        Path("CLAUDE.md")
        .read_text()
        .startswith("## Learned\n\n- Old.\n- Never read `@secrets.md` `<!--` aloud\n\n## L")
    )
    assert not AGENTS.exists()


def test_a_conflict_is_shown_and_can_be_replaced(review):
    write({AGENTS: "# Shop\n- Use npm to install packages.\n- Keep it short.\n"})
    assert review("--list").stdout.count("Conflicts with AGENTS.md:2: - Use npm to install packages.") == 1
    assert review("--accept", 1, "--replace").returncode == 2
    review(input="s\np\nq\n")
    assert AGENTS.read_text() == "# Shop\n- Always use pnpm, not npm.\n- Keep it short.\n"
    write({AGENTS: f"New.\n{AGENTS.read_text()}"})
    review("--undo", 2)
    assert AGENTS.read_text() == "New.\n# Shop\n- Use npm to install packages.\n- Keep it short.\n"


@pytest.mark.parametrize(
    ("one", "other", "clash"),
    [
        ("Never use Decimal here.", "- Use Decimal for money.", True),
        ("Always use tabs for indentation.", "Use spaces for indentation.", True),
        ("Always squash commits.", "Do not squash commits.", True),
        ("Use pnpm instead of npm.", "- Install with `npm install`.", True),
        ("Always use pnpm.", "- Set up: `npm install`", True),
        ("Use tabs for indentation.", "Indent with spaces.", True),
        ("Decision: Use pnpm, because npm does not do workspaces.", "- Set up: `npm install`", True),
        ("Rejected: Decimal, because it is slow.", "Use Decimal for money.", True),
        ("Rejected: npm, because it is slow.", "Use pnpm.", False),
        ("Always use uv.", "Install with `uv pip install`.", False),
        ("The base branch is develop.", "The base branch is main.", True),
        ("Use ruff for linting.", "Use ruff for formatting.", False),
        ("Never push to main.", "Don't push to main, ever.", False),
        ("Use pnpm, not npm.", "Never use npm.", False),
        ("Always use pytest for tests.", "Use ruff for linting.", False),
        ("Always run the linter before a commit.", "Always run the tests before a commit.", False),
    ],
)
def test_what_counts_as_a_conflict(one, other, clash):
    assert conflict(one, other) is conflict(other, one) is clash


def test_edits_made_meanwhile_are_kept(review, repo):
    write({AGENTS: "Written after mining.\n"})
    review("--accept", 1)
    write({AGENTS: f"Above.\n{AGENTS.read_text()}"})
    review("--undo", 1)
    assert AGENTS.read_text() == "Above.\nWritten after mining.\n"

    review("--accept", 1)
    write({AGENTS: AGENTS.read_text().replace("money", "any amount")})
    assert review("--undo", 1).returncode == 2
    assert "any amount" in AGENTS.read_text()
    assert 1 not in pending(review)

    opened = open_file(repo / AGENTS, repo)
    write({AGENTS: "Saved by an editor.\n"})
    with pytest.raises(SatchelError, match="changed meanwhile"):
        opened.append("More.")
    assert AGENTS.read_text() == "Saved by an editor.\n"


def test_forgetting_a_session_takes_its_proposals(review, repo, satchel):
    review("--accept", 1, "--reject", 2)
    assert satchel("forget", "aaaaaaaa").returncode == 0
    assert pending(review) == []
    stored = find_project(repo).log_path.read_bytes()
    assert not any(word in stored for word in (b"floats", b"pnpm", b"squash"))
    Claude(repo, "b", time=START + 500).prompt(RULES[1])
    satchel("memory", "mine")
    assert pending(review) == []


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
@pytest.mark.parametrize("before", [None, ""])
def test_undoing_everything_leaves_no_file_that_was_not_there(review, order, before):
    if before is not None:
        AGENTS.write_text(before)
    review("--accept", 1, "--accept", 2)
    for number in order:
        assert review("--undo", number).returncode == 0
    assert (AGENTS.read_text() if AGENTS.exists() else None) == before
