"""Orders that were promised elsewhere, and orders whose plans change."""

import pytest

from tests.service.scenes import (
    adjust,
    configure,
    entitle,
    faulted,
    held,
    in_days,
    level,
    meanwhile,
    named,
    pool,
    record,
    settle,
    ship,
    units,
    waiting,
)
from tests.support.shop import lines

pytestmark = pytest.mark.usefixtures("audited")


def collect(shop, id, source="depot", to="york", basket=None):
    body = {"from": source, "to": to, "reservationId": id} | ({"lines": lines(basket)} if basket else {})
    return shop.post("/stock/transfers", body)


def test_a_shop_that_moves_in_oversold_ships_everything_in_the_end(shop):
    shop.count({"MUG": 2})
    assert record(shop, "A", {"MUG": 2}).body["status"] == "confirmed"
    record(shop, "B", {"MUG": 3})
    assert (waiting(shop, "A", "B"), shop.reserve("no", {"MUG": 1}).code) == ([0, 3], "insufficient_stock")
    adjust(shop, {"MUG": 3})
    assert [shop.act(id, "fulfill").status for id in "BA"] == [200, 200]
    assert shop.figures("MUG") == (0, 0, 0)


def test_no_rule_refuses_a_recorded_order_and_no_limit_is_lifted(shop):
    shop.count({"MUG": 9})
    configure(shop, "MUG", limitPerCustomer=2, requires="club", onSale=False, safetyStock=5)
    assert (
        record(shop, "guest", {"MUG": 1}).status
        == record(shop, "r", {"MUG": 5}, customerId="c").status
        == 201
    )
    assert (waiting(shop, "r"), record(shop, "no", {"JUG": 1}).code) == ([0], "unknown_item")
    configure(shop, "MUG", requires=None, onSale=True, safetyStock=0)
    assert faulted(shop.reserve("no", {"MUG": 1}, customerId="c")) == ("limit_exceeded", [("MUG", 1, -3)])


@pytest.mark.parametrize("rule", [{"limitPerCustomer": 9}, {"limitGroup": "mugs"}])
def test_a_tally_that_no_limit_checks_still_counts_after_a_basket_in_steps(shop, monkeypatch, rule):
    monkeypatch.setattr("earmark_service.engine.sizes.MAX_ACTIONS", 6)
    basket = dict.fromkeys(["MUG", *"ABCDE"], 1)
    shop.count(basket | {"MUG": 9})
    configure(shop, "MUG", **rule)
    assert shop.reserve("large", basket, customerId="c").status == 201
    assert record(shop, "r", {"MUG": 1}, customerId="c").status == 201
    configure(shop, "MUG", limitPerCustomer=2)
    assert shop.reserve("no", {"MUG": 1}, customerId="c").code == "limit_exceeded"


@pytest.mark.parametrize("routing", ["fewest", "ranked"])
def test_what_a_recorded_order_lacks_waits_at_the_first_source_that_stocks_it(shop, routing):
    shop.count({("MUG", "north"): 1, ("MUG", "south"): 2})
    reply = record(shop, "r", {"MUG": 5}, sources=["east", "north", "south"], routing=routing)
    assert (held(reply), waiting(shop, "r")) == ({("MUG", "north"): 3, ("MUG", "south"): 2}, [2])


def test_a_recorded_order_is_split_if_no_single_source_stocks_it(shop):
    shop.count({("MUG", "north"): 1, ("JUG", "south"): 0})
    reply = record(shop, "r", {"MUG": 1, "JUG": 1}, sources=["north", "south"], routing="single")
    assert held(reply) == {("MUG", "north"): 1, ("JUG", "south"): 1}
    configure(shop, "SET", parts=lines({"MUG": 1, "JUG": 1}))
    assert record(shop, "no", {"SET": 1}, sources=["north", "south"]).code == "unknown_item"


def test_a_recorded_order_draws_on_its_pool_as_far_as_that_goes(shop):
    shop.count({"MUG": 5})
    pool(shop, "MUG", 3, toPool="committed")
    record(shop, "A", {"MUG": 2}, pool="committed")
    assert (shop.figures("MUG"), level(shop, "MUG")["pools"]) == ((5, 2, 2), {"committed": 1})
    record(shop, "B", {"MUG": 4}, pool="committed")
    assert (shop.figures("MUG"), waiting(shop, "B")) == ((5, 6, -1), [1])
    shop.act("A", "cancel")
    assert (shop.figures("MUG"), level(shop, "MUG")["pools"]) == ((5, 4, 1), {})


def test_a_sale_at_a_till_has_already_left(shop):
    shop.count({"MUG": 1})
    shop.reserve("online", {"MUG": 1})
    sold = record(shop, "till", {"MUG": 1}, fulfilledAt=in_days(shop, 0))
    assert (sold.body["status"], units(sold), shop.figures("MUG")) == (
        "fulfilled",
        [(1, 0, 1, 0)],
        (0, 1, -1),
    )
    assert len(named(settle(shop), "StockOversold")) == 1


def test_click_and_collect_moves_the_last_unit_with_its_order(shop):
    shop.count({("MUG", "depot"): 1})
    shop.reserve("r", {("MUG", "depot"): 1})
    shop.act("r", "confirm")
    moved = collect(shop, "r")
    assert [(n["location"], n["onHand"]) for n in moved.body["lines"]] == [("depot", 0), ("york", 1)]
    assert shop.reserve("rival", {"MUG": 1}, sources=["depot", "york"]).code == "insufficient_stock"
    assert held(shop.act("r", "confirm")) == {("MUG", "york"): 1}
    assert collect(shop, "r").code == "exceeds_reservation"
    shop.act("r", "fulfill")
    assert shop.figures("MUG", "depot") == shop.figures("MUG", "york") == (0, 0, 0)
    [event] = named(settle(shop), "StockTransferred")
    assert (event["reservationId"], event["reservation"]) == ("r", moved.body["reservation"])


