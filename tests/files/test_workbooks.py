import io
import time
import zipfile
from decimal import Decimal

import pytest

from earmark.files.remarks import BadFile, NeedsOptions
from earmark.files.workbook import MAX_UNPACKED_BYTES
from tests.files.samples import figures, ods, xlsx, zipped

HEADER = ["sku", "quantity"]


@pytest.mark.parametrize("workbook", [xlsx, ods])
def test_a_workbooks_numbers_mean_what_they_show(workbook):
    rows = [
        ["Stocktake"],
        HEADER,
        [5012345678900, 4],
        ["TEA", 1.125],
        ["OIL", 0.1 + 0.2, "a note"],
        ["X", "#N/A"],
    ]
    levels = {"5012345678900": 4, "TEA": Decimal("1.125"), "OIL": Decimal("0.3")}
    assert figures(workbook(Notes=[["Counted by", "Ana"]], Empty=[], Stock=rows)) == (levels, [6])


def test_of_two_sheets_of_stock_one_must_be_named():
    data = xlsx(York=[HEADER, ["PEG", 1]], Hull=[HEADER, ["PEG", 2]])
    with pytest.raises(NeedsOptions, match="`York`, `Hull`"):
        figures(data)
    with pytest.raises(BadFile, match="No sheet is called `Bath`"):
        figures(data, sheet="Bath")
    assert figures(data, sheet="Hull") == ({"PEG": 2}, [])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"stock.csv": "sku,qty\nPEG,1\n"}), "unpack it first"),
        (xlsx(Stock=[HEADER])[:200], "not an .xlsx or .ods workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an .xls workbook"),
    ],
    ids=["archive", "cut short", "xls"],
)
def test_what_is_no_workbook_is_refused_with_the_cause(data, cause):
    with pytest.raises(BadFile, match=cause):
        figures(data)


def test_a_workbook_that_unpacks_past_the_limit_is_refused_quickly():
    data = zipped({"xl/worksheets/sheet1.xml": bytes(MAX_UNPACKED_BYTES + 1)})
    began = time.process_time()
    with pytest.raises(BadFile, match="the limit is 100 MB"):
        figures(data)
    assert time.process_time() - began < 0.1


def ods_row(column, cell):
    gap = '<table:table-row table:number-rows-repeated="999997"><table:table-cell/></table:table-row>'
    before = f'<table:table-cell table:number-columns-repeated="{column - 1}"/>'
    return f"{gap}<table:table-row>{before}{cell}</table:table-row>"


@pytest.mark.parametrize(
    ("workbook", "row", "reach"),
    [
        (xlsx, '<row r="1000000"><c r="Z1000000"><v>1</v></c></row>', "row 1,000,000 and column 26"),
        (xlsx, '<row r="900"><c r="XFD900" s="1"><v>1</v></c></row>', "row 900 and column 16,384"),
        (xlsx, '<row r="1000000"><c r="Z1000000" s="1"/></row>', None),
        (
            ods,
            ods_row(26, '<table:table-cell office:value-type="float" office:value="1"/>'),
            "row 1,000,000 and column 26",
        ),
        (ods, ods_row(26, '<table:table-cell table:style-name="bold"/>'), None),
    ],
    ids=["far down", "far right", "only formatted", "ods", "ods, only formatted"],
)
def test_a_stray_value_far_from_the_rest_is_refused_before_it_costs_memory(workbook, row, reach):
    end = "</sheetData>" if workbook is xlsx else "</table:table>"
    with zipfile.ZipFile(io.BytesIO(workbook(Stock=[HEADER, ["PEG", 1]]))) as book:
        data = zipped({name: book.read(name).decode().replace(end, row + end) for name in book.namelist()})
    if reach is None:
        assert figures(data) == ({"PEG": 1}, [])
    else:
        with pytest.raises(BadFile, match=reach):
            figures(data)
