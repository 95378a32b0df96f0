"""Text, cells and numbers as people save them."""

import csv
import io
from decimal import Decimal

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from earmark.files.cells import marked, read_sku
from earmark.files.figures import Figures
from earmark.files.orders_file import read_orders_file
from earmark.files.remarks import BadFile, Unusable
from tests.files.samples import figures, read


@pytest.mark.parametrize(
    "text",
    [
        'sku,location,quantity\n"PEG, oak",york,4\n007,hull,0\n',
        "\ufeffSKU ; Location ; QTY\r\nPEG, oak ; york ; 4,00\r\n007;hull;0",
        "Item ID\tOn_Hand\tWarehouse\rPEG, oak\t4.0000\tyork\r'007\t0\thull\r",
        'sep=|\nqty|note|location|sku|\n4|"two\nlines"|york|PEG, oak|\n|||\n0||hull|="007"|\n',
        'Stock, "May"\nLocation,all\n\nsku, location, quantity\n"PEG, oak", york, 4e0\n  \n007, "hull", 0\n',
        'sku,location,qty\n"PEG, oak",york,4\n\nsku,location,qty\n007,hull,0\n',
        'Item,Units\nsku,location,qty\n"PEG, oak",york,4\n007,hull,0\n',
        'Item,SKU,Location,Quantity\nA peg,"PEG, oak",york,\N{FULLWIDTH DIGIT FOUR}\nA spy,007,hull,0\n',
    ],
)
def test_how_a_file_was_saved_makes_no_difference(text):
    assert figures(text) == ({"PEG, oak@york": 4, "007@hull": 0}, [])


def test_one_column_never_serves_two_roles():
    text = "sku,Warehouse\nPEG,3\n"
    assert figures(text, quantity_column="Warehouse") == ({"PEG": 3}, [])
    with pytest.raises(BadFile, match="both the sku and the location"):
        figures(text, quantity_column="Warehouse", location_column="sku")


def test_blanks_repeats_and_totals_are_skipped():
    file = read("sku,quantity\nPEG,3\nHOOK,\nPEG ,3\n'Sum,1\nTotal:,4\nTotal units,4\n,2\n")
    assert {item: each.on_hand for (item, _), each in file.entries.items()} == {"PEG": 3, "Sum": 1}
    assert (sorted(remark.line for remark in file.skipped), file.left_out) == ([3, 4, 6, 7, 8], [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("HOOK,Hook,10.5555,", "decimal places"),
        ("HOOK,Hook,n/a,", "not a number"),
        ("HOOK,Hook,5012345678900,", "beyond the limit"),
        ("S,Screws 3,5,200,", "more cells"),
        ("S,Screws 3,5,200,loose", "more cells"),
        ("5.01E+12,Hook,1,", "shortened"),
        ("5E+12,Hook,1,", "shortened"),
        ("A\x1bB,Hook,1,", "control"),
        ('PIZZA,"12" base,1,', "a quote"),
    ],
)
def test_a_bad_row_is_left_out_by_itself(row, cause):
    file = read(f"sku,name,quantity,note\nPEG,Peg,3,\n{row}\nNAIL,Nail,1,\n")
    assert [entry.line for entry in file.entries.values()] == [2, 4]
    [remark] = file.left_out
    assert remark.line == 3 and cause in remark.cause and remark.subject.isprintable()


def test_a_row_of_totals_that_has_summed_the_skus_is_no_item():
    assert figures("name,sku,qty\nTea,101,7\nBun,102,1\nTotal,203,8\n") == ({"101": 7, "102": 1}, [])


def test_a_shifted_row_is_left_out_even_alone_but_a_separator_may_end_every_row():
    assert figures("sku,name,quantity,note\nS,Screws 3,5,200,\n") == ({}, [2])
    assert figures("sku,quantity,note\nPEG,3,oak,\nHOOK,4,,\n") == ({"PEG": 3, "HOOK": 4}, [])
    assert figures("sku,quantity\nPEG,3,,\nHOOK,4\n") == ({"PEG": 3, "HOOK": 4}, [])


