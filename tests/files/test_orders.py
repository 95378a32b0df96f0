"""`earmark orders import`, and moving in with it."""

import json

import pytest

from earmark.files.orders_file import read_orders_file
from tests.service.scenes import configure

STOCK = (
    "Handle,SKU,Location,Unavailable,Committed,Available,On hand\n"
    + "pin,PIN,York,0,1,0,1\nurn,URN,York,3,0,2,5\n"
)
HEADER = (
    "Name,Financial Status,Fulfillment Status,Created at,Lineitem quantity,Lineitem sku,"
    "Lineitem fulfillment status,Cancelled at,Location\n"
)
ORDERS = HEADER + (
    "#14,paid,unfulfilled,2026-05-04 09:00:00 +0100,1,PIN,pending,,Till\n"
    "#13,paid,fulfilled,2026-05-03 09:00:00 +0100,1,URN,fulfilled,,\n"
    "#12,paid,unfulfilled,2026-05-02 09:00:00 +0100,5,URN,pending,2026-05-02 10:00:00 +0100,\n"
    "#12,,,2026-05-02 09:00:00 +0100,1,PIN,pending,,\n"
    "#11,paid,partial,2026-05-01 09:00:00 +0100,1,PIN,pending,,\n"
    "#11,,,2026-05-01 09:00:00 +0100,2,URN,pending,,\n"
    "#11,,,2026-05-01 09:00:00 +0100,7,URN,fulfilled,,\n"
    "#11,,,2026-05-01 09:00:00 +0100,1,,pending,,\n"
)


def test_a_shop_moves_in_and_either_file_can_be_imported_again(earmark, shop, saved):
    stock, orders = saved(STOCK), saved(ORDERS, name="orders.csv")
    earmark("stock", "import", stock)
    assert "2 to record" in earmark("orders", "import", orders, "--dry-run").stdout
    assert shop.figures("PIN", "York") == (1, 0, 0)
    for summary in "2 recorded (1 waiting for stock), 0 already", "0 recorded, 2 already":
        assert summary in earmark("orders", "import", orders, "--location", "York").stdout
        earmark("stock", "import", stock)
        assert [shop.figures(item, "York") for item in ("PIN", "URN")] == [(1, 2, -1), (5, 2, 0)]
    first, last = (shop.get(f"/reservations/{id}").body for id in ("11", "14"))
    assert (first["reference"], first["status"], last["status"]) == ("#11", "confirmed", "confirmed")
    assert [line["waiting"] for line in first["lines"] + last["lines"]] == [0, 0, 1]
    assert shop.act("11", "fulfill").status == shop.act("14", "cancel").status == 200
    earmark("stock", "import", stock)
    assert [shop.figures(item, "York") for item in ("PIN", "URN")] == [(0, 0, 0), (3, 0, 0)]


def test_over_several_locations_an_order_takes_the_units_that_were_committed(earmark, shop, saved):
    earmark("stock", "import", saved(f"{STOCK}pin,PIN,Hull,0,0,5,5\n"))
    orders = saved("order,sku,quantity\n1,PIN,1\n")
    earmark("orders", "import", orders, "--location", "Hull", "--location", "York")
    assert [shop.figures("PIN", at) for at in ("York", "Hull")] == [(1, 1, 0), (5, 0, 5)]


def test_a_replay_leaves_out_only_the_cancelled_order():
    sales = read_orders_file(ORDERS.encode()).sales
    assert sales == {"#14": [("PIN", 1)], "#13": [("URN", 1)], "#11": [("PIN", 1), ("URN", 2), ("URN", 7)]}


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_deducted_orders_put_their_units_back_once(earmark, front, shop, saved, is_interrupted):
    shop.count({"PEG": 4, "CUP": 0})
    configure(shop, "SET", parts=[{"itemId": "PEG", "quantity": 2}])
    configure(shop, "CARD", tracked=False)
    path = saved("order,sku,quantity\nA,PEG,1\nA,CARD,1\nB,SET,2\nB,CUP,1\n")
    if is_interrupted:
        front.around = lambda path, body, send: None if path == "/orders" and '"B"' in body else send()
        earmark("orders", "import", path, "--deducted", code=5)
        assert shop.figures("PEG") == (9, 1, 4)
        front.around = lambda path, body, send: send()
    for _ in range(2):
        earmark("orders", "import", path, "--deducted")
        assert (shop.figures("PEG"), shop.figures("CUP")) == ((9, 5, 4), (1, 1, 0))


