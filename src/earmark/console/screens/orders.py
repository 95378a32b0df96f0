"""Finding an order, and its page."""

import re
from contextlib import suppress

from starlette.responses import Response

from earmark.console import stories
from earmark.console.links import Link
from earmark.console.visits import PAGE_ROWS, Routes, Visit
from earmark_service.api import commands, queries
from earmark_service.api.answers import Reservation
from earmark_service.api.fields import ID_PATTERN, MAX_NAME_CHARS
from earmark_service.api.problems import NotFound

routes = Routes()

_TABS = {None: "To ship", "held": "Awaiting payment", "shipped": "Shipped lately"}
_OFFERS = {
    "held": {"pay": "Mark as paid", "ship": "Ship", "edit": "Edit", "hold": "Hold longer", "move": "Move",
             "release": "Release", "cancel": "Cancel"},
    "confirmed": {"ship": "Ship", "edit": "Edit", "move": "Move", "cancel": "Cancel"},
    "released": {"pay": "Mark as paid", "hold": "Hold again", "cancel": "Cancel"},
    "expired": {"pay": "Mark as paid", "hold": "Hold again", "cancel": "Cancel"},
}  # fmt: skip
"""Which buttons each status shows. Earmark itself decides whether a command is allowed."""


@routes.page("orders")
def orders(visit: Visit) -> Response:
    if text := visit.get("q"):
        found, cursor = matching(visit, text)
    elif visit.get("tab") == "shipped":
        page = visit.read_page(queries.ListTransactions, type=commands.Fulfill.type)
        latest: dict[str, Reservation] = {}
        for event in page.transactions:
            if event.reservation:
                latest.setdefault(event.reservation.id, event.reservation)
        found, cursor = list(latest.values()), page.cursor
    else:
        page = visit.read_page(queries.ListReservations, status=visit.get("tab") or "confirmed")
        found, cursor = page.reservations, page.cursor
    return visit.show("orders.html", orders=found, cursor=cursor, tabs=_TABS)


@routes.page("order")
def order(visit: Visit) -> Response:
    found = visit.client.reservation(visit.need("id"))
    page = visit.read_page(queries.ListTransactions, reservation_id=found.id)
    versions = [event.reservation.version for event in page.transactions if event.reservation]
    return visit.show(
        "order.html",
        order=found,
        offers=[Link.to(f"order/{action}", found.id, label) for action, label in offers(found).items()],
        page=page,
        stories=list(map(stories.of_event, page.transactions)),
        is_catching_up=stories.lags(found.version, found.updated_at, versions) and not visit.get("cursor"),
    )


def offers(order: Reservation) -> dict[str, str]:
    """The label of each form that is worth opening."""
    has_units_out = any(line.fulfilled > line.returned for line in order.lines)
    return _OFFERS.get(order.status, {}) | ({"return": "Take a return"} if has_units_out else {})


def matching(visit: Visit, text: str) -> tuple[list[Reservation], str | None]:
    """The orders with this id or reference, and a page of this customer's."""
    found: list[Reservation] = []
    if not visit.get("cursor"):
        for reference in text, f"#{text}"[:MAX_NAME_CHARS]:
            found += visit.read(queries.ListReservations, reference=reference, limit=PAGE_ROWS).reservations
        if re.match(ID_PATTERN, text):
            with suppress(NotFound):
                found.insert(0, visit.client.reservation(text))
    page = visit.read_page(queries.ListReservations, customer_id=text)
    return list({each.id: each for each in found + page.reservations}.values()), page.cursor
