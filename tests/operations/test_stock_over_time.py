"""The audit and its repairs, on pools, deliveries and queues."""

from functools import partial
from itertools import product, repeat

import pytest

from earmark.audit import WAIT_SECONDS, audit, repair
from earmark_service.admin import Reader, records
from earmark_service.store.queue_rows import SHARDS
from tests.operations.test_audit import entries, found, lose, seconds_to_audit
from tests.operations.test_repair import backup, repair_from, send
from tests.operations.traffic import BUSY, DUE, ITEMS, PreOrders, expect, receive, stock_up
from tests.support.by_hand import delete, edit, empty, put, restore, row
from tests.support.faults import Killed, after, dies_at, heat, inject
from tests.support.shop import lines

MUG, AT_MUG = "MUG#default", "MUG @ default"


@pytest.fixture
def queue(shop):
    """One mug is damaged and nine are due. The orders `a` and `b` are each waiting for two."""
    shop.post("/stock/counts", {"lines": [{"itemId": "MUG", "onHand": 1, "pools": {"damaged": 1}}]})
    expect(shop, "po", {"MUG": 9})
    for id in "ab":
        assert shop.reserve(id, {"MUG": 2}, arrivingBy=DUE).status == 201
    shop.drain()


def settle(shop):
    shop.drain()
    shop.run_due_jobs()
    shop.drain()


def repaired(shop, write_off=False):
    """The kinds of drift that remain. Jobs run between the audits."""

    def check():
        if rounds:
            settle(shop)
        rounds.append(audit(db, wait_seconds=1))
        return rounds[-1]

    db, rounds = shop.db(), []
    return [drift.kind for drift in repair(db, partial(send, shop), check, write_off=write_off).drifts]


def level(shop, item="MUG"):
    return shop.get("/stock", itemId=item).body["levels"][0]


def waiting(shop, ids="ab"):
    return [shop.get(f"/reservations/{id}").body["lines"][0]["waiting"] for id in ids]


def after_a_receipt_of_three(shop):
    receive(shop, "po", {"MUG": 3})
    settle(shop)
    return waiting(shop)


def test_a_sound_queue_is_clean_at_once_and_a_delivery_is_exported_as_one(shop, queue):
    report = audit(shop.db())
    assert (report.drifts, report.reservations, seconds_to_audit(shop)) == ([], 2, 0)
    exported = [each for each in records(Reader(shop.db())) if each["kind"] in ("delivery", "level")]
    assert exported == [
        {"kind": "level"} | level(shop),
        {"kind": "delivery"} | shop.get("/deliveries/po").body,
    ]


def test_a_pool_edited_by_hand_leaves_available_wrong_until_it_is_repaired(shop, queue):
    edit(shop, "Items", MUG, pools='{"damaged":3}')
    shop.drain()
    [drift] = audit(shop.db()).drifts
    assert drift.detail == "available is -4, but on hand, the pools, reserved and the rules make it -6"
    assert (repaired(shop), level(shop)["available"]) == ([], -6)


def test_a_pool_below_zero_is_emptied(shop, queue):
    edit(shop, "Items", MUG, pools='{"damaged":1,"market":-5}', onHand=-4)
    shop.drain()
    assert found(shop) == [("pool", AT_MUG)]
    assert (repaired(shop), level(shop)["pools"], level(shop)["available"]) == ([], {"damaged": 1}, -9)


def test_the_ledger_must_explain_pools_and_incoming(shop, queue):
    for image in entries(shop, "MUG")[:2]:
        lose(shop, image)
    [drift] = audit(shop.db()).drifts
    assert drift.detail.endswith("+1 on hand, +0 reserved, +0 available, +9 incoming, +1 in damaged")
    assert repaired(shop, write_off=True) == []


@pytest.mark.parametrize(
    ("damage", "incoming"),
    [
        (lambda shop: delete(shop, "Cart", "delivery#po"), 0),
        (lambda shop: edit(shop, "Cart", "delivery#po", deliveryStatus="closed"), 0),
        (lambda shop: edit(shop, "Cart", "delivery#po", expectedAt=1), 9),
        (lambda shop: edit(shop, "Items", MUG, expected="[{},0]"), 9),
    ],
    ids=["deleted", "closed", "another day", "forgotten"],
)
def test_what_is_incoming_is_set_from_the_deliveries(shop, queue, damage, incoming):
    damage(shop)
    shop.drain()
    [drift] = audit(shop.db()).drifts
    assert (drift.kind, drift.subject, drift.delivery_id) == ("incoming", AT_MUG, "po")
    assert (repaired(shop), level(shop)["incoming"]) == ([], incoming)


