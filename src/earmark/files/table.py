"""A CSV file or a workbook's sheet as people save it: a header somewhere near the top, and rows below."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from earmark.files.cells import loosely
from earmark.files.remarks import BadFile, NeedsOptions, quoted

Source = Path | bytes
Headings = Collection[str]
"""Those that a column goes by, each as `loosely` leaves it."""

DEFAULT_ENCODING = "utf-8-sig"

_SEPARATORS = ",;\t|"
_HEAD_LINES = 100  # how far down the header may be
_MAX_CELL_CHARS = 10_000_000  # a product's description can outgrow the csv module's default
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SHIFTED = "more cells than the header has; put quotes around a value that holds the separator"
_BAD_QUOTE = "a quote is not closed where its cell ends"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a file. Each field is the command line's option of that name."""

    encoding: str = DEFAULT_ENCODING
    sheet: str | None = None
    sku_column: Sequence[str] = ()
    quantity_column: str | None = None
    location_column: str | None = None


class Record(NamedTuple):
    line: int
    cells: list[str]
    fault: str | None = None


class Table:
    def __init__(
        self, header: Record, records: Iterator[Record], roles: Sequence[Headings], *, can_shift: bool
    ) -> None:
        """`records` are all the others, those above the header too."""
        self.line, self._as_written, self._can_shift = header.line, header.cells, can_shift
        self.header = [cell.strip() for cell in header.cells]
        while not self.header[-1]:
            self.header.pop()
        self.loose = [loosely(heading) for heading in self.header]
        body = self._body_of(records, roles[:2])
        self.samples = list(islice(body, _HEAD_LINES))
        self._body = chain(self.samples, body)

    def positions(self, headings: Headings) -> list[int]:
        return [position for position, heading in enumerate(self.loose) if heading in headings]

    def rows(self, positions: Sequence[int], needed: Collection[int]) -> Iterator[Record]:
        """Each row's cells at `positions`, trimmed. `needed` are those never blank. It can be read once."""
        headed, allowed = len(self.header), self._allowed_width(needed)
        for line, cells, fault in self._body:
            if len(cells) < headed:
                cells = cells + [""] * (headed - len(cells))
            elif self._can_shift and (len(cells) > allowed or "".join(cells[headed:]).strip()):
                fault = _SHIFTED
            yield Record(line, [cells[position].strip() for position in positions], fault)

    def _body_of(self, records: Iterator[Record], main_roles: Sequence[Headings]) -> Iterator[Record]:
        """A report repeats the header on each page. Under any other header, rows would be misread or lost."""
        item_headings = {self._as_written[position] for position in self.positions(main_roles[0])}
        for record in records:
            if record.line == self.line - 1:  # even if it is a header, no row is under it
                continue
            is_above = record.line < self.line
            may_be_header = is_above or not item_headings.isdisjoint(record.cells)  # quick, for most rows
            if may_be_header and _roles_named(record, main_roles) == len(main_roles):
                if _loose_headings(record) != _loose_headings(Record(self.line, self.header)):
                    first, second = sorted((self.line, record.line))
                    raise BadFile(
                        f"Lines {first} and {second} are headers with different columns. "
                        "Give each table a file of its own."
                    )
            elif not is_above and record.cells != self._as_written:
                yield record

    def _allowed_width(self, needed: Collection[int]) -> float:
        """An empty cell past the header may be a row's blank last one, pushed along by a stray separator."""
        if len(self.header) - 1 in needed:
            return float("inf")
        widths = {len(record.cells) for record in self.samples}
        all_alike = len(self.samples) > 1 and len(widths) == 1  # then each row simply ends in a separator
        return max(len(self._as_written), *widths) if all_alike else len(self._as_written)


