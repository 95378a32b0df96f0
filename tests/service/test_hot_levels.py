"""A level that draws conflicts spreads over rows, and every command and read stays right on it."""

from itertools import count

import pytest

from earmark.audit import audit
from earmark_service.api.batching import batches
from earmark_service.doors.http import HttpDoor
from tests.support.by_hand import edit, put
from tests.support.faults import after, conflict, dies_at, heat, inject, is_spread
from tests.support.shop import lines


@pytest.fixture(autouse=True)
def _hot(shop):
    shop.count({"MUG": 40})
    heat(shop, "MUG", "first", 2, customerId="c")
    yield
    shop.drain()
    assert audit(shop.db()).drifts == []


def test_a_spread_level_reads_as_one(shop):
    assert shop.figures("MUG") == (40, 2, 38)
    [listed] = shop.get("/stock").body["levels"]
    assert listed["available"] == 38
    assert shop.get("/reservations/first", include="stock").body["stock"] == [listed]


def test_a_refusal_that_never_looks_at_the_level_is_answered(shop):
    assert shop.reserve("first", {"MUG": 1}).code == "reservation_exists"


def test_a_container_that_knows_the_spread_sells_with_a_ticket_and_no_read(shop):
    shop.calls.clear()
    shop.reserve("r", {"MUG": 1})
    assert [operation for operation, _ in shop.calls] == ["update_item", "transact_write_items"]


def test_one_conflict_spreads_nothing(shop):
    shop.count({"JUG": 1000})
    inject(shop, [conflict])
    shop.reserve("r", {"JUG": 1})
    assert not is_spread(shop, "JUG")


