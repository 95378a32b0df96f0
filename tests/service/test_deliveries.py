"""Stock on its way can be promised once, and is received once."""

from itertools import count

import pytest

from tests.service.scenes import (
    configure,
    expect,
    faulted,
    in_days,
    level,
    meanwhile,
    named,
    preorder,
    receive,
    remove,
    settle,
    waiting,
)
from tests.support.faults import dies_at
from tests.support.shop import lines

pytestmark = pytest.mark.usefixtures("audited")


def revise(shop, id, **fields):
    return shop.post(f"/deliveries/{id}", fields, method="PATCH")


def close(shop, id, **fields):
    return shop.post(f"/deliveries/{id}/close", fields)


def progress(reply):
    return reply.body["status"], [tuple(line.values()) for line in reply.body["lines"]]


def offer(shop, item, **query):
    [found] = shop.get("/availability", itemId=item, **query).body["items"]
    return found["available"], found["later"], found["nextAt"]


def test_a_delivery_creates_its_levels_and_closes_when_it_has_all_come(shop):
    made = expect(shop, "po", {"MUG": 10, "JUG": 2}, reference="#7", to="depot")
    assert (made.status, made.body["from"], made.body["reference"]) == (201, None, "#7")
    assert (shop.figures("MUG", "depot"), level(shop, "MUG", "depot")["incoming"]) == ((0, 0, 0), 10)
    assert remove(shop, ("MUG", "depot")).code == "not_empty"
    assert expect(shop, "po", {"MUG": 1}).code == "delivery_exists"
    assert progress(receive(shop, "po", {"MUG": 4})) == ("open", [("MUG", 10, 4), ("JUG", 2, 0)])
    assert progress(receive(shop, "po")) == ("closed", [("MUG", 10, 10), ("JUG", 2, 2)])
    assert receive(shop, "po").body == shop.get("/deliveries/po").body
    assert (shop.figures("MUG", "depot"), level(shop, "MUG", "depot")["incoming"]) == ((10, 0, 10), 0)
    assert shop.get("/deliveries/other").code == receive(shop, "other").code == "not_found"
    assert shop.get("/reservations").body["reservations"] == []


def test_a_cap_does_not_renew_when_the_goods_arrive(shop):
    expect(shop, "po", {"MUG": 20})
    assert shop.reserve("impatient", {"MUG": 1}).code == "insufficient_stock"
    assert preorder(shop, "r", {"MUG": 20}).status == 201
    assert faulted(preorder(shop, "no", {"MUG": 1}))[1] == [("MUG", "default", 1, 0)]
    receive(shop, "po")
    assert (shop.figures("MUG"), offer(shop, "MUG")) == ((20, 20, 0), (0, 0, None))
    assert preorder(shop, "no", {"MUG": 1}).code == "insufficient_stock"


def test_a_short_delivery_goes_to_the_earlier_order(shop):
    expect(shop, "po", {"MUG": 10})
    preorder(shop, "A", {"MUG": 4})
    preorder(shop, "B", {"MUG": 4})
    receive(shop, "po", {"MUG": 5}, close=True)
    assert faulted(shop.act("B", "fulfill")) == ("insufficient_stock", [("MUG", "default", 4, 1)])
    assert shop.act("A", "fulfill").status == 200
    [alert] = named(settle(shop), "StockOversold")
    assert (alert["available"], alert["incoming"], waiting(shop, "B")) == (-3, 0, [3])


def test_a_count_that_beats_the_receipt_is_not_promised_twice(shop):
    expect(shop, "po", {"MUG": 100})
    preorder(shop, "r", {"MUG": 90})
    arrived = in_days(shop, 0)
    shop.count({"MUG": 100})
    assert offer(shop, "MUG") == (10, 0, None)
    assert faulted(preorder(shop, "no", {"MUG": 11}))[1] == [("MUG", "default", 11, 10)]
    receive(shop, "po", at=arrived)
    expect(shop, "next", {"MUG": 5})
    assert (shop.figures("MUG"), offer(shop, "MUG")[:2]) == ((100, 90, 10), (10, 5))


