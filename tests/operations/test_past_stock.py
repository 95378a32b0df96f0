"""The stock at a past moment."""

import pytest

from earmark import InvalidRequest
from earmark_service.admin import Reader, levels_at
from earmark_service.api.fields import DAY, to_time
from tests.service.scenes import adjust, pool, remove
from tests.support.by_hand import delete
from tests.support.faults import heat
from tests.support.shop import Shop


def stock_at(shop, micros):
    levels = levels_at(Reader(shop.db()), to_time(micros))
    return {(x.item_id, x.location): (x.on_hand, x.reserved, x.pools) for x in levels}


def stock_now(shop):
    shop.clock.sleep(1)
    levels = shop.get("/stock").body["levels"]
    return {(x["itemId"], x["location"]): (x["onHand"], x["reserved"], x["pools"]) for x in levels}


def trade(shop):
    """The stock after each command, by time."""
    seen = {}
    for command in (
        lambda: shop.count({"MUG": 500, "JUG": 0}),
        lambda: heat(shop, "MUG", "hot", 2),
        lambda: remove(shop, "JUG"),
        lambda: shop.count({("PEN", "york"): 3}),
        lambda: pool(shop, "MUG", 4, toPool="damaged"),
        lambda: shop.count({"JUG": 1}),
        lambda: shop.act("hot", "fulfill"),
    ):
        stock = stock_now(shop)
        seen[shop.clock.now()] = stock
        command()
    shop.drain()
    return seen


def test_each_past_moment_has_the_levels_and_figures_that_it_had(shop):
    seen = trade(shop)
    assert {time: stock_at(shop, time) for time in seen} == seen


def test_levels_whose_first_entries_are_purged_are_worked_out_from_what_is_kept():
    shop = Shop(RETENTION_DAYS="30")
    shop.count({"MUG": 7, "QUIET": 5, "EMPTY": 0, "GONE": 0})
    remove(shop, "GONE")
    shop.drain()
    began = shop.clock.now()
    shop.clock.sleep(40 * 86_400)
    for each in shop.rows("Ledger"):
        delete(shop, "Ledger", each["id"]["S"], entry=each["entry"]["S"])
    seen = trade(shop)
    adjust(shop, {"QUIET": 1})
    remove(shop, "EMPTY")
    shop.drain()
    adjust(shop, {"MUG": -3})  # its stream record is still on its way
    assert {time: stock_at(shop, time) for time in seen} == seen
    with pytest.raises(InvalidRequest, match="before the 30 days"):
        stock_at(shop, began)
    with pytest.raises(InvalidRequest, match="in the future"):
        stock_at(shop, shop.clock.now() + DAY)
    shop.settings["RETENTION_DAYS"] = ""  # a longer retention brings no entry back
    assert {time: stock_at(shop, time) for time in seen} == seen
    shop.close()
