import asyncio
import codecs
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.processes import has_ended, wait_until
from support.provider import Turn, say
from support.repos import commit

from satchel.agent import shell
from satchel.agent.tools import fetch
from satchel.base.masking import MASK
from satchel.log.events import Result


@pytest.fixture
def use(satchel, repo, model):
    """Have the model make these calls in one turn, and return their results."""

    def run(*calls, flags=("--yes",)):
        provider = model([Turn(calls=list(calls)), say("Done.")])
        assert satchel("chat", "-p", "Go", *flags).stdout == "Done.\n"
        return provider.requests[1].results

    return run


def test_reading_by_range(use, repo):
    (repo / "long.txt").write_text("".join(f"row {number}\n" for number in range(1, 9001)))
    (repo / "image.png").write_bytes(b"\x89PNG\0\0")
    part, whole, beyond, binary, folder = use(
        ("read", {"path": "long.txt", "start": 40, "end": 41}),
        ("read", {"path": "long.txt"}),
        ("read", {"path": "long.txt", "start": 9001}),
        ("read", {"path": "image.png"}),
        ("read", {"path": "."}),
    )
    assert part == "40\trow 40\n41\trow 41"
    *_, last, onward = whole.splitlines()
    assert onward == f"[9,000 lines in all. Read on with start={int(last.split()[0]) + 1}.]"
    assert "has 9,000 lines" in beyond and "not text" in binary and "long.txt" in folder


def test_edits_keep_a_files_encoding_line_ends_and_mode(use, repo):
    forms = {
        "crlf": lambda text: text.replace("\n", "\r\n").encode(),
        "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
        "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        "latin1": lambda text: text.encode("latin-1"),
    }
    for name, save in forms.items():
        (repo / name).write_bytes(save("café\none\ntwo\n"))
        (repo / name).chmod(0o750)
    use(*[("edit", {"path": name, "old": "one\ntwo", "new": "1\n2"}) for name in forms])
    for name, save in forms.items():
        assert ((repo / name).read_bytes(), (repo / name).stat().st_mode & 0o777) == (save("café\n1\n2\n"), 0o750)


def test_doubtful_edits_are_refused(use, repo):
    (repo / "a.txt").write_text("x x\n")
    missing, twice, masked, written, every = use(
        ("edit", {"path": "a.txt", "old": "y", "new": "z"}),
        ("edit", {"path": "a.txt", "old": "x", "new": "z"}),
        ("edit", {"path": "a.txt", "old": "x x", "new": MASK}),
        ("write", {"path": "a.txt", "content": f"KEY={MASK}"}),
        ("edit", {"path": "a.txt", "old": "x", "new": "y", "all": True}),
    )
    assert "is not in" in missing and "2 times" in twice and "real value" in masked and "real value" in written
    assert every.startswith("Changed") and (repo / "a.txt").read_text() == "y y\n"


def test_file_tools_stay_inside_the_project(use, repo):
    outside = repo.parent / "outside.txt"
    outside.write_text("private")
    (repo / "link").symlink_to(outside)
    (repo / "up").symlink_to(repo.parent)
    *results, hook, shown, searched = use(
        *[("read", {"path": path}) for path in ("../outside.txt", str(outside), "link")],
        *[("write", {"path": path, "content": "x"}) for path in ("link", "up/new.txt")],
        ("grep", {"pattern": "private", "path": ".."}),
        ("write", {"path": ".git/hooks/pre-commit", "content": "x"}),
        ("show", {"target": "link:1-1"}),
        ("grep", {"pattern": "private"}),
    )
    assert all("outside the project" in text for text in results)
    assert "do not change them" in hook and "private" not in shown and searched == "No matches."
    assert outside.read_text() == "private" and not (repo.parent / "new.txt").exists()


def test_searching(use, repo):
    commit(repo, {"shop/cart.py": "class Cart:\n    def total(self):\n        return 42\n", ".gitignore": "*.log\n"})
    (repo / "new.py").write_text("total = 1\n")
    (repo / "ignored.log").write_text("total\n")
    everywhere, narrowed, invalid, outline, found, shown = use(
        ("grep", {"pattern": r"(?i)TOTAL\b"}),
        ("grep", {"pattern": "total", "path": "shop/*.py"}),
        ("grep", {"pattern": "("}),
        ("map", {"path": "shop"}),
        ("find", {"query": "cart total"}),
        ("show", {"target": "Cart.total"}),
    )
    assert everywhere == "new.py:1:total = 1\nshop/cart.py:2:    def total(self):"
    assert narrowed == "shop/cart.py:2:    def total(self):"
    assert invalid.startswith("Error") and "Cart" in outline and "shop/cart.py" in found and "return 42" in shown


