"""What goes on the bus, and how."""

import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from earmark.following import DETAILS
from earmark_service.api.problems import Busy
from earmark_service.reporting.publish import EventRejected
from tests.service.scenes import expect, pool, receive, record, settle
from tests.support import by_hand
from tests.support.faults import FOR_EVER, aws_error, heat, inject, is_spread, raising
from tests.support.payloads import CALLER
from tests.support.shop import lines

SCHEMA = Path(__file__).parents[2] / "docs/events.schema.json"


def alerts(events):
    found = [(event["sequence"], name, event["available"]) for name, event in events if "sequence" in event]
    return [(name, available) for _, name, available in sorted(found)]


def set_low(shop, units):
    shop.post("/stock/rules", {"itemId": "MUG", "lowStockAt": units})


def test_an_event_and_its_entry_say_who_did_what_and_why(shop):
    shop.count({"MUG": 5})
    reply = shop.reserve("r", {"MUG": 2}, key="k", reason="web order")
    name, event = shop.drain()[-1]
    change, after = (
        {"onHand": 0, "reserved": 2, "available": -2},
        {"onHand": 5, "reserved": 2, "available": 3},
    )
    common = {"transactionId": reply.transaction_id, "type": "reserve", "at": event["at"]}
    common |= {"reservationId": "r", "reason": "web order", "caller": CALLER}
    effect = {"itemId": "MUG", "location": "default", "change": change, "after": after}
    assert name == "ReservationHeld"
    assert event == common | {"idempotencyKey": "k", "effects": [effect], "reservation": reply.body}
    assert shop.get("/ledger", itemId="MUG").body["entries"][0] == common | {"change": change, "after": after}
    assert shop.get(f"/transactions/{reply.transaction_id}").body == event


def test_a_refusal_is_one_event_however_often_it_is_replayed(shop):
    shop.count({"MUG": 1})
    shop.drain()
    replies = [shop.reserve("r", {"MUG": 2}, key="k") for _ in range(2)]
    [(name, event)] = shop.drain()
    assert (name, event["problem"], event["effects"]) == ("CommandRefused", replies[1].body, [])


def test_events_skip_no_state(shop):
    for units in (0, 10, 0):
        shop.count({"MUG": units})
    events = shop.drain()
    counts = [event["effects"][0]["after"]["onHand"] for name, event in events if name == "StockCounted"]
    assert counts == [0, 10, 0]
    assert alerts(events) == [("StockBack", 10), ("StockOut", 0)]


def test_an_alert_marks_each_crossing_and_nothing_between(shop):
    shop.count({"MUG": 6})
    set_low(shop, 3)
    for number, units in enumerate((2, 1, 1, 2)):
        shop.reserve(f"r{number}", {"MUG": units})
    shop.act("r3", "release")
    shop.count({"MUG": 10})
    set_low(shop, 6)
    assert alerts(shop.drain()) == [("StockLow", 3), ("StockOut", 0), ("StockBack", 2), ("StockLow", 6)]


def test_a_hot_level_crosses_each_line_once_and_at_the_right_unit(shop):
    shop.count({"MUG": 50})
    set_low(shop, 20)
    heat(shop, "MUG", "first")
    assert shop.drain()[-1][1]["effects"][0]["after"] is None
    sold = 1
    while is_spread(shop, "MUG"):
        shop.reserve(f"r{(sold := sold + 1)}", {"MUG": 1})
    heat(shop, "MUG", "again")
    while shop.reserve(f"r{(sold := sold + 1)}", {"MUG": 1}).status == 201:
        pass
    shop.act("first", "release")
    assert alerts(shop.drain()) == [("StockLow", 20), ("StockOut", 0), ("StockBack", 1)]


