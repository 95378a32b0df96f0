"""Checking Lists against the other tables, and rebuilding it from them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from earmark_service.admin.reader import ROWS_A_QUERY, Reader
from earmark_service.admin.report import Drift
from earmark_service.api.batching import batches
from earmark_service.reporting.lists import prune, unwanted
from earmark_service.store import assembly_rows, change_rows, claim_rows, level_rows, list_rows, listings
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.list_rows import FIRST, Listing, Tagged
from earmark_service.store.pieces import CartChange, KeyOutcome
from earmark_service.store.schema import CART, CLAIMS, ITEMS, LEDGER, LISTS, Table
from earmark_service.store.wire import Image

_ROWS_AT_ONCE = 500


class Sources:
    """What should be listed, by the rows that a reader has been shown."""

    def __init__(self, db: Dynamo) -> None:
        self._db = db
        self._of_rows: dict[tuple[Table, str], set[Listing]] = {}
        self._times: dict[str, int] = {}
        self._outcomes: dict[str, KeyOutcome] = {}
        self._carts: dict[str, CartChange] = {}
        self._reported: set[str] = set()

    def see(self, table: Table, image: Image) -> None:
        row_id = image["id"]["S"]
        if table in (ITEMS, CART):
            self._of_rows[table, row_id] = listings.of_row(table, image) or set()
        elif table is CLAIMS and claim_rows.is_item(row_id):
            self._of_rows[table, row_id] = {listings.of_item(claim_rows.claim_key(row_id)[1])}
        elif table is LEDGER and (transaction_id := assembly_rows.transaction_of(row_id)):
            with suppress(*listings.BAD_ROW):
                self._see_command(transaction_id, image)

    @property
    def wanted(self) -> set[Listing]:
        found = {listings.in_activity(self._db, *each) for each in self._times.items()}
        for each in self._reported & self._outcomes.keys():
            cart = self._carts.get(each, CartChange())
            found.update(listings.of_command(self._db, each, self._outcomes[each], cart))
        return found.union(*self._of_rows.values())

    def _see_command(self, transaction_id: str, image: Image) -> None:
        if assembly_rows.is_step(image) and assembly_rows.is_done(image):
            self._reported.add(transaction_id)
        if at := assembly_rows.ended_at(image):
            self._times[transaction_id] = at
        for _, content, _ in assembly_rows.pieces_in(image):
            if isinstance(content, KeyOutcome):
                self._outcomes[transaction_id] = replace(content, answer=None)
                self._times[transaction_id] = content.at
            elif isinstance(content, CartChange):
                self._carts[transaction_id] = content


def list_drifts(reader: Reader, sources: Sources, wait_seconds: float) -> Iterator[Drift]:
    """`sources` has seen every table. What the streams may yet bring gets `wait_seconds` to arrive."""
    db, rows = reader.db, _scan(reader)
    missing, stale = _differences(db, sources, rows)

    def look_again() -> None:
        suspects = missing | stale
        is_few = len(suspects) * ROWS_A_QUERY <= len(rows)
        found = list_rows.rows_of(db, suspects) if is_few else _scan(reader)
        listed, gone = {row.listing for row in found}, unwanted(db, suspects)
        missing.difference_update(listed, gone)
        stale.intersection_update(listed, gone)

    look_again()  # the tables were scanned at different times
    for _ in reader.pauses(wait_seconds, lambda: bool(missing or stale)):
        look_again()
    if faults := [*_counted(missing, "missing from"), *_counted(stale, "left over in")]:
        yield Drift("lists", "; ".join(faults))


def repair_lists(db: Dynamo, _: Drift) -> bool:
    rebuild(Reader(db))
    return True


def rebuild(reader: Reader) -> None:
    """It writes as the stream consumer does, so the two can run together. Mirrors then read every level."""
    db, sources = reader.db, Sources(reader.db)
    for table in ITEMS, CART, CLAIMS, LEDGER:
        for image in reader.rows(table):
            sources.see(table, image)
    rows = _scan(reader)
    missing, stale = _differences(db, sources, rows)
    for some in batches([Tagged(listing, FIRST) for listing in missing], _ROWS_AT_ONCE):
        list_rows.put(db, some)
        prune(db, some)
    for some in batches([row for row in rows if row.listing in stale], _ROWS_AT_ONCE):
        prune(db, some)
    levels = {each.source for each in sources.wanted | stale if listings.source_table(each) is ITEMS}
    change_rows.announce(db, map(level_rows.place_of, levels))


def _scan(reader: Reader) -> list[Tagged]:
    rows = []
    for image in reader.rows(LISTS):
        if not change_rows.is_change(image["id"]["S"]):
            with reader.skipping_unreadable(LISTS, f"{image['id']['S']} {image['entry']['S']}"):
                rows.append(list_rows.tagged(image))
    return rows


def _differences(db: Dynamo, sources: Sources, rows: list[Tagged]) -> tuple[set[Listing], set[Listing]]:
    """What is missing, and what is left over. A row near its purge may go before or after its source."""
    wanted, listed = sources.wanted, {row.listing for row in rows}
    soon = db.invocation.purge_time(1) or 0
    differing = {each for each in wanted ^ listed if each.purge_at is None or each.purge_at > soon}
    return differing & wanted, {each for each in differing & listed if listings.source_table(each)}


def _counted(found: set[Listing], fault: str) -> Iterator[str]:
    for name, count in sorted(Counter(each.name.partition("#")[0] for each in found).items()):
        yield f"{count:,} {fault} {name}"
