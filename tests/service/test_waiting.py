"""Units that are taken beyond the shelf wait in one queue, and nobody jumps it."""

import pytest

from tests.service.scenes import (
    adjust,
    configure,
    expect,
    faulted,
    held,
    level,
    meanwhile,
    named,
    preorder,
    receive,
    settle,
    waiting,
)
from tests.support.by_hand import edit
from tests.support.faults import conflict, dies_at, heat, inject, is_spread
from tests.support.shop import lines

pytestmark = pytest.mark.usefixtures("audited")


def on_backorder(shop, on_hand, item="MUG", location="default"):
    shop.count({(item, location): on_hand})
    configure(shop, item, location=location, backorderLimit=100)


def ready(events):
    return [event["reservationId"] for event in named(events, "ReservationReady")]


def test_a_backorder_does_not_ship_the_unit_of_a_paid_order(shop):
    on_backorder(shop, 1)
    shop.reserve("A", {"MUG": 1})
    shop.act("A", "confirm")
    shop.reserve("B", {"MUG": 1})
    assert (waiting(shop, "A", "B"), level(shop, "MUG")["waiting"]) == ([0, 1], 1)
    assert faulted(shop.act("B", "fulfill")) == ("insufficient_stock", [("MUG", "default", 1, 0)])
    assert shop.act("A", "fulfill").status == 200


def test_nor_does_a_shipment_from_elsewhere(shop):
    on_backorder(shop, 1, location="york")
    shop.count({"MUG": 1})
    shop.reserve("A", {("MUG", "york"): 1})
    shop.reserve("B", {"MUG": 1})
    elsewhere = [{"itemId": "MUG", "quantity": 1, "shipFrom": "york"}]
    assert shop.act("B", "fulfill", lines=elsewhere).code == "insufficient_stock"


def test_a_sale_that_loses_the_last_unit_on_the_shelf_waits(shop):
    on_backorder(shop, 2)
    shop.reserve("A", {"MUG": 1})
    meanwhile(shop, lambda: shop.reserve("B", {"MUG": 1}))
    shop.reserve("C", {"MUG": 2})
    assert waiting(shop, "A", "B", "C") == [0, 0, 2]


def test_a_sale_does_not_wait_for_units_that_have_just_come(shop):
    on_backorder(shop, 0)
    shop.reserve("A", {"MUG": 1})
    meanwhile(shop, lambda: adjust(shop, {"MUG": 2}))
    assert shop.reserve("B", {"MUG": 2}).body["lines"][0]["waiting"] == 1


def test_a_container_that_knows_a_level_backorders_in_one_call(shop):
    on_backorder(shop, 0)
    shop.reserve("A", {"MUG": 1})
    shop.calls.clear()
    assert (shop.reserve("B", {"MUG": 1}).status, len(shop.calls)) == (201, 1)


def test_an_order_ships_in_its_turn_with_no_pause_after_a_receipt(shop):
    on_backorder(shop, 0)
    for id in "ABC":
        shop.reserve(id, {"MUG": 2})
    adjust(shop, {"MUG": 5})
    assert shop.act("C", "fulfill").code == "insufficient_stock"
    assert shop.act("C", "fulfill", {"MUG": 1}).status == 200
    assert [shop.act(id, "fulfill").code for id in "CBA"] == ["insufficient_stock", None, None]


def test_a_shipment_loses_its_turn_if_the_shelf_shrinks_meanwhile(shop):
    on_backorder(shop, 0)
    shop.reserve("A", {"MUG": 1})
    shop.reserve("B", {"MUG": 1})
    adjust(shop, {"MUG": 2})
    meanwhile(shop, lambda: adjust(shop, {"MUG": -1}))
    assert shop.act("B", "fulfill").code == "insufficient_stock"


def test_a_receipt_makes_exactly_the_oldest_ready_each_with_one_event(shop):
    expect(shop, "po", {"MUG": 100})
    ids = [f"r{number}" for number in range(100, 0, -1)]
    for id in ids:
        preorder(shop, id, {"MUG": 1})
    receive(shop, "po", {"MUG": 60})
    events = settle(shop)
    assert (ready(events), waiting(shop, *ids)) == (ids[:60], [0] * 60 + [1] * 40)
    assert {event["reservation"]["version"] for event in named(events, "ReservationReady")} == {2}
    assert named(events, "ReservationPartlyReady") == []


def test_a_long_queue_is_handed_from_job_to_job(shop, monkeypatch):
    monkeypatch.setattr("earmark_service.engine.serving._TURN", 0)
    on_backorder(shop, 0)
    for id in "ABC":
        shop.reserve(id, {"MUG": 1})
    adjust(shop, {"MUG": 3})
    shop.drain()
    shop.run_due_jobs()
    assert waiting(shop, *"ABC") == [0, 1, 1]
    assert ready(settle(shop)) == list("ABC")


