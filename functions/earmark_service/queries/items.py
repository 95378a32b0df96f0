"""Reading items, whether or not they have levels."""

from earmark_service.api import queries
from earmark_service.api.answers import Item, ItemPage
from earmark_service.api.fields import MAX_ITEMS_READ
from earmark_service.api.problems import TooLarge
from earmark_service.api.rules import ITEM_RULES
from earmark_service.queries.paging import Found, page_of, require_lists
from earmark_service.store import claim_rows, listings
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.list_rows import Listing


def get_items(db: Dynamo, query: queries.GetItems) -> ItemPage:
    if query.barcode is not None:
        return ItemPage(list(_read_items(db, with_barcode(db, query.barcode)).values()), None)
    if query.item_id is not None:
        return ItemPage(list(_read_items(db, distinct_items(query.item_id)).values()), None)

    def find(page: list[Listing]) -> Found[Item]:
        items = _read_items(db, [listing.source for listing in page])
        return [(listing, items[listing.source]) for listing in page if listing.source in items]

    require_lists(db)
    return ItemPage(*page_of(db, query, [listings.ITEM_LIST], listings.by_prefix(query.prefix), find))


def _read_items(db: Dynamo, item_ids: list[str]) -> dict[str, Item]:
    found, items = claim_rows.read_items(db, item_ids), {}
    for item_id in filter(found.__contains__, item_ids):
        rules = {rule.name: getattr(found[item_id].rules, rule.name) for rule in ITEM_RULES}
        items[item_id] = Item(item_id, sorted(found[item_id].locations), **rules)
    return items


def with_barcode(db: Dynamo, barcode: str) -> list[str]:
    """The id of the item that has it, if any does."""
    return [claim.held for claim in claim_rows.read_claims(db, [("barcode", barcode)]).values() if claim.held]


def distinct_items(given: list[str]) -> list[str]:
    item_ids = list(dict.fromkeys(given))
    if len(item_ids) > MAX_ITEMS_READ:
        raise TooLarge(f"`itemId` is given {len(item_ids):,} times; the limit is {MAX_ITEMS_READ}")
    return item_ids