def test_a_blank_location_among_named_ones_needs_the_option():
    text = "location,sku,qty\nyork,PEG,1\n,HOOK,2\n"
    assert figures(text) == ({"PEG@york": 1}, [3])
    assert figures(text, location="hull") == ({"PEG@york": 1, "HOOK@hull": 2}, [])
    assert figures("location,sku,qty\n,HOOK,2\n") == ({"HOOK": 2}, [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("sku,qty,price\nPEG,1,3\n\nsku,price,qty\nHOOK,7,3\n", "Lines 1 and 4 are headers"),
        ("sku,qty\nPEG,1\n\nsku,location,qty\nHOOK,york,3\n", "Lines 1 and 4 are headers"),
        ("Order ID,sku,quantity\n1,PEG,2\n", "earmark orders import"),
        ("sku,qty\nPEG,\nHOOK,\n", "No row has both"),
        ("PEG,3\nHOOK,4\n", "Add a header"),
        ("sku,colour\nPEG,red\n", "name it with --quantity-column"),
        ("sku,qty,on hand\nPEG,3,4\n", "several quantity columns: `qty`, `on hand`"),
        ("sku,Stock,Counted\nPEG,5,3\n", "several quantity columns: `Stock`, `Counted`"),
        ("sku,qty,QTY\nPEG,5,3\n", "Rename all but one"),
        ('sku,qty\n"PEG,3\nHOOK,4\n', "line 2, a quote"),
        ("Name,Lineitem quantity,Lineitem sku\n#1,1,PEG\n", "orders import"),
        ("Handle,Variant SKU,Variant Grams\npeg,PEG,20\n", "Export the inventory"),
    ],
)
def test_an_unclear_file_is_refused_with_the_cause(text, cause):
    with pytest.raises(BadFile, match=cause):
        figures(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding):
    data = "Artikel;Bestand;Lager\nTür;3;Köln\n".encode(encoding)
    columns = {"sku_column": ["artikel"], "quantity_column": "bestand", "location_column": "lager"}
    with pytest.raises(BadFile, match="--encoding"):
        figures(data, **columns)
    assert figures(data, encoding=encoding, **columns) == ({"Tür@Köln": 3}, [])


@pytest.mark.parametrize(
    "cell", ["1200", "1200.000", "1,200.00", "1.200,00", "1\xa0200", "1'200", "1.200E+03"]
)
def test_a_clear_number_is_read_in_any_spelling(cell):
    assert Figures([cell]).read(cell) == 1200


@pytest.mark.parametrize(
    "cell", ["1,200", "12.000", "1.23E+05", "1e999", "1000000001", "NaN", "1_0", "1,2,3", "10²", "3 pcs"]
)
def test_no_number_is_rounded_or_guessed(cell):
    with pytest.raises(Unusable):
        Figures([cell, "5"]).read(cell)


@pytest.mark.parametrize(
    ("others", "meaning"),
    [
        (["0.000"], Decimal("1.25")),
        (["1,200,000"], Decimal("1.25")),
        (["4,5"], 1250),
        (["1.200.000"], 1250),
        (["4,5", "4.5"], None),
        (["1,200"], None),
    ],
)
def test_a_column_has_one_style_of_number(others, meaning):
    rows = "".join(f"ITEM-{n};{cell}\n" for n, cell in enumerate(others))
    assert figures(f"sku;qty\nPEG;1.250\n{rows}")[0].get("PEG") == meaning


@pytest.mark.parametrize(
    "name",
    [
        "=1+1",
        "+1",
        "-A1",
        "@x",
        "'x",
        "007",
        "1E5",
        "3-4",
        "MAR1",
        "1-Dec",
        "TRUE",
        "501234567890",
        "Total york",
    ],
)
def test_what_a_spreadsheet_would_change_is_marked_as_text(name):
    assert marked(name) == f"'{name}"


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("'=\"+-.,; 015Ee\\é", min_size=1, max_size=12))
def test_any_name_reads_back_from_its_cell(text):
    assume(text.strip())
    name, file = text.strip(), io.StringIO()
    csv.writer(file).writerow([marked(name)])
    [[cell]] = csv.reader(file.getvalue().splitlines())
    assert read_sku([cell]) == name


def test_a_sale_is_an_order_whose_quantities_are_all_positive(saved):
    file = read_orders_file(saved("Order ID;SKU;Qty\n#1;PEG;2\nB;PEG;1\n#1;PEG;3\nB;HOOK;-1\nTotal;;5\n"))
    assert file.sales == {"#1": [("PEG", 2), ("PEG", 3)]}


def test_an_online_retail_invoice_with_a_letter_is_no_sale(saved):
    file = read_orders_file(saved("InvoiceNo,StockCode,Quantity\n900001,PEG,2\nA900002,B,1\n"))
    assert file.sales == {"900001": [("PEG", 2)]}
