"""How far a sheet's values reach, told from its XML before the sheet is read.

The library that reads it holds every cell up to the last row and column, even the empty ones.
"""

import re
from collections.abc import Iterator

MAX_CELLS = 10_000_000

_LETTERS = 26
_XLSX_ROW = re.compile(rb'<c r="[A-Z]{1,3}(\d{1,9})"')
_ODS_TAG = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)(\s[^<>]*)?/?>")
_ODS_REPEATS = re.compile(rb'-repeated="(\d{1,9})"')


def oversized(xml: bytes) -> tuple[int, int] | None:
    """The row and column that a sheet in this part of a workbook reaches, if that is too many cells."""
    extents = _of_ods(xml) if b"<table:table" in xml else _of_xlsx(xml)
    return next(((rows, columns) for rows, columns in extents if rows * columns > MAX_CELLS), None)


def _of_xlsx(xml: bytes) -> Iterator[tuple[int, int]]:
    """Only a cell with a value has a closing tag. One that is merely formatted ends in `/>`."""
    if last := _XLSX_ROW.match(xml, xml.rfind(b"<c ", 0, xml.rfind(b"</c>") + 1)):
        rows = int(last[1])
        fewest_letters = 2 if rows * _LETTERS <= MAX_CELLS else 1  # most cells then need no looking at
        for letters in set(re.findall(rb'<c r="([A-Z]{%d,3})\d+"[^<>/]*>' % fewest_letters, xml)):
            yield rows, sum((each - ord("A") + 1) * _LETTERS**n for n, each in enumerate(letters[::-1]))


def _of_ods(xml: bytes) -> Iterator[tuple[int, int]]:
    row = column = widest = 0
    for tag in _ODS_TAG.finditer(xml):
        name, attributes = tag.groups(b"")
        times = int(repeats[1]) if (repeats := _ODS_REPEATS.search(attributes)) else 1
        if name == b"table":
            row = widest = 0
        elif name == b"table-row":
            row, column = row + times, 0
        else:
            column += times
            if b"value-type" in attributes:
                widest = max(widest, column)
                yield row, widest
