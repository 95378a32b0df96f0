"""The console as an ASGI app."""

from collections.abc import Collection

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from earmark.client.errors import AccessDenied, OutcomeUnknown
from earmark.console import refusals
from earmark.console.links import url
from earmark.console.safety import LOOPBACK, Gate
from earmark.console.screens import (
    activity,
    deliveries,
    delivery_forms,
    files,
    item,
    locations,
    order_forms,
    orders,
    rule_forms,
    search,
    stock,
    stock_forms,
    today,
    transfers,
)
from earmark.console.visits import Shop, Visit, go_to
from earmark_service.api.problems import EarmarkError, NotFound, UnknownItem

_SCREENS = (
    today, search, stock, stock_forms, item, rule_forms, orders, order_forms,
    deliveries, delivery_forms, transfers, locations, activity, files,
)  # fmt: skip


def create_app(shop: Shop, *, secret: str | None, hosts: Collection[str] = LOOPBACK) -> ASGIApp:
    """It answers under `/console`, to requests for one of `hosts`. Without a `secret`, anyone may use it."""
    routes: list[BaseRoute] = [route for screen in _SCREENS for route in screen.routes]
    routes.append(Mount(url("static"), StaticFiles(packages=[("earmark.console", "static")])))
    routes.append(Route("/", lambda _: go_to(url())))
    failures = dict.fromkeys((EarmarkError, HTTPException, Exception), _show_failure)
    app = Starlette(routes=routes, exception_handlers=failures)
    app.state.shop = shop
    return Gate(app, hosts, secret)


def _show_failure(request: Request, error: Exception) -> Response:
    """Starlette raises a bug again after this, so that the server logs it."""
    match error:
        case NotFound() | UnknownItem() | HTTPException(status_code=404):
            status, title, text = 404, "Not found", "There is nothing by that name. Try the search box."
        case OutcomeUnknown():
            status, title, text = 503, "Earmark is not answering", "Check the connection, and try again."
        case AccessDenied():
            status, title, text = 403, "Not allowed", refusals.in_general(error)
        case EarmarkError():
            status, title, text = error.status, "This cannot be shown", refusals.in_general(error)
        case HTTPException():
            status, title, text = error.status_code, "This cannot be shown", error.detail
        case _:
            status, title, text = 500, "The console has a fault", "Its terminal has the details."
    return Visit(request).show("failure.html", status, title=title, text=text, may_pass=status >= 500)
