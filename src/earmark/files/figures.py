"""Numbers, as spreadsheets write and read them. None is rounded or guessed."""

import re
from collections.abc import Iterable
from decimal import Decimal

from earmark.files.cells import TEXT_MARK, is_marked, unmarked
from earmark.files.remarks import Unusable, quoted
from earmark_service.api.numbers import MAX_DECIMALS, MAX_UNITS, Number, decimal_places, plain

MAX_MARKED_UNITS = 1000 * MAX_UNITS  # adjustments can take a level past what one count can state

_FULL_WIDTH = 0xFEE0
# Minus, apostrophe, narrow and no-break spaces, and full-width marks and digits. NFKC would read 10² as 102.
_TO_ASCII = str.maketrans("\u2212\u2019\xa0\u2009\u202f", "-'   ") | {
    ord(each) + _FULL_WIDTH: ord(each) for each in ",-.0123456789"
}
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ ',.])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d+)?")
_FRACTION = re.compile(r"[+-]?\d+([.,])\d+")
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?(e[+-]?\d{1,3})?", re.IGNORECASE | re.ASCII)
_OTHER_MARK = {".": ",", ",": "."}
_PLAIN_DIGITS = 9


class Typed(str):
    """A workbook's number, whose point is a decimal point whatever the text around it does."""

    __slots__ = ()

    def strip(self, chars: str | None = None, /) -> str:
        return self  # it has no spaces, and `str` would drop its type


class Figures:
    """Reads a file's figures in their one style: `0.000` in any of `cells` settles what `7.000` means."""

    def __init__(self, cells: Iterable[str], usual_mark: str | None = None) -> None:
        unlike = {cell for cell in cells if not (cell.isdecimal() or isinstance(cell, Typed))}
        marks = {_decimal_mark(unmarked(cell).translate(_TO_ASCII)) for cell in unlike} - {None}
        self._decimal_mark = None if len(marks) > 1 else next(iter(marks), usual_mark)

    def read(self, cell: str, role: str = "quantity") -> Number:
        if len(cell) <= _PLAIN_DIGITS and cell.isdigit() and cell.isascii():
            return int(cell)
        try:
            return self._read(cell)
        except ValueError as error:
            raise Unusable(quoted(cell), f"the {role} {error}") from None

    def _read(self, cell: str) -> Number:
        text = unmarked(cell).translate(_TO_ASCII)
        decimal_mark = "." if isinstance(cell, Typed) else self._decimal_mark
        ambiguous = _AMBIGUOUS.fullmatch(text)
        if ambiguous and decimal_mark is None:
            raise ValueError("could be thousands or a decimal; write it as 1200 or 1.2000")
        if (grouped := _GROUPED.fullmatch(text)) and not (ambiguous and ambiguous[1] == decimal_mark):
            text = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
        parts = _NUMBER.fullmatch(text.replace(",", "."))
        if parts is None:
            raise ValueError("is not a number")
        number = Decimal(parts[0])
        if number.copy_abs() > (limit := MAX_MARKED_UNITS if is_marked(cell) else MAX_UNITS):
            raise ValueError(f"is beyond the limit of {limit:,}")
        if decimal_places(number) > MAX_DECIMALS:
            raise ValueError(f"has more than {MAX_DECIMALS} decimal places")
        if parts[1] and int(number.as_tuple().exponent) > 0:
            raise ValueError("may have been rounded; write it in full")
        return plain(number)


def written(number: Number) -> Number | str:
    """A further zero keeps 1.125 from being taken for thousands, and a mark a vast figure for a barcode."""
    if not -MAX_UNITS <= number <= MAX_UNITS:
        return f"{TEXT_MARK}{number}"
    return Decimal(f"{number}0") if _AMBIGUOUS.fullmatch(str(number)) else number


def _decimal_mark(text: str) -> str | None:
    """Which mark this figure shows to be the decimal one."""
    if _AMBIGUOUS.fullmatch(text):
        return None
    if grouped := _GROUPED.fullmatch(text):
        return grouped[3][0] if grouped[3] else _OTHER_MARK.get(grouped[2])
    return fraction[1] if (fraction := _FRACTION.fullmatch(text)) else None
