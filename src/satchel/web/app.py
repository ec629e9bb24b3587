"""The routes, and the server on loopback."""

import secrets
import socket
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from satchel.base.errors import NotFoundError, SatchelError, UnknownNameError
from satchel.web.guard import Guard
from satchel.web.pages import Site, endpoint, page

# A view's module is imported when it is first used, since those of tasks and plans need an extra.
ROUTES = [
    ("GET", "/", "tasks:index"),
    ("GET", "/sessions", "sessions:index"),
    ("GET", "/sessions/{project}/{name}", "conversation:show"),
    ("GET", "/sessions/{project}/{name}/e{event:int}", "conversation:whole"),
    ("GET", "/tasks", "tasks:index"),
    ("POST", "/tasks", "tasks:add"),
    ("GET", "/tasks/{task:int}", "tasks:show"),
    ("POST", "/tasks/{task:int}", "tasks:act"),
    ("GET", "/tasks/{task:int}/live", "tasks:show"),
    ("GET", "/tasks/{task:int}/diff", "tasks:diff"),
    ("GET", "/tasks/{task:int}/brief", "tasks:brief"),
    ("GET", "/tasks/{task:int}/recall", "tasks:recall"),
    ("GET", "/tasks/{task:int}/runs/{run:int}", "tasks:conversation"),
    ("GET", "/plans", "plans:index"),
    ("POST", "/plans", "plans:propose"),
    ("GET", "/plans/{plan:int}", "plans:show"),
    ("POST", "/plans/{plan:int}", "plans:act"),
]


def build(site: Site, token: str, port: int) -> Starlette:
    routes = [Route(path, endpoint(site, view), methods=[method]) for method, path, view in ROUTES]
    return Starlette(
        routes=[*routes, Mount("/static", StaticFiles(packages=[("satchel.web", "static")]))],
        middleware=[Middleware(Guard, token=token, port=port)],
        exception_handlers={SatchelError: _explain, HTTPException: _explain, Exception: _explain},
    )


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise SatchelError(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from error


def serve(site: Site, listener: socket.socket, announce: Callable[[str], object]) -> None:
    """Answer until interrupted. `announce` is given the link, with a token that is new each time."""
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    # No access log, since the first address holds the token.
    config = uvicorn.Config(
        build(site, token, port), log_level="warning", access_log=False, timeout_graceful_shutdown=2
    )
    announce(f"http://127.0.0.1:{port}/?token={token}")
    uvicorn.Server(config).run([listener])


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, SatchelError):
        return page("base.html", 404 if isinstance(error, NotFoundError | UnknownNameError) else 400, error=str(error))
    if not isinstance(error, HTTPException):
        return page("base.html", 500, error="Satchel broke down. The cause is in the terminal of `satchel serve`.")
    status = error.status_code
    return Response(status_code=status) if status == 204 else page("base.html", status, error=error.detail)
