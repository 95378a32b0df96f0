"""Records that are no part of a command."""

import json

import pytest
from botocore.exceptions import ClientError
from greenlet import getcurrent, greenlet

from earmark.audit import audit
from earmark_service.doors.stream import StreamDoor
from tests.support.by_hand import delete, edit, history, put, row
from tests.support.faults import heat
from tests.support.payloads import context

MUG = "MUG#default"
DAY_SECONDS = 86_400


@pytest.fixture(autouse=True)
def _stocked(shop):
    shop.count({"MUG": 40})


def names(events):
    return [name for name, _ in events]


def test_an_edit_is_ledgered_once_and_can_be_read_by_its_id(shop):
    shop.drain()
    edit(shop, "Items", MUG, count=7)
    records = shop.streams.take()
    shop.consume(records + records)
    shop.consume(records)
    [(name, event)] = shop.bus.events[1:]
    assert (name, event["idempotencyKey"]) == ("StockEditedExternally", None)
    assert event["effects"][0]["after"] == {"onHand": 40, "reserved": 0, "available": 7}
    assert history(shop, "MUG") == [("count", 40), ("external", -33)]
    assert shop.get(f"/transactions/{event['transactionId']}").body == event


def test_edits_within_one_second_keep_their_order_among_commands(shop):
    for units in (39, 37, 34, 30):
        edit(shop, "Items", MUG, count=units)
    shop.reserve("r", {"MUG": 5})
    shop.consume(shop.streams.take()[::-1])
    assert [change for _, change in history(shop, "MUG")] == [40, -1, -2, -3, -4, -5]


def test_a_rule_edited_by_hand_is_ledgered_and_an_owners_own_attribute_is_not(shop):
    edit(shop, "Items", MUG, colour="blue")
    edit(shop, "Items", MUG, rules='{"lowStockAt":3}')
    shop.drain()
    assert history(shop, "MUG") == [("count", 40), ("external", 0)]


def test_a_deleted_level_leaves_a_ledger_that_sums_to_nothing(shop):
    delete(shop, "Items", MUG)
    shop.drain()
    assert history(shop, "MUG") == [("count", 40), ("external", -40)]
    assert audit(shop.db()).clean


def test_a_copy_of_a_row_is_no_part_of_the_command_that_stamped_it(shop):
    put(shop, "Items", row(shop, "Items", MUG) | {"id": {"S": "JUG#default"}})
    shop.drain()
    assert (history(shop, "MUG"), history(shop, "JUG")) == ([("count", 40)], [("external", 40)])


@pytest.mark.parametrize("others", [0, 25], ids=["small command", "large command"])
@pytest.mark.parametrize("ledgered", [True, False])
def test_a_new_row_that_is_deleted_and_put_back_is_not_taken_for_a_redelivery(shop, ledgered, others):
    shop.count({"JUG": 9} | {f"I{number}": 1 for number in range(others)})
    records = shop.streams.take()
    if ledgered:
        shop.consume(records)
    image = row(shop, "Items", "JUG#default")
    delete(shop, "Items", "JUG#default")
    put(shop, "Items", image)
    records += shop.streams.take()
    shop.consume(records)
    shop.consume(records)
    assert history(shop, "JUG") == [("count", 9), ("external", -9), ("external", 9)]
    assert audit(shop.db()).clean


def test_a_copy_that_is_stored_while_its_command_is_being_reported_is_not_lost(shop):
    shop.drain()
    shop.count({"JUG": 9})
    key, level = sorted(shop.streams.take(), key=lambda record: "Items" in record["eventSourceARN"])
    image = row(shop, "Items", "JUG#default")
    delete(shop, "Items", "JUG#default")
    put(shop, "Items", image)
    shop.consume([level])

    def copy_arrives(operation, request, send):
        if operation == "put_events" and (records := shop.streams.take()):
            StreamDoor(shop.runtime())({"Records": records}, context(60))
        return send()

    shop.intercept = copy_arrives
    shop.consume([key])
    assert history(shop, "JUG") == [("count", 9), ("external", -9), ("external", 9)]


@pytest.mark.usefixtures("small_steps")
def test_nor_is_one_whose_command_in_steps_is_done_before_its_consumer_looks(shop):
    basket = {"MUG": 1} | {f"I{number}": 1 for number in range(6)}
    for item in list(basket)[1:]:
        shop.count({item: 5})
    shop.drain()
    before = row(shop, "Items", MUG)
    shop.reserve("r", basket)
    records, sold = shop.streams.take(), row(shop, "Items", MUG)
    put(shop, "Items", before)
    put(shop, "Items", sold)
    undone, copy = shop.streams.take()
    shop.consume([undone])
    other = greenlet(lambda: StreamDoor(shop.runtime())({"Records": [copy]}, context(60)))

    def stores_the_copy_and_pauses(operation, request, send):
        if operation == "put_events" and not other:
            other.switch()
        reply = send()
        if operation == "update_item" and getcurrent() is other:
            shop.intercept = lambda operation, request, send: send()
            other.parent.switch()
        return reply

    shop.intercept = stores_the_copy_and_pauses
    shop.consume(records)
    other.switch()
    assert history(shop, "MUG") == [("count", 40), ("reserve", -1), ("external", 1), ("external", -1)]


