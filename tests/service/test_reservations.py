"""A reservation's life, and the faults that shops have met in other stock systems."""

from collections import Counter
from datetime import datetime

import pytest

from earmark_service.api.fields import SECOND, to_micros
from tests.service.scenes import faulted, meanwhile, ship, units
from tests.support.shop import Shop


def seconds_left(shop, reply):
    return round((to_micros(datetime.fromisoformat(reply.body["expiresAt"])) - shop.clock.now()) / SECOND)


def test_a_reservation_answers_with_its_basket_and_deadline(shop):
    shop.count({"MUG": 5})
    reply = shop.reserve("order:1", {"MUG": 2}, customerId="ann")
    line = {"itemId": "MUG", "location": "default", "quantity": 2, "reserved": 2}
    assert (reply.status, reply.headers["Content-Type"]) == (201, "application/json")
    assert reply.body == {
        "id": "order:1",
        "customerId": "ann",
        "status": "held",
        "expiresAt": reply.body["expiresAt"],
        "version": 1,
        "lines": [line | {"fulfilled": 0, "returned": 0, "cancelled": 0, "waiting": 0}],
        "reference": None,
        "createdAt": reply.body["createdAt"],
        "updatedAt": reply.body["createdAt"],
    }
    assert reply.body["expiresAt"].endswith("Z")
    assert seconds_left(shop, reply) == 1800


def test_the_owner_can_set_the_default_hold():
    shop = Shop(DEFAULT_HOLD_SECONDS="300")
    shop.count({"MUG": 1})
    assert seconds_left(shop, shop.reserve("r", {"MUG": 1})) == 300
    shop.close()


def test_of_twenty_checkouts_in_flight_for_the_last_unit_one_wins(shop):
    shop.count({"MUG": 1})
    replies = []

    def check_out(number):
        if number < 19:
            meanwhile(shop, lambda: check_out(number + 1))
        replies.append(shop.reserve(f"r{number}", {"MUG": 1}))

    check_out(0)
    assert Counter(reply.code for reply in replies) == {None: 1, "insufficient_stock": 19}
    assert shop.figures("MUG") == (1, 1, 0)


def test_lines_for_one_level_are_summed_before_they_are_checked(shop):
    shop.count({"MUG": 100})
    basket = [{"itemId": "MUG", "quantity": 90}, {"itemId": "MUG ", "location": "default", "quantity": 20}]
    refused = shop.post("/reservations", {"id": "r", "lines": basket})
    assert refused.body["lines"] == [
        {"itemId": "MUG", "location": "default", "requested": 110, "available": 100}
    ]
    assert shop.figures("MUG") == (100, 0, 100)
    basket[1]["quantity"] = 10
    assert units(shop.post("/reservations", {"id": "r", "lines": basket})) == [(100, 100, 0, 0)]


def test_a_basket_is_refused_whole_naming_only_what_is_short(shop):
    shop.count({"A": 5, "B": 0})
    refused = shop.reserve("r", {"A": 1, "B": 1})
    assert (refused.status, refused.headers["Content-Type"]) == (409, "application/problem+json")
    assert faulted(refused) == ("insufficient_stock", [("B", "default", 1, 0)])
    assert shop.figures("A") == (5, 0, 5)
    assert shop.get("/reservations/r").status == 404


def test_a_level_that_was_never_counted_is_unknown_and_is_not_created(shop):
    shop.count({"A": 5})
    refused = shop.reserve("r", {"A": 1, ("A", "leeds"): 1, "B": 1})
    assert faulted(refused) == ("unknown_item", [("A", "leeds"), ("B", "default")])
    assert [level["available"] for level in shop.get("/stock").body["levels"]] == [5]


def test_an_id_is_never_used_twice(shop):
    shop.count({"MUG": 5})
    shop.reserve("r", {"MUG": 1})
    shop.act("r", "cancel")
    assert shop.reserve("r", {"MUG": 1}).code == "reservation_exists"
    assert shop.figures("MUG") == (5, 0, 5)


