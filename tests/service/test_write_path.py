"""One key, one outcome, and busy is never sold out: the write path under each of DynamoDB's faults."""

from itertools import repeat

import pytest
from botocore.exceptions import EndpointConnectionError

from tests.support.faults import (
    TRANSACT,
    after,
    aws_error,
    cancelling,
    conflict,
    dies_at,
    inject,
    lost_reply,
    raising,
)
from tests.support.payloads import context, http_event
from tests.support.shop import lines

NO_REASONS = raising(aws_error("TransactionCanceledException"))
CANCELLATIONS = {
    "conflict": conflict,
    "conflict on the key": cancelling("TransactionConflict", "Idempotency"),
    "throttled": cancelling("ThrottlingError"),
    "no reasons": NO_REASONS,
    "too few reasons": raising(
        aws_error("TransactionCanceledException", CancellationReasons=[{"Code": "ConditionalCheckFailed"}])
    ),
    "a condition that held again a moment later": cancelling("ConditionalCheckFailed"),
}
UNKNOWN_OUTCOMES = {
    "lost reply": lost_reply,
    "500": raising(aws_error("InternalServerError", 500)),
    "in progress": raising(aws_error("TransactionInProgressException")),
    "throttled request": raising(aws_error("ThrottlingException")),
    "no connection": raising(EndpointConnectionError(endpoint_url="http://127.0.0.1")),
}
FAULTS = CANCELLATIONS | UNKNOWN_OUTCOMES


@pytest.fixture(autouse=True)
def _stock(shop):
    shop.count({"MUG": 5})
    shop.calls.clear()


def transactions(shop):
    return [request for operation, request in shop.calls if operation == TRANSACT]


def test_a_first_try_reserve_makes_one_call(shop):
    assert shop.reserve("r", {"MUG": 2}, customerId="c").status == 201
    assert [operation for operation, _ in shop.calls] == [TRANSACT]


@pytest.mark.parametrize("fault", FAULTS)
def test_two_faults_end_in_one_success(shop, fault):
    inject(shop, [FAULTS[fault]] * 2)
    reply = shop.reserve("r", {"MUG": 2})
    assert (reply.status, reply.replayed) == (201, False)
    assert shop.figures("MUG") == (5, 2, 3)


@pytest.mark.parametrize("fault", [name for name in FAULTS if name != "lost reply"])
def test_faults_without_end_are_busy_and_nothing_is_stored(shop, fault):
    inject(shop, repeat(FAULTS[fault]))
    reply = shop.reserve("r", {"MUG": 2}, key="k")
    assert (reply.status, reply.code, reply.headers["Retry-After"]) == (503, "busy", "1")
    assert len(shop.rows("Idempotency")) == 1
    inject(shop, [])
    assert shop.reserve("r", {"MUG": 2}, key="k").status == 201


@pytest.mark.parametrize("fault", UNKNOWN_OUTCOMES)
def test_an_unknown_outcome_is_followed_by_the_identical_request(shop, fault):
    inject(shop, [UNKNOWN_OUTCOMES[fault]])
    shop.reserve("r", {"MUG": 2})
    first, second = transactions(shop)
    assert first == second


def test_a_cancellation_is_followed_by_a_new_token(shop):
    inject(shop, [conflict])
    shop.reserve("r", {"MUG": 2})
    first, second = transactions(shop)
    assert first["ClientRequestToken"] != second["ClientRequestToken"]


def test_a_commit_whose_replies_are_all_lost_is_found_by_a_job_after_the_token_is_forgotten(shop):
    inject(shop, repeat(lost_reply))
    busy = shop.reserve("r", {"MUG": 2}, key="k")
    assert busy.code == "busy"
    inject(shop, [])
    shop.clock.sleep(11 * 60)
    assert shop.jobs({"type": "reserve", "idempotencyKey": "k", "id": "r", "lines": lines({"MUG": 2})}) == []
    again = shop.reserve("r", {"MUG": 2}, key="k")
    assert (again.status, again.replayed, again.transaction_id) == (201, True, busy.transaction_id)
    assert shop.figures("MUG") == (5, 2, 3)


def test_a_replay_is_found_when_no_reasons_are_ever_given(shop):
    body = {"lines": lines({"MUG": 3}, "delta")}
    first = shop.post("/stock/adjustments", body, "k")
    inject(shop, repeat(NO_REASONS))
    again = shop.post("/stock/adjustments", body, "k")
    assert (again.body, again.replayed) == (first.body, True)


def test_the_key_decides_when_the_reasons_are_mixed(shop):
    first = shop.reserve("r", {"MUG": 5}, key="k")
    reasons = [
        {"Code": code} for code in ("ConditionalCheckFailed", "TransactionConflict", "ThrottlingError")
    ]
    inject(shop, repeat(raising(aws_error("TransactionCanceledException", CancellationReasons=reasons))))
    again = shop.reserve("r", {"MUG": 5}, key="k")
    assert (again.body, again.replayed) == (first.body, True)


