"""One key across HTTP and both queues, and what becomes of each kind of job."""

import json
import logging

import pytest

from earmark_service.api.operations import COMMANDS, ROUTES
from earmark_service.runtime.telemetry import logger
from tests.service.scenes import entitle, expect, stored
from tests.support.by_hand import put, row
from tests.support.faults import aws_error, inject, raising
from tests.support.payloads import context, sqs_message
from tests.support.shop import lines

ONE = lines({"MUG": 1})
BODIES = {
    "reserve": {"id": "new", "lines": ONE},
    "change": {"id": "held", "lines": ONE},
    "confirm": {"id": "held"},
    "release": {"id": "held"},
    "fulfill": {"id": "held", "lines": ONE},
    "cancel": {"id": "held", "lines": ONE},
    "return": {"id": "shipped", "lines": ONE},
    "record": {"id": "new", "lines": ONE},
    "expectDelivery": {"id": "new", "lines": ONE, "expectedAt": "2040-01-01T00:00:00Z"},
    "reviseDelivery": {"id": "due", "lines": ONE},
    "receiveDelivery": {"id": "due", "lines": ONE},
    "closeDelivery": {"id": "due"},
    "pool": {"lines": [{"itemId": "MUG", "quantity": 1, "toPool": "damaged"}]},
    "count": {"lines": lines({"MUG": 9}, "onHand")},
    "adjust": {"lines": lines({"MUG": 1}, "delta")},
    "transfer": {"from": "default", "to": "york", "lines": ONE},
    "repair": {"lines": [{"itemId": "MUG", "reserved": 0, "expectedReserved": 3}]},
    "remove": {"lines": [{"itemId": "EMPTY"}]},
    "groupLocations": {"name": "web", "locations": ["default"]},
    "configure": {"itemId": "MUG", "safetyStock": 1},
    "grant": {"customerId": "bob", "name": "club"},
    "revoke": {"customerId": "ann", "name": "club"},
}
WRITES = {route.request.type: route for route in ROUTES if route.method != "GET"}
QUEUES = pytest.mark.parametrize("ordered", [False, True], ids=["standard", "ordered"])


@pytest.fixture(autouse=True)
def _scene(shop):
    shop.count({"MUG": 20, "EMPTY": 0})
    shop.reserve("held", {"MUG": 3})
    shop.reserve("shipped", {"MUG": 3})
    shop.act("shipped", "fulfill")
    entitle(shop, "grant", "ann", "club")
    expect(shop, "due", {"MUG": 3})
    shop.streams.take()


def job(type, key="k", **fields):
    return BODIES[type] | {"type": type, "idempotencyKey": key} | fields


def by_http(shop, type, key="k", **fields):
    route, body = WRITES[type], BODIES[type] | fields
    path = route.path.format(id=body.pop("id")) if "{id}" in route.path else route.path
    return shop.post(path, body, key, route.method)


def run(shop, ordered, *bodies):
    return shop.jobs(*bodies, groups=["group"] * len(bodies) if ordered else None)


def dead_letters(shop, ordered):
    return shop.queues.messages["ORDERED_DEAD_LETTER_QUEUE_URL" if ordered else "DEAD_LETTER_QUEUE_URL"]


@pytest.mark.parametrize("type", WRITES)
@pytest.mark.parametrize("first_door", ["http", "queue"])
def test_every_command_applies_once_under_one_key_through_every_door(shop, type, first_door):
    first = by_http(shop, type) if first_door == "http" else run(shop, False, job(type))
    state = stored(shop)
    assert run(shop, False, job(type)) == run(shop, True, job(type)) == []
    replay = by_http(shop, type)
    assert (replay.status, replay.replayed) == (201 if BODIES[type].get("id") == "new" else 200, True)
    if first_door == "http":
        assert (first.body, first.transaction_id, first.replayed) == (
            replay.body,
            replay.transaction_id,
            False,
        )
    assert by_http(shop, type, reason="another").code == "key_reused"
    assert stored(shop) == state
    assert not any(shop.queues.messages.values())
    assert [(name, detail["transactionId"]) for name, detail in shop.drain()] == [
        (COMMANDS[type].event, replay.transaction_id)
    ]


