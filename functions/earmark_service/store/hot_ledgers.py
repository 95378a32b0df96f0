"""How Ledger stores what a hot level's shares did. One partition would take only 1,000 entries a second.

Those entries are divided among partitions of their own, under the sort keys that they would have had. A
signpost in the level's own partition, just ahead of each spread, tells a reader to merge them in.
"""

import heapq
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from zlib import crc32

from earmark_service.api.fields import DAY, SECOND, Place
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.ledger_rows import BY_COMMAND, EntryRow, entry_order, history_id, newest_first
from earmark_service.store.list_rows import rows_to_ask_for
from earmark_service.store.schema import LEDGER
from earmark_service.store.wire import Image, Row, from_image, to_image, to_values

PARTITIONS = 32
"""It is part of the stored format."""

_SIGNPOST = "~"  # it sorts after any time


class Position(NamedTuple):
    """The last entry that has been read."""

    entry: str
    is_in_spread: bool

    @classmethod
    def of(cls, row: EntryRow) -> "Position":
        return cls(row.entry, row.share is not None or row.row_version is not None)


class _Signpost(Row):
    id: str
    entry: str
    purge_at: int | None = None


def partition(place: Place, transaction_id: str) -> str:
    return _partitions(place)[crc32(transaction_id.encode()) % PARTITIONS]


def queries(place: Place, limit: int, before: str | None = None) -> list[dict[str, Any]]:
    return [newest_first(each, limit, before) for each in _partitions(place)]


def is_signpost(image: Image) -> bool:
    return bool(image["entry"]["S"].endswith(f"#{_SIGNPOST}"))


def put_signposts(db: Dynamo, entries: Sequence[EntryRow]) -> None:
    """Before those entries are written. It looks first, or the signpost would be a hot key itself."""
    needed: dict[tuple[str, str], int | None] = {}
    for row in sorted((each for each in entries if each.is_apart), key=lambda each: each.at):
        needed[history_id(row.place), entry_order(row.version, BY_COMMAND, _SIGNPOST)] = row.purge_at
    keys = [(LEDGER, to_values({"id": row_id, "entry": entry})) for row_id, entry in needed]
    for _, image in db.get_by_keys(keys, consistent=False):
        found = from_image(image, _Signpost)
        if found.purge_at is None or found.purge_at >= (needed[found.id, found.entry] or 2**63):
            del needed[found.id, found.entry]
    rows = [_Signpost(*each, purge_at and purge_at + DAY // SECOND) for each, purge_at in needed.items()]
    db.put_all(LEDGER, [to_image(row) for row in rows])


def delete_apart(db: Dynamo, transaction_id: str, entries: Sequence[EntryRow]) -> None:
    """For a command whose entries go in their levels' own partitions, so that none is in two places."""
    of_shares = [row for row in entries if row.share is not None]
    keys = [{"id": partition(row.place, transaction_id), "entry": row.entry} for row in of_shares]
    db.delete_all(LEDGER, [to_values(key) for key in keys])


def read_entries(db: Dynamo, place: Place, after: Position | None, at_once: int) -> Iterator[EntryRow]:
    """A level's entries, newest first. The other partitions are read only once a spread is reached."""
    before = after.entry if after else None
    own = db.rows(LEDGER, newest_first(history_id(place), at_once, before))
    if not (after and after.is_in_spread):
        for image in own:
            if is_signpost(image):
                before = image["entry"]["S"]
                break
            yield from_image(image, EntryRow)
        else:
            return
    others = [db.rows(LEDGER, each) for each in queries(place, rows_to_ask_for(at_once, PARTITIONS), before)]
    merged = heapq.merge(own, *others, key=lambda image: image["entry"]["S"], reverse=True)
    yield from (from_image(image, EntryRow) for image in merged if not is_signpost(image))


def _partitions(place: Place) -> list[str]:
    level = history_id(place)
    return [f"{level}#{number}" for number in range(PARTITIONS)]
