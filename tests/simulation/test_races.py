"""Races that the simulation led to, each played out by hand so that it does not depend on a seed."""

from datetime import UTC, datetime

import pytest

from earmark_service.api.batching import batches
from tests.support.by_hand import edit, row
from tests.support.faults import after, conflict, inject
from tests.support.shop import Shop, lines


@pytest.fixture
def shop():
    shop = Shop()
    yield shop
    shop.close()


def between_reservation_and_level(shop, rival):
    """The first attempt meets a conflict. The second reads the reservation, and then the rival acts."""

    def read_in_two_halves(request, send):
        reservation = {name: rows for name, rows in send()["Responses"].items() if name.startswith("Cart")}
        later = after(shop, rival)(request, send)["Responses"]
        return {"Responses": later | reservation}

    waiting = {"transact_write_items": conflict, "batch_get_item": read_in_two_halves}

    def intercept(operation, request, send):
        return waiting.pop(operation)(request, send) if operation in waiting else send()

    shop.intercept = intercept
    return waiting


@pytest.mark.parametrize(
    ("earlier", "notice", "figures"), [("release", "confirm", (1, 1, 0)), ("confirm", "fulfill", (0, 0, 0))]
)
def test_a_notice_is_not_refused_for_the_unit_that_its_twin_has_just_taken(shop, earlier, notice, figures):
    shop.count({"MUG": 1})
    shop.reserve("r", {"MUG": 1})
    shop.act("r", earlier)
    waiting = between_reservation_and_level(shop, lambda api: shop.post(f"/reservations/r/{notice}", api=api))
    assert shop.act("r", notice).status == 200
    assert not waiting
    assert shop.figures("MUG") == figures


def test_a_notice_is_not_refused_for_the_limit_that_its_twin_has_just_used(shop):
    shop.count({"MUG": 9})
    shop.post("/stock/rules", {"itemId": "MUG", "limitPerCustomer": 1})
    shop.reserve("r", {"MUG": 1}, customerId="ada")
    shop.act("r", "release")
    waiting = between_reservation_and_level(shop, lambda api: shop.post("/reservations/r/confirm", api=api))
    assert shop.act("r", "confirm").status == 200
    assert not waiting
    assert shop.figures("MUG") == (9, 1, 8)


def test_a_reserve_is_not_told_sold_out_when_its_twin_holds_the_last_unit(shop):
    shop.count({"MUG": 1})
    twin = {"id": "r", "lines": [{"itemId": "MUG", "quantity": 1}]}
    between_reservation_and_level(shop, lambda api: shop.post("/reservations", twin, api=api))
    assert shop.reserve("r", {"MUG": 1}).code == "reservation_exists"


def test_a_shipment_that_was_held_up_does_not_hide_a_later_one_from_a_count(shop):
    shop.count({"MUG": 10})
    shop.reserve("slow", {"MUG": 1})
    shop.reserve("quick", {"MUG": 3})
    counted_at = datetime.fromtimestamp(shop.clock.now() / 1e6 + 2, UTC)

    def overtake(api):
        shop.clock.sleep(4)
        shop.post("/reservations/quick/fulfill", api=api)

    inject(shop, [after(shop, overtake)])
    assert shop.act("slow", "fulfill").status == 200
    shop.drain()
    shop.count({"MUG": 10}, asOf=counted_at.isoformat())
    assert shop.figures("MUG") == (6, 0, 6)


def test_a_retry_waits_for_the_steps_of_a_basket_whose_key_it_can_already_see(shop):
    basket = {f"item-{n}": 1 for n in range(100)}
    for start in range(0, 100, 25):
        shop.count(dict(list(basket.items())[start : start + 25]))
    unseen = [{}]

    def intercept(operation, request, send):
        is_note = operation == "get_item" and request["Key"]["id"]["S"].startswith("steps#")
        return unseen.pop() if is_note and unseen else send()

    shop.intercept = intercept
    assert shop.reserve("r", basket).status == 201
    assert not unseen


def test_a_level_that_stops_being_low_as_it_is_dealt_still_reports_its_next_crossing(shop):
    shop.count({"MUG": 32})
    shop.post("/stock/rules", {"itemId": "MUG", "lowStockAt": 30})
    shop.reserve("first", {"MUG": 2})
    shop.drain()
    conflicts = [conflict, conflict]
    release = [after(shop, lambda api: shop.post("/reservations/first/release", api=api))]

    def intercept(operation, request, send):
        faults = {"transact_write_items": conflicts, "update_item": release}.get(operation)
        return faults.pop()(request, send) if faults else send()

    shop.intercept = intercept
    shop.reserve("second", {"MUG": 2})
    assert not release
    assert "StockLow" in dict(shop.drain())


def test_a_basket_that_turns_back_leaves_no_mark_on_a_row_that_its_step_reached_late(shop):
    basket = {f"item-{n:03}": 1 for n in range(101)}
    for items in batches(basket, 30):
        shop.count(dict.fromkeys(items, 1))

    def miss_a_mark(operation, request, send):
        reply = send()
        for rows in reply["Responses"].values() if operation == "batch_get_item" else ():
            for each in rows:
                each.pop("mark", None)
        return reply

    def take_the_last_line(request, send):
        rival = {"id": "rival", "lines": lines({"item-100": 1})}
        reply = after(shop, lambda api: shop.post("/reservations", rival, api=api))(request, send)
        shop.intercept = miss_a_mark
        return reply

    inject(shop, [None, take_the_last_line])
    assert shop.reserve("large", basket).code == "insufficient_stock"
    assert [row["id"] for row in shop.rows("Items") if "mark" in row] == []


@pytest.mark.parametrize(
    ("rules", "refusal"),
    [
        ({"onSale": False}, "not_for_sale"),
        ({"limitPerCustomer": 1}, "limit_exceeded"),
        ({"requires": "club"}, "not_entitled"),
    ],
)
def test_a_routed_sale_obeys_a_rule_that_had_reached_only_some_of_its_levels(shop, rules, refusal):
    shop.count({("MUG", "leeds"): 9, ("MUG", "york"): 0})
    before = row(shop, "Items", "MUG#york")
    shop.post("/stock/rules", {"itemId": "MUG"} | rules)
    shop.restart()

    def find_york_as_it_was(request, send):
        reply = send()
        for rows in reply["Responses"].values():
            rows[:] = [before if each["id"] == before["id"] else each for each in rows]
        return reply

    inject(shop, [find_york_as_it_was], "batch_get_item")
    assert shop.reserve("r", {"MUG": 2}, sources=["leeds", "york"], customerId="ada").code == refusal


def test_an_item_sells_though_one_levels_rules_were_edited_by_hand(shop):
    shop.count({("MUG", "leeds"): 9, ("MUG", "york"): 0})
    edit(shop, "Items", "MUG#york", rules='{"decimals":1}')
    assert shop.reserve("r", {"MUG": 2}, sources=["leeds", "york"]).status == 201
