"""Pools, deliveries, waiting and late news, through the named methods and as jobs."""

from datetime import UTC, datetime, timedelta
from itertools import cycle

import pytest

import earmark
from earmark import commands
from tests.infrastructure.smoke import eventually

DUE = datetime(2099, 3, 1, 9, tzinfo=UTC)
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def test_a_pool_that_is_passed_serves_the_lines_that_name_none(client, name):
    client.count([commands.CountLine(name, on_hand=10, pools={"damaged": 1})])
    client.pool({name: 4}, to_pool="market")
    client.pool([commands.PoolLine(name, quantity=1, to_pool="damaged")], from_pool="market")
    client.adjust(
        [commands.AdjustLine(name, delta=-1, pool="damaged"), commands.AdjustLine(name, delta=1)],
        pool="market",
    )
    assert client.level(name).pools == {"damaged": 1, "market": 4}
    assert client.availability([name], pool="market")[0].available == 4

    assert client.reserve(name, {name: 2}, pool="market").pool == "market"
    client.fulfill(name)
    client.return_(name, {name: 1}, pool="damaged")
    client.record(f"{name}-2", {name: 1}, pool="market")
    level = client.level(name)
    assert (level.on_hand, level.available, level.pools) == (9, 5, {"damaged": 2, "market": 1})


def test_a_delivery_backs_pre_orders_from_its_purchase_to_its_receipt(client, name):
    expected = client.expect_delivery(name, {name: 5}, expected_at=DUE + timedelta(days=1), reference="PO")
    client.revise_delivery(name, {name: 9}, expected_at=DUE, expected_version=expected.version)
    [offer] = client.availability([name])
    assert (offer.available, offer.later, offer.next_at) == (0, 9, DUE)
    assert client.reserve(name, {name: 2}, arriving_by=DUE).lines[0].waiting == 2
    changed = client.change(name, customer_id=name, arriving_by=DUE + timedelta(days=1))
    assert (changed.customer_id, changed.arriving_by) == (name, DUE + timedelta(days=1))

    client.receive_delivery(name, {name: 1}, pool="damaged")
    closed = client.receive_delivery(name, {name: 6}, close=True)
    assert (closed.status, closed.reference, closed.lines[0].received) == ("closed", "PO", 7)
    assert client.delivery(name) == closed
    assert client.fulfill(name).status == "fulfilled"
    level = client.level(name)
    assert (level.available, level.incoming, level.pools) == (4, 0, {"damaged": 1})


def test_units_in_transit_can_be_called_back_and_an_order_moves_with_its_units(client, name):
    client.count({name: 5})
    assert (
        client.expect_delivery(name, {name: 3}, expected_at=DUE, source="default", to="leeds").source
        == "default"
    )
    assert (client.level(name).on_hand, client.level(name, "leeds").incoming) == (2, 3)
    client.close_delivery(name, restock=True)
    client.reserve(name, {name: 5})
    [line] = client.transfer("default", "leeds", reservation_id=name).reservation.lines
    assert (line.location, line.reserved) == ("leeds", 5)

    client.fulfill(name)
    with pytest.raises(earmark.InvalidRequest, match="needs `restock`"):
        client.return_(name, {name: 1}, reship=True)
    again = client.return_(name, {name: 1}, reship=True, restock=True)
    assert (again.status, again.lines[0].reshipped) == ("confirmed", 1)


def test_no_movement_from_before_the_last_count_changes_what_is_on_hand(client, name):
    client.count([commands.CountLine(name, location, on_hand=9) for location in ("default", "leeds")])
    client.reserve(name, {name: 2})
    client.fulfill(name, at=LONG_AGO)
    client.return_(name, {name: 1}, at=LONG_AGO)
    client.record(f"{name}-till", {name: 3}, fulfilled_at=LONG_AGO)
    client.adjust({name: -4}, at=LONG_AGO)
    client.transfer("default", "leeds", {name: 5}, at=LONG_AGO)
    client.expect_delivery(name, {name: 6}, expected_at=DUE, source="default", to="leeds", at=LONG_AGO)
    client.receive_delivery(name, at=LONG_AGO)
    assert [(x.on_hand, x.available) for x in client.stock([name], location="*")] == [(9, 9)] * 2


def test_each_new_command_can_be_a_job_whose_key_gives_its_answer(client, name):
    lines = [commands.ItemLine(name, quantity=5)]
    jobs = [
        commands.ExpectDelivery(id=name, lines=lines, expected_at=DUE),
        commands.ReviseDelivery(id=name, expected_at=DUE + timedelta(days=1)),
        commands.ReceiveDelivery(id=name, lines=[commands.ReceiptLine(name, quantity=3)]),
        commands.CloseDelivery(id=name),
        commands.Pool(lines=[commands.PoolLine(name, quantity=1, to_pool="damaged")]),
        commands.Record(id=name, lines=[commands.Line(name, quantity=2)]),
        commands.Transfer(source="default", to="leeds", reservation_id=name),
    ]

    def state():
        levels = list(client.stock([name]))
        return levels, levels and client.delivery(name)

    for job, ordered in zip(jobs, cycle([False, True])):
        before = state()
        key = client.enqueue(job, ordered=ordered)
        eventually(lambda before=before: state() != before)
        assert client.send(job, key).replayed
    assert (client.level(name).pools, client.level(name, "leeds").reserved) == ({"damaged": 1}, 2)
