"""Reading deliveries."""

from earmark_service.api import queries
from earmark_service.api.answers import Delivery
from earmark_service.api.problems import NotFound
from earmark_service.store import delivery_rows
from earmark_service.store.dynamo import Dynamo


def get_delivery(db: Dynamo, query: queries.GetDelivery) -> Delivery:
    row = delivery_rows.read_row(db, query.id)
    if row is None or (found := row.delivery) is None:
        raise NotFound(f"there is no delivery {query.id}")
    return found.answer()
