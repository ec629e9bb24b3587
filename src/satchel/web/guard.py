"""Who may use the pages. They show transcripts and start commands, so every request must bring the token.

There is no cookie, which a browser would send to every other port of this host too. The token stays in the browser's
storage for this one origin: a navigation gets only `enter.js`, which asks for the page again with the token.
"""

from secrets import compare_digest

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp

from satchel.web.pages import page

_LOOPBACK = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_ENTRANCE = '<!doctype html><script src="/static/enter.js"></script><noscript>Satchel needs JavaScript.</noscript>'
_LOCKED = "Open the link that `satchel serve` printed when it last started. What you typed here is kept."


class Guard(BaseHTTPMiddleware):
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        super().__init__(app)
        self.token = token
        self.hosts = [f"{name}:{port}" for name in _LOOPBACK]

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = self._refusal(request) or await call_next(request)
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in self.hosts:  # or a site could point its own name at this machine
            return PlainTextResponse(f"This server answers only as {self.hosts[0]}.", 403)
        if origin not in (None, f"http://{host}"):
            return PlainTextResponse("Another site may not use this server.", 403)
        if request.url.path.startswith("/static/"):
            return None
        if request.method == "GET" and request.headers.get("sec-fetch-mode") == "navigate":
            return HTMLResponse(_ENTRANCE)
        offered = request.headers.get("authorization", "").removeprefix("Bearer ") or request.query_params.get("token")
        if not compare_digest((offered or "").encode("utf-8", "replace"), self.token.encode()):
            return page("base.html", 401, error=_LOCKED)
        return None
