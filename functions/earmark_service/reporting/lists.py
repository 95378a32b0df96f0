"""Keeping the lists and the feed of changes in step with Items and Cart, whatever order records come in.

A row is put whenever a record shows its source joining a list, under that record's own tag. It is deleted
only after its source has been read and found not to belong. So a late or repeated record loses nothing.
"""

from collections.abc import Collection, Iterator, Sequence
from hashlib import blake2s
from typing import NamedTuple

import msgspec

from earmark_service.api.answers import RuleSet
from earmark_service.api.commands import Configure
from earmark_service.api.fields import Place
from earmark_service.api.queries import EVERYWHERE
from earmark_service.reporting.assembly import Assembled
from earmark_service.reporting.records import Record
from earmark_service.store import change_rows, level_rows, list_rows, listings
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.key_rows import APPLIED, answer_json
from earmark_service.store.level_rows import LevelRow, StoredLevel
from earmark_service.store.list_rows import FIRST, Listing, Tagged
from earmark_service.store.schema import CART, ITEMS, Table
from earmark_service.store.stamps import Stamp
from earmark_service.store.wire import Image, from_image

# It takes three versions to join a list, leave it and join it again. Until then there can only be one row, so
# an order that is reserved, confirmed and fulfilled never has to look for its rows.
_FIRST_REJOINING = 3


class _Write(NamedTuple):
    table: Table
    old: Image | None
    new: Image | None
    row_id: str
    tag: str

    def is_before(self, version: int) -> bool:
        number = (self.new or {}).get("version", {}).get("N", "0")
        return self.table is CART and number.isdigit() and int(number) < version


def update_lists(db: Dynamo, records: Sequence[Record]) -> None:
    writes = list(_writes(db, records))
    joined: set[Tagged] = set()
    left: set[Tagged] = set()
    to_find: set[Listing] = set()
    for write in writes:
        before, after = listings.of_row(write.table, write.old), listings.of_row(write.table, write.new)
        if after is None:
            continue
        tag = FIRST if write.is_before(_FIRST_REJOINING) else write.tag
        joined |= {Tagged(listing, tag) for listing in after - (before or set())}
        leaving = (before or set()) - after
        if write.is_before(_FIRST_REJOINING + 1):
            left |= {Tagged(listing, FIRST) for listing in leaving}
        else:
            to_find |= leaving
    left.update(list_rows.rows_of(db, to_find))
    list_rows.put(db, _in_order(joined | _items_of(joined)))
    # What has just been put may be out of date already, and the record that would delete it long gone.
    prune(db, joined | left)
    change_rows.announce(db, {level_rows.place_of(write.row_id) for write in writes if _changes_level(write)})


def list_begun(db: Dynamo, stamps: Sequence[Stamp]) -> None:
    """Before any record of a command's last step is stored, so that the sweeper can see if it stays so."""
    found = {listings.in_activity(db, each.transaction_id, each.at) for each in stamps}
    list_rows.put(db, _in_order([Tagged(listing, FIRST) for listing in found]))


def list_commands(db: Dynamo, commands: Sequence[Assembled]) -> None:
    found: set[Listing] = set()
    for command in commands:
        outcome = command.outcome
        found.update(listings.of_command(db, command.transaction_id, outcome, command.cart))
        if outcome.type == Configure.type and outcome.result == APPLIED:
            rules = msgspec.json.decode(answer_json(outcome.answer), type=RuleSet)
            found.add(listings.of_item(rules.item_id))
    list_rows.put(db, _in_order([Tagged(listing, FIRST) for listing in found]))


def prune(db: Dynamo, rows: Collection[Tagged]) -> None:
    """Delete those of the rows whose sources do not belong in their lists now."""
    stale = unwanted(db, {row.listing for row in rows})
    list_rows.delete(db, _in_order([row for row in rows if row.listing in stale]))


def unwanted(db: Dynamo, given: Collection[Listing]) -> set[Listing]:
    """A source that cannot be read stays listed, so that a read reports it and does not pass it over."""
    sources = {each: (table, each.source) for each in given if (table := listings.source_table(each))}
    row_ids = sorted(set(sources.values()), key=lambda source: (source[0].name, source[1]))
    db.invocation.made_progress()
    images = db.get_many(row_ids)
    wanted = {source: listings.of_row(source[0], images.get(source)) for source in row_ids}
    return {
        each for each, source in sources.items() if (due := wanted[source]) is not None and each not in due
    }


def _writes(db: Dynamo, records: Sequence[Record]) -> Iterator[_Write]:
    """A malformed record is left for `read_record` to report."""
    tables = {db.name(table): table for table in (ITEMS, CART)}
    for raw in records:
        try:
            table, body = tables[raw["eventSourceARN"].split("/")[1]], raw["dynamodb"]
            tag = blake2s(str(body["SequenceNumber"]).encode(), digest_size=6).hexdigest()
            yield _Write(table, body.get("OldImage"), body.get("NewImage"), body["Keys"]["id"]["S"], tag)
        except (AttributeError, LookupError, TypeError):
            continue


def _items_of(joined: Collection[Tagged]) -> set[Tagged]:
    """Claims has no stream, so an item is listed when it gets a level, or else when it is configured."""
    everywhere = listings.levels(None, EVERYWHERE)
    places = (level_rows.place_of(row.listing.source) for row in joined if row.listing.name == everywhere)
    return {Tagged(listings.of_item(item_id), FIRST) for item_id, _ in places}


def _changes_level(write: _Write) -> bool:
    if write.table is not ITEMS or not level_rows.is_level(write.row_id):
        return write.table is ITEMS and level_rows.is_share(write.row_id)
    place = level_rows.place_of(write.row_id)
    try:
        return _as_read(place, write.old) != _as_read(place, write.new)
    except listings.BAD_ROW:
        return True


def _as_read(place: Place, image: Image | None) -> object:
    row = from_image(image, LevelRow) if image else None
    return None if row is None or row.absent else (StoredLevel(place, row).level.answer(place), row.spread_id)


def _in_order(rows: Collection[Tagged]) -> list[Tagged]:
    """So that the same records make the same calls."""
    return sorted(rows, key=repr)
