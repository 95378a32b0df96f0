"""Reading items, whether or not they have levels."""

from earmark_service.api import queries
from earmark_service.api.answers import Item, ItemPage
from earmark_service.api.fields import MAX_ITEMS_READ
from earmark_service.api.problems import TooLarge
from earmark_service.api.rules import ITEM_RULES
from earmark_service.store import claim_rows
from earmark_service.store.dynamo import Dynamo


def get_items(db: Dynamo, query: queries.GetItems) -> ItemPage:
    item_ids = distinct_items(query.item_id or [])
    found = claim_rows.read_items(db, item_ids)
    items = []
    for item_id in filter(found.__contains__, item_ids):
        rules = {rule.name: getattr(found[item_id].rules, rule.name) for rule in ITEM_RULES}
        items.append(Item(item_id, sorted(found[item_id].locations), **rules))
    return ItemPage(items, None)


def distinct_items(given: list[str]) -> list[str]:
    item_ids = list(dict.fromkeys(given))
    if len(item_ids) > MAX_ITEMS_READ:
        raise TooLarge(f"`itemId` is given {len(item_ids):,} times; the limit is {MAX_ITEMS_READ}")
    return item_ids
