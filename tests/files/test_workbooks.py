import time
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
