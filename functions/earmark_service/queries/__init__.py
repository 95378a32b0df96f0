"""The answer to each query, with one file for each subject."""

from collections.abc import Callable
from typing import Any

from earmark_service.api import queries
from earmark_service.api.fields import Output
from earmark_service.api.problems import InternalError
from earmark_service.api.queries import Query
from earmark_service.queries import (
    availability,
    changes,
    deliveries,
    holders,
    items,
    ledger,
    locations,
    reservations,
    stock,
    transactions,
)
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.wire import UnreadableRow

_READS: dict[type[Query], Callable[[Dynamo, Any], Output]] = {
    queries.GetReservation: reservations.get_reservation,
    queries.ListReservations: reservations.list_reservations,
    queries.GetStock: stock.get_stock,
    queries.GetAvailability: availability.get_availability,
    queries.GetDelivery: deliveries.get_delivery,
    queries.ListDeliveries: deliveries.list_deliveries,
    queries.GetChanges: changes.get_changes,
    queries.GetHolders: holders.get_holders,
    queries.GetItems: items.get_items,
    queries.GetLocations: locations.get_locations,
    queries.GetLedger: ledger.get_ledger,
    queries.GetTransaction: transactions.get_transaction,
    queries.ListTransactions: transactions.list_transactions,
}


def answer(db: Dynamo, query: Query) -> Output:
    try:
        return _READS[type(query)](db, query)
    except UnreadableRow as error:
        raise InternalError(
            "a row was edited by hand and cannot be read; `earmark audit` names it"
        ) from error