def test_an_order_that_cannot_be_recorded_whole_is_left_out(earmark, shop, saved):
    shop.count({"PEG": 9, ("JAR", "hull"): 9})
    shop.reserve("6", {"PEG": 1})
    causes = {
        "#1,,,,1,PEG,,,\n#1,,,,x,PEG,,,": "not a number",
        "#2,,,,1,PEG,,,\n#2,,,,1,GHOST,,,": "never been counted",
        "#3,,,,1,JAR,,,": "--location",
        "#4,,,,0.5,PEG,,,": "decimal places",
        "#5,,,,3,PEG,partial,,": "partly shipped",
        "#6,,,,1,PEG,,,": "--prefix",
    }
    path = saved(HEADER + "\n".join([*causes, "Web 7/é,,,,2,PEG,,,"]))
    earmark("orders", "import", path, "--strict", code=2)
    assert shop.figures("PEG") == (9, 1, 8)
    report = json.loads(earmark("orders", "import", path, "--json", code=6).stdout)
    assert all(cause in each["cause"] for cause, each in zip(causes.values(), report["leftOut"], strict=True))
    assert [each["reference"] for each in report["recorded"]] == ["Web 7/é"]
    assert shop.figures("PEG") == (9, 3, 6)
    earmark("orders", "import", saved(f"{HEADER}#6,,,,1,PEG,,,"), "--prefix", "old-")
    assert shop.get("/reservations/old-6").body["reference"] == "#6"


def test_amazons_orders_are_what_is_still_to_ship(earmark, shop, saved):
    shop.count({"PEG": 9})
    header = "order-id\tsku\tquantity-purchased\tquantity-shipped\tquantity-to-ship\n"
    earmark("orders", "import", saved(f"{header}111-222\tPEG\t5\t3\t2\n"))
    assert shop.figures("PEG") == (9, 2, 7)


def test_an_order_is_not_recorded_again_under_another_id(earmark, shop, saved):
    shop.count({"PEG": 9})
    shop.reserve("2", {"PEG": 1})
    shop.reserve("basket", {"PEG": 1}, reference="#3")
    path = saved("order,sku,qty\n#1,PEG,1\n#2,PEG,1\n#3,PEG,1\n")
    assert "--prefix" in earmark("orders", "import", path, code=6).stderr
    result = earmark("orders", "import", path, "--prefix", "old-")
    assert "#1 has the id `1`" in result.stderr and "#3 has the id `basket`" in result.stderr
    assert shop.figures("PEG") == (9, 4, 5)


def test_another_shops_order_of_the_same_number_is_not_taken_as_recorded(earmark, shop, saved):
    shop.count({"PEG": 9, "JAR": 9})
    earmark("orders", "import", saved("order,sku,qty\n#1,PEG,1\n"))
    path = saved("order,sku,qty\n#1,JAR,1\n")
    earmark("orders", "import", path, code=6)
    earmark("orders", "import", path, "--prefix", "eu-")
    assert shop.figures("JAR") == (9, 1, 8)


def test_a_plain_file_records_only_what_is_surely_still_to_ship(earmark, shop, saved):
    shop.count({"PEG": 9})
    rows = [
        "Order ID,SKU,Qty,Order status,Fulfillment status,Date shipped,Qty shipped,Date",
        "late,PEG,1,wc-processing,Unfulfilled,,0,2026-05-02",
        "early,PEG,1,,,,,2026-05-01",
        *("a,PEG,1,wc-completed,,,1", "b,PEG,1,,Fulfilled", "c,PEG,1,,,05/01/26", "d,PEG,1,wc-cancelled"),
        *("e,PEG,2,Partially shipped", "f,PEG,2,,,,1", "merged,PEG,1", ",PEG,1"),
    ]
    report = json.loads(earmark("orders", "import", saved("\n".join(rows)), "--json", code=6).stdout)
    assert [each["id"] for each in report["recorded"]] == ["early", "late"]
    assert [each["subject"] for each in report["leftOut"]] == ["e", "f", "merged", "PEG"]