def test_every_kind_of_event_fits_the_published_schema(shop):
    shop.count({"MUG": 40, "JUG": 2})
    shop.post("/stock/rules", {"itemId": "JUG", "lowStockAt": 1})
    heat(shop, "MUG", "r", 3)
    shop.act("r", "change", {"MUG": 4})
    for command in ("confirm", "confirm", "release"):
        shop.act("r", command)
    for command in ("cancel", "fulfill", "return"):
        shop.act("r", command, {"MUG": 1})
    shop.reserve("released", {"JUG": 2})
    shop.act("released", "release")
    shop.reserve("lapsed", {"JUG": 1})
    shop.pass_time(2000)
    shop.post("/stock/adjustments", {"lines": lines({"JUG": 1}, "delta")})
    shop.post("/stock/transfers", {"from": "default", "to": "leeds", "lines": lines({"JUG": 1})})
    by_hand.edit(shop, "Items", "JUG#default", count=9)
    shop.post("/stock/repairs", {"lines": [{"itemId": "JUG", "reserved": 0, "expectedReserved": 0}]})
    for command in ("grant", "revoke"):
        shop.post(f"/entitlements/{command}", {"customerId": "c", "name": "club"})
    shop.count({"CUP": 0})
    shop.post("/stock/removals", {"lines": [{"itemId": "CUP"}]})
    shop.post("/locations/groups", {"name": "web", "locations": ["leeds"]})
    expect(shop, "po", {"POT": 2})
    shop.post("/deliveries/po", {"lines": lines({"POT": 4})}, method="PATCH")
    record(shop, "promised", {"POT": 2})
    receive(shop, "po", {"POT": 1})
    events = settle(shop)
    shop.post("/deliveries/po/close")
    receive(shop, "po", {"POT": 2})
    pool(shop, "POT", 1, toPool="damaged")
    events += settle(shop)
    assert {name for name, _ in events} == DETAILS.keys()
    validator = Draft202012Validator(json.loads(SCHEMA.read_text(encoding="utf-8")))
    for name, detail in events:
        validator.validate({"source": "earmark", "detail-type": name, "detail": detail})
    assert not validator.is_valid({"source": "earmark", "detail-type": "StockLow", "detail": events[0][1]})


def failing_first(code, shop):
    """PutEvents answers 200, having taken all but the first entry."""

    def fault(request, send):
        rest = request["Entries"][1:]
        taken = shop.bus.put_events(rest)["Entries"] if rest else []
        return {"FailedEntryCount": 1, "Entries": [{"ErrorCode": code}, *taken]}

    return fault


def count_thrice(shop):
    ids = [shop.count({item: 1}).transaction_id for item in "ABC"]
    return sorted(ids), shop.streams.take()


def published(shop):
    return sorted(event["transactionId"] for _, event in shop.bus.events)


def test_only_the_entries_that_failed_are_sent_again(shop):
    ids, records = count_thrice(shop)
    faults = [raising(aws_error("InternalException", 500)), failing_first("ThrottlingException", shop)]
    inject(shop, [*faults, failing_first("InternalFailure", shop)], "put_events")
    shop.consume(records)
    assert published(shop) == ids


@pytest.mark.parametrize(
    ("code", "error"), [("AccessDeniedException", EventRejected), ("InternalFailure", Busy)]
)
def test_an_event_that_does_not_get_through_fails_the_batch_and_goes_with_its_redelivery(shop, code, error):
    ids, records = count_thrice(shop)
    inject(shop, (failing_first(code, shop) for _ in range(FOR_EVER)), "put_events")
    with pytest.raises(error):
        shop.consume(records)
    inject(shop, [])
    shop.consume(records)
    assert sorted(set(published(shop))) == ids


def test_calls_carry_ten_events(shop):
    for number in range(23):
        shop.count({"MUG": number + 1})
    shop.drain()
    assert [len(request["Entries"]) for name, request in shop.calls if name == "put_events"] == [10, 10, 3]


def test_large_events_are_packed_by_size_and_an_oversized_one_is_truncated(shop):
    items = [f"{number:03}" + "€" * 125 for number in range(270)]
    for start in range(0, len(items), 30):
        shop.count(dict.fromkeys(items[start : start + 30], 9))
    shop.drain()
    shop.calls.clear()
    for number in range(3):
        shop.reserve(f"r{number}", dict.fromkeys(items[:95], 1))
    body = json.dumps({"id": "large", "lines": lines(dict.fromkeys(items, 1))}, ensure_ascii=False)
    reply = shop.post("/reservations", body)
    *whole, (_, cut) = shop.drain()
    assert [len(request["Entries"]) for name, request in shop.calls if name == "put_events"] == [2, 2]
    assert [len(event["effects"]) for _, event in whole] == [95] * 3
    assert (cut["truncated"], cut["effects"], cut["reservation"]) == (True, [], reply.body | {"lines": []})
    in_full = shop.get(f"/transactions/{reply.transaction_id}").body
    assert (len(in_full["effects"]), in_full["reservation"]) == (270, reply.body)