@pytest.mark.parametrize("command", ["release", "cancel"])
@pytest.mark.parametrize("racing", [False, True])
def test_shipped_units_cannot_be_freed(shop, command, racing):
    shop.count({"MUG": 100})
    shop.reserve("r", {"MUG": 5})
    if racing:
        meanwhile(shop, lambda: shop.act("r", "fulfill"))
    else:
        shop.act("r", "fulfill")
    assert shop.act("r", command).code == "wrong_status"
    assert shop.figures("MUG") == (95, 0, 95)


def test_cancelling_frees_what_was_not_shipped(shop):
    shop.count({"MUG": 100})
    shop.reserve("r", {"MUG": 5})
    shop.act("r", "fulfill", {"MUG": 3})
    assert units(shop.act("r", "cancel")) == [(5, 0, 3, 0)]
    assert shop.figures("MUG") == (97, 0, 97)


def test_two_payment_notices_at_once_deduct_once(shop):
    shop.count({"MUG": 10})
    shop.reserve("r", {"MUG": 2})
    replies = []
    for command in ("confirm", "fulfill"):
        meanwhile(shop, lambda command=command: replies.append(shop.act("r", command)))
        replies.append(shop.act("r", command))
    assert [(reply.status, reply.body["version"]) for reply in replies] == [(200, 2)] * 2 + [(200, 3)] * 2
    assert shop.figures("MUG") == (8, 0, 8)


def test_a_late_payment_gets_its_stock_only_if_any_is_left(shop):
    shop.count({"MUG": 1})
    shop.reserve("a", {"MUG": 1}, holdSeconds=60)
    shop.pass_time(120)
    rival = shop.reserve("b", {"MUG": 1})
    assert shop.act("a", "confirm").code == "insufficient_stock"
    assert shop.get("/reservations/a").body["status"] == "expired"
    assert shop.get("/reservations/b").body == rival.body
    shop.act("b", "release")
    assert shop.act("a", "confirm").body["status"] == "confirmed"
    assert shop.figures("MUG") == (1, 1, 0)


def test_a_late_payment_does_not_take_back_cancelled_units(shop):
    shop.count({"MUG": 5})
    shop.reserve("r", {"MUG": 3}, holdSeconds=60)
    shop.act("r", "cancel", {"MUG": 1})
    shop.pass_time(120)
    assert shop.act("r", "cancel", {"MUG": 1}).code == "exceeds_reservation"
    assert units(shop.act("r", "confirm")) == [(3, 2, 0, 0)]


def test_a_cart_does_not_compete_with_its_own_hold(shop):
    shop.count({"MUG": 4})
    held = shop.reserve("r", {"MUG": 4})
    assert shop.act("r", "change", {"MUG": 4}).body == held.body
    assert units(shop.act("r", "change", {"MUG": 3})) == [(3, 3, 0, 0)]
    assert shop.figures("MUG") == (4, 3, 1)
    assert faulted(shop.act("r", "change", {"MUG": 5})) == ("insufficient_stock", [("MUG", "default", 2, 1)])


def test_a_refused_change_leaves_the_hold_as_it_was(shop):
    shop.count({"A": 10, "B": 2})
    held = shop.reserve("r", {"A": 5})
    assert shop.act("r", "change", {"A": 6, "B": 3}, holdSeconds=9).code == "insufficient_stock"
    assert shop.get("/reservations/r").body == held.body
    assert (shop.figures("A"), shop.figures("B")) == ((10, 5, 5), (2, 0, 2))


def test_a_change_replaces_the_whole_basket(shop):
    shop.count({"A": 10, "B": 10})
    shop.reserve("r", {"A": 5})
    assert [line["itemId"] for line in shop.act("r", "change", {"B": 2}).body["lines"]] == ["B"]
    assert (shop.figures("A"), shop.figures("B")) == ((10, 0, 10), (10, 2, 8))


