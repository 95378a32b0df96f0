"""The list of stock, and the list of items."""

from starlette.responses import Response

from earmark.console.visits import PAGE_ROWS, Routes, Visit
from earmark_service.api import queries

routes = Routes()

_STATES = {
    None: "All",
    "low": "Low",
    "out": "Sold out",
    "oversold": "Oversold",
    "waiting": "Orders waiting",
    "pooled": "Set aside",
}


@routes.page("stock")
def stock(visit: Visit) -> Response:
    text, state, location = visit.get("q"), visit.get("state"), visit.get("location")
    page = visit.read(queries.GetStock, barcode=text, location=location) if text else None
    if not (page and page.levels):
        page = visit.read_page(queries.GetStock, prefix=text, state=state, location=location)
    items = visit.read(queries.GetItems, prefix=text, limit=PAGE_ROWS).items if text and not state else []
    if text and not (page.levels or items):
        items = visit.read(queries.GetItems, barcode=text).items
    return visit.show(
        "stock.html",
        page=page,
        states=_STATES,
        unstocked=[item for item in items if not item.locations],
        is_filtered=bool(text or state or location),
        locations=visit.client.locations().locations,
    )


@routes.page("items")
def items(visit: Visit) -> Response:
    return visit.show("items.html", page=visit.read_page(queries.GetItems, prefix=visit.get("q")))