def test_the_order_of_fields_and_lines_is_no_part_of_a_command_but_a_quantity_is(shop):
    shop.count({"JUG": 5})
    first = shop.reserve("r", {"MUG": 1, "JUG": 2}, key="k")
    shop.clock.sleep(29 * 86_400)
    body = '{"lines": [{"quantity": 2, "itemId": "JUG"}, {"quantity": 1, "itemId": " MUG"}], "id": "r"}'
    again = shop.post("/reservations", body, "k")
    assert (again.status, again.body, again.replayed) == (201, first.body, True)
    reused = shop.reserve("r", {"MUG": 1, "JUG": 3}, key="k")
    assert (reused.status, reused.code) == (422, "key_reused")
    assert shop.figures("JUG") == (5, 2, 3)


@pytest.mark.parametrize(
    ("type", "one", "other"),
    [
        ("count", {"asOf": "2026-07-01T12:00:00Z"}, {"asOf": "2026-07-01T13:00:00.000+01:00"}),
        ("return", {}, {"restock": True, "reason": None, "expectedVersion": None}),
        ("reserve", {}, {"lines": lines({("MUG", "default"): 1})}),
        ("reserve", {}, {"lines": lines({("MUG", " default "): 1})}),
    ],
)
def test_another_spelling_of_a_command_is_a_replay(shop, type, one, other):
    by_http(shop, type, **one)
    assert by_http(shop, type, **other).replayed


def test_a_key_belongs_to_one_type_of_command_on_one_reservation(shop):
    by_http(shop, "confirm")
    assert by_http(shop, "release").code == by_http(shop, "confirm", id="shipped").code == "key_reused"


@pytest.mark.parametrize(
    ("header", "key"),
    [("a-1", "a-1"), ('"a-1"', "a-1"), (r'"a \"b\" \\"', 'a "b" \\'), ("#" * 255, "#" * 255)],
)
def test_a_key_may_be_bare_or_quoted(shop, header, key):
    run(shop, False, job("adjust", key))
    assert by_http(shop, "adjust", header).replayed


@QUEUES
def test_a_refusal_ends_a_job_and_shows_as_an_event(shop, ordered):
    assert run(shop, ordered, job("release", id="shipped")) == []
    [(name, detail)] = shop.drain()
    assert (name, detail["problem"]["code"]) == ("CommandRefused", "wrong_status")
    assert dead_letters(shop, ordered) == []


def test_on_the_standard_queue_a_job_waits_for_its_reservation(shop):
    early = job("confirm", id="new")
    assert shop.jobs(early, job("reserve", "k2")) == [0]
    assert shop.jobs(early) == []
    assert shop.get("/reservations/new").body["status"] == "confirmed"


def test_on_the_ordered_queue_a_job_waits_a_little_for_its_reservation_and_keeps_its_key(shop):
    early = job("confirm", id="new")
    batches = [{"Records": [sqs_message(early, "m", "group", receives)]} for receives in (1, 2, 3, 4, 4)]
    assert [len(shop.worker(batch, context())["batchItemFailures"]) for batch in batches] == [1, 1, 1, 0, 0]
    [(name, detail)] = shop.drain()
    assert (name, detail["idempotencyKey"], detail["problem"]["code"]) == ("CommandRefused", "k", "not_found")
    by_http(shop, "reserve", "k2")
    assert by_http(shop, "confirm", id="new").body["status"] == "confirmed"


def fail_key(shop, key, code):
    def intercept(operation, request, send):
        if f"caller#{key}" in repr(request):
            raise aws_error(code)
        return send()

    shop.intercept = intercept


@pytest.mark.parametrize("code", ["ThrottlingException", "AccessDeniedException"])
@pytest.mark.parametrize(("groups", "waiting"), [(None, [1]), ("aaba", [1, 3])])
def test_a_job_with_no_outcome_waits_and_holds_up_only_its_own_group(shop, code, groups, waiting):
    batch = [job("adjust", f"k{number}") for number in range(4)]
    fail_key(shop, "k1", code)
    assert shop.jobs(*batch, groups=groups) == waiting
    assert shop.figures("MUG")[0] == 17 + 4 - len(waiting)
    inject(shop, [])
    assert shop.jobs(*batch, groups=groups) == []
    assert shop.figures("MUG")[0] == 17 + 4


@QUEUES
def test_a_batch_of_busy_jobs_ends_in_time_and_leaves_nothing_behind_in_the_container(shop, ordered):
    batch, groups = [job("adjust", f"k{number}") for number in range(10)], "abcdefghij" if ordered else None
    fail_key(shop, "k", "ThrottlingException")
    start = shop.clock.now()
    assert shop.jobs(*batch, groups=groups) == list(range(10))
    assert shop.clock.now() - start < 30_000_000
    inject(shop, [])
    assert shop.jobs(*batch, groups=groups) == []