def test_a_refusal_stays_a_refusal_after_stock_arrives(shop):
    first = shop.reserve("r", {"MUG": 6}, key="k")
    shop.count({"MUG": 50})
    again = shop.reserve("r", {"MUG": 6}, key="k")
    assert (again.code, again.body, again.replayed) == ("insufficient_stock", first.body, True)


def test_a_no_op_stays_a_no_op_after_the_reservation_changes(shop):
    shop.reserve("r", {"MUG": 2})
    shop.act("r", "release")
    shop.act("r", "release", key="k")
    shop.act("r", "change", {"MUG": 3})
    assert shop.act("r", "release", key="k").replayed
    assert shop.figures("MUG") == (5, 3, 2)


def test_a_refusal_that_cannot_be_stored_is_busy(shop):
    inject(shop, repeat(raising(aws_error("TransactionConflictException"))), "put_item")
    assert shop.reserve("r", {"MUG": 6}).code == "busy"


def test_a_success_under_the_same_key_beats_a_refusal_on_its_way_to_be_stored(shop):
    def restock_and_retry(api):
        shop.post("/stock/counts", {"lines": lines({"MUG": 9}, "onHand")}, api=api)
        shop.post("/reservations", {"id": "r", "lines": lines({"MUG": 6})}, "k", api=api)

    inject(shop, [after(shop, restock_and_retry)], "put_item")
    reply = shop.reserve("r", {"MUG": 6}, key="k")
    assert (reply.status, reply.replayed) == (201, True)


def test_a_container_that_saw_an_empty_level_does_not_refuse_from_memory(shop):
    shop.reserve("all", {"MUG": 5})
    assert shop.reserve("late", {"MUG": 1}).code == "insufficient_stock"
    shop.act("all", "release")
    assert shop.reserve("later", {"MUG": 1}).status == 201


def test_the_key_is_looked_at_before_a_404(shop):
    shop.reserve("r", {"MUG": 2})
    shop.act("r", "release", key="k")
    shop.dynamodb.delete_item(TableName=shop.tables["CART_TABLE"], Key={"id": {"S": "r"}})
    assert shop.act("r", "release", key="k").replayed
    assert shop.act("r", "release").code == "not_found"


def test_retries_end_before_the_function_does(shop):
    def slow_conflict(request, send):
        shop.clock.sleep(3.4)
        conflict(request, send)

    inject(shop, repeat(slow_conflict))
    started = shop.clock.now()
    event = http_event("POST", "/reservations", {"id": "r", "lines": lines({"MUG": 1})}, "k")
    assert shop.api(event, context(seconds=9))["statusCode"] == 503
    assert shop.clock.now() - started < 9_000_000


@pytest.mark.parametrize(
    "fault", [cancelling("ValidationError"), raising(aws_error("AccessDeniedException"))]
)
def test_a_fault_that_will_not_pass_is_not_retried_or_shown(shop, fault):
    inject(shop, repeat(fault))
    reply = shop.reserve("r", {"MUG": 1})
    assert (reply.code, len(shop.calls)) == ("internal_error", 1)
    assert "secret" not in str(reply.body)


@pytest.mark.parametrize("call", range(2))
def test_a_death_at_any_call_is_mended_by_sending_the_key_again(shop, call):
    shop.reserve("r", {"MUG": 4})
    assert dies_at(shop, call, lambda: shop.act("r", "fulfill", {"MUG": 1}, key="k"))
    assert shop.act("r", "fulfill", {"MUG": 1}, key="k").status == 200
    assert shop.figures("MUG") == (4, 3, 1)


@pytest.mark.parametrize("location", ["default", " default "])
def test_spelling_out_a_default_is_the_same_command(shop, location):
    shop.reserve("r", {"MUG": 2}, key="reserve")
    assert shop.reserve("r", {("MUG", location): 2}, key="reserve", customerId=None, reason=None).replayed
    shop.post("/stock/rules", {"itemId": "MUG", "lowStockAt": 1}, "rule")
    assert shop.post(
        "/stock/rules", {"itemId": "MUG", "lowStockAt": 1, "location": location}, "rule"
    ).replayed


def test_a_rule_reaches_a_level_that_was_read_just_before_the_last_change_did(shop):
    shop.count({"MUG": 1})
    [before] = shop.rows("Items")
    shop.post("/stock/rules", {"itemId": "MUG", "onSale": False})
    inject(shop, [None, lambda request, send: {"Item": before}], "get_item")
    shop.post("/stock/rules", {"itemId": "MUG", "onSale": True})
    assert shop.reserve("r", {"MUG": 1}).status == 201