def test_a_job_that_cannot_hand_on_the_rest_of_a_queue_comes_back_for_it(shop, monkeypatch):
    monkeypatch.setattr("earmark_service.engine.serving._TURN", 0)
    on_backorder(shop, 0)
    for id in "AB":
        shop.reserve(id, {"MUG": 1})
    adjust(shop, {"MUG": 2})
    shop.drain()
    [job] = shop.queues.take_visible("JOBS_QUEUE_URL")
    rejected = {"Failed": [{"Id": "0", "Code": "AccessDenied", "SenderFault": True}]}
    inject(shop, [lambda request, send: rejected], "send_message_batch")
    assert (shop.jobs(job), waiting(shop, *"AB")) == ([0], [0, 1])
    assert shop.jobs(job) == []
    assert ready(settle(shop)) == list("AB")


def test_a_basket_with_more_queues_than_a_job_can_read_becomes_ready(shop, monkeypatch):
    def slowly(operation, request, send):
        shop.clock.sleep(0.5 if operation == "query" else 0)
        return send()

    monkeypatch.setattr("earmark_service.domain.queue._MOST_QUEUES_READ", 2)
    basket = {f"A{number}": 1 for number in range(9)}
    expect(shop, "PO", dict.fromkeys(basket, 2))
    for id in "AB":
        preorder(shop, id, basket)
    receive(shop, "PO", basket)
    shop.drain()
    shop.intercept = slowly
    for job in shop.queues.take_visible("JOBS_QUEUE_URL"):
        assert shop.jobs(job) == []
    assert (ready(shop.drain()), waiting(shop, *"AB")) == (["A"], [0, 9])


def test_freed_units_go_to_the_queue_and_ready_ones_never_wait_again(shop):
    on_backorder(shop, 1)
    shop.reserve("A", {"MUG": 1})
    shop.reserve("B", {"MUG": 2})
    shop.act("A", "release")
    events = settle(shop)
    assert (ready(events), len(named(events, "ReservationPartlyReady")), waiting(shop, "B")) == ([], 1, [1])
    shop.count({"MUG": 0})
    assert (waiting(shop, "B"), level(shop, "MUG")["waiting"]) == ([1], 2)


def test_taking_more_sends_a_line_to_the_back(shop):
    on_backorder(shop, 1)
    shop.reserve("A", {"MUG": 2})
    shop.reserve("B", {"MUG": 1})
    shop.act("A", "change", {"MUG": 3})
    adjust(shop, {"MUG": 1})
    assert (ready(settle(shop)), waiting(shop, "A")) == (["B"], [2])


@pytest.mark.parametrize(("command", "quantity"), [("cancel", 2), ("change", 2)])
def test_waiting_units_are_given_up_first_and_that_ends_the_wait(shop, command, quantity):
    on_backorder(shop, 1, location="north")
    shop.count({("MUG", "south"): 1})
    shop.reserve("r", {"MUG": 4}, sources=["north", "south"])
    reply = shop.act("r", command, {"MUG": quantity})
    assert (held(reply), waiting(shop, "r")) == ({("MUG", "north"): 1, ("MUG", "south"): 1}, [0])
    [event] = named(settle(shop), "ReservationReady")
    assert (event["transactionId"], event["effects"]) == (reply.transaction_id + ".ready", [])
    assert shop.get(f"/transactions/{event['transactionId']}").body == event


def test_routing_afresh_keeps_a_ready_unit_whoever_waits_behind_it(shop):
    on_backorder(shop, 1, location="north")
    on_backorder(shop, 0, location="south")
    shop.reserve("A", {"MUG": 1}, sources=["north"])
    shop.reserve("B", {"MUG": 5}, sources=["north"])
    assert held(shop.act("A", "change", sources=["south", "north"])) == {("MUG", "north"): 1}
    assert waiting(shop, "A") == [0]


def test_a_preorder_is_routed_to_the_shelves_first(shop):
    expect(shop, "po", {"MUG": 9}, to="north")
    shop.count({("MUG", "south"): 2})
    reply = preorder(shop, "r", {"MUG": 5}, sources=["north", "south"])
    assert [(n["location"], n["reserved"], n["waiting"]) for n in reply.body["lines"]] == [
        ("north", 3, 3),
        ("south", 2, 0),
    ]


