"""A crowd takes a hot level's last units, is refused, and is served again when units come back."""

from itertools import count

import pytest

from earmark.audit import audit
from earmark_service.doors.http import HttpDoor
from tests.support.faults import aws_error, conflict, dies_at, heat, inject, is_spread, raising
from tests.support.shop import lines

SOURCES = ["default", "leeds"]


@pytest.fixture(autouse=True)
def _hot(shop):
    shop.count({"MUG": 40})
    heat(shop, "MUG", "first", 2)
    yield
    shop.drain()
    assert audit(shop.db()).drifts == []


def _seal(shop):
    shop.reserve("rest", {"MUG": 38})
    assert shop.reserve("too-late", {"MUG": 1}).code == "insufficient_stock"
    assert is_spread(shop, "MUG")


def _seconds_to_release(shop, id):
    shop.restart()
    asked_at = shop.clock.now()
    assert shop.act(id, "release").status == 200
    return (shop.clock.now() - asked_at) / 1e6


def _short(reply):
    assert reply.code == "insufficient_stock"
    return {line["itemId"] for line in reply.body["lines"]}


def test_a_sold_out_level_is_sealed_for_a_crowd_and_sells_again_when_units_come(shop):
    _seal(shop)
    other = HttpDoor(shop.runtime())
    assert shop.post("/stock/counts", {"lines": lines({"MUG": 41}, "onHand")}, api=other).status == 200
    assert shop.reserve("s", {"MUG": 1}).status == 201


def test_a_sealed_level_still_refuses_after_a_merge_has_died_at_any_call(shop):
    shop.reserve("rest", {"MUG": 38})
    for call in count():
        inject(shop, [raising(aws_error("ThrottlingException"))] * 2, "transact_get_items")
        for number in range(2):
            assert shop.reserve(f"r{call}-{number}", {"MUG": 1}).code == "insufficient_stock"
        if not dies_at(shop, call, lambda: shop.count({"MUG": 40})):
            break
    assert call > 5


@pytest.mark.parametrize("terms", [{}, {"sources": SOURCES}])
def test_a_refusal_names_only_the_sealed_item_and_its_proof_leaves_the_other_alone(shop, terms):
    shop.count({"JUG": 1})
    assert _short(shop.reserve("before", {"MUG": 50, "JUG": 2}, **terms)) == {"MUG", "JUG"}
    _seal(shop)
    shop.calls.clear()
    assert _short(shop.reserve("after", {"MUG": 1, "JUG": 2}, **terms)) == {"MUG"}
    [proof] = [request for operation, request in shop.calls if operation == "transact_get_items"]
    assert "JUG" not in str(proof)


def test_a_basket_for_one_parcel_is_not_refused_for_a_seal_at_the_source_that_came_nearest(shop):
    _seal(shop)
    shop.count({"JUG": 5, ("MUG", "leeds"): 5})
    other, basket = HttpDoor(shop.runtime()), {"MUG": 1, "JUG": 1}

    def restock_leeds_first(request, send):
        inject(shop, [])
        shop.post("/stock/counts", {"lines": lines({("JUG", "leeds"): 1}, "onHand")}, api=other)
        return send()

    inject(shop, [restock_leeds_first], "transact_get_items")
    assert shop.reserve("r", basket, sources=SOURCES, routing="single").status == 201


def test_a_buyer_whose_proof_is_cancelled_reads_again_and_can_find_units(shop):
    shop.count({"JUG": 1})
    other = HttpDoor(shop.runtime())

    def cancelled_by_a_count(request, send):
        inject(shop, [])
        shop.post("/stock/counts", {"lines": lines({"JUG": 2}, "onHand")}, api=other)
        shop.calls.clear()
        raise aws_error("TransactionCanceledException", CancellationReasons=[{"Code": "TransactionConflict"}])

    inject(shop, [cancelled_by_a_count], "transact_get_items")
    assert shop.reserve("r", {"JUG": 2}).status == 201
    assert "transact_get_items" not in [operation for operation, _ in shop.calls]


def test_a_release_waits_for_the_first_crowd_to_be_answered_and_then_for_a_restocking(shop):
    _seal(shop)
    assert 1.4 < _seconds_to_release(shop, "first") < 4.7
    assert _seconds_to_release(shop, "rest") < 0.1  # the same restocking
    assert shop.figures("MUG") == (40, 0, 40)


def test_a_level_that_a_crowd_has_emptied_is_passed_by_while_another_source_has_plenty(shop):
    shop.count({("MUG", "leeds"): 1000})
    shop.reserve("most", {"MUG": 30})
    shop.reserve("last", {"MUG": 8})
    shop.act("most", "release")
    assert shop.reserve("r", {"MUG": 1}, sources=SOURCES).body["lines"][0]["location"] == "leeds"
    shop.clock.sleep(5)
    assert shop.reserve("s", {"MUG": 1}, sources=SOURCES).body["lines"][0]["location"] == "default"


def test_a_level_with_hundreds_left_keeps_a_basket_in_one_parcel(shop):
    shop.count({"JUG": 460, ("JUG", "leeds"): 1000})
    shop.post("/stock/rules", {"itemId": "JUG", "lowStockAt": 399})
    heat(shop, "JUG", "hot", 2)
    shop.reserve("over-the-line", {"JUG": 60})
    shop.restart()
    reply = shop.reserve("r", {"MUG": 1, "JUG": 1}, sources=SOURCES)
    assert [line["location"] for line in reply.body["lines"]] == ["default", "default"]


def test_the_conflicts_of_earlier_jobs_do_not_make_a_lone_refusal_seal_its_level(shop):
    shop.count({"JUG": 5, "CUP": 5, "PEG": 0})
    inject(shop, [conflict, None, conflict])
    baskets = {"a": {"JUG": 1}, "b": {"CUP": 1}, "c": {"PEG": 1}}
    job = {"type": "reserve"}
    shop.jobs(*(job | {"id": id, "idempotencyKey": id, "lines": lines(n)} for id, n in baskets.items()))
    assert (shop.figures("CUP"), is_spread(shop, "PEG")) == ((5, 1, 4), False)
