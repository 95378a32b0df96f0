"""Reading who holds an item's units."""

from earmark_service.api import queries
from earmark_service.api.answers import Holder, HolderPage
from earmark_service.api.queries import EVERYWHERE
from earmark_service.queries.paging import Found, page_of, require_lists, with_cart_rows
from earmark_service.store import listings
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.list_rows import Listing, Span, order_of
from earmark_service.store.reservation_rows import ReservationRow
from earmark_service.store.wire import from_image


def get_holders(db: Dynamo, query: queries.GetHolders) -> HolderPage:
    def find(page: list[Listing]) -> Found[Holder]:
        for listing, image in with_cart_rows(db, page):
            row = from_image(image, ReservationRow)
            if not row.is_open or (found := row.reservation) is None:
                continue
            for (item_id, location), units in found.holdings().items():
                if item_id == query.item_id and listings.holder_order(row, location) == listing.order:
                    who = found.id, found.reference, found.customer_id, found.status
                    yield listing, Holder(*who, location, *units)

    require_lists(db)
    span = Span() if query.location == EVERYWHERE else Span.starting(order_of(query.location, ""))
    return HolderPage(*page_of(db, query, [listings.holders(query.item_id)], span, find))
