"""Stock files: plain ones and those of Shopify, Magento and WooCommerce in, and a plain one out."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from earmark.files.cells import SKU, TEXT_MARK, is_total, read_number, read_sku, unmarked
from earmark.files.table import (
    DEFAULT_ENCODING,
    BadFile,
    Column,
    Remark,
    Row,
    Table,
    loosely,
    open_table,
    quoted,
)
from earmark_service.api.fields import DEFAULT_LOCATION, Place, clean_location
from earmark_service.api.numbers import Number

_QUANTITY = Column(
    "quantity",
    # A stocktake sheet has the book figure and the counted one. Neither may win over the other unasked.
    (
        *("quantity", "qty", "on hand", "on hand (current)", "quantity on hand", "qty on hand", "stock"),
        *("count", "counted", "physical count", "counted quantity", "counted qty", "new quantity", "new qty"),
    ),
    last_resort=("on hand (new)", "stock quantity", "stock level", "units"),
)
_NEW_QUANTITY = Column("quantity", ("on hand (new)",))
_LOCATION = Column(
    "location",
    ("location", "location name", "source code", "warehouse"),
    last_resort=("depot", "branch", "site", "store"),
)
_NOT_COUNTED = {"notstocked": "not stocked here", "parent": "stock is kept by the parent"}


class Entry(NamedTuple):
    """What one row says is on hand."""

    line: int
    item_id: str
    location: str
    on_hand: Number
    expected: Number | None = None
    location_is_marked: bool = False

    @property
    def place(self) -> Place:
        return self.item_id, self.location

    @property
    def name(self) -> str:
        return f"{self.item_id} @ {self.location}"


@dataclass
class StockFile:
    headings: dict[str, str]
    """The heading that each role was read from."""
    entries: dict[Place, Entry] = field(default_factory=dict)
    skipped: list[Remark] = field(default_factory=list)


class _Skip(Exception):
    """The row counts nothing."""


def read_stock_file(
    path: Path,
    *,
    encoding: str = DEFAULT_ENCODING,
    location: str = DEFAULT_LOCATION,
    sku_column: str | None = None,
    quantity_column: str | None = None,
    location_column: str | None = None,
) -> StockFile:
    """Every row, or `BadFile` naming all those at fault. `location` serves the rows that name none."""
    columns = SKU.named(sku_column), _QUANTITY.named(quantity_column), _LOCATION.named(location_column)
    with open_table(path, encoding, columns) as table:
        layout = _Layout(table, *columns, location)
        file, faults = StockFile(layout.headings), []
        for row in table:
            try:
                _add(layout.entry(row), file.entries)
            except _Skip as skip:
                file.skipped.append(Remark(row.line, str(skip)))
            except ValueError as error:
                faults.append(Remark(row.line, str(error)))
    if faults:
        raise BadFile("Nothing was imported, because of these rows:", faults)
    if file.skipped and not file.entries:
        raise BadFile("No row has both a SKU and a quantity:", file.skipped)
    return file


class _Layout:
    def __init__(self, table: Table, sku: Column, quantity: Column, location: Column, elsewhere: str) -> None:
        self._sku = table.require(sku)
        # Its columns are named after the shop's locations, which may be called `Warehouse` or `Stock`.
        is_wide = location is _LOCATION and table.has("Handle", "COO") and not table.has("Location")
        if is_wide and quantity is _QUANTITY:
            raise BadFile(
                "This is Shopify's layout with a column for each location. Those hold what is available, "
                "which leaves out units on open orders, and not what is on hand. Export all states instead."
            )
        self._quantity = table.require(quantity)
        self._new = (
            table.find(_NEW_QUANTITY) if table.has("on hand (current)") and quantity is _QUANTITY else None
        )
        self._location: int | None = None
        if location is not _LOCATION:
            self._location = table.require(location)
        elif not is_wide and self._quantity not in location.positions(table.header):
            self._location = table.find(location)
        self._elsewhere = elsewhere
        self._blank = (
            "stock is not tracked" if table.has("In stock?") else "no quantity, and a blank is not zero"
        )
        roles = {
            "sku": self._sku,
            "quantity": self._quantity,
            "new quantity": self._new,
            "location": self._location,
        }
        self.headings = table.headings(roles)

    def entry(self, row: Row) -> Entry:
        row.require_aligned()
        sku, location = row.cell(self._sku), row.cell(self._location)
        if not unmarked(sku):
            raise _Skip("no SKU")
        if is_total(sku):
            raise _Skip(f"{quoted(sku)} is taken for a row of totals; if it is an item, write '{sku}")
        item_id, current, new = read_sku(sku), row.cell(self._quantity), row.cell(self._new)
        if cause := _NOT_COUNTED.get(loosely(new or current)) if new or current else self._blank:
            raise _Skip(f"{item_id}: {cause}")
        on_hand = read_number(new or current)
        if on_hand < 0:
            raise ValueError(f"{item_id}: {on_hand:,} cannot be on hand; count it as 0 or leave it blank")
        expects = new and current and loosely(current) not in _NOT_COUNTED
        return Entry(
            row.line,
            item_id,
            clean_location(unmarked(location) or self._elsewhere),
            on_hand,
            read_number(current) if expects else None,
            location.startswith(TEXT_MARK),
        )


def _add(entry: Entry, entries: dict[Place, Entry]) -> None:
    first = entries.setdefault(entry.place, entry)
    if first.on_hand != entry.on_hand:
        raise ValueError(
            f"{entry.name} is {entry.on_hand:,} here, but {first.on_hand:,} on line {first.line}"
        )
    if first is not entry:
        raise _Skip(f"{entry.name} repeats line {first.line}")
