"""How Queue stores the lines that are waiting: one row for each line and level.

A partition takes 500 transactions a second, so a level's queue is kept in several. Each is in order of time.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any
from zlib import crc32

from earmark_service.api.fields import Place
from earmark_service.api.numbers import Number
from earmark_service.domain.plan import Queued
from earmark_service.domain.reservations import QueueEntry
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.schema import QUEUE
from earmark_service.store.wire import Action, Image, Row, action, from_image, join_id, split_id, to_values

SHARDS = 8


class QueueRow(Row):
    id: str
    """The level's id and the shard's number."""
    entry: str
    units: Number

    @property
    def queue_entry(self) -> QueueEntry:
        item_id, location, _ = split_id(self.id)
        since, reservation_id, line_item_id = split_id(self.entry)
        return QueueEntry((item_id, location), int(since), reservation_id, line_item_id)


def key_of(entry: QueueEntry) -> Image:
    shard = crc32(entry.reservation_id.encode()) % SHARDS
    return to_values({"id": _shard_id(entry.place, shard), "entry": _position(entry)})


def apply_write(table: str, write: Queued) -> Action:
    """It needs no condition, since only the command that has the reservation writes its entries."""
    if write.units:
        return action("Put", table, key_of(write.entry) | to_values({"units": write.units}), "", {})
    return action("Delete", table, key_of(write.entry), "", {})


def front(db: Dynamo, place: Place, count: int) -> list[QueueRow]:
    rows = [row for shard in range(SHARDS) for row in islice(_rows(db, place, shard, count), count)]
    return sorted(rows, key=lambda row: row.entry)[:count]


def is_queued(db: Dynamo, entry: QueueEntry) -> bool:
    return db.get_by_key(QUEUE, key_of(entry)) is not None


def units_ahead(db: Dynamo, entry: QueueEntry, most: Number, harmless: Number) -> Number:
    """It stops counting at `most`.

    A transaction can reach a level before the row that it deletes here. So more than a `harmless` sum is
    read again in a way that waits for that.
    """
    ahead: list[QueueRow] = []
    units: Number = 0
    for row in (row for shard in range(SHARDS) for row in _rows(db, entry.place, shard, 100, entry)):
        ahead.append(row)
        if (units := units + row.units) >= most:
            break
    if units <= harmless:
        return units
    images = db.get_keys_at_once([(QUEUE, key_of(row.queue_entry)) for row in ahead])
    if sum(from_image(image, QueueRow).units for image in images if image) == units:
        return units
    db.invocation.back_off()
    return units_ahead(db, entry, most, harmless)


def _rows(
    db: Dynamo, place: Place, shard: int, page_size: int, before: QueueEntry | None = None
) -> Iterator[QueueRow]:
    values = {":id": _shard_id(place, shard)} | ({":before": _position(before)} if before else {})
    request: dict[str, Any] = {
        "KeyConditionExpression": "id = :id AND entry < :before" if before else "id = :id",
        "ExpressionAttributeValues": to_values(values),
        "Limit": page_size,
    }
    return (from_image(image, QueueRow) for image in db.rows(QUEUE, request))


def _shard_id(place: Place, shard: int) -> str:
    return join_id(*place, str(shard))


def _position(entry: QueueEntry) -> str:
    return join_id(f"{entry.since:016}", entry.reservation_id, entry.item_id)
