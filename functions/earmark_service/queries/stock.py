"""Reading levels."""

from earmark_service.api import queries
from earmark_service.api.answers import Level, LevelPage
from earmark_service.api.fields import DEFAULT_LOCATION, Place
from earmark_service.api.problems import TooLarge
from earmark_service.api.queries import EVERYWHERE
from earmark_service.queries.items import distinct_items, with_barcode
from earmark_service.queries.paging import Found, has_lists, page_of, require_lists
from earmark_service.store import claim_rows, level_rows, listings
from earmark_service.store.cursors import Key, is_for, read_cursor, write_cursor
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.level_rows import LevelRow, StoredLevel
from earmark_service.store.list_rows import Listing
from earmark_service.store.schema import ITEMS
from earmark_service.store.wire import Image, from_image

_MAX_LEVELS = 2000  # in one answer, which Lambda stops at 6 MB


def get_stock(db: Dynamo, query: queries.GetStock) -> LevelPage:
    if query.barcode is not None:
        return _stock_of(db, with_barcode(db, query.barcode), query.location or EVERYWHERE)
    if query.item_id is not None:
        return _stock_of(db, distinct_items(query.item_id), query.location or DEFAULT_LOCATION)
    if query.prefix or query.state:
        require_lists(db)
        return _listed(db, query)
    now, scope = db.invocation.now(), (db.name(ITEMS), query.location)
    is_scan = query.consistent or (is_for(query.cursor, scope) if query.cursor else not has_lists(db))
    if query.cursor and not is_scan:
        return _listed(db, query)
    levels, last_key = scan_levels(db, query.limit, read_cursor(query.cursor, scope, now, Key))
    if last_key and not is_scan:  # a table that fits one page needs no list, and so has no lag
        return _listed(db, query)
    here = [level for level in levels if query.location in (None, EVERYWHERE, level.location)]
    here.sort(key=lambda level: listings.by_item((level.item_id, level.location)))
    return LevelPage(here, write_cursor(last_key, scope, now))


def scan_levels(db: Dynamo, limit: int, start: Image | None) -> tuple[list[Level], Image | None]:
    images, last_key = db.page(ITEMS, {"Limit": limit}, start)
    return levels_of(db, [image for image in images if level_rows.is_level(image["id"]["S"])]), last_key


def _listed(db: Dynamo, query: queries.GetStock) -> LevelPage:
    def find(page: list[Listing]) -> Found[Level]:
        places = {level_rows.place_of(listing.source): listing for listing in page}
        for place, stored in level_rows.read_levels(db, places).items():
            level = stored.level.answer(place)
            if query.state is None or query.state in level.states:
                yield places[place], level

    name = listings.levels(query.state, query.location or EVERYWHERE)
    return LevelPage(*page_of(db, query, [name], listings.by_prefix(query.prefix), find))


def _stock_of(db: Dynamo, item_ids: list[str], location: str) -> LevelPage:
    places: list[Place] = [(item_id, location) for item_id in item_ids]
    if location == EVERYWHERE:
        items = claim_rows.read_items(db, item_ids)
        places = [(each, at) for each in item_ids if each in items for at in sorted(items[each].locations)]
    if len(places) > _MAX_LEVELS:
        raise TooLarge(f"these items have {len(places):,} levels; the limit is {_MAX_LEVELS:,}")
    return LevelPage(
        [each.level.answer(place) for place, each in level_rows.read_levels(db, places).items()], None
    )


def levels_of(db: Dynamo, images: list[Image]) -> list[Level]:
    rows = [from_image(image, LevelRow) for image in images]
    stored = [StoredLevel(level_rows.place_of(row.id), row) for row in rows]
    whole = level_rows.with_shares(db, {level.place: level for level in stored})
    return [level.level.answer(place) for place, level in whole.items()]
