"""Reservations, stock and the ledger, as a caller reads them."""

import pytest

from tests.service.scenes import adjust, pages
from tests.support.faults import after, aws_error, inject, raising


def listed(shop, **query):
    return [each["id"] for page in pages(shop, "/reservations", **query) for each in page["reservations"]]


def places(shop, **query):
    found = pages(shop, "/stock", **query)
    return [(level["itemId"], level["location"]) for page in found for level in page["levels"]]


def stock_up(shop, items):
    for start in range(0, len(items), 30):
        shop.count(dict.fromkeys(items[start : start + 30], 5))


@pytest.fixture
def orders(shop):
    shop.count({"MUG": 50, ("MUG", "york"): 5, "JUG": 50})
    for number in range(8):
        basket = {"MUG": 1} | ({"JUG": 1} if number % 4 == 0 else {})
        shop.reserve(f"r{number}", basket, customerId=("ann", "bob", None)[number % 3])
        if number % 2:
            shop.act(f"r{number}", "confirm")
    shop.drain()


def test_a_reservation_comes_with_its_stock_only_if_asked(shop, orders):
    plain = shop.get("/reservations/r0").body
    stock = shop.get("/stock", itemId=["MUG", "JUG"]).body["levels"]
    assert "stock" not in plain
    assert shop.get("/reservations/r0", include="stock").body == plain | {"stock": stock}
    assert shop.get("/reservations/none", include="stock").code == "not_found"


def test_a_reservation_and_its_stock_are_of_one_instant_through_conflicts_and_changes(shop):
    shop.count({"MUG": 5, "JUG": 5})
    shop.reserve("r", {"MUG": 1})
    body = {"lines": [{"itemId": "JUG", "quantity": 2}]}
    change = after(shop, lambda api: shop.post("/reservations/r", body, method="PATCH", api=api))
    inject(shop, [raising(aws_error("TransactionCanceledException")), change], "transact_get_items")
    reply = shop.get("/reservations/r", include="stock").body
    assert [(each["itemId"], each["reserved"]) for each in reply["lines"] + reply["stock"]] == [
        ("JUG", 2)
    ] * 2


def test_stock_is_included_for_up_to_99_lines(shop):
    items = [f"item-{number}" for number in range(100)]
    stock_up(shop, items)
    shop.reserve("r", dict.fromkeys(items[:99], 1))
    assert len(shop.get("/reservations/r", include="stock").body["stock"]) == 99
    shop.act("r", "change", dict.fromkeys(items, 1))
    assert shop.get("/reservations/r", include="stock").code == "too_large"
    assert len(places(shop, itemId=items)) == 100
    assert shop.get("/stock", itemId=[*items, "one more"]).code == "too_large"


@pytest.mark.parametrize(
    ("filters", "numbers"),
    [
        ({}, range(8)),
        ({"customerId": "ann"}, [0, 3, 6]),
        ({"status": "confirmed"}, [1, 3, 5, 7]),
        ({"itemId": "JUG"}, [0, 4]),
        ({"customerId": "bob", "status": "held", "itemId": "JUG"}, [4]),
        ({"customerId": "nobody"}, []),
        ({"status": "expired"}, []),
    ],
)
def test_the_list_has_each_match_once_at_any_page_size(shop, orders, filters, numbers):
    for limit in (1, 2, 3, 100):
        assert sorted(listed(shop, limit=limit, **filters)) == [f"r{number}" for number in numbers]
        assert len(shop.get("/reservations", limit=limit, **filters).body["reservations"]) <= limit


def test_a_customers_reservations_come_newest_first_and_a_new_one_disturbs_no_cursor(shop, orders):
    cursor = shop.get("/reservations", customerId="ann", limit=1).body["cursor"]
    shop.reserve("newer", {"MUG": 1}, customerId="ann")
    rest = shop.get("/reservations", customerId="ann", cursor=cursor).body
    assert ([each["id"] for each in rest["reservations"]], rest["cursor"]) == (["r3", "r0"], None)