def test_a_change_moves_the_deadline_only_if_asked_or_if_it_has_passed(shop):
    shop.count({"MUG": 9})
    shop.reserve("r", {"MUG": 1}, holdSeconds=100)
    shop.clock.sleep(30)
    assert seconds_left(shop, shop.act("r", "change", {"MUG": 2})) == 70
    assert seconds_left(shop, shop.act("r", "change", holdSeconds=20)) == 20
    shop.clock.sleep(30)
    assert seconds_left(shop, shop.act("r", "change", {"MUG": 3})) == 1800


def test_a_change_must_keep_the_units_that_were_shipped(shop):
    shop.count({"A": 10, "B": 10})
    shop.reserve("r", {"A": 5})
    shop.act("r", "fulfill", {"A": 2})
    for basket in ({"A": 1}, {"B": 1}):
        assert shop.act("r", "change", basket, expectedVersion=2).code == "exceeds_reservation"
    assert shop.act("r", "change", {"A": 2}, expectedVersion=2).body["status"] == "fulfilled"
    assert shop.figures("A") == (8, 0, 8)


def test_of_two_changes_from_one_version_one_is_refused(shop):
    shop.count({"MUG": 10})
    shop.reserve("r", {"MUG": 1})
    meanwhile(shop, lambda: shop.act("r", "change", {"MUG": 2}, expectedVersion=1))
    assert shop.act("r", "change", {"MUG": 7}, expectedVersion=1).code == "version_mismatch"
    assert shop.figures("MUG") == (10, 2, 8)


@pytest.mark.parametrize("command", ["fulfill", "cancel"])
def test_parts_are_summed_and_cannot_go_beyond_the_reservation(shop, command):
    shop.count({"MUG": 10, "JUG": 10})
    shop.reserve("r", {"MUG": 3})
    refused = shop.act("r", command, {"MUG": 2, ("MUG", "default"): 2, "JUG": 1})
    assert faulted(refused) == ("exceeds_reservation", [("MUG", "default", 4, 3), ("JUG", 1, 0)])
    assert shop.figures("MUG") == (10, 3, 7)


def test_a_part_needs_a_location_only_if_its_item_is_held_at_several(shop):
    shop.count({("MUG", "leeds"): 5, ("JUG", "leeds"): 5, ("JUG", "york"): 5})
    shop.reserve("r", {("MUG", "leeds"): 2, ("JUG", "leeds"): 1, ("JUG", "york"): 1})
    unclear = shop.act("r", "fulfill", {"MUG": 1, "JUG": 1}, key="k")
    assert (unclear.code, "`location`" in unclear.body["detail"]) == ("invalid_request", True)
    assert shop.act("r", "fulfill", {"MUG": 1, ("JUG", "york"): 1}, key="k").status == 200
    assert (shop.figures("MUG", "leeds"), shop.figures("JUG", "york")) == ((4, 1, 3), (4, 0, 4))


def test_shipping_from_elsewhere_frees_the_hold_and_takes_only_available_units(shop):
    shop.count({"MUG": 5, ("MUG", "york"): 3})
    shop.reserve("r", {"MUG": 3})
    shop.reserve("other", {("MUG", "york"): 1})

    def fulfill(quantity, source):
        return shop.act("r", "fulfill", lines=[{"itemId": "MUG", "quantity": quantity, "shipFrom": source}])

    assert faulted(fulfill(3, "york")) == ("insufficient_stock", [("MUG", "york", 3, 2)])
    assert faulted(fulfill(1, "mars")) == ("unknown_item", [("MUG", "mars")])
    assert units(fulfill(2, "york")) == [(3, 1, 2, 0)]
    assert fulfill(1, "default").body["status"] == "fulfilled"
    assert (shop.figures("MUG"), shop.figures("MUG", "york")) == ((4, 0, 4), (1, 1, 0))