def test_only_what_is_due_in_time_backs_a_promise(shop):
    soon = expect(shop, "soon", {"MUG": 3}, days=2).body["expectedAt"]
    late = expect(shop, "late", {"MUG": 5}, days=9).body["expectedAt"]
    assert offer(shop, "MUG") == (0, 8, soon)
    assert faulted(preorder(shop, "no", {"MUG": 4}, days=5))[1] == [("MUG", "default", 4, 3)]
    preorder(shop, "r", {"MUG": 3}, days=5)
    assert offer(shop, "MUG") == (0, 5, late)
    assert shop.act("r", "change", {"MUG": 4}).code == "insufficient_stock"
    assert shop.act("r", "change", {"MUG": 4}, arrivingBy=late).status == 200


def test_overdue_units_back_no_new_promise_until_they_are_revised(shop):
    expect(shop, "po", {"MUG": 10}, days=1)
    preorder(shop, "r", {"MUG": 4})
    shop.clock.sleep(2 * 86_400)
    assert preorder(shop, "no", {"MUG": 1}).code == "insufficient_stock"
    assert named(settle(shop), "StockOversold") == []
    revise(shop, "po", expectedAt=in_days(shop, 3))
    assert preorder(shop, "yes", {"MUG": 6}).status == 201


def test_a_preorder_does_not_outlive_the_delivery_that_it_read(shop):
    expect(shop, "po", {"MUG": 10})
    preorder(shop, "first", {"MUG": 1})
    meanwhile(shop, lambda: close(shop, "po"))
    assert preorder(shop, "r", {"MUG": 1}).code == "insufficient_stock"


def test_revising_replaces_the_lines_and_keeps_what_was_received(shop):
    expect(shop, "po", {"MUG": 10, "JUG": 5, "CUP": 1})
    receive(shop, "po", {"JUG": 2})
    assert revise(shop, "po", lines=lines({"MUG": 1}), expectedVersion=1).code == "version_mismatch"
    revised = revise(shop, "po", lines=lines({"MUG": 6, "POT": 1}))
    assert progress(revised) == ("open", [("MUG", 6, 0), ("POT", 1, 0), ("JUG", 2, 2)])
    assert [level(shop, item)["incoming"] for item in ("MUG", "JUG", "CUP", "POT")] == [6, 0, 0, 1]
    close(shop, "po")
    assert revise(shop, "po", expectedAt=in_days(shop, 1)).code == "wrong_status"


def test_more_can_come_than_was_due_and_later_but_never_unnoticed(shop):
    shop.count({"JUG": 0})
    expect(shop, "po", {"MUG": 10})
    close(shop, "po")
    assert receive(shop, "po").code == "wrong_status"
    assert faulted(receive(shop, "po", {"MGU": 12})) == ("unknown_item", [("MGU",)])
    assert progress(receive(shop, "po", {"MUG": 12, "JUG": 1})) == (
        "closed",
        [("MUG", 10, 12), ("JUG", 0, 1)],
    )
    assert (shop.figures("MUG"), shop.figures("JUG")) == ((12, 0, 12), (1, 0, 1))


@pytest.mark.parametrize(("restock", "left"), [(False, 4), (True, 6)])
def test_units_in_transit_are_at_neither_end(shop, restock, left):
    shop.count({("MUG", "depot"): 10})
    shop.reserve("r", {("MUG", "depot"): 4})
    ends = {"from": "depot", "to": "york"}
    assert faulted(expect(shop, "no", {"MUG": 7}, **ends))[1] == [("MUG", "depot", 7, 6)]
    expect(shop, "van", {"MUG": 6}, **ends)
    assert (shop.figures("MUG", "depot"), level(shop, "MUG", "york")["incoming"]) == ((4, 4, 0), 6)
    assert revise(shop, "van", lines=lines({"MUG": 1})).code == "invalid_request"
    receive(shop, "van", {"MUG": 4})
    close(shop, "van", restock=restock)
    assert close(shop, "van", restock=restock).body["version"] == 3
    assert (shop.figures("MUG", "depot")[0], shop.figures("MUG", "york")[0]) == (left, 4)