def test_a_rare_filter_gives_short_pages_but_misses_nothing(shop):
    shop.count({"MUG": 5})
    shop.reserve("r", {"MUG": 1})
    [row] = shop.rows("Cart")
    for number in range(1100):
        copy = row | {"id": {"S": f"r{number}"}, "status": {"S": "held" if number % 500 else "expired"}}
        shop.dynamodb.put_item(TableName=shop.tables["CART_TABLE"], Item=copy)
    assert shop.get("/reservations", status="expired").body["cursor"] is not None
    assert sorted(listed(shop, status="expired")) == ["r0", "r1000", "r500"]


def test_named_items_come_in_the_order_asked_without_repeats_or_unknown_ones(shop, orders):
    asked = ["MUG", "NONE", "JUG", "MUG "]
    assert places(shop, itemId=asked) == [("MUG", "default"), ("JUG", "default")]
    assert places(shop, itemId=asked, location="york") == [("MUG", "york")]
    assert places(shop, itemId=asked, location="*") == [
        ("MUG", "default"),
        ("MUG", "york"),
        ("JUG", "default"),
    ]


@pytest.mark.parametrize("limit", [1, 2, 500])
def test_all_stock_is_read_a_page_at_a_time(shop, orders, limit):
    everything = [("JUG", "default"), ("MUG", "default"), ("MUG", "york")]
    assert sorted(places(shop, limit=limit)) == sorted(places(shop, limit=limit, location="*")) == everything
    assert places(shop, limit=limit, location="york") == [("MUG", "york")]
    assert len(shop.get("/stock", limit=limit, cursor="").body["levels"]) == min(limit, 3)


def test_the_ledger_is_paged_newest_first(shop):
    replies = [shop.count({"MUG": 1}), *(adjust(shop, {"MUG": delta}) for delta in (2, 3, 4, 5))]
    shop.drain()
    entries = [entry for page in pages(shop, "/ledger", itemId="MUG", limit=2) for entry in page["entries"]]
    assert [entry["transactionId"] for entry in entries] == [each.transaction_id for each in replies[::-1]]
    assert [entry["after"]["onHand"] for entry in entries] == [15, 10, 6, 3, 1]
    assert shop.get("/ledger", itemId="MUG", location="york").body == {"entries": [], "cursor": None}


def test_a_transaction_is_found_once_it_is_whole(shop):
    path = f"/transactions/{shop.count({'MUG': 1}).transaction_id}"
    assert shop.get(path).code == "not_found"
    [(_, detail)] = shop.drain()
    assert shop.get(path).body == detail


LISTS = [
    ("/stock", {}),
    ("/stock", {"location": "default"}),
    ("/reservations", {}),
    ("/reservations", {"customerId": "ann"}),
    ("/reservations", {"customerId": "bob"}),
    ("/reservations", {"status": "held"}),
    ("/ledger", {"itemId": "MUG"}),
    ("/ledger", {"itemId": "JUG"}),
]


def refuses(shop, path, query, cursor):
    reply = shop.get(path, **query, cursor=cursor)
    return (reply.status, reply.code) == (400, "invalid_request") and "`cursor`" in reply.body["detail"]


def test_a_cursor_is_good_only_for_its_own_query_and_for_a_day(shop, orders):
    cursors = [shop.get(path, **query, limit=1).body["cursor"] for path, query in LISTS]
    shop.restart()
    for own, cursor in zip(LISTS, cursors, strict=True):
        assert [each for each in LISTS if not refuses(shop, *each, cursor)] == [own]
    shop.clock.sleep(86_401)
    assert all(refuses(shop, *own, cursor) for own, cursor in zip(LISTS, cursors, strict=True))


def test_a_damaged_cursor_is_a_400(shop, orders):
    cursor = shop.get("/stock", limit=1).body["cursor"]
    damaged = ["é", "null", "e30", f"{cursor}A", f"{cursor} "]
    for at, letter in enumerate(cursor):
        damaged += [cursor[: at or 1], cursor[:at] + ("B" if letter == "A" else "A") + cursor[at + 1 :]]
    assert [each for each in damaged if not refuses(shop, "/stock", {}, each)] == []