def test_a_waiting_job_comes_back_later_each_time(shop):
    batch = [
        sqs_message(job("confirm", id="new"), str(receives), None, receives) for receives in range(1, 13)
    ]
    shop.worker({"Records": batch}, context())
    assert list(shop.queues.visibility.values()) == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 300, 300]


def test_a_job_still_waits_if_its_delay_cannot_be_set(shop):
    inject(shop, [raising(aws_error("AccessDenied"))], "change_message_visibility_batch")
    assert shop.jobs(job("confirm", id="new"), job("adjust", "k2")) == [0]


@QUEUES
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("not JSON", "JSON"),
        ("[]", "JSON object"),
        ({"idempotencyKey": "k"}, "`type`"),
        (job("adjust") | {"type": ["adjust"]}, "`type`"),
        (job("adjust", None), "`idempotencyKey`"),
        (job("adjust", 7), "`idempotencyKey`"),
        ({"type": "confirm", "idempotencyKey": "k"}, "`id`"),
        (job("adjust", id="held"), "`id`"),
        (job("adjust", **{"crème\n": 1}), r"cr\xe8me\n"),
        (job("adjust", lines=lines({"MUG": 1}, "delta") * 31), "31 lines"),
        (job("count", "first"), "another command"),
    ],
)
def test_a_hopeless_job_is_dead_lettered_at_once_with_its_cause(shop, ordered, body, cause):
    assert run(shop, ordered, job("adjust", "first"), body, job("adjust", "last")) == []
    [letter] = dead_letters(shop, ordered)
    assert letter["MessageBody"] == (body if isinstance(body, str) else json.dumps(body))
    assert cause in letter["MessageAttributes"]["cause"]["StringValue"]
    assert letter.get("MessageGroupId") == ("group" if ordered else None)
    assert shop.figures("MUG")[0] == 17 + 2


def test_a_hopeless_job_is_kept_if_it_cannot_be_dead_lettered(shop, log):
    inject(shop, [raising(aws_error("AccessDenied"))], "send_message")
    assert shop.jobs("not JSON") == [0]
    assert "AccessDenied" in log()
    assert "dead-lettered" not in log()


@pytest.fixture
def log(capsys):
    """All that the functions have logged or printed."""
    written = []
    handler = logging.Handler()
    handler.emit = lambda record: written.append(logger.registered_formatter.format(record))
    logger.addHandler(handler)

    def read():
        written.extend(capsys.readouterr())
        return "\n".join(written)

    yield read
    logging.getLogger(logger.name).removeHandler(handler)


def test_logs_tell_each_outcome_but_hold_no_body_or_key(shop, log):
    private = {"customerId": "private-customer", "reason": "private-reason"}
    done = by_http(shop, "reserve", "private-1", **private)
    by_http(shop, "reserve", "private-2", **private)
    by_http(shop, "reserve", "private-3", holdSeconds="private-value", **private)
    shop.get("/reservations", customerId="private-customer")
    shop.jobs(job("reserve", "private-1"), job("confirm", "private-4", id="none"), '{"private-text')
    fail_key(shop, "private-5", "AccessDeniedException")
    by_http(shop, "reserve", "private-5", **private)
    shop.jobs(job("reserve", "private-5", **private))
    for expected in (done.transaction_id, "reservation_exists", "key_reused", "JSON object", "AccessDenied"):
        assert expected in log()
    assert "private-" not in log()


@pytest.mark.parametrize(
    ("in_job", "header"),
    [(" k ", "k"), (" k ", '" k "'), ('"k"', '"k"'), ("clé\u00a01", '%"cl%c3%a9%c2%a01"')],
    ids=["spaces that HTTP drops", "quoted spaces", "quotes", "a display string"],
)
def test_a_key_is_the_same_however_a_door_spells_it(shop, in_job, header):
    run(shop, False, job("adjust", in_job))
    assert by_http(shop, "adjust", header).replayed
    assert [detail["idempotencyKey"] for _, detail in shop.drain()] == [in_job]


@pytest.mark.parametrize("header", ['" "', '%"%ff"', '%"%0a"', r'"%\"%ff\""'])
def test_a_key_that_is_blank_or_no_text_is_refused_by_name(shop, header):
    assert "`Idempotency-Key`" in by_http(shop, "adjust", header).body["detail"]


def test_a_key_that_format_1_stored_with_its_spaces_still_replays(shop):
    by_http(shop, "adjust", "old")
    put(shop, "Idempotency", row(shop, "Idempotency", "caller#old") | {"id": {"S": "caller# older "}})
    assert by_http(shop, "adjust", '" older "').replayed