def test_a_repair_brings_back_no_delivery_that_has_come_since_the_audit(shop, queue):
    edit(shop, "Items", MUG, expected="[{},0]")
    shop.drain()
    stale = audit(shop.db())
    receive(shop, "po", {"MUG": 9})
    repair_from(shop, stale)
    assert level(shop)["incoming"] == 0


def test_a_deleted_level_that_a_delivery_is_due_at_is_missing_until_it_is_counted(shop):
    expect(shop, "po", {"MUG": 9})
    delete(shop, "Items", MUG)
    shop.drain()
    assert repaired(shop) == ["missing"]
    shop.count({"MUG": 0})
    shop.drain()
    assert (repaired(shop), level(shop)["incoming"]) == ([], 9)


def test_lines_that_the_queue_has_lost_get_their_places_back(shop, queue):
    empty(shop, "Queue")
    assert found(shop) == [("queue", AT_MUG)] * 2
    assert (repaired(shop), after_a_receipt_of_three(shop)) == ([], [0, 1])


def test_a_deleted_reservation_gives_up_its_place_and_its_units(shop, queue):
    delete(shop, "Cart", "a")
    assert found(shop) == [
        ("reserved", AT_MUG),
        ("waiting", AT_MUG),
        ("queue", AT_MUG),
        ("lists", "the lists"),
    ]
    assert (repaired(shop), len(shop.rows("Queue")), level(shop)["waiting"]) == ([], 1, 2)


def test_a_repair_gives_no_place_to_a_line_that_has_left_since_the_audit(shop, queue):
    empty(shop, "Queue")
    stale = audit(shop.db())
    shop.act("a", "release")
    repair_from(shop, stale)
    assert [image["entry"]["S"].split("#")[1] for image in shop.rows("Queue")] == ["b"]


@pytest.mark.parametrize("queued", [0, 7])
def test_two_repairs_correct_a_levels_sum_of_its_queue_once(shop, queue, queued):
    edit(shop, "Items", MUG, queued=queued)
    shop.drain()
    stale = audit(shop.db())
    assert [(drift.kind, drift.actual, drift.expected) for drift in stale.drifts] == [("waiting", queued, 4)]
    for _ in range(2):
        repair_from(shop, stale)
    assert (after_a_receipt_of_three(shop), found(shop)) == ([0, 1], [])


def test_unreadable_rows_are_named_and_nobody_loses_a_place_for_them(shop, queue):
    edit(shop, "Cart", "a", lines="[")
    edit(shop, "Cart", "delivery#po", lines="[")
    put(shop, "Queue", {"id": {"S": "note"}, "entry": {"S": "x"}, "units": {"N": "1"}})
    assert repaired(shop) == ["unreadable"] * 3 + ["reserved", "waiting"]
    assert (len(shop.rows("Queue")), row(shop, "Items", MUG)["queued"]["N"], level(shop)["incoming"]) == (
        3,
        "4",
        9,
    )


def test_lines_whose_job_was_lost_are_named_after_the_wait_and_then_served(shop, queue):
    receive(shop, "po", {"MUG": 3})
    shop.drain()
    assert shop.queues.take_visible("JOBS_QUEUE_URL")
    assert (found(shop), seconds_to_audit(shop)) == ([("unserved", AT_MUG)], WAIT_SECONDS)
    assert (repaired(shop), waiting(shop)) == ([], [0, 1])


@pytest.mark.parametrize("still_covered", [False, True])
def test_a_queue_that_moves_during_the_wait_is_no_drift(shop, queue, still_covered):
    def move(api):
        shop.post("/reservations/a/release", api=api) if still_covered else shop.run_due_jobs()

    receive(shop, "po", {"MUG": 3})
    shop.drain()
    inject(shop, [None] * SHARDS + [after(shop, move)], "query")
    assert (found(shop), waiting(shop)) == ([], [0, 2 if still_covered else 1])


