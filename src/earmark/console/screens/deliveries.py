"""The list of deliveries, and a delivery's page."""

from starlette.responses import Response

from earmark.console import stories
from earmark.console.visits import Routes, Visit
from earmark_service.api import queries

routes = Routes()

_TABS = {None: "On the way", "closed": "Closed"}


@routes.page("deliveries")
def deliveries(visit: Visit) -> Response:
    page = visit.read_page(queries.ListDeliveries, status=visit.get("tab") or "open")
    return visit.show("deliveries.html", page=page, tabs=_TABS)


@routes.page("delivery")
def delivery(visit: Visit) -> Response:
    found = visit.client.delivery(visit.need("id"))
    page = visit.read_page(queries.ListTransactions, delivery_id=found.id)
    versions = [event.delivery.version for event in page.transactions if event.delivery]
    return visit.show(
        "delivery.html",
        delivery=found,
        page=page,
        stories=list(map(stories.of_event, page.transactions)),
        is_catching_up=stories.lags(found.version, found.updated_at, versions) and not visit.get("cursor"),
    )