@contextmanager
def open_table(source: Source, reading: Reading, roles: Sequence[Headings]) -> Iterator[Table]:
    """The header is the first row that has a column for the most of `roles`."""
    csv.field_size_limit(_MAX_CELL_CHARS)
    with io.BufferedReader(io.BytesIO(source)) if isinstance(source, bytes) else source.open("rb") as file:
        start = file.peek(len(_ZIP))
        if start.startswith(_OLD_WORKBOOK):
            raise BadFile("The file is an .xls workbook, or has a password. Save it as plain .xlsx or CSV.")
        if start.startswith(_ZIP):
            from earmark.files.workbook import read_sheets

            yield _best_sheet(read_sheets(file, reading.sheet), roles)
            return
        try:
            text = io.TextIOWrapper(file, encoding=reading.encoding, newline="")
        except LookupError:
            raise BadFile(f"There is no text encoding called {quoted(reading.encoding)}.") from None
        try:
            yield _from_text(text, roles)
        except UnicodeError:
            raise BadFile(
                f"The file is not {reading.encoding.removesuffix('-sig')} text. Save it as CSV UTF-8, "
                "or give its encoding, as in --encoding cp1252 or --encoding utf-16."
            ) from None


def _from_text(file: TextIO, roles: Sequence[Headings]) -> Table:
    head = list(islice(file, _HEAD_LINES))
    candidates = [
        (_rank(record, roles), separator, record)
        for separator in _SEPARATORS
        for record in _records(head, separator, strict=False)
    ]
    if not candidates:
        raise BadFile("The file is empty.")
    _, separator, header = max(candidates, key=lambda each: each[0])
    if any("\0" in cell for cell in header.cells):  # UTF-16 with no byte-order mark is valid UTF-8
        raise UnicodeError
    from_header = chain(head[header.line - 1 :], file)
    reader = csv.reader(from_header, delimiter=separator, skipinitialspace=True)
    next(reader)
    after = header.line - 1 + reader.line_num
    above = _records(head[: header.line - 1], separator, strict=False)
    below = _records(from_header, separator, strict=True, after=after)
    return Table(header, chain(above, below), roles, can_shift=True)


def _best_sheet(sheets: Iterable[tuple[str, Iterator[list[str]]]], roles: Sequence[Headings]) -> Table:
    tables, named = {}, {}
    for name, rows in sheets:
        records = (Record(line, cells) for line, cells in enumerate(rows, 1) if "".join(cells).strip())
        if head := list(islice(records, _HEAD_LINES)):
            header = max(head, key=lambda record: _rank(record, roles))
            named[name] = _roles_named(header, roles[:2])
            head.remove(header)
            tables[name] = header, chain(head, records)
    if not tables:
        raise BadFile("The file is empty.")
    first, *others = [name for name in tables if named[name] == max(named.values())]
    if others and named[first]:
        raise NeedsOptions(
            f"The sheets {', '.join(map(quoted, [first, *others]))} could each be meant. To read the first",
            {"sheet": first},
        )
    return Table(*tables[first], roles, can_shift=False)


def _rank(record: Record, roles: Sequence[Headings]) -> tuple[int, ...]:
    """A title has fewer cells than the header, and so has the header when cut at the wrong separator."""
    filled, named = sum(1 for cell in record.cells if cell.strip()), _roles_named(record, roles)
    return filled > 1, named, filled if named else 0, -record.line, filled


def _roles_named(record: Record, roles: Sequence[Headings]) -> int:
    cells = {loosely(cell) for cell in record.cells}
    return sum(not cells.isdisjoint(headings) for headings in roles)


def _loose_headings(record: Record) -> dict[int, str]:
    return {position: loosely(cell) for position, cell in enumerate(record.cells) if cell.strip()}


def _records(lines: Iterable[str], separator: str, *, strict: bool, after: int = 0) -> Iterator[Record]:
    """Those that hold anything."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    start = after + 1
    while True:
        try:
            for cells in reader:
                if any(map(str.strip, cells)):
                    yield Record(start, cells)
                start = after + reader.line_num + 1
            return
        except csv.Error as error:
            if after + reader.line_num > start:  # there is no telling which of the lines below were rows
                raise BadFile(f"On line {start}, {_BAD_QUOTE} ({error}).") from None
            yield Record(start, [], _BAD_QUOTE)
            start += 1
