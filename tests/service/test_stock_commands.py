"""Counts, adjustments, transfers and repairs."""

import pytest

from earmark_service.api.fields import SECOND
from tests.service.scenes import adjust, configure, faulted, meanwhile, rfc3339, ship, transfer


def results(reply):
    return [(line["result"], line["onHand"]) for line in reply.body["lines"]]


def count_expecting(shop, on_hand, expected, item="MUG"):
    line = {"itemId": item, "onHand": on_hand, "expectedOnHand": expected}
    return shop.post("/stock/counts", {"lines": [line, {"itemId": "OTHER", "onHand": 1}]})


def test_a_count_says_which_lines_were_applied_unchanged_or_stale(shop):
    shop.count({"A": 1, "B": 2})
    taken = rfc3339(shop.clock.now())
    shop.count({"C": 3})
    reply = shop.count({"A": 9, "B": 2, "C": 9, "NEW": 0}, asOf=taken)
    assert results(reply) == [("applied", 9), ("unchanged", 2), ("stale", 3), ("applied", 0)]
    assert [shop.figures(item)[0] for item in ("A", "B", "C", "NEW")] == [9, 2, 3, 0]


def test_an_unchanged_count_still_makes_an_older_one_stale(shop):
    shop.count({"MUG": 5})
    older = rfc3339(shop.clock.now())
    assert results(shop.count({"MUG": 5})) == [("unchanged", 5)]
    assert results(shop.count({"MUG": 9}, asOf=older)) == [("stale", 5)]


def test_a_count_keeps_the_holds(shop):
    shop.count({"MUG": 2})
    held = shop.reserve("r", {"MUG": 1})
    shop.count({"MUG": 2})
    assert shop.figures("MUG") == (2, 1, 1)
    shop.count({"MUG": 0})
    assert shop.figures("MUG") == (0, 1, -1)
    assert shop.get("/reservations/r").body == held.body
    assert shop.act("r", "confirm").status == 200


def test_a_count_keeps_a_hold_that_is_made_while_it_runs(shop):
    shop.count({"MUG": 10})
    meanwhile(shop, lambda: shop.reserve("r", {"MUG": 4}))
    shop.count({"MUG": 7})
    assert shop.figures("MUG") == (7, 4, 3)


@pytest.mark.parametrize("racing", [False, True])
def test_a_count_from_a_stale_reading_cannot_erase_a_sale(shop, racing):
    shop.count({"MUG": 10})
    if racing:
        meanwhile(shop, lambda: ship(shop, "r", {"MUG": 2}))
    else:
        ship(shop, "r", {"MUG": 2})
    assert faulted(count_expecting(shop, 10, 10)) == ("count_mismatch", [("MUG", "default", 10, 8)])
    assert [level["onHand"] for level in shop.get("/stock").body["levels"]] == [8]
    assert count_expecting(shop, 12, 8).status == 200


def test_a_level_that_does_not_exist_has_nothing_on_hand(shop):
    assert count_expecting(shop, 5, 1).code == "count_mismatch"
    assert count_expecting(shop, 5, 0).status == 200


def test_two_first_counts_of_one_item_both_create_their_levels(shop):
    meanwhile(shop, lambda: shop.count({"MUG": 3, ("MUG", "york"): 4}))
    shop.count({"MUG": 5, ("MUG", "leeds"): 6})
    levels = shop.get("/stock", itemId="MUG", location="*").body["levels"]
    assert {level["location"]: level["available"] for level in levels} == {
        "default": 5,
        "leeds": 6,
        "york": 4,
    }


def test_a_warehouse_feed_cannot_bring_shipped_units_back(shop):
    shop.count({"MUG": 10})
    taken = rfc3339(shop.clock.now())
    ship(shop, "r", {"MUG": 3})
    shop.drain()
    assert results(shop.count({"MUG": 10}, asOf=taken)) == [("unchanged", 7)]
    assert shop.figures("MUG") == (7, 0, 7)


def test_every_movement_since_a_count_was_taken_goes_on_top_and_no_earlier_one(shop):
    shop.count({"MUG": 50})
    ship(shop, "before", {"MUG": 8})
    taken = rfc3339(shop.clock.now())
    ship(shop, "after", {"MUG": 3})
    shop.act("before", "return", {"MUG": 1})
    adjust(shop, {"MUG": 20})
    transfer(shop, "default", "york", {"MUG": 5})
    shop.reserve("held", {"MUG": 2})
    shop.drain()
    reply = shop.count({"MUG": 40, ("MUG", "york"): 1}, asOf=taken)
    assert results(reply) == [("applied", 40 - 3 + 1 + 20 - 5), ("applied", 1 + 5)]


