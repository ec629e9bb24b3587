"""GitHub's REST API."""

import os
import re
from collections.abc import Iterator
from typing import Any

from satchel.base.remote.http import RemoteError, Service

TOKEN_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN")
_REMEMBERED = 2000  # responses kept for their ETags


def github_token() -> str:
    return next((token for name in TOKEN_VARIABLES if (token := os.environ.get(name, "").strip())), "")


def api_url() -> str:
    """GITHUB_API_URL names a GitHub Enterprise server, as it does in GitHub Actions."""
    return os.environ.get("GITHUB_API_URL", "").strip() or "https://api.github.com"


def web_host() -> str:
    """The host of the repositories that the API serves."""
    return re.sub(r"^\w+://(?:api\.)?([^/:]*).*", r"\1", api_url()).lower()


def repository_name(remote: str) -> str | None:
    """OWNER/NAME, if a git remote's URL is on that host."""
    match = re.fullmatch(
        r"(?:\w+://)?(?:[^@/]+@)?([^/:]+)(?::\d+/|[:/]+)([\w.-]+/[\w.-]+?)(?:\.git)?/?", remote.strip()
    )
    return match[2] if match and re.sub(r"^(?:www|ssh)\.", "", match[1].lower()) == web_host() else None


class GitHub(Service):
    """The token and address default to the environment's. Keep one for polling: an unchanged answer is free."""

    def __init__(self, token: str | None = None, url: str | None = None, *, patience: float = 120) -> None:
        token = github_token() if token is None else token
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        super().__init__(
            "GitHub", url or api_url(), headers, secrets=[token], variable="GITHUB_TOKEN", patience=patience
        )
        self._known: dict[str, tuple[str, Any, str]] = {}

    def get(self, path: str, **params: Any) -> Any:
        return self._fetch(str(self.address(path, params)))[0]

    def pages(self, path: str, *, key: str = "", **params: Any) -> Iterator[Any]:
        """Every item of a list, fetched as needed. `key` names the list where it comes inside an object."""
        url, seen = str(self.address(path, {"per_page": 100, **params})), set()
        while url and url not in seen:
            seen.add(url)
            body, url = self._fetch(url)
            items = body.get(key) if key and isinstance(body, dict) else body
            if not isinstance(items, list):
                raise RemoteError(f"GitHub did not answer {path} with a list. Check GITHUB_API_URL.")
            yield from items

    def post(self, path: str, **body: Any) -> Any:
        return self.call("POST", path, json=body)

    def patch(self, path: str, **body: Any) -> Any:
        return self.call("PATCH", path, json=body)

    def _fetch(self, url: str) -> tuple[Any, str]:
        """The body and the next page's URL."""
        known = self._known.get(url)
        response = self.request("GET", url, headers={"If-None-Match": known[0]} if known else None)
        if known and response.status_code == 304:
            return known[1:]
        body, following = self.parse(response), response.links.get("next", {}).get("url", "")
        # A full last page keeps its ETag when a further page appears, so it is always asked for afresh.
        full = isinstance(body, list) and not following and str(len(body)) == response.url.params.get("per_page")
        if len(self._known) >= _REMEMBERED:
            self._known.clear()
        if (etag := response.headers.get("etag")) and not full:
            self._known[url] = (etag, body, following)
        return body, following
