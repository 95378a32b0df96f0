"""The box on every page, which takes a barcode or any name; and suggestions for a box that wants an item."""

import re
from contextlib import suppress

from starlette.responses import JSONResponse, Response

from earmark.console.links import url
from earmark.console.screens import orders
from earmark.console.visits import Routes, Visit, go_to
from earmark_service.api import queries
from earmark_service.api.fields import ID_PATTERN
from earmark_service.api.problems import NotFound

routes = Routes()

_SUGGESTIONS = 12


@routes.page("search")
def search(visit: Visit) -> Response:
    if (text := visit.get("q")) is None:
        return go_to(url("stock"))
    if item_id := _item_with_barcode(visit, text):
        return go_to(url("item", id=item_id))
    for item in visit.client.items([text]):
        return go_to(url("item", id=item.item_id))
    if found := orders.matching(visit, text)[0]:
        return go_to(url("order", id=found[0].id) if len(found) == 1 else url("orders", q=text))
    if re.match(ID_PATTERN, text):
        with suppress(NotFound):
            return go_to(url("delivery", id=visit.client.delivery(text).id))
    return go_to(url("stock", q=text))


@routes.page("suggestions")
def suggestions(visit: Visit) -> Response:
    page = visit.read(queries.GetItems, prefix=visit.get("q"), limit=_SUGGESTIONS)
    return JSONResponse([item.item_id for item in page.items])


@routes.page("scanned")
def scanned(visit: Visit) -> Response:
    """The id of the item that has a barcode, or null."""
    return JSONResponse(_item_with_barcode(visit, visit.need("q")))


def _item_with_barcode(visit: Visit, barcode: str) -> str | None:
    return next((item.item_id for item in visit.client.items(barcode=barcode)), None)