def test_a_kit_waits_until_all_of_its_parts_are_there(shop):
    on_backorder(shop, 3, "CUP")
    configure(shop, "CLOTH", decimals=1)
    on_backorder(shop, 0, "CLOTH")
    configure(shop, "SET", parts=lines({"CUP": 2, "CLOTH": 0.5}))
    shop.reserve("r", {"SET": 2})
    seen = [waiting(shop, "r")]
    for item in ("CLOTH", "CUP"):
        adjust(shop, {item: 1})
        seen.append((ready(settle(shop)), *waiting(shop, "r")))
    assert seen == [[2], ([], 1), (["r"], 0)]


def test_a_reservation_keeps_its_own_ready_units_when_it_swaps_them_into_a_kit(shop):
    on_backorder(shop, 2, "CUP")
    configure(shop, "SET", parts=lines({"CUP": 2}))
    shop.reserve("A", {"CUP": 2})
    shop.reserve("B", {"CUP": 2})
    shop.act("A", "change", {"SET": 1})
    assert waiting(shop, "A", "B") == [0, 2]


def test_a_level_from_the_first_release_queues_its_backorders(shop):
    shop.count({"MUG": 0})
    edit(shop, "Items", "MUG#default", rules='{"backorderLimit":5}', count=5)
    shop.restart()
    assert shop.reserve("r", {"MUG": 1}).body["lines"][0]["waiting"] == 1


def test_a_preorder_drop_spreads_and_sells_exactly_what_is_due(shop):
    expect(shop, "po", {"MUG": 40})
    heat(shop, "MUG", "r0", arrivingBy="2040-01-01T00:00:00Z")
    assert shop.reserve("impatient", {"MUG": 1}).code == "insufficient_stock"
    assert preorder(shop, "hasty", {"MUG": 1}, days=1).code == "insufficient_stock"
    shop.calls.clear()
    assert preorder(shop, "r1", {"MUG": 1}).status == 201
    assert (len(shop.calls), is_spread(shop, "MUG")) == (2, True)
    codes = [preorder(shop, f"r{number}", {"MUG": 1}).code for number in range(2, 41)]
    assert codes == [None] * 38 + ["insufficient_stock"]
    receive(shop, "po", {"MUG": 10})
    events = settle(shop)
    assert ready(events) == [f"r{number}" for number in range(10)]
    changes = [effect["change"] for _, event in events for effect in event.get("effects", ())]
    assert sum(change.get("waiting", 0) for change in changes) == level(shop, "MUG")["waiting"] == 30


def test_a_drop_sells_and_spreads_on_a_level_that_a_large_basket_has_marked(shop):
    basket = dict.fromkeys(["MUG", *(f"I{number}" for number in range(100))], 1)
    expect(shop, "po", basket | {"MUG": 40})
    assert preorder(shop, "large", basket).status == 201
    inject(shop, [conflict, conflict])
    assert preorder(shop, "r0", {"MUG": 1}).status == 201
    heat(shop, "MUG", "r1", arrivingBy="2040-01-01T00:00:00Z")


def test_a_spread_level_is_merged_where_its_shelf_ends(shop):
    on_backorder(shop, 20)
    heat(shop, "MUG", "r0")
    ids = [f"r{number}" for number in range(24)]
    for id in ids[1:]:
        inject(shop, [conflict, conflict] * (id == "r21"))
        shop.reserve(id, {"MUG": 1})
    assert (waiting(shop, *ids), is_spread(shop, "MUG")) == ([0] * 20 + [1] * 4, True)
    shop.act("r0", "release")
    assert ready(settle(shop)) == ["r20"]
    heat(shop, "MUG", "r24")
    shop.act("r1", "release")
    assert (ready(settle(shop)), is_spread(shop, "MUG")) == (["r21"], True)
    for id in ids[2:6]:
        shop.act(id, "release")
    assert shop.reserve("last", {"MUG": 2}).body["lines"][0]["waiting"] == 1


def test_a_large_basket_joins_the_queue_when_its_units_are_taken(shop, monkeypatch):
    monkeypatch.setattr("earmark_service.engine.sizes.MAX_ACTIONS", 6)
    on_backorder(shop, 0, "Z")
    basket = {f"A{number}": 1 for number in range(6)}
    for item in basket:
        shop.count({item: 1})
    assert dies_at(shop, 5, lambda: shop.reserve("large", basket | {"Z": 1}, key="large"))
    shop.clock.sleep(10)
    shop.reserve("small", {"Z": 1})
    assert shop.reserve("large", basket | {"Z": 1}, key="large").replayed
    adjust(shop, {"Z": 1})
    assert ready(settle(shop)) == ["small"]
    adjust(shop, {"Z": 1})
    assert shop.act("large", "fulfill").status == 200
