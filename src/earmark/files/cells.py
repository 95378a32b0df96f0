"""Names, as spreadsheets write and read them."""

import re
import unicodedata

from earmark.files.remarks import Skip, Unusable, quoted
from earmark_service.api.fields import clean_location, clean_name

TEXT_MARK = "'"

_PUNCTUATION = re.compile(r"[\W_]+")
_TOTAL = re.compile(r"\W*(sum|(grand|sub)?[\W_]*totals?[\W_]*(items|units|stock|quantity|qty)?)\W*", re.I)
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_SHORTENED = re.compile(r"\d([.,]\d+)?E\+\d\d", re.IGNORECASE)
_SURVIVES_AS_A_NUMBER = re.compile(r"[1-9][0-9]{0,10}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_READ_AS_A_VALUE = re.compile(
    rf"\W.*|true|false|(?=.*\d)([\W\de]|[ap]m|{_MONTH}\b|{_MONTH}\d)+", re.IGNORECASE
)
_DECIMAL = re.compile(r"([0-9]+)(?:[.,]([0-9]+))?")
_IN_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:[,\s][0-9]{3})+")
_SUSPECTS = {
    r"#(?:N/A|NV|[A-Z/0]+[!?])|NaN|NULL": "a spreadsheet's error",
    r"[0-9]+[.,]0+": "a number with decimals added",
    rf"\d\d?-{_MONTH}(?:-\d\d)?|\d\d?/\d\d?/\d{{4}}|\d{{4}}-[01]\d-[0-3]\d(?: [\d:]+)?": "a date",
    r"(?:grand |sub-?)?total:? .*|.* (?:sub-?)?total:?": "a row of totals",
}
_SUSPECT = re.compile("|".join(f"({pattern})" for pattern in _SUSPECTS), re.IGNORECASE)


def loosely(text: str) -> str:
    """What is left of a heading or keyword without its letter case, spaces and punctuation."""
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", text).casefold()) or text


def is_marked(cell: str) -> bool:
    """Whether it is written `'007` or `="007"`, which keeps a spreadsheet from changing it."""
    return cell.startswith((TEXT_MARK, '="'))


def unmarked(cell: str) -> str:
    if not is_marked(cell):
        return cell
    formula = _TEXT_FORMULA.fullmatch(cell)
    return (formula[1] if formula else cell.removeprefix(TEXT_MARK)).strip()


def marked(name: str) -> str:
    """The cell that a spreadsheet neither runs nor turns into a number or date, and that reads back."""
    changes = _READ_AS_A_VALUE.fullmatch(name) and not _SURVIVES_AS_A_NUMBER.fullmatch(name)
    return TEXT_MARK + name if changes or is_total(name) or suspicion(name) else name


def is_total(cell: str) -> bool:
    return _TOTAL.fullmatch(cell) is not None and not is_marked(cell)


def suspicion(item_id: str) -> str | None:
    """What a SKU looks like, if that is more likely than a new item."""
    found = _SUSPECT.fullmatch(item_id)
    return list(_SUSPECTS.values())[found.lastindex - 1] if found and found.lastindex else None


def likeness(item_id: str) -> str:
    """The same for SKUs that differ only in letter case, or in what a spreadsheet does to numbers."""
    if _IN_THOUSANDS.fullmatch(item_id):
        item_id = _PUNCTUATION.sub("", item_id)
    if number := _DECIMAL.fullmatch(item_id):
        return f"{number[1].lstrip('0')}.{(number[2] or '').rstrip('0')}"
    return item_id.casefold()


def read_sku(cells: list[str]) -> str:
    """The item that a row's SKU names, or that its cells name when joined by hyphens."""
    cell = cells[0] if len(cells) == 1 else TEXT_MARK + "-".join(filter(None, map(unmarked, cells)))
    if not unmarked(cell):
        raise Skip("", "no SKU")
    if is_total(cell):
        raise Skip(quoted(cell), "taken for a row of totals; if it is an item, write it with a leading '")
    return read_code(cell, "SKU")


def read_code(cell: str, role: str) -> str:
    if _SHORTENED.fullmatch(cell):
        raise Unusable(quoted(cell), f"a spreadsheet has shortened the {role}; format the column as text")
    try:
        return clean_name(unmarked(cell), role)
    except ValueError as error:
        raise Unusable(quoted(cell), str(error)) from None


def read_location(cell: str) -> str:
    try:
        return clean_location(unmarked(cell))
    except ValueError as error:
        raise Unusable(quoted(cell), str(error)) from None