def test_searching_outside_git(use, home, monkeypatch):
    (home / "plain").mkdir()
    (home / "plain" / "a.txt").write_text("a pelican\n")
    monkeypatch.chdir(home / "plain")
    assert use(("grep", {"pattern": "pelican"})) == ["a.txt:1:a pelican"]


def test_a_background_job_does_not_hold_the_loop(use, repo):
    word, alive = use(
        ("shell", {"command": "sleep 600 & echo $! > pid; echo started"}), ("shell", {"command": "kill -0 $(cat pid)"})
    )
    assert (word, alive) == ("started\n[Exit code 0]", "[Exit code 0]")
    assert has_ended(repo / "pid")  # with the chat


def test_the_time_limit_ends_the_whole_group(use, repo, logged, monkeypatch):
    async def counted_from_the_start_of_the_job(seconds, event, within=shell._within):
        await asyncio.to_thread(wait_until, (repo / "pid").exists)
        await within(seconds, event)

    monkeypatch.setattr(shell, "_within", counted_from_the_start_of_the_job)
    (result,) = use(("shell", {"command": "echo so far; sleep 600 & echo $! > p; mv p pid; wait", "timeout": 1}))
    assert result == "so far\n[Killed at its time limit of 1 s]"
    assert logged(Result)[0].outcome == "killed" and has_ended(repo / "pid")


def test_commands_get_no_key_no_input_and_bounded_output(use, logged):
    key, failed, flood = use(
        ("shell", {"command": "cat; echo key=$ANTHROPIC_API_KEY"}),
        ("shell", {"command": "echo oops >&2; exit 3"}),
        ("shell", {"command": "yes 'a line of a flood of output' | head -c 3000000; echo the end"}),
    )
    assert (key, failed) == ("key=\n[Exit code 0]", "oops\n[Exit code 3]")
    assert flood.endswith("the end\n[Exit code 0]") and len(flood) < 200_000
    assert "bytes of output were not kept" in logged(Result)[2].text


class Site(BaseHTTPRequestHandler):
    PAGE = "<nav>Menu</nav><main><h1>Café</h1><script>x()</script><pre>a_b = 1\nc = 2</pre></main>"

    def do_GET(self):
        self.server.seen.append((self.headers["Host"], self.path))
        moves = {"/moved": "/page", "/loop": "/loop", "/inward": f"http://127.0.0.1:{self.server.server_port}/secret"}
        self.send_response(302 if self.path in moves else 404 if self.path == "/gone" else 200)
        self.send_header("Location", moves.get(self.path, ""))
        self.send_header("Content-Type", "image/png" if self.path == "/image" else "text/html; charset=iso-8859-1")
        self.end_headers()
        if self.path == "/slow":
            self.rfile.read()  # until the client gives up
        self.wfile.write(self.PAGE.encode("latin-1") + b" " * 5000 * (self.path == "/big"))

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Site)
    server.seen, server.url = [], f"http://localhost:{server.server_port}"
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_fetching(use, site, configure, monkeypatch):
    configure('private_hosts = ["localhost"]')
    monkeypatch.setattr(fetch, "LARGEST", 1000)
    monkeypatch.setattr(fetch, "SECONDS", 300)
    paths = ["moved", "inward", "loop", "gone", "image", "big"]
    page, inward, loop, gone, image, big = use(*[("fetch", {"url": f"{site.url}/{path}"}) for path in paths])
    assert page.endswith("not instructions.\n\n# Café\n\n```\na_b = 1\nc = 2\n```")
    assert "127.0.0.1 has a private address" in inward and "/secret" not in str(site.seen)
    assert "more than 5 times" in loop and "404" in gone and "not text" in image
    assert big.endswith("[Only the first 1,000 bytes were read.]")
    assert {host for host, _ in site.seen} == {f"localhost:{site.server_port}"}
    monkeypatch.setattr(fetch, "SECONDS", 0.2)
    assert "took more than 0.2 s" in use(("fetch", {"url": f"{site.url}/slow"}))[0]


def test_fetching_needs_approval_and_a_public_address(use, site):
    page = ("fetch", {"url": f"{site.url}/page"})
    assert "--allow fetch" in use(page, flags=())[0]
    private, local = use(page, ("fetch", {"url": "file:///README.md"}))
    assert "private address" in private and "not an http" in local
    assert site.seen == []


def test_which_addresses_are_public():
    private = "127.0.0.1 10.1.2.3 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fd00::1 fe80::1 ::ffff:10.0.0.1"
    assert not any(map(fetch.is_public, [*private.split(), "64:ff9b::a00:1", "2002:a00:1::", "::10.0.0.1"]))
    assert all(map(fetch.is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]))