@pytest.mark.parametrize("racing", [False, True])
def test_units_that_are_not_on_hand_cannot_be_shipped(shop, racing):
    shop.count({"MUG": 5})
    shop.reserve("r", {"MUG": 3})
    if racing:
        meanwhile(shop, lambda: shop.count({"MUG": 2}))
    else:
        shop.count({"MUG": 2})
    assert faulted(shop.act("r", "fulfill")) == ("insufficient_stock", [("MUG", "default", 3, 2)])
    assert shop.act("r", "fulfill", {"MUG": 2}).status == 200
    assert shop.figures("MUG") == (0, 1, -1)


def test_each_shipped_unit_is_returned_once_to_the_shelf_that_is_named(shop):
    shop.count({"MUG": 10})
    ship(shop, "r", {"MUG": 4})
    shop.act("r", "return", {"MUG": 1})
    shop.act("r", "return", {"MUG": 1}, restock=False)
    elsewhere = shop.act("r", "return", lines=[{"itemId": "MUG", "quantity": 1, "restockAt": "outlet"}])
    assert (elsewhere.body["status"], units(elsewhere)) == ("fulfilled", [(4, 0, 4, 3)])
    assert faulted(shop.act("r", "return", {"MUG": 2})) == ("exceeds_reservation", [("MUG", "default", 2, 1)])
    levels = shop.get("/stock", itemId="MUG", location="*").body["levels"]
    assert [(level["location"], level["available"]) for level in levels] == [("default", 7), ("outlet", 1)]


def test_a_unit_can_come_back_while_others_are_still_to_ship(shop):
    shop.count({"MUG": 10})
    shop.reserve("r", {"MUG": 4})
    shop.act("r", "fulfill", {"MUG": 1})
    meanwhile(shop, lambda: shop.act("r", "return", {"MUG": 1}))
    assert shop.act("r", "return", {"MUG": 1}).code == "exceeds_reservation"
    assert shop.get("/reservations/r").body["status"] == "confirmed"
    assert shop.figures("MUG") == (10, 3, 7)


def test_a_parcel_for_units_that_were_cancelled_is_refused(shop):
    shop.count({"PAN": 5})
    shop.reserve("p", {"PAN": 2})
    shop.act("p", "fulfill", {"PAN": 1})
    shop.act("p", "cancel")
    assert faulted(shop.act("p", "fulfill", {"PAN": 1})) == (
        "exceeds_reservation",
        [("PAN", "default", 1, 0)],
    )
    assert shop.act("p", "fulfill").code == "exceeds_reservation"


@pytest.mark.parametrize(
    ("parcel", "code"),
    [
        (None, None),
        ({"PAN": 2}, None),
        ({"PAN": 3}, "exceeds_reservation"),
        ({"POT": 1}, "exceeds_reservation"),
    ],
)
def test_once_an_order_has_shipped_only_a_repeat_of_its_notice_is_a_no_op(shop, parcel, code):
    shop.count({"PAN": 5, "POT": 5})
    shop.reserve("p", {"PAN": 2})
    shop.act("p", "fulfill")
    assert shop.act("p", "fulfill", parcel).code == code
    assert shop.figures("PAN") == (3, 0, 3)


def test_a_line_that_is_sent_back_as_it_was_read_keeps_its_cancelled_units_cancelled(shop):
    shop.count({"PAN": 9, "POT": 9})
    shop.reserve("p", {"PAN": 6})
    shop.act("p", "cancel", {"PAN": 4})
    assert units(shop.act("p", "change", {"PAN": 6, "POT": 1})) == [(6, 2, 0, 0), (1, 1, 0, 0)]
    shop.act("p", "cancel", {"PAN": 2})
    assert shop.act("p", "change", {"PAN": 6}).body["status"] == "cancelled"
    assert shop.figures("PAN") == shop.figures("POT") == (9, 0, 9)
