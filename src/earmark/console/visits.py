"""One request to a screen: what it asks for, and the page that answers it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import quote, unquote
from uuid import uuid4

import jinja2
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from earmark.client.methods import Client
from earmark.console import words
from earmark.console.imports import Imports
from earmark.console.links import ROOT, url
from earmark_service.api.fields import MAX_BASKET_LINES
from earmark_service.api.problems import InvalidRequest
from earmark_service.api.queries import Query

Q = TypeVar("Q", bound=Query)

PAGE_ROWS = 50

_NOTICE = "earmark-notice"
_MAX_NOTICE_CHARS = 300  # once it is escaped, it must still fit in a cookie
_MAX_FIELDS = 3 * MAX_BASKET_LINES

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("earmark.console"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {each.__name__: each for each in words.FILTERS}
_templates.globals |= {"url": url, "now": words.now}
for _name in "frame.html", "parts.html", "tables.html", "fields.html", "today.html":
    _templates.get_template(_name)  # compiled now, so that the first page does not wait for them


@dataclass(frozen=True)
class Shop:
    """The stack that a console shows."""

    client: Client
    name: str
    can_write: bool = True
    imports: Imports = field(default_factory=Imports)


class Visit:
    def __init__(self, request: Request, posted: FormData | None = None) -> None:
        self.request, self.posted = request, posted
        self.shop: Shop = request.app.state.shop
        self.client: Client = self.shop.client

    def get(self, name: str) -> str | None:
        return self.request.query_params.get(name, "").strip() or None

    def need(self, name: str) -> str:
        if (value := self.get(name)) is None:
            raise InvalidRequest(f"the address has no `{name}`")
        return value

    def read(self, kind: type[Q], **fields: Any) -> Any:
        """One page, in one call. The client's iterators would go on for as long as pages are short."""
        try:
            query = kind(**fields)
        except ValueError as error:
            raise InvalidRequest(str(error)) from None
        return self.client.read(query)

    def read_page(self, kind: type[Q], **fields: Any) -> Any:
        """The page of a list that the address asks for."""
        return self.read(kind, cursor=self.get("cursor"), limit=PAGE_ROWS, **fields)

    def here(self, /, **changes: object) -> str:
        """This page with some of its query changed, from the start of its list unless given a cursor."""
        path = self.request.url.path.removeprefix(f"{ROOT}/")
        return url(path, **{**self.request.query_params, "cursor": None, **changes})

    def show(self, template: str, status: int = 200, /, **data: Any) -> Response:
        notice = unquote(self.request.cookies.get(_NOTICE, ""))
        page = _templates.get_template(template).render(visit=self, notice=notice, **data)
        response = HTMLResponse(page, status)
        if notice:
            response.delete_cookie(_NOTICE, ROOT)
        return response


def go_to(address: str, notice: str | None = None) -> Response:
    """The notice travels in a cookie, so that no link can put words in the console's mouth."""
    response = RedirectResponse(address, 303)
    if notice:
        text = quote(notice[:_MAX_NOTICE_CHARS])
        response.set_cookie(_NOTICE, text, max_age=60, path=ROOT, httponly=True, samesite="strict")
    return response


def new_key() -> str:
    return f"console-{uuid4()}"


Screen = Callable[[Visit], Response]


class Routes(list[Route]):
    """Each screen runs in a thread, since the client blocks."""

    def page(self, path: str) -> Callable[[Screen], Screen]:
        return lambda screen: self._add(path, screen, ["GET"])

    def form(self, path: str) -> Callable[[Screen], Screen]:
        """A form's idempotency key is in its address, so Back and reload find the key that it had."""

        def add(screen: Screen) -> Screen:
            def keyed(visit: Visit) -> Response:
                return screen(visit) if visit.get("key") else go_to(visit.here(key=new_key()))

            return self._add(path, keyed, ["GET", "POST"])

        return add

    def _add(self, path: str, screen: Screen, methods: list[str]) -> Screen:
        async def endpoint(request: Request) -> Response:
            async with request.form(max_files=1, max_fields=_MAX_FIELDS) as posted:
                visit = Visit(request, posted if request.method == "POST" else None)
                return await run_in_threadpool(screen, visit)

        self.append(Route(url(path), endpoint, methods=methods))
        return screen
