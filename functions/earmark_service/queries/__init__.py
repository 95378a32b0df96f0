"""The answer to each query, with one file for each subject."""

from collections.abc import Callable
from typing import Any

from earmark_service.api import queries
from earmark_service.api.fields import Output
from earmark_service.api.problems import InternalError
from earmark_service.api.queries import Query
from earmark_service.queries import availability, deliveries, history, items, locations, reservations, stock
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.wire import UnreadableRow

_READS: dict[type[Query], Callable[[Dynamo, Any], Output]] = {
    queries.GetReservation: reservations.get_reservation,
    queries.ListReservations: reservations.list_reservations,
    queries.GetStock: stock.get_stock,
    queries.GetAvailability: availability.get_availability,
    queries.GetDelivery: deliveries.get_delivery,
    queries.GetItems: items.get_items,
    queries.GetLocations: locations.get_locations,
    queries.GetLedger: history.get_ledger,
    queries.GetTransaction: history.get_transaction,
}


def answer(db: Dynamo, query: Query) -> Output:
    try:
        return _READS[type(query)](db, query)
    except UnreadableRow as error:
        raise InternalError(
            "a row was edited by hand and cannot be read; `earmark audit` names it"
        ) from error
