"""What needs attention now."""

from collections.abc import Sized
from typing import NamedTuple

from starlette.responses import Response

from earmark.console import words
from earmark.console.links import url
from earmark.console.visits import PAGE_ROWS, Routes, Visit
from earmark_service.api import queries
from earmark_service.api.answers import Level
from earmark_service.api.fields import Place

routes = Routes()

_ROWS = 6


class Tile(NamedTuple):
    label: str
    href: str
    tone: str
    found: Sized
    has_more: bool


@routes.page("")
def today(visit: Visit) -> Response:
    tiles, levels = [], dict[Place, Level]()
    states = ("oversold", "Oversold", "bad"), ("out", "Sold out", "bad"), ("low", "Low", "warn")
    for state, label, tone in states:
        page = visit.read(queries.GetStock, state=state, limit=PAGE_ROWS)
        tiles.append(Tile(label, url("stock", state=state), tone, page.levels, bool(page.cursor)))
        levels |= {(level.item_id, level.location): level for level in page.levels}

    due = visit.read(queries.ListDeliveries, status="open", limit=PAGE_ROWS)
    late = [each for each in due.deliveries if words.is_late(each)]
    may_be_more = bool(due.cursor) and len(late) == len(due.deliveries)
    tiles.append(Tile("Overdue deliveries", url("deliveries"), "bad", late, may_be_more))

    paid = visit.read(queries.ListReservations, status="confirmed", limit=PAGE_ROWS)
    tiles.append(Tile("Orders to ship", url("orders"), "info", paid.reservations, bool(paid.cursor)))

    return visit.show(
        "today.html",
        tiles=tiles,
        levels=list(levels.values())[:_ROWS],
        deliveries=due.deliveries[:_ROWS],
        orders=paid.reservations[:_ROWS],
        locations=visit.client.locations().locations,
    )
