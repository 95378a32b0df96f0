"""Counts and movements that say when they happened give the same stock in any order of arrival."""

from itertools import permutations
from random import Random

import pytest

from earmark_service.api.fields import SECOND
from tests.service.scenes import (
    configure,
    expect,
    level,
    meanwhile,
    named,
    preorder,
    receive,
    record,
    remove,
    rfc3339,
    settle,
)
from tests.support.shop import lines

pytestmark = pytest.mark.usefixtures("audited")


def hours_ago(shop, hours):
    return rfc3339(shop.clock.micros - int(hours * 3600 * SECOND))


def adjust(shop, item, delta, at, **line):
    return shop.post("/stock/adjustments", {"lines": [{"itemId": item, "delta": delta} | line], "at": at})


@pytest.mark.parametrize("races", [False, True])
def test_a_notice_that_follows_the_count_which_shows_it_subtracts_nothing(shop, races):
    shop.count({"MUG": 10}, asOf=hours_ago(shop, 9))
    shop.reserve("r", {"MUG": 3})
    shipped = hours_ago(shop, 2)
    if races:
        meanwhile(shop, lambda: shop.count({"MUG": 7}))
    else:
        shop.count({"MUG": 7})
    assert shop.act("r", "fulfill", at=shipped).body["status"] == "fulfilled"
    assert shop.figures("MUG") == (7, 0, 7)
    [event] = named(settle(shop), "ReservationFulfilled")
    entry = shop.get("/ledger", itemId="MUG").body["entries"][0]
    assert event["happenedAt"] == entry["happenedAt"] == shipped.replace("+00:00", "Z")


def test_a_notice_that_beats_the_receipt_is_a_fact(shop):
    expect(shop, "po", {"MUG": 100})
    preorder(shop, "r", {"MUG": 5})
    assert shop.act("r", "fulfill", at=hours_ago(shop, 1)).status == 200
    assert shop.figures("MUG") == (-5, 0, -5)
    receive(shop, "po", at=hours_ago(shop, 3))
    assert shop.figures("MUG") == (95, 0, 95)


def test_a_movement_that_was_counted_is_stale_but_still_fills_its_pool(shop):
    shop.count({"MUG": 5})
    [line] = adjust(shop, "MUG", 2, hours_ago(shop, 1), pool="damaged").body["lines"]
    assert (line["result"], shop.figures("MUG")) == ("stale", (5, 0, 3))
    adjust(shop, "MUG", -3, hours_ago(shop, 0), pool="damaged")
    assert (shop.figures("MUG"), level(shop, "MUG")["pools"]) == ((2, 0, 2), {})


def test_late_news_does_not_bring_a_removed_level_back(shop):
    shop.count({"MUG": 0}, asOf=hours_ago(shop, 9))
    remove(shop, "MUG")
    assert adjust(shop, "MUG", 2, hours_ago(shop, 1)).body["lines"][0]["result"] == "stale"
    assert shop.get("/stock", itemId="MUG").body["levels"] == []


def test_a_time_in_the_future_is_refused_by_name(shop):
    assert adjust(shop, "MUG", 1, hours_ago(shop, -1)).body["detail"] == "`at` is in the future"


def test_a_shipment_in_steps_notices_a_count_that_comes_after_its_decision(shop, monkeypatch):
    monkeypatch.setattr("earmark_service.engine.sizes.MAX_ACTIONS", 6)
    basket = {f"i{number}": 1 for number in range(7)}
    for item in basket:
        shop.count({item: 5}, asOf=hours_ago(shop, 9))
    shop.reserve("r", basket)
    meanwhile(shop, lambda: shop.count({"i6": 4}))
    shop.act("r", "fulfill", at=hours_ago(shop, 2))
    shop.drain()
    shop.count({"i0": 4}, asOf=hours_ago(shop, 1))
    shop.count({"i1": 5}, asOf=hours_ago(shop, 3))
    assert {shop.figures(item) for item in basket} == {(4, 0, 4)}


def news(shop, item, kind, units, at):
    """Gives what it does to `onHand`, and a function that sends it."""
    id, basket = f"{item}-{at[11:13]}", {item: units}
    away = {"from": "default", "to": "york", "lines": lines(basket), "at": at}
    if kind in ("fulfill", "return"):
        shop.reserve(id, basket)
    if kind == "return":
        shop.act(id, "fulfill", at=hours_ago(shop, 99))
    if kind == "receive":
        expect(shop, id, basket)
    return {
        "count": (None, lambda: shop.count(basket, asOf=at)),
        "gain": (units, lambda: adjust(shop, item, units, at)),
        "loss": (-units, lambda: adjust(shop, item, -units, at)),
        "fulfill": (-units, lambda: shop.act(id, "fulfill", at=at)),
        "return": (units, lambda: shop.act(id, "return", basket, at=at)),
        "transfer": (-units, lambda: shop.post("/stock/transfers", away)),
        "send": (-units, lambda: expect(shop, id, basket, **away)),
        "receive": (units, lambda: receive(shop, id, at=at)),
        "till": (-units, lambda: record(shop, id, basket, fulfilledAt=at)),
    }[kind]


MOVEMENTS = ["gain", "loss", "fulfill", "return", "transfer", "send", "receive", "till"]


@pytest.mark.parametrize("seed", range(4))
def test_every_order_of_arrival_gives_one_figure(shop, seed):
    random = Random(seed)
    kinds = random.sample(["count", "count", *MOVEMENTS[2 * seed : 2 * seed + 2]], 4)
    while kinds[-1] == "count":  # or it alone would decide the figure
        random.shuffle(kinds)
    day = [(kind, random.randint(1, 9), hours_ago(shop, 20 - hour)) for hour, kind in enumerate(kinds)]
    for number, order in enumerate(permutations(range(4))):
        item, expected = f"i{number}", 0
        shop.count({item: 0}, asOf=hours_ago(shop, 50))
        configure(shop, item, backorderLimit=99)
        messages = [news(shop, item, *each) for each in day]
        for (change, _), (_, units, _) in zip(messages, day, strict=True):
            expected = units if change is None else expected + change
        for position in order:
            if day[position][0] == "count":
                shop.drain()
            assert messages[position][1]().code is None
        assert shop.figures(item)[0] == expected, (day, order)


def test_a_movement_can_come_before_the_count_that_creates_its_level(shop):
    assert adjust(shop, "MUG", -2, hours_ago(shop, 1)).code == "unknown_item"
    shop.count({("MUG", "york"): 0})
    adjust(shop, "MUG", -2, hours_ago(shop, 1))
    shop.drain()
    shop.count({"MUG": 10}, asOf=hours_ago(shop, 2))
    assert shop.figures("MUG") == (8, 0, 8)
