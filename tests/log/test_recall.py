import json
import time

import pytest
from support.story import Story

from satchel.base import tokens
from satchel.base.budget import Budget
from satchel.base.errors import NotFoundError, UnknownNameError
from satchel.base.masking import MASK, mask
from satchel.base.project import find_project, satchel_folder
from satchel.log.events import Prompt
from satchel.log.store import Log
from satchel.recall.answers import recall

KEY = "ghp_" + "a1B2" * 9


def log_bytes(repo):
    return b"".join(path.read_bytes() for path in find_project(repo).log_path.parent.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "query",
    [
        "CartTotal",
        "api/v1/cart.py",
        '"off by a cent"',
        "舍入",
        "ОШИБКА",
        "NOT",
        "100%",
        "a_b",
        "why is it off by a cent?",
    ],
)
def test_search_finds_any_kind_of_text(story, satchel, query):
    story.prompt().shell("ls", "1000 axb").shell(
        "x", "getCartTotal api/v1/cart.py off by a cent 金额舍入错误 ошибка NOT 100% a_b"
    )
    hits = json.loads(satchel("recall", query, "--json").stdout)["hits"]
    assert [hit["ref"] for hit in hits] == ["aaaaaaaa:e6"]
    assert hits[0]["source"].startswith("output (data) of `x`")


def test_all_covers_other_sessions(story, satchel, repo):
    story.prompt("About refunds.")
    Story(repo, "b", time=story.time + 100).prompt("About shipping.")
    assert satchel("recall", "refunds").returncode == 1
    assert "aaaaaaaa:e2" in satchel("recall", "refunds", "--all").stdout
    assert "About refunds." in satchel("recall", "[aaaaaaaa:e2]").stdout


@pytest.mark.parametrize("output", ["\n".join(f"line {n}" for n in range(300)), "合計" * 900])
def test_pages_fit_the_budget_and_add_up_to_the_whole(story, satchel, output):
    story.prompt().shell("seq", output)
    pages, page = [], 1
    while page:
        answer = json.loads(satchel("recall", "e4", "--budget", "400", "--page", page, "--json").stdout)
        assert tokens.count(answer["text"]) <= 400
        pages, page = [*pages, answer["hits"][0]["text"]], answer["next_page"]
    assert len(pages) > 2
    assert "".join(pages) == output


def test_text_comes_back_unchanged_but_for_what_would_drive_a_terminal(story, satchel):
    kept = "  a\tb  \r\n\r\n\u00a0e\u0301\u2028<b>&amp;</b> \\n \u200d\n"
    story.prompt().shell("cat", f"{kept}\x1b[31mred\x1b[0m 1%\r2%\x07\nlast")
    (hit,) = json.loads(satchel("recall", "e4", "--json").stdout)["hits"]
    assert hit["text"] == f"{kept}red 1%␍2%\nlast"


def test_only_the_sessions_that_are_given_can_be_reached():
    with Log() as log:
        mine, other = (log.start("claude", name, "/") for name in ("mine", "other"))
        log.append(other, [Prompt(text="zanzibar")])
        assert "zanzibar" in recall(log, [mine, other], "oth:e1", Budget(100)).text
        for query in ("other:e1", "oth:e1", "e1", "zanzibar"):
            with pytest.raises((NotFoundError, UnknownNameError)):
                recall(log, [mine], query, Budget(100))


def test_lines_and_pages_of_hits(story, satchel):
    story.prompt().shell("seq", "\n".join(map(str, range(1, 100))))
    assert satchel("recall", "e4", "--lines", "7-8").stdout.endswith("lines 7-8 of 99\n7\n8\n")
    for number in range(30):
        story.say(f"Needle {number}.")
    pages = [json.loads(satchel("recall", "needle", "--budget", "300", "--page", n, "--json").stdout) for n in (1, 2)]
    assert len({hit["ref"] for page in pages for hit in page["hits"]}) == sum(len(page["hits"]) for page in pages) > 15