def test_only_ready_kits_move_and_their_tallies_go_with_them(shop):
    shop.count({("CUP", "depot"): 5})
    configure(shop, "CUP", location="depot", backorderLimit=9, limitPerCustomer=6)
    configure(shop, "SET", parts=lines({"CUP": 2}))
    shop.reserve("r", {"SET": 3}, sources=["depot"], customerId="c")
    assert collect(shop, "r", basket={"SET": 3}).code == "insufficient_stock"
    collect(shop, "r")
    assert (held(shop.act("r", "confirm")), waiting(shop, "r")) == (
        {("SET", "depot"): 1, ("SET", "york"): 2},
        [1],
    )
    shop.act("r", "cancel", {("SET", "york"): 2})
    assert shop.reserve("more", {("CUP", "york"): 4}, customerId="c").status == 201


def test_a_guest_who_signs_in_meets_the_rules_for_the_whole_basket(shop):
    shop.count({"MUG": 9, "JUG": 9})
    shop.reserve("r", {"MUG": 2, "JUG": 1})
    configure(shop, "MUG", limitPerCustomer=2)
    configure(shop, "JUG", requires="club")
    shop.reserve("earlier", {"MUG": 1}, customerId="ann")
    assert shop.act("r", "change", customerId="ann").code == "not_entitled"
    entitle(shop, "grant", "ann", "club")
    assert faulted(shop.act("r", "change", customerId="ann")) == ("limit_exceeded", [("MUG", 2, 1)])
    assert shop.act("r", "change", {"MUG": 1, "JUG": 2}, customerId="ann").body["customerId"] == "ann"
    assert shop.reserve("no", {"MUG": 1}, customerId="ann").code == "limit_exceeded"
    assert shop.act("r", "change", customerId="bob").code == "wrong_status"
    assert len(shop.get("/reservations", customerId="ann").body["reservations"]) == 2
    shop.act("r", "release")
    assert shop.reserve("yes", {"MUG": 1}, customerId="ann").status == 201


def test_a_return_goes_back_to_where_it_was_shipped_from(shop):
    shop.count({("MUG", "north"): 2, ("MUG", "south"): 2})
    shop.reserve("r", {("MUG", "north"): 2})
    shop.act("r", "fulfill", lines=[{"itemId": "MUG", "quantity": 1, "shipFrom": "south"}])
    shop.act("r", "return", {"MUG": 1})
    assert (shop.figures("MUG", "north")[0], shop.figures("MUG", "south")[0]) == (2, 2)
    shop.act("r", "fulfill")
    shop.act("r", "return", {"MUG": 1})
    assert shop.figures("MUG", "north") == shop.figures("MUG", "south") == (2, 0, 2)


def test_a_lost_parcel_is_replaced_from_stock_whatever_the_rules(shop):
    shop.count({"MUG": 3})
    configure(shop, "MUG", limitPerCustomer=2)
    ship(shop, "r", {"MUG": 2}, customerId="c")
    configure(shop, "MUG", onSale=False)
    assert "`restock`" in shop.act("r", "return", {"MUG": 1}, reship=True).body["detail"]
    assert shop.act("r", "return", {"MUG": 2}, reship=True, restock=False).code == "insufficient_stock"
    again = shop.act("r", "return", {"MUG": 1}, reship=True, restock=False)
    assert (again.body["status"], units(again), again.body["lines"][0]["reshipped"]) == (
        "confirmed",
        [(2, 1, 1, 0)],
        1,
    )
    assert shop.act("r", "fulfill").body["status"] == "fulfilled"
    assert shop.figures("MUG") == (0, 0, 0)


def test_undoing_a_shipment_gives_the_order_its_own_units_back(shop):
    shop.count({("MUG", "north"): 1, ("MUG", "south"): 1})
    shop.reserve("r", {("MUG", "north"): 1})
    shop.act("r", "fulfill", lines=[{"itemId": "MUG", "quantity": 1, "shipFrom": "south"}])
    meanwhile(shop, lambda: record(shop, "later", {("MUG", "south"): 1}))
    assert held(shop.act("r", "return", {"MUG": 1}, reship=True, restock=True)) == {("MUG", "south"): 1}
    settle(shop)
    assert (waiting(shop, "r", "later"), shop.figures("MUG", "south")) == ([0, 1], (1, 2, -1))


def test_spelling_out_the_default_restock_is_the_same_command(shop):
    shop.count({"MUG": 2})
    ship(shop, "r", {"MUG": 2})
    shop.act("r", "return", {"MUG": 1}, key="k")
    assert shop.act("r", "return", {"MUG": 1}, key="k", restock=True).replayed


def test_a_late_payment_finds_the_units_that_were_moved_for_it(shop):
    shop.count({("MUG", "depot"): 1, ("MUG", "leeds"): 0})
    shop.reserve("r", {"MUG": 1}, sources=["depot", "leeds"])
    assert collect(shop, "r").body["reservation"]["sources"] == ["york", "depot", "leeds"]
    shop.act("r", "release")
    assert held(shop.act("r", "confirm")) == {("MUG", "york"): 1}


def test_a_recorded_order_goes_to_where_its_pool_has_the_units(shop):
    shop.count({("MUG", "north"): 9, ("MUG", "south"): 2})
    pool(shop, "MUG", 2, location="south", toPool="committed")
    reply = record(shop, "r", {"MUG": 2}, sources=["north", "south"], pool="committed")
    assert held(reply) == {("MUG", "south"): 2}
