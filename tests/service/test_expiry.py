"""No stock is stranded: unpaid holds come back by themselves, on time and once."""

import json

import pytest

from earmark_service.api.fields import SECOND
from tests.support.faults import after, inject
from tests.support.payloads import context

QUEUE = "JOBS_QUEUE_URL"


@pytest.fixture(autouse=True)
def _stock(shop):
    shop.count({"MUG": 5})
    shop.drain()


def status(shop, id):
    return shop.get(f"/reservations/{id}").body["status"]


def test_two_sweeps_free_a_hold_once(shop):
    shop.reserve("r", {"MUG": 2}, holdSeconds=10)
    shop.clock.sleep(12)
    shop.sweep()
    shop.sweep()
    shop.run_due_jobs()
    assert shop.figures("MUG") == (5, 0, 5)
    assert [name for name, _ in shop.drain()] == ["ReservationHeld", "ReservationExpired"]


@pytest.mark.parametrize(("sweeps", "jobs_at"), [([0, 60], [81, 85]), ([0], [85])])
def test_the_spare_job_for_a_hold_comes_after_the_next_sweeps(shop, sweeps, jobs_at):
    shop.reserve("r", {"MUG": 2}, holdSeconds=80)
    came = []
    for second in range(100):
        if second in sweeps:
            shop.sweep()
        for body in shop.queues.take_visible(QUEUE):
            came.append(second)
            assert shop.jobs(body) == []
        shop.clock.sleep(1)
    assert came == jobs_at
    assert (status(shop, "r"), shop.figures("MUG")) == ("expired", (5, 0, 5))


@pytest.mark.parametrize("first_sweep", [0, 1, 30, 59])
@pytest.mark.parametrize(("hold", "most_late"), [(1, 75), (45, 75), (120, 5), (161, 5), (400, 5)])
def test_a_hold_is_back_on_time_and_never_early(shop, hold, most_late, first_sweep):
    shop.reserve("r", {"MUG": 2}, holdSeconds=hold)
    for second in range(hold + most_late):
        if second % 60 == first_sweep:
            shop.sweep()
        shop.run_due_jobs()
        if second == hold - 1:
            assert status(shop, "r") == "held"
        shop.clock.sleep(1)
    assert status(shop, "r") == "expired"


@pytest.mark.parametrize(
    ("command", "fields", "then"), [("confirm", {}, "confirmed"), ("change", {"holdSeconds": 600}, "held")]
)
def test_a_queued_expiry_spares_a_hold_that_was_paid_or_extended(shop, command, fields, then):
    shop.reserve("r", {"MUG": 2}, holdSeconds=10)
    shop.sweep()
    shop.act("r", command, **fields)
    shop.pass_time(20)
    assert (status(shop, "r"), shop.figures("MUG")) == (then, (5, 2, 3))


def test_a_payment_between_an_expirys_read_and_its_write_wins(shop):
    shop.reserve("r", {"MUG": 2}, holdSeconds=10)
    inject(shop, [after(shop, lambda api: shop.post("/reservations/r/confirm", api=api))])
    shop.pass_time(20)
    assert (status(shop, "r"), shop.figures("MUG")) == ("confirmed", (5, 2, 3))


def test_a_hold_that_was_taken_again_expires_again(shop):
    shop.reserve("r", {"MUG": 2}, holdSeconds=10)
    shop.pass_time(20)
    shop.act("r", "change", holdSeconds=10)
    shop.pass_time(20)
    assert (status(shop, "r"), shop.figures("MUG")) == ("expired", (5, 0, 5))


def test_a_callers_key_cannot_block_an_expiry(shop):
    shop.reserve("r", {"MUG": 2}, holdSeconds=10)
    shop.sweep()
    [job] = shop.queues.messages[QUEUE]
    shop.count({"JUG": 1}, key=json.loads(job["MessageBody"])["idempotencyKey"])
    shop.pass_time(20)
    assert status(shop, "r") == "expired"


def test_jobs_that_sqs_fails_are_sent_again(shop):
    shop.reserve("r", {"MUG": 2}, holdSeconds=1)
    failed = {"Failed": [{"Id": "0", "Code": "InternalError", "SenderFault": False}]}
    inject(shop, [lambda request, send: failed], "send_message_batch")
    shop.pass_time(5)
    assert status(shop, "r") == "expired"


def test_a_sweep_that_runs_out_of_time_is_carried_on_by_the_next(shop):
    table, due = shop.tables["CART_TABLE"], shop.clock.now() - SECOND
    for number in range(700):  # more than a page in each of three shards
        row = {
            "id": {"S": f"r{number}"},
            "dueShard": {"N": str(number % 3)},
            "dueAt": {"N": str(due - number)},
        }
        shop.dynamodb.put_item(TableName=table, Item=row)

    def slowly(operation, request, send):
        shop.clock.sleep(0.5 if operation == "send_message_batch" else 0)
        return send()

    shop.intercept = slowly
    queued = []
    for _ in range(4):  # no job is run, so nothing leaves the index
        shop.sweeper({}, context(28))
        queued.append([json.loads(body)["id"] for body in shop.queues.take_visible(QUEUE)])
    assert all(0 < len(ids) < 700 for ids in queued)
    assert not set(queued[0]) & set(queued[1])
    assert len({id for ids in queued for id in ids}) == 700


def test_overdue_holds_are_not_queued_again_by_each_sweep_but_are_if_their_jobs_are_lost(shop):
    shop.count({"MUG": 10})
    for number in range(10):
        shop.reserve(f"r{number}", {"MUG": 1}, holdSeconds=1)
    for _ in range(5):
        shop.clock.sleep(60)
        shop.sweep()
    assert len(shop.queues.messages.pop(QUEUE)) == 10
    shop.pass_time(15 * 60)
    shop.pass_time(5)
    assert shop.figures("MUG") == (10, 0, 10)
