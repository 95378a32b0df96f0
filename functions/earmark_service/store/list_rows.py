"""How Lists stores sorted lists of the other tables' rows. Only the stream consumer keeps them up.

A row here only points at its source, and a reader checks the source. So a row too many does no harm.
Each list is divided among several partitions, so that no busy list is a hot key.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2s
from typing import Any, NamedTuple
from zlib import crc32

from earmark_service.store.dynamo import Dynamo
from earmark_service.store.schema import LISTS
from earmark_service.store.wire import Image, Row, from_image, to_image, to_values

SHARDS = 8
"""For most lists. A partition takes 1,000 writes a second. The numbers are part of the stored format."""
FIRST = ""
"""The tag of a listing that is known never to have been made before."""

# Every sale writes to these. Several keys can share a partition, so each must stay well under its limit.
_BUSIEST = ("transactions#*", "reservations#", "holders#")
_QUIETEST = ("about#", "unfound#", "removed#")
_BREAK = "\t"  # no name holds a control character, so it sorts before them all
_LAST = "\U0010ffff" * 2
_MOST_BYTES = 900  # of a sort key's 1,024, leaving room for a hash, a time and a tag
_ROWS_A_SEARCH = 25  # with usual names that is under 4 KB, so it costs what one row does


class Listing(NamedTuple):
    """One source's place in one list."""

    name: str
    order: str
    source: str
    purge_at: int | None = None


class Tagged(NamedTuple):
    """A row. Each time that a source joins a list it has a new tag, so no late delete can remove the row."""

    listing: Listing
    tag: str


class Span(NamedTuple):
    """A range of a list, by `order`."""

    low: str = _BREAK
    high: str = _LAST
    backwards: bool = False

    @classmethod
    def starting(cls, prefix: str) -> "Span":
        return cls(prefix or _BREAK, prefix + _LAST)

    def holds(self, entry: str) -> bool:
        return self.low <= entry <= self.high

    def after(self, order: str) -> "Span":
        return self._replace(high=order) if self.backwards else self._replace(low=order + _BREAK + _LAST)


class ListPage(NamedTuple):
    listings: list[Listing]
    reached: str | None
    """The `order` to go on after, unless the list has ended."""


class _ListRow(Row):
    id: str
    entry: str
    source: str
    purge_at: int | None = None


def order_of(*parts: str) -> str:
    """It sorts by each part in turn. The very longest names sort by their starts."""
    text = _BREAK.join(parts)
    if len(encoded := text.encode()) <= _MOST_BYTES:
        return text
    return encoded[:_MOST_BYTES].decode(errors="ignore") + blake2s(encoded, digest_size=8).hexdigest()


def put(db: Dynamo, rows: Iterable[Tagged]) -> None:
    images = [to_image(_ListRow(*_key(row), row.listing.source, row.listing.purge_at)) for row in rows]
    db.put_all(LISTS, images)


def delete(db: Dynamo, rows: Iterable[Tagged]) -> None:
    db.delete_all(LISTS, [to_values({"id": row_id, "entry": entry}) for row_id, entry in map(_key, rows)])


def tagged(image: Image) -> Tagged:
    row = from_image(image, _ListRow)
    order, _, ending = row.entry.rpartition(_BREAK)
    listing = Listing(row.id.rpartition("#")[0], order, row.source, row.purge_at)
    return Tagged(listing, ending.partition(".")[2])


def rows_of(db: Dynamo, listings: set[Listing]) -> list[Tagged]:
    """Their rows, under whatever tags. Those that are close together in a partition share a query."""
    spans: dict[str, list[Span]] = defaultdict(list)
    for listing in listings:
        spans[_partition(listing)].append(Span.starting(listing.order + _BREAK))
    images = (image for each in sorted(spans) for image in _search(db, each, sorted(spans[each])))
    return [row for row in map(tagged, images) if row.listing in listings]


def read_page(
    db: Dynamo, names: Sequence[str], span: Span, limit: int, also: Iterable[Listing] = ()
) -> ListPage:
    """The lists and `also`, merged, by one query of each partition. A source with two rows comes once."""
    if span.low > span.high:
        return ListPage([], None)
    request = {"Limit": rows_to_ask_for(limit, _shards(names[0])), "ScanIndexForward": not span.backwards}
    partitions = [f"{name}#{shard}" for name in names for shard in range(_shards(name))]
    pages = [db.page(LISTS, _query(partition, span) | request) for partition in partitions]
    found = {row.listing.order: row.listing for page in pages for row in map(tagged, page.rows)}
    found |= {each.order: each for each in also if span.holds(_key(Tagged(each, FIRST))[1])}
    # Nothing past the end of a partition's page is sure to be next.
    ends = {page.last_key["entry"]["S"].rpartition(_BREAK)[0] for page in pages if page.last_key}
    listings = [found[order] for order in sorted(found, reverse=span.backwards)]
    for count, listing in enumerate(listings, 1):
        if listing.order in ends or limit == count < len(listings):
            return ListPage(listings[:count], listing.order)
    return ListPage(listings, None)


def rows_to_ask_for(limit: int, shards: int) -> int:
    """How many rows to ask one partition for: well over its part of a page, so that few pages are short."""
    return min(limit + 1, 2 * limit // shards + 8)


def _search(db: Dynamo, partition: str, spans: list[Span]) -> Iterator[Image]:
    """The rows in these sorted spans. Each query starts in the first that is left, so long gaps go unread."""
    start = None
    while spans:
        db.invocation.made_progress()
        whole = Span(spans[0].low, max(span.high for span in spans))
        rows, last_key = db.page(LISTS, _query(partition, whole) | {"Limit": _ROWS_A_SEARCH}, start)
        yield from (row for row in rows if any(span.holds(row["entry"]["S"]) for span in spans))
        if last_key is None:
            return
        reached = last_key["entry"]["S"]
        spans = [span for span in spans if span.high > reached]
        start = last_key if spans and spans[0].holds(reached) else None


def _shards(name: str) -> int:
    return 4 * SHARDS if name.startswith(_BUSIEST) else 1 if name.startswith(_QUIETEST) else SHARDS


def _partition(listing: Listing) -> str:
    return f"{listing.name}#{crc32(listing.source.encode()) % _shards(listing.name)}"


def _key(row: Tagged) -> tuple[str, str]:
    listing = row.listing
    return _partition(listing), f"{listing.order}{_BREAK}{listing.purge_at or ''}.{row.tag}"


def _query(partition: str, span: Span) -> dict[str, Any]:
    return {
        "KeyConditionExpression": "id = :id AND entry BETWEEN :low AND :high",
        "ExpressionAttributeValues": to_values({":id": partition, ":low": span.low, ":high": span.high}),
    }