@pytest.mark.parametrize(
    ("arguments", "code"), [(["e99"], 1), (["zzz"], 1), ([], 2), (["e2", "--lines", "9-1"], 2), (["x" * 3000], 2)]
)
def test_no_answer_is_one_line(story, satchel, arguments, code):
    story.prompt()
    done = satchel("recall", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (code, "", 1)


@pytest.mark.parametrize("target", [["aaaaaaaa"], ["aaaaaaaa:e4"], ["--before", "2026-06-02"]])
def test_what_is_forgotten_leaves_no_byte_and_does_not_return(story, satchel, repo, target):
    story.prompt().shell("cat plans", "zanzibar " * 5000)
    assert satchel("recall", "zanzibar").returncode == 0
    assert satchel("forget", *target).returncode == 0
    story.path.write_bytes(b"\n" + story.path.read_bytes())  # so that it is read from its start again
    story.time += 10 * 86_400
    story.prompt("A later request.")
    assert satchel("recall", "zanzibar", "--all").returncode == 1
    assert b"zanzibar" not in log_bytes(repo)
    assert "was forgotten" in satchel("recall", "e4").stderr
    assert "A later request." in satchel("recall", "e5").stdout


def test_old_output_is_dropped_by_a_setting(story, satchel, repo, brief):
    story.prompt().shell("pytest", "zanzibar", 1)
    satchel_folder("config").mkdir(parents=True, exist_ok=True)
    (satchel_folder("config") / "satchel.toml").write_text("[log]\nkeep_output_days = 30\n")
    assert "`pytest`: failed" in brief()
    assert b"zanzibar" not in log_bytes(repo)
    assert "keep_output_days" in satchel("recall", "e4").stdout


def test_secrets_never_reach_the_log(story, brief, repo):
    story.prompt(f"Deploy with {KEY} please.").shell(f"T={KEY} pytest", KEY, 1).say(KEY).compact(1, KEY)
    story.tool("TodoWrite", {"todos": [{"content": KEY}]}, "").tool("Grep", {"pattern": f"{'x ' * 40}{KEY}"}, "")
    assert f"Deploy with {MASK} please." in brief()
    assert KEY[:12].encode() not in log_bytes(repo)


@pytest.mark.parametrize(
    "text",
    [
        "key=<AKIAIOSFODNN7EXAMPL3>",
        "url = 'postgres://app:<hunter2>@db/shop'",
        "DB_PASSWORD=<correcthorse>",
        '{"api_key": "<9f8e7d6c5b4a3921>"}',
        "  POSTGRES_PASSWORD: <hunter2>",
        "mysql -uroot -p<hunter2> shop",
        "curl -s -u admin:<hunter2> localhost",
        "API_KEY='<qWzRtYuKpLmNbVcXaSdFgH>'",
        'os.environ["SHOP_API_KEY"] = "<9f8e7d6c5b4a3921>"',
        "ENCRYPTION_KEY=<9f8e7d6c5b4a39219f8e7d6c5b4a3921>",
        "GET /maps?key=<9f8e7d6c5b4a39219f8e7d6c5b4a3921>&q=1",
        "password: <Tr0ub4dor3x>",
        "Authorization: Bearer <abcDEF123456ghiJKL>",
        "TOKEN=$(echo <sk-ant-api03-aaaaaaaaaaaaaaaaaaaa1234>)",
        "token=fetch(<sk-ant-api03-aaaaaaaaaaaaaaaaaaaa1234>)",
    ],
)
def test_secrets_are_masked(text):
    before, _, rest = text.partition("<")
    assert mask(text.replace("<", "").replace(">", "")) == before + MASK + rest.partition(">")[2]


def test_a_private_key_is_masked_and_lines_keep_their_numbers():
    body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n" * 3 + "QUJD\n"
    masked = mask(f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\nafter")
    assert masked == f"-----BEGIN PRIVATE KEY-----\n{MASK}\n\n\n\n-----END PRIVATE KEY-----\nafter"


@pytest.mark.parametrize(
    "text",
    [
        "TOKEN_LIMIT = 4096",
        "private_key: ed25519.Ed25519PrivateKey",
        ".set_secret = curve25519_set_secret,",
        "vcpu->pfault_token = KVM_S390_PFAULT_TOKEN_INVALID;",
        "    DB_PASSWORD: SecretStr",
        "  DB_PASSWORD: ${{ secrets.DB_PASSWORD }}",
        "token = AuthenticationTokenProviderFactory",
        "SECRET=/run/secrets/db1",
        "password = read_password(prompt)",
        "password = form.cleaned_data.password1",
        "token: Optional[str] = None",
        'secret = "${SECRET_VALUE}"',
        "API_PASSWORD=$PASSWORD",
        "task-abcdefghijklmnopqrstuvwxyzabcdefghij",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ],
)
def test_code_is_not_masked(text):
    assert mask(text) == text


def test_a_shell_command_is_answered_from_the_session_that_runs_it(repo, satchel):
    asking, other = Story(repo, "a", time=time.time() - 20), Story(repo, "b", time=time.time() - 10)
    call = asking.prompt("Fix the refund totals.").start("Bash", {"command": "satchel recall refund"})
    other.prompt("Document the refund page.")
    assert "Fix the refund totals." in satchel("recall", "refund").stdout
    asking.finish(call, "Found.")
    assert "Document the refund page." in satchel("recall", "refund").stdout