@pytest.mark.parametrize("units", [1, 3, 19, 38])
def test_every_unit_is_sold_and_no_more(shop, units):
    replies = [shop.reserve(f"r{number}", {"MUG": units}) for number in range(38 // units + 1)]
    assert [reply.status for reply in replies] == [201] * (38 // units) + [409]
    assert replies[-1].body["lines"][0]["available"] == 38 % units


def test_a_basket_that_is_too_large_is_refused_without_stopping_the_sale(shop):
    assert shop.reserve("r", {"MUG": 41}).body["lines"][0]["available"] == 38
    assert is_spread(shop, "MUG")


def test_units_given_back_are_sold_again(shop):
    shop.act("first", "release")
    assert shop.reserve("r", {"MUG": 40}).status == 201


def _release_in_a_crowd(shop, id):
    inject(shop, [conflict, conflict])
    assert shop.act(id, "release").status == 200


def _shares(shop):
    rows = {row["id"]["S"]: row for row in shop.rows("Items")}
    return [
        int(row["taken"]["N"]) for id, row in rows.items() if id.count("#") == 2 and row["taken"]["N"] != "0"
    ]


def test_releases_that_meet_go_to_shares_and_are_sold_again(shop):
    _release_in_a_crowd(shop, "first")
    assert (sorted(_shares(shop)), shop.figures("MUG")) == ([-2, 2], (40, 0, 40))
    assert shop.reserve("r", {"MUG": 40}).status == 201


def test_releases_that_meet_spread_a_level_and_no_refusal_misses_their_units(shop):
    shop.count({"JUG": 10})
    for id in "abc":
        shop.reserve(id, {"JUG": 3})
    _release_in_a_crowd(shop, "a")
    shop.act("b", "release")
    assert (is_spread(shop, "JUG"), shop.figures("JUG")) == (True, (10, 3, 7))
    assert shop.reserve("r", {"JUG": 8}).body["lines"][0]["available"] == 7
    assert shop.reserve("s", {"JUG": 7}).status == 201


def test_an_expiry_that_loses_a_race_leaves_the_level_spread(shop):
    shop.reserve("r", {"MUG": 1}, holdSeconds=1)
    _release_in_a_crowd(shop, "first")
    shop.clock.sleep(2)
    shop.restart()
    inject(shop, [conflict, after(shop, lambda api: shop.post("/reservations/r/confirm", api=api))])
    shop.jobs({"type": "expire", "id": "r", "idempotencyKey": "r@1"})
    assert (shop.get("/reservations/r").body["status"], is_spread(shop, "MUG")) == ("confirmed", True)


def test_a_ticket_that_is_never_used_is_sold_after_all(shop):
    assert dies_at(shop, 1, lambda: shop.reserve("lost", {"MUG": 30}))
    [counter] = [row for row in shop.rows("Claims") if row["id"]["S"].startswith("tickets#")]
    assert (counter["taken"]["N"], shop.figures("MUG")) == ("32", (40, 2, 38))
    assert shop.reserve("r", {"MUG": 38}).status == 201


def test_a_routed_basket_goes_round_a_level_that_is_being_merged(shop):
    shop.post("/stock/counts", {"lines": [{"itemId": "MUG", "location": "leeds", "onHand": 5}]})
    assert dies_at(shop, 4, lambda: shop.count({"MUG": 50}))
    [line] = shop.reserve("r", {"MUG": 1}, sources=["default", "leeds"]).body["lines"]
    assert line["location"] == "leeds"
    assert shop.reserve("s", {"MUG": 30}, sources=["default", "leeds"]).status == 201


def test_a_hot_line_beside_ordinary_ones_takes_the_last_units(shop):
    shop.count({"JUG": 40, "CUP": 40})
    assert shop.reserve("r", {"MUG": 39, "JUG": 1}).code == "insufficient_stock"
    assert shop.reserve("s", {"MUG": 38, "JUG": 1, "CUP": 1}, sources=["default", "leeds"]).status == 201


def test_a_large_basket_gets_units_that_were_given_back_to_shares(shop):
    others = {f"I{number}": 1 for number in range(100)}
    for batch in batches(list(others.items()), 30):
        shop.count(dict(batch))
    shop.count({"JUG": 10, ("JUG", "leeds"): 10})
    for id in "abc":
        shop.reserve(id, {"JUG": 3})
    _release_in_a_crowd(shop, "a")
    shop.act("b", "release")
    assert shop.reserve("large", others | {"JUG": 7}, sources=["default", "leeds"]).status == 201


def test_a_level_that_was_written_by_hand_can_be_spread(shop):
    figures = {name: {"N": units} for name, units in (("count", "50"), ("onHand", "50"), ("reserved", "0"))}
    put(shop, "Items", {"id": {"S": "JUG#default"}} | figures)
    inject(shop, [conflict, conflict])
    assert (shop.reserve("r", {"JUG": 1}).status, is_spread(shop, "JUG")) == (201, True)
    shop.count({"JUG": 50})


def test_a_level_whose_version_is_put_back_does_not_count_an_earlier_spread_again(shop):
    shop.count({"JUG": 40})
    [before] = [row for row in shop.rows("Items") if row["id"]["S"] == "JUG#default"]
    heat(shop, "JUG", "a", 3)
    shop.pass_time(120)
    edit(shop, "Items", "JUG#default", version=int(before["version"]["N"]))
    heat(shop, "JUG", "b", 1)
    shop.pass_time(120)
    assert shop.figures("JUG") == (40, 4, 36)


def test_shipping_leaves_the_level_spread(shop):
    shop.act("first", "fulfill")
    assert (is_spread(shop, "MUG"), shop.figures("MUG")) == (True, (38, 0, 38))


@pytest.mark.parametrize(
    ("path", "body", "figures"),
    [
        ("/stock/counts", {"lines": lines({"MUG": 2}, "onHand")}, (2, 2, 0)),
        ("/stock/adjustments", {"lines": lines({"MUG": -38}, "delta")}, (2, 2, 0)),
        ("/stock/transfers", {"from": "default", "to": "leeds", "lines": lines({"MUG": 38})}, (2, 2, 0)),
        ("/stock/rules", {"itemId": "MUG", "safetyStock": 38}, (40, 2, 0)),
    ],
)
def test_a_decrease_stops_a_container_that_still_knows_the_old_spread(shop, path, body, figures):
    assert shop.post(path, body, api=HttpDoor(shop.runtime())).status == 200
    assert shop.reserve("r", {"MUG": 1}).code == "insufficient_stock"
    assert shop.figures("MUG") == figures


def test_a_new_rule_reaches_a_container_that_still_knows_the_old_spread(shop):
    shop.post("/stock/rules", {"itemId": "MUG", "requires": "club"}, api=HttpDoor(shop.runtime()))
    assert shop.reserve("r", {"MUG": 1}, customerId="c").code == "not_entitled"


def test_an_old_spread_cannot_be_sold_from_during_a_new_one(shop):
    stale = shop.api
    shop.restart()
    shop.count({"MUG": 22})
    heat(shop, "MUG", "second")
    shop.api = stale
    sold = sum(shop.reserve(f"r{number}", {"MUG": 1}).status == 201 for number in range(25))
    assert (sold, shop.figures("MUG")) == (19, (22, 22, 0))


def test_a_merge_that_dies_at_any_call_is_finished_by_the_next_buyer(shop):
    for call in count():
        if not dies_at(shop, call, lambda: shop.count({"MUG": 60})):
            break
        assert shop.reserve(f"r{call}", {"MUG": 1}).status == 201
        if not is_spread(shop, "MUG"):
            heat(shop, "MUG", f"h{call}")
            shop.act(f"h{call}", "release")
    assert shop.figures("MUG") == (60, 2 + call, 58 - call)
    assert call > 5


def test_a_level_comes_back_to_one_row_when_it_cools_and_not_before(shop):
    shop.clock.sleep(60)
    for number in range(30):  # enough to reach half of its 16 shares, which are picked at random
        shop.reserve(f"r{number}", {"MUG": 1})
    shop.sweep()
    assert is_spread(shop, "MUG")
    shop.pass_time(60)
    assert (is_spread(shop, "MUG"), shop.figures("MUG")) == (False, (40, 32, 8))


def test_a_level_that_was_spread_while_low_reports_being_low_again(shop):
    shop.count({"JUG": 550})
    shop.post("/stock/rules", {"itemId": "JUG", "lowStockAt": 500})
    shop.reserve("large", {"JUG": 150})
    heat(shop, "JUG", "hot")
    shop.drain()
    shop.act("large", "release")
    assert shop.figures("JUG")[2] == 549
    for number in range(50):
        shop.reserve(f"r{number}", {"JUG": 6})
    shop.pass_time(60)
    assert shop.figures("JUG")[2] == 249
    assert [name for name, _ in shop.drain()].count("StockLow") == 1


def test_units_given_back_leave_a_low_level_spread_while_it_stays_low(shop):
    shop.count({"JUG": 400})
    shop.post("/stock/rules", {"itemId": "JUG", "lowStockAt": 500})
    heat(shop, "JUG", "hot")
    shop.restart()
    shop.act("hot", "release")
    assert (is_spread(shop, "JUG"), shop.figures("JUG")) == (True, (400, 0, 400))


def test_the_ledger_of_a_spread_level_is_in_order_of_time_and_exact_again_after_the_merge(shop):
    shop.act("first", "release")
    shop.clock.sleep(1)
    shop.reserve("second", {"MUG": 1})
    shop.pass_time(60)
    shop.act("second", "fulfill")
    shop.drain()
    entries = shop.get("/ledger", itemId="MUG").body["entries"]
    assert [entry["type"] for entry in entries] == ["fulfill", "reserve", "release", "reserve", "count"]
    assert entries[0]["after"] == {"onHand": 39, "reserved": 0, "available": 39}
