"""What all the pages share: templates, forms, and the state of the server."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import parse_qsl

from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from satchel.tasks.config import user_settings
from satchel.tasks.store.database import Database
from satchel.web.filters import FILTERS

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


class Proposal(Struct):
    """A plan that an agent is still working on, or could not make."""

    request: str
    progress: str = "Starting"
    error: str = ""


class Site(Struct):
    db: Database
    folder: Path  # the repository that forms start with
    yes: bool  # `serve --yes`
    proposals: list[Proposal] = []

    def opted_in(self, form: Form | None = None) -> bool:
        return self.yes or user_settings().unattended or (form is not None and "yes" in form)


def page(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    """A page. With an `error`, it answers a form that was refused, and `form` gives back what was typed."""
    html = _templates.get_template(template).render({"error": "", "form": Form(), **values})
    return HTMLResponse(html.encode("utf-8", "replace"), 400 if values.get("error") and status == 200 else status)


def see(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


def endpoint(site: Site, view: Callable[..., Response]) -> Callable[[Request], Awaitable[Response]]:
    """Call `view(site, form, **path_parameters)` in a thread. The form is the query, or the body of a POST."""

    async def answer(request: Request) -> Response:
        form: Form = request.query_params
        if request.method == "POST":
            body = bytearray()
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_FORM_BYTES:
                    raise HTTPException(413, f"The form is over {MAX_FORM_BYTES >> 20} MiB. Go back and shorten it.")
            fields = parse_qsl(body.decode("utf-8", "replace"))
            form = Form([(name, value.replace("\r\n", "\n")) for name, value in fields])
        return await run_in_threadpool(view, site, form, **request.path_params)

    return answer


def number(form: Form, name: str) -> int:
    value = form.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 16 else 0
