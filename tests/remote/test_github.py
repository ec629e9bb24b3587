import time

import pytest
from support.github import GitHubServer
from support.loopback import Answer

from satchel.base.errors import SatchelError
from satchel.base.remote import http
from satchel.base.remote.github import GitHub, repository_name
from satchel.base.remote.http import RemoteError

ISSUES = "/repos/acme/shop/issues"


@pytest.fixture
def server():
    with GitHubServer() as server:
        server.repo("acme/shop").issue("First")
        yield server


@pytest.fixture
def github(server):
    with GitHub(server.token, server.url) as github:
        yield github


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(http.time, "sleep", waits.append)
    return waits


def test_pages_are_followed_and_unchanged_ones_cost_nothing(server, github):
    server.page_size = 2
    for number in range(4):
        server.repos["acme/shop"].issue(f"Issue {number}")
    assert [issue["number"] for issue in github.pages(ISSUES)] == [5, 4, 3, 2, 1]
    assert [issue["number"] for issue in github.pages(ISSUES)] == [5, 4, 3, 2, 1]
    assert [request.status for request in server.requests] == [200] * 3 + [304] * 3


def test_a_page_that_appears_behind_a_full_one_is_found(server, github):
    for count in (1, 2, 3):
        server.repos["acme/shop"].comment(1, "More")
        assert len(list(github.pages(f"{ISSUES}/1/comments", per_page=2))) == count


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (429, {"Retry-After": "7"}, 7),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "{reset}"}, 30),
        (429, {}, 60),
    ],
)
def test_rate_limits_are_waited_out_even_for_a_post(server, github, waits, status, headers, wait):
    headers = {name: value.format(reset=int(time.time()) + 30) for name, value in headers.items()}
    server.fail("POST", Answer(status, {"message": "slow down"}, headers))
    github.post(f"{ISSUES}/1/comments", body="Once")
    assert waits == [pytest.approx(wait, abs=3)]
    assert len(server.repos["acme/shop"].comments) == 1


def test_a_long_rate_limit_is_an_error_at_once(server, github, waits):
    server.fail("GET", Answer(429, None, {"Retry-After": "1800"}))
    with pytest.raises(RemoteError, match="30 minutes") as caught:
        github.get(ISSUES)
    assert caught.value.passing and not waits


@pytest.mark.parametrize("status", [0, 502])
def test_a_read_is_repeated_but_a_post_that_may_have_arrived_is_not(server, github, waits, status):
    server.fail("GET", Answer(status), times=2)
    assert github.get(f"{ISSUES}/1")["title"] == "First"
    server.fail("POST", Answer(status), done=True)
    with pytest.raises(RemoteError):
        github.post(f"{ISSUES}/1/comments", body="Once")
    assert len(server.repos["acme/shop"].comments) == 1


def test_errors_name_the_next_step_and_never_the_token(server, github):
    server.fail("GET", Answer(401, {"message": f"Bad credentials: {server.token}"}))
    with pytest.raises(RemoteError, match=r"Bad credentials: \[token\]. Set GITHUB_TOKEN"):
        github.get(ISSUES)
    server.fail("GET", Answer(200, b"<html>Sign in</html>"))
    with pytest.raises(RemoteError, match="JSON"):
        github.get(ISSUES)
    with pytest.raises(SatchelError, match=r"^GITHUB_TOKEN holds a character that no token has. Copy it again.$"):
        GitHub("dummy\ntoken", server.url)


def test_the_token_stays_with_its_server(server, github):
    with GitHubServer() as other:
        server.fail("GET", Answer(200, [], {"Link": f'<{other.url}{ISSUES}>; rel="next"'}))
        with pytest.raises(RemoteError, match="must not go"):
            list(github.pages(ISSUES))
        server.fail("GET", Answer(301, None, {"Location": other.url + ISSUES}))
        with pytest.raises(RemoteError):
            github.get(ISSUES)
        assert [request.headers.get("Authorization") for request in other.requests] == [None]


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("https://github.com/acme/shop.git", "acme/shop"),
        ("https://user@GitHub.com/acme/shop.js/", "acme/shop.js"),
        ("git@github.com:acme/shop.git", "acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop", "acme/shop"),
        ("https://example.com/acme/shop.git", None),
        ("/srv/acme/shop.git", None),
    ],
)
def test_repository_names(remote, name):
    assert repository_name(remote) == name
