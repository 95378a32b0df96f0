"""Units in a pool are on hand, and only those who name the pool can take them."""

import pytest

from tests.service.scenes import (
    adjust,
    expect,
    faulted,
    held,
    level,
    meanwhile,
    offered,
    pool,
    receive,
    remove,
    ship,
    transfer,
)
from tests.support.faults import heat
from tests.support.shop import lines

pytestmark = pytest.mark.usefixtures("audited")


def count(shop, item, on_hand, **pools):
    return shop.post("/stock/counts", {"lines": [{"itemId": item, "onHand": on_hand, "pools": pools}]})


def test_a_damaged_return_is_not_resold(shop):
    shop.count({"MUG": 1})
    ship(shop, "r", {"MUG": 1})
    shop.act("r", "return", lines=[{"itemId": "MUG", "quantity": 1, "pool": "damaged"}])
    assert (shop.figures("MUG"), level(shop, "MUG")["pools"]) == ((1, 0, 0), {"damaged": 1})
    assert shop.reserve("again", {"MUG": 1}).code == "insufficient_stock"
    assert transfer(shop, "default", "york", {"MUG": 1}).code == "insufficient_stock"
    assert adjust(shop, {"MUG": -1}).code == "insufficient_stock"
    assert remove(shop, "MUG").code == "not_empty"
    shop.post("/stock/adjustments", {"lines": [{"itemId": "MUG", "delta": -1, "pool": "damaged"}]})
    assert (shop.figures("MUG"), level(shop, "MUG")["pools"]) == ((0, 0, 0), {})


def test_a_count_leaves_a_channels_units_set_aside(shop):
    shop.count({"MUG": 25})
    pool(shop, "MUG", 10, toPool="marketplace")
    assert shop.count({"MUG": 25}).body["lines"][0]["result"] == "unchanged"
    assert shop.figures("MUG") == (25, 0, 15)


def test_a_count_sets_the_pools_that_it_names_even_above_what_is_on_hand(shop):
    count(shop, "MUG", 5, damaged=1, returns=2)
    assert count(shop, "MUG", 5, damaged=6).body["lines"][0]["result"] == "applied"
    assert (shop.figures("MUG"), level(shop, "MUG")["pools"]) == ((5, 0, -3), {"damaged": 6, "returns": 2})
    count(shop, "MUG", 5, damaged=0)
    assert level(shop, "MUG")["pools"] == {"returns": 2}


def test_neither_the_shelf_nor_a_pool_gives_more_than_it_has(shop):
    count(shop, "MUG", 5, inspection=2)
    short = "insufficient_stock"
    assert faulted(pool(shop, "MUG", 4, toPool="damaged")) == (short, [("MUG", "default", 4, 3)])
    assert faulted(pool(shop, "MUG", 3, fromPool="inspection")) == (short, [("MUG", "default", 3, 2)])
    pool(shop, "MUG", 2, fromPool="inspection", toPool="damaged")
    assert (shop.figures("MUG"), level(shop, "MUG")["pools"]) == ((5, 0, 3), {"damaged": 2})


@pytest.mark.parametrize("races", [False, True])
def test_the_last_unit_cannot_ship_once_it_is_found_broken(shop, races):
    shop.count({"MUG": 1})
    shop.reserve("r", {"MUG": 1})
    if races:
        meanwhile(shop, lambda: pool(shop, "MUG", 1, toPool="damaged"))
    else:
        pool(shop, "MUG", 1, toPool="damaged")
    assert shop.act("r", "fulfill").code == "insufficient_stock"
    assert (shop.figures("MUG"), level(shop, "MUG")["waiting"]) == ((1, 1, -1), 1)


def test_a_pools_reservation_takes_from_it_and_gives_back_to_it(shop):
    count(shop, "MUG", 10, ebay=4)
    assert offered(shop, "MUG", pool="ebay") == 4
    assert faulted(shop.reserve("no", {"MUG": 5}, pool="ebay"))[1] == [("MUG", "default", 5, 4)]
    assert shop.reserve("r", {"MUG": 2}, pool="ebay").body["pool"] == "ebay"
    shop.act("r", "change", {"MUG": 4})
    assert (shop.figures("MUG"), level(shop, "MUG")["pools"]) == ((10, 4, 6), {})
    shop.act("r", "cancel", {"MUG": 1})
    shop.act("r", "fulfill")
    shop.act("r", "return", {"MUG": 2})
    assert (shop.figures("MUG"), level(shop, "MUG")["pools"]) == ((9, 0, 6), {"ebay": 3})


def test_a_pool_does_not_sell_the_units_of_a_ready_order(shop):
    count(shop, "MUG", 10, ebay=5)
    shop.reserve("paid", {"MUG": 5})
    shop.count({"MUG": 7})
    assert offered(shop, "MUG", pool="ebay") == 2
    assert faulted(shop.reserve("no", {"MUG": 3}, pool="ebay"))[1] == [("MUG", "default", 3, 2)]


def test_two_buyers_cannot_both_have_a_pools_last_unit(shop):
    count(shop, "MUG", 10, ebay=1)
    meanwhile(shop, lambda: shop.reserve("first", {"MUG": 1}, pool="ebay"))
    assert shop.reserve("second", {"MUG": 1}, pool="ebay").code == "insufficient_stock"


def test_a_pools_sales_are_routed_by_what_each_pool_has(shop):
    shop.count({("MUG", "north"): 9, ("MUG", "south"): 3})
    pool(shop, "MUG", 2, location="south", toPool="ebay")
    assert held(shop.reserve("r", {"MUG": 2}, pool="ebay", sources=["north", "south"])) == {
        ("MUG", "south"): 2
    }


def test_pools_work_on_a_hot_level(shop):
    count(shop, "MUG", 100, ebay=10)
    heat(shop, "MUG", "hot")
    shop.reserve("r", {"MUG": 3}, pool="ebay")
    shop.act("hot", "fulfill")
    pool(shop, "MUG", 5, toPool="ebay")
    assert (shop.figures("MUG"), level(shop, "MUG")["pools"]) == ((99, 3, 84), {"ebay": 12})


def test_a_level_has_twenty_pools_but_giving_back_never_fails(shop):
    count(shop, "MUG", 50, ebay=1)
    shop.reserve("r", {"MUG": 1}, pool="ebay")
    count(shop, "MUG", 50, **{f"p{number}": 1 for number in range(20)})
    assert pool(shop, "MUG", 1, toPool="one more").code == "too_large"
    assert shop.act("r", "release").status == 200
    assert len(level(shop, "MUG")["pools"]) == 21


def test_a_receipt_can_go_to_a_pool_and_the_ledger_shows_it(shop):
    expect(shop, "po", {"MUG": 10})
    receive(shop, "po", lines=[*lines({"MUG": 7}), {"itemId": "MUG", "quantity": 2, "pool": "inspection"}])
    shop.drain()
    entry = shop.get("/ledger", itemId="MUG").body["entries"][0]
    figures = {"onHand": 9, "reserved": 0, "available": 7, "pools": {"inspection": 2}}
    assert (entry["change"], entry["after"]) == (figures | {"incoming": -9}, figures | {"incoming": 1})
    assert entry["deliveryId"] == "po"