def test_a_sale_that_is_undone_and_redone_by_hand_is_ledgered_each_time(shop):
    before = row(shop, "Items", MUG)
    shop.reserve("r", {"MUG": 2})
    sold = row(shop, "Items", MUG)
    shop.drain()
    put(shop, "Items", before)
    put(shop, "Items", sold)
    shop.drain()
    assert history(shop, "MUG") == [("count", 40), ("reserve", -2), ("external", 2), ("external", -2)]


def test_a_level_put_back_to_an_older_version_still_adds_up(shop):
    before = row(shop, "Items", MUG)
    for units in (41, 42, 43):
        shop.count({"MUG": units})
    put(shop, "Items", before)
    shop.reserve("r", {"MUG": 1})
    shop.drain()
    assert audit(shop.db()).drifts == []


def test_an_edit_of_a_hot_levels_share_is_ledgered_for_the_level(shop):
    heat(shop, "MUG", "r")
    [share] = [image["id"]["S"] for image in shop.rows("Items") if "taken" in image]
    edit(shop, "Items", share, taken=3)
    shop.drain()
    assert history(shop, "MUG") == [("count", 40), ("reserve", -1), ("external", -2)]
    assert [drift.kind for drift in audit(shop.db()).drifts] == ["reserved"]


def test_edits_and_purges_of_reservations_and_keys_report_nothing(shop):
    shop.reserve("r", {"MUG": 1}, key="k")
    shop.drain()
    ledger, cart = shop.rows("Ledger"), row(shop, "Cart", "r")
    edit(shop, "Cart", "r", customerId="c")
    delete(shop, "Cart", "r")
    delete(shop, "Idempotency", "caller#k")
    put(shop, "Cart", cart)
    assert shop.drain() == []
    assert shop.rows("Ledger") == ledger


def test_rows_put_back_after_their_command_is_forgotten_do_not_begin_it_again(shop):
    shop.drain()
    level, key = row(shop, "Items", MUG), shop.rows("Idempotency")[0]
    for image in shop.rows("Ledger"):
        if image["id"]["S"].startswith("command#"):
            delete(shop, "Ledger", image["id"]["S"], entry=image["entry"]["S"])
    shop.clock.sleep(40 * DAY_SECONDS)
    for name, image in (("Items", level), ("Idempotency", key)):
        delete(shop, name, image["id"]["S"])
        put(shop, name, image)
    records = shop.streams.take()
    for record in records:
        record["dynamodb"]["ApproximateCreationDateTime"] = shop.clock.now() // 10**6
    shop.consume(records)
    assert names(shop.bus.events) == ["StockCounted", "StockEditedExternally", "StockEditedExternally"]
    assert audit(shop.db()).clean


@pytest.mark.parametrize(
    "damage",
    [
        {"count": {"S": "plenty"}},
        {"count": {"BOOL": True}},
        {"count": {"N": "9" * 30}},
        {"rules": {"S": "{"}},
        {"stamp": {"L": []}},
        {"id": {"S": "no location"}},
        {"id": {"S": "x" * 2040 + "#default"}},
        {"id": {"S": f"{MUG}#{'9' * 30}"}, "taken": {"N": "3"}},
        {"rules": {"S": f'{{"lowStockAt":{"9" * 30}}}'}},
    ],
    ids=lambda damage: str(damage)[:50],
)
def test_an_unreadable_record_goes_to_the_bucket_once_and_holds_nothing_up(shop, damage):
    bucket = shop.bucket
    put(shop, "Items", row(shop, "Items", MUG) | damage)
    shop.count({"JUG": 1})
    records = shop.streams.take()
    assert shop.consume(records) == shop.consume(records) == []
    assert names(shop.bus.events) == ["StockCounted", "StockCounted"]

    [payload] = [json.loads(each["payload"]) for each in bucket.objects.values()]
    assert payload["Records"] == [records[1]]
    # Were a redrive told that it had gone through, the object would be deleted.
    failures = shop.consumer(payload, context(60))["batchItemFailures"]
    assert failures == [{"itemIdentifier": records[1]["dynamodb"]["SequenceNumber"]}]


@pytest.mark.parametrize("code", ["AccessDeniedException", "ResourceNotFoundException"])
def test_an_outage_sends_nothing_to_the_bucket(shop, code):
    def fail(operation, request, send):
        raise ClientError({"Error": {"Code": code}}, operation)

    bucket, working = shop.bucket, shop.intercept
    records, shop.intercept = shop.streams.take(), fail
    with pytest.raises(ClientError):
        shop.consume(records)
    shop.intercept = working
    shop.consume(records)
    assert (bucket.objects, names(shop.bus.events)) == ({}, ["StockCounted"])