def test_a_feed_is_busy_until_the_ledger_has_the_movements_since(shop):
    shop.count({"MUG": 10})
    taken = rfc3339(shop.clock.now())
    ship(shop, "r", {"MUG": 3})
    assert shop.count({"MUG": 2}, key="k", asOf=taken).code == "busy"
    shop.drain()
    assert results(shop.count({"MUG": 2}, key="k", asOf=taken)) == [("applied", -1)]


def test_a_feed_that_was_applied_is_replayed_without_waiting_for_the_ledger(shop):
    taken = rfc3339(shop.clock.now())
    shop.count({"MUG": 10}, key="k", asOf=taken)
    ship(shop, "r", {"MUG": 3})
    assert shop.count({"MUG": 10}, key="k", asOf=taken).replayed


def test_a_warehouse_clock_that_runs_fast_does_not_make_later_counts_stale(shop):
    shop.count({"MUG": 1}, asOf=rfc3339(shop.clock.now() + 200 * SECOND))
    assert results(shop.count({"MUG": 2}, asOf=rfc3339(shop.clock.now()))) == [("applied", 2)]


def test_adjustments_are_summed_and_may_take_reserved_units(shop):
    shop.count({"MUG": 5, "JUG": 5})
    shop.reserve("r", {"MUG": 4})
    reply = adjust(shop, {"MUG": -9, ("MUG", "default"): 6, "JUG": 0})
    assert results(reply) == [("applied", 2), ("unchanged", 5)]
    assert shop.figures("MUG") == (2, 4, -2)


def test_an_adjustment_never_goes_below_zero_on_hand_or_creates_a_level(shop):
    shop.count({"MUG": 5, "JUG": 5})
    meanwhile(shop, lambda: ship(shop, "r", {"MUG": 1}))
    assert faulted(adjust(shop, {"JUG": 1, "MUG": -5})) == ("insufficient_stock", [("MUG", "default", 5, 4)])
    assert faulted(adjust(shop, {"JUG": 1, "NEW": 1})) == ("unknown_item", [("NEW", "default")])
    assert (shop.figures("MUG"), shop.figures("JUG")) == ((4, 0, 4), (5, 0, 5))


@pytest.mark.parametrize("rules", [{}, {"safetyStock": 4}, {"backorderLimit": 9}])
def test_a_transfer_moves_at_most_what_is_on_hand_and_not_reserved(shop, rules):
    shop.count({"MUG": 10})
    configure(shop, "MUG", **rules)
    meanwhile(shop, lambda: shop.reserve("r", {"MUG": 3}))
    refused = transfer(shop, "default", "york", {"MUG": 8})
    assert faulted(refused) == ("insufficient_stock", [("MUG", "default", 8, 7)])
    assert results(transfer(shop, "default", "york", {"MUG": 7})) == [("applied", 3), ("applied", 7)]
    assert (shop.figures("MUG")[:2], shop.figures("MUG", "york")) == ((3, 3), (7, 0, 7))


def test_a_transfer_is_refused_whole(shop):
    shop.count({"MUG": 10})
    assert faulted(transfer(shop, "default", "york", {"MUG": 1, "JUG": 1})) == (
        "unknown_item",
        [("JUG", "default")],
    )
    assert [level["onHand"] for level in shop.get("/stock").body["levels"]] == [10]


def test_stock_commands_take_30_lines_that_each_create_a_level(shop):
    items = {f"item-{number}": 2 for number in range(30)}
    assert shop.count(items).status == transfer(shop, "default", "york", items).status == 200
    assert shop.figures("item-29", "york") == (2, 0, 2)
    refused = shop.count(items | {"one more": 1})
    assert (refused.status, refused.code, "30" in refused.body["detail"]) == (400, "too_large", True)


def test_an_item_can_be_at_90_locations_and_a_rule_reaches_them_all(shop):
    for start in (0, 30, 60):
        shop.count({("MUG", f"shop {number}"): 1 for number in range(start, start + 30)})
    assert shop.count({("MUG", "one more"): 1}).code == "too_large"
    configure(shop, "MUG", barcode="old")
    assert configure(shop, "MUG", barcode="new", requires="club").status == 200
    assert [level["requires"] for level in shop.get("/stock", barcode="new").body["levels"]] == ["club"] * 90


def test_a_repair_sets_reserved_only_from_the_figure_that_was_seen(shop):
    shop.count({"MUG": 10})
    configure(shop, "MUG", safetyStock=1)
    shop.reserve("r", {"MUG": 4})

    def repair(expected):
        line = {"itemId": "MUG", "reserved": 1, "expectedReserved": expected}
        return shop.post("/stock/repairs", {"lines": [line]})

    assert faulted(repair(3)) == ("count_mismatch", [("MUG", "default", 3, 4)])
    assert repair(4).status == 200
    assert shop.figures("MUG") == (10, 1, 8)