def test_lines_that_become_ready_after_each_scan_are_no_drift_however_late_their_entries(shop, queue):
    def serve_a_unit(operation, request, call):
        reply = call()
        if operation == "scan" and request["TableName"].startswith("Cart"):
            inject(shop, [])
            receive(shop, "po", {"MUG": 1})
            shop.drain()
            shop.run_due_jobs()
            shop.intercept = serve_a_unit
        return reply

    shop.intercept = serve_a_unit
    assert found(shop) == []
    assert waiting(shop)[0] < 2


def test_a_pre_order_that_is_stuck_with_some_of_its_places_is_named_and_they_are_not(shop, small_steps):
    expect(shop, "po", dict.fromkeys(ITEMS, 2))

    def die_once_queued(request, call):
        if shop.rows("Queue"):
            raise Killed
        return call()

    inject(shop, repeat(die_once_queued))
    with pytest.raises(Killed):
        shop.reserve("large", dict.fromkeys(ITEMS, 1), arrivingBy=DUE)
    shop.drain()
    assert found(shop) == [("incomplete", "reservation large")]


def test_a_spread_level_that_sells_waiting_units_is_checked_with_its_shares(shop):
    expect(shop, "po", {"MUG": 500})
    for id in "ab":
        heat(shop, "MUG", id, 2, arrivingBy=DUE)
    shop.drain()
    assert found(shop) == []
    delete(shop, "Cart", "a")
    assert (repaired(shop), level(shop)["waiting"]) == ([], 2)


def test_live_pre_orders_raise_no_false_alarm(shop, small_steps):
    with PreOrders(shop, seed=1):
        assert found(shop) == []


def test_a_wrong_sum_shows_on_a_queue_that_never_rests(shop, small_steps):
    traffic = PreOrders(shop, seed=0)
    shop.reserve("patient", {BUSY: 30}, arrivingBy=DUE)
    shop.post("/stock/repairs", {"lines": lines({BUSY: -1}, "queueDelta")})
    with traffic:
        [drift] = audit(shop.db()).drifts
    assert (drift.kind, drift.item_id, drift.shortfall) == ("waiting", BUSY, 1)


@pytest.mark.parametrize("later", list(product([False, True], repeat=3))[1:-1], ids=str)
def test_any_mix_of_tables_from_before_and_after_a_receipt_and_a_pre_order_ends_clean(shop, queue, later):
    before = backup(shop)
    after_a_receipt_of_three(shop)
    shop.reserve("c", {"MUG": 1}, arrivingBy=DUE)
    shop.drain()
    names = ["Cart", "Items", "Queue"]
    restore(shop, **{name: before[name] for name, kept in zip(names, later, strict=True) if not kept})
    assert repaired(shop, write_off=True) == []
    assert level(shop)["incoming"] == (6 if later[0] else 9)
    receive(shop, "po", {"MUG": 9})
    settle(shop)
    assert (waiting(shop), shop.rows("Queue"), found(shop)) == ([0, 0], [], [])


def abandon_a_delivery(shop):
    stock_up(shop, 0)
    expect(shop, "po", dict.fromkeys(ITEMS, 2))
    shop.drain()
    before = backup(shop)
    assert dies_at(shop, 12, lambda: shop.post("/deliveries/po/close"))
    assert {level(shop, item)["incoming"] for item in ITEMS} == {0, 2}
    shop.drain()
    return before


def test_a_delivery_stuck_in_steps_is_named_and_its_levels_are_not(shop, small_steps):
    abandon_a_delivery(shop)
    assert found(shop) == [("incomplete", "delivery po")]
    shop.pass_time(40)
    shop.drain()
    assert found(shop) == []


@pytest.mark.parametrize("behind", ["Cart", "Idempotency"])
def test_a_delivery_restored_halfway_through_its_steps_is_as_it_was_and_free_to_use(
    shop, small_steps, behind
):
    restore(shop, **{behind: abandon_a_delivery(shop)[behind]})
    assert found(shop)[0] == ("torn", "delivery po")
    assert repaired(shop, write_off=True) == []
    assert {level(shop, item)["incoming"] for item in ITEMS} == {2}
    assert shop.post("/deliveries/po/receive").body["status"] == "closed"