def test_a_delivery_takes_only_what_can_be_stocked(shop):
    configure(shop, "CLOTH", decimals=1)
    configure(shop, "CARD", tracked=False)
    assert expect(shop, "no", {"CARD": 1}).code == expect(shop, "no", {"MUG": 0.5}).code == "invalid_request"
    expect(shop, "po", {"CLOTH": 2.5})
    assert close(shop, "po", restock=True).code == "invalid_request"
    receive(shop, "po", {"CLOTH": 0.7})
    assert level(shop, "CLOTH")["incoming"] == 1.8


def test_a_level_has_twenty_open_deliveries(shop):
    codes = [expect(shop, f"po{number}", {"MUG": 1}).code for number in range(21)]
    assert codes == [None] * 20 + ["too_large"]


def test_a_stage_can_begin_with_a_delivery_in_steps(shop):
    basket = {f"i{number}": 2 for number in range(120)}
    assert expect(shop, "po", basket).status == 201
    assert shop.get("/locations").body["locations"] == ["default"]
    assert preorder(shop, "r", basket).status == 201
    receive(shop, "po")
    assert len(named(settle(shop), "ReservationReady")) == 1
    assert (shop.figures("i119"), waiting(shop, "r")) == ((2, 2, 0), [0])


def test_a_receipt_in_steps_is_counted_once_wherever_its_container_dies(shop, monkeypatch):
    monkeypatch.setattr("earmark_service.engine.sizes.MAX_ACTIONS", 6)
    basket = {f"i{number}": 1 for number in range(7)}
    for call in count():
        id = f"po{call}"
        expect(shop, id, basket)
        died = dies_at(shop, call, lambda id=id: receive(shop, id, basket, key=id))
        if call % 2:
            shop.pass_time(40)
            shop.pass_time(2)
            assert not any("pending" in row for row in shop.rows("Cart"))
        assert receive(shop, id, basket, key=id).body["version"] == 2
        assert {shop.figures(item)[0] for item in basket} == {call + 1}
        if not died:
            break
    assert call > 8


def test_a_large_consignment_that_cannot_all_leave_changes_nothing(shop, monkeypatch):
    monkeypatch.setattr("earmark_service.engine.sizes.MAX_ACTIONS", 6)
    basket = {f"i{number}": 1 for number in range(7)}
    for item in basket:
        shop.count({item: 1})
    meanwhile(shop, lambda: shop.reserve("rival", {"i6": 1}))
    assert expect(shop, "van", basket, to="york", **{"from": "default"}).code == "insufficient_stock"
    assert (shop.get("/deliveries/van").status, shop.figures("i0")) == (404, (1, 0, 1))
    assert shop.get("/stock", itemId="i0", location="york").body["levels"] == []


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-05:00"])
def test_a_time_off_the_calendar_is_refused_by_name(shop, time):
    expect(shop, "PO", {"MUG": 2})
    assert shop.reserve("A", {"MUG": 1}, arrivingBy="9999-12-31T23:59:59Z").status == 201
    for field, reply in [
        ("expectedAt", expect(shop, "other", {"MUG": 1}, expectedAt=time)),
        ("expectedAt", shop.post("/deliveries/PO", {"expectedAt": time}, method="PATCH")),
        ("arrivingBy", shop.reserve("B", {"MUG": 1}, arrivingBy=time)),
        ("arrivingBy", shop.act("A", "change", arrivingBy=time)),
    ]:
        assert (reply.code, field in reply.body["detail"]) == ("invalid_request", True)


def test_the_event_of_a_delivery_is_truncated_if_it_is_too_large(shop, monkeypatch):
    monkeypatch.setattr("earmark_service.reporting.publish.MAX_BYTES", 1500)
    reply = expect(shop, "PO", {f"{number:0128}": 1 for number in range(12)})
    [(_, event)] = shop.drain()
    assert (event["truncated"], event["effects"], event["delivery"]) == (True, [], reply.body | {"lines": []})


def test_the_receipt_of_one_delivery_leaves_the_doubt_about_another(shop):
    expect(shop, "large", {"MUG": 100})
    expect(shop, "small", {"MUG": 1})
    arrived = in_days(shop, 0)
    shop.count({"MUG": 100})
    receive(shop, "small")
    assert offer(shop, "MUG")[:2] == (101, 1)
    expect(shop, "next", {"MUG": 7})
    receive(shop, "large", at=arrived)
    assert offer(shop, "MUG")[:2] == (101, 7)
