"""What all the pages share: templates, forms, and the state of the server."""

from collections.abc import Awaitable, Callable
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from satchel.base.errors import SatchelError
from satchel.web.filters import FILTERS

if TYPE_CHECKING:
    from satchel.tasks.store.database import Database

Form = ImmutableMultiDict[str, str]

MAX_FORM_BYTES = 4 << 20

_templates = Environment(
    loader=PackageLoader("satchel.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= FILTERS
_templates.tests["link"] = lambda url: url.startswith(("https://", "http://"))  # never javascript:


class Site:
    def __init__(self, folder: Path, *, yes: bool = False, no_tasks: str = "") -> None:
        """`folder` is where the server was started. `no_tasks` says why tasks cannot be used, if they cannot."""
        self.folder, self.yes, self.no_tasks = folder, yes, no_tasks

    @cached_property
    def db(self) -> "Database":
        from satchel.tasks.store.database import Database

        return Database()


def page(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    """With `follow`, the page asks that address for news of itself `every` so many milliseconds."""
    defaults = {"error": "", "follow": "", "every": 1000, "http_status": status}
    html = _templates.get_template(template).render(defaults | values)
    return HTMLResponse(html.encode("utf-8", "replace"), status)


def see(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


def require_news(form: Form, version: object) -> None:
    """A page that has seen this version needs no rendering."""
    if form.get("seen") == str(version):
        raise HTTPException(204)


def follow(form: Form, address: str, version: object) -> str:
    """Where a page of this version asks for its news."""
    require_news(form, version)
    return f"{address}{'&' if '?' in address else '?'}seen={version}"


def endpoint(site: Site, view: str) -> Callable[[Request], Awaitable[Response]]:
    """Call `view(site, form, **path_parameters)` in a thread. The form is the query, or the body of a POST."""

    def call(request: Request, form: Form) -> Response:
        if site.no_tasks and view.startswith(("tasks:", "plans:")):
            if request.url.path == "/":
                return see(f"/sessions?{request.url.query}".rstrip("?"))
            raise SatchelError(site.no_tasks)
        response: Response = resolve_name(f"satchel.web.{view}")(site, form, **request.path_params)
        return response

    async def answer(request: Request) -> Response:
        form: Form = request.query_params
        if request.method == "POST":
            body = bytearray()
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_FORM_BYTES:
                    raise HTTPException(413, f"The form is over {MAX_FORM_BYTES >> 20} MiB. Shorten it.")
            fields = parse_qsl(body.decode("utf-8", "replace"))
            form = Form([(name, value.replace("\r\n", "\n")) for name, value in fields])
        return await run_in_threadpool(call, request, form)

    return answer


def number(form: Form, name: str) -> int:
    value = form.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 16 else 0
