"""Reading deliveries."""

from earmark_service.api import queries
from earmark_service.api.answers import Delivery, DeliveryPage
from earmark_service.api.problems import NotFound
from earmark_service.queries.paging import Found, page_of, require_lists, with_cart_rows
from earmark_service.store import delivery_rows, listings
from earmark_service.store.delivery_rows import DeliveryRow
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.list_rows import Listing, Span
from earmark_service.store.wire import from_image


def get_delivery(db: Dynamo, query: queries.GetDelivery) -> Delivery:
    row = delivery_rows.read_row(db, query.id)
    if row is None or (found := row.delivery) is None:
        raise NotFound(f"there is no delivery {query.id}")
    return found.answer()


def list_deliveries(db: Dynamo, query: queries.ListDeliveries) -> DeliveryPage:
    statuses = [query.status] if query.status else ["open", "closed"]

    def find(page: list[Listing]) -> Found[Delivery]:
        for listing, image in with_cart_rows(db, page):
            row = from_image(image, DeliveryRow)
            is_in_place = row.status in statuses and listings.by_time_expected(row) == listing.order
            if is_in_place and (found := row.delivery) and query.item_id in (None, *found.due()):
                yield listing, found.answer()

    require_lists(db)
    names = [listings.due(query.item_id)] if query.item_id else list(map(listings.deliveries, statuses))
    return DeliveryPage(*page_of(db, query, names, Span(), find))
