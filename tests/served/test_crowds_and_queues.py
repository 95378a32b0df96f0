"""Real threads, real queues and the real template, on `earmark serve`."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from threading import Barrier
from uuid import uuid4

import pytest

from earmark import Client, InsufficientStock, commands
from earmark.following import follow


@pytest.fixture
def client(served):
    with Client.from_stack(served) as client:
        yield client


@pytest.fixture
def item(client):
    """An item that no other test uses, with 300 on hand."""
    item = f"crowd-{uuid4().hex}"
    client.count({item: 300})
    return item


def figures(client, item):
    level = client.level(item)
    return level.on_hand, level.reserved, level.available


def eventually(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.25)


def test_twenty_sends_of_one_key_at_once_apply_once(client, item):
    command = commands.Reserve(id=item, lines=[commands.Line(item, quantity=7)])
    with ThreadPoolExecutor(20) as pool:
        outcomes = list(pool.map(lambda _: client.send(command, item), range(20)))
    assert Counter(outcome.replayed for outcome in outcomes) == {False: 1, True: 19}
    first = outcomes[0]
    assert all(
        (each.answer, each.transaction_id) == (first.answer, first.transaction_id) for each in outcomes
    )
    assert figures(client, item) == (300, 7, 293)


@pytest.mark.parametrize("ordered", [False, True], ids=["standard", "ordered"])
def test_a_job_and_a_request_share_one_key(client, item, ordered):
    delivery = commands.Adjust(lines=[commands.AdjustLine(item, delta=5)])
    client.enqueue(delivery, item, ordered=ordered)
    eventually(lambda: figures(client, item) == (305, 0, 305))
    assert client.send(delivery, item).replayed
    assert figures(client, item) == (305, 0, 305)


def test_a_malformed_job_is_dead_lettered_and_its_group_goes_on(served, client, item):
    sqs, body = served.aws("sqs"), json.dumps({"type": "pay", "idempotencyKey": item, "id": item})
    client.enqueue(commands.Reserve(id=item, lines=[commands.Line(item, quantity=2)]), ordered=True)
    sqs.send_message(QueueUrl=served.ordered_jobs_queue_url, MessageBody=body, MessageGroupId=item)
    client.enqueue(commands.Fulfill(id=item), ordered=True)
    eventually(lambda: figures(client, item) == (298, 0, 298))

    dead = {"QueueUrl": served.ordered_dead_letter_queue_url}
    found = sqs.receive_message(
        **dead, MaxNumberOfMessages=10, MessageAttributeNames=["All"], VisibilityTimeout=1
    )
    [letter] = [message for message in found["Messages"] if message["Body"] == body]
    sqs.delete_message(**dead, ReceiptHandle=letter["ReceiptHandle"])
    assert "`type`" in letter["MessageAttributes"]["cause"]["StringValue"]


def test_160_reservations_on_16_threads_for_60_units_give_exactly_60(client, item):
    def reserve(number):
        try:
            return client.reserve(f"{item}-{number}", {item: 1}).status
        except InsufficientStock as refusal:
            return refusal.code

    client.count({item: 60})
    with ThreadPoolExecutor(16) as pool:
        assert Counter(pool.map(reserve, range(160))) == {"held": 60, "insufficient_stock": 100}
    assert figures(client, item) == (60, 60, 0)
    # This also leaves the stream with no backlog of sales for the next test to wait behind.
    eventually(lambda: len(list(client.ledger(item))) == 62)


def buy_at_once(client, item, sources_of_each):
    """Where each buyer of one unit got it, or else `None`."""
    start = Barrier(len(sources_of_each))

    def buy(number):
        start.wait(30)
        try:
            held = client.reserve(f"{item}-{number}", {item: 1}, sources=sources_of_each[number])
        except InsufficientStock:
            return None
        return held.lines[0].location

    with ThreadPoolExecutor(start.parties) as pool:
        return Counter(pool.map(buy, range(start.parties)))


def test_six_buyers_at_once_all_win_from_one_north_and_five_south(client, item):
    client.count([commands.CountLine(item, "north", on_hand=1), commands.CountLine(item, "south", on_hand=5)])
    assert buy_at_once(client, item, [["north", "south"]] * 6) == {"north": 1, "south": 5}


def test_two_groups_that_share_a_location_with_one_unit_give_one_winner(client, item):
    client.count([commands.CountLine(item, "hub", on_hand=1)])
    client.group_locations(f"{item}-uk", ["leeds", "hub"])
    client.group_locations(f"{item}-eu", ["lyon", "hub"])
    assert buy_at_once(client, item, [[f"{item}-uk"], [f"{item}-eu"]]) == {"hub": 1, None: 1}
    assert client.level(item, "hub").available == 0


def test_a_routed_kit_with_a_fractional_part_is_held_by_every_door_and_its_event_is_exact(
    served, client, item
):
    cloth, kit, sources = f"{item}-cloth", f"{item}-kit", ["default", "south"]
    client.configure(cloth, decimals=2)
    client.configure(kit, parts={item: 1, cloth: 0.35})
    client.count(
        [commands.CountLine(cloth, "south", on_hand=2.4), commands.CountLine(item, "south", on_hand=6)]
    )
    basket = [commands.Line(kit, quantity=2), commands.Line(cloth, quantity=0.1)]
    orders = [commands.Reserve(id=f"{item}-{n}", lines=basket, sources=sources) for n in range(3)]
    with follow(served, ["ReservationHeld"], seconds=90) as feed:
        client.send(orders[0])
        client.enqueue(orders[1])
        client.enqueue(orders[2], ordered=True)
        events = {}
        for event in (each for each in feed if each.detail.reservation_id.startswith(item)):
            events[event.detail.reservation_id] = event
            if len(events) == len(orders):
                break

    for order in orders:
        detail, raw = events[order.id].detail, events[order.id].envelope["detail"]
        assert detail.reservation == client.reservation(order.id)
        taken = {(x.item_id, x.location): x.change.reserved for x in detail.effects}
        assert taken == {(item, "south"): 2, (cloth, "south"): Decimal("0.8")}
        assert {x["change"]["reserved"] for x in raw["effects"]} == {2, Decimal("0.8")}
    assert repr(client.level(cloth, "south").available) == "0"
