"""What a command in steps has done so far is never the reason for another command's answer."""

import json
import zlib
from contextlib import suppress
from functools import partial

import msgspec
import pytest

from earmark.audit import audit
from earmark_service.store.wire import from_image
from earmark_service.store.work_rows import WorkRow
from tests.service.scenes import adjust, configure, entitle, rfc3339
from tests.support.by_hand import put, table
from tests.support.faults import TRANSACT, Killed, heat, inject
from tests.support.shop import lines

FILLERS = [f"M{number:03}" for number in range(200)]
FIRST, LAST = "A", "Z"


def basket(first=1, last=1):
    return {FIRST: first} | dict.fromkeys(FILLERS, 1) | {LAST: last}


@pytest.fixture(autouse=True)
def _stock(shop):
    shop.count({FIRST: 1, LAST: 1})
    for start in range(0, len(FILLERS), 25):
        shop.count(dict.fromkeys(FILLERS[start : start + 25], 9))
    yield
    inject(shop, [])
    shop.pass_time(60)
    shop.drain()
    assert audit(shop.db(), wait_seconds=0).drifts == []


def once(shop, is_so, then):
    """Call `then` in another container, just after the transaction that makes `is_so()` true."""

    def intercept(operation, request, send):
        reply = send()
        if operation == TRANSACT and is_so():
            inject(shop, [])
            shop.restart()
            then()
        return reply

    shop.intercept = intercept


def die():
    raise Killed


def changed(shop, item, location="default"):
    def figures():
        found = shop.dynamodb.get_item(
            TableName=table(shop, "Items"), Key={"id": {"S": f"{item}#{location}"}}
        )
        return [found.get("Item", {}).get(name) for name in ("count", "onHand")]

    before = figures()
    return lambda: figures() != before


def once_written(shop, item, then):
    once(shop, changed(shop, item), then)


def leave_halfway(shop, command, is_so=None):
    """Its container dies, by default once it has changed the first level."""
    once(shop, is_so or changed(shop, FIRST), die)
    with pytest.raises(Killed):
        command()


@pytest.mark.parametrize("counts", [[{FIRST: 10, LAST: 0}], [{LAST: 0}, {FIRST: 10}]])
def test_a_shipment_is_not_undone_on_top_of_a_count(shop, counts):
    shop.count({FIRST: 3})
    shop.reserve("r", basket(first=3))
    once_written(shop, FIRST, lambda: [shop.count(each) for each in counts])
    shop.act("r", "fulfill")
    assert shop.figures(FIRST)[0] == 10


def as_format_1_left_it(shop):
    """It marked no rows, and stored only a command's writes and its reservation."""
    for image in shop.rows("Items"):
        put(shop, "Items", {name: value for name, value in image.items() if name != "mark"})
    [image] = [each for each in shop.rows("Claims") if "work" in each]
    work = from_image(image, WorkRow).decode()
    moves = [["Move", m.place, m.change["reserved"], 0, None, m.change["on_hand"]] for m in work.first_pass]
    cart = msgspec.structs.asdict(work.subject) | {"lines": json.loads(work.subject.lines)}
    note = zlib.compress(msgspec.msgpack.encode([moves, [], cart]))
    put(shop, "Claims", {"id": image["id"], "note": {"B": note}})
    [key] = [each for each in shop.rows("Idempotency") if "step" in each]
    put(shop, "Idempotency", {name: value for name, value in key.items() if name != "round"})


@pytest.mark.parametrize(("count", "on_hand"), [({FIRST: 10, LAST: 0}, 10), ({LAST: 0}, 3)])
def test_nor_is_one_that_format_1_left_halfway(shop, count, on_hand):
    shop.count({FIRST: 3})
    shop.reserve("r", basket(first=3))
    leave_halfway(shop, lambda: shop.act("r", "fulfill", key="ship"))
    as_format_1_left_it(shop)
    shop.count(count)
    assert shop.act("r", "fulfill", key="ship").code == "insufficient_stock"
    assert shop.figures(FIRST) == (on_hand, 3, on_hand - 3)


def test_a_shipment_that_turned_back_is_no_movement_for_a_count_taken_meanwhile(shop):
    shop.count({FIRST: 3})
    shop.reserve("r", basket(first=3))
    times = []
    once_written(shop, FIRST, lambda: (shop.count({LAST: 0}), times.append(rfc3339(shop.clock.now()))))
    assert shop.act("r", "fulfill").code == "insufficient_stock"
    shop.drain()
    assert shop.count({FIRST: 10}, asOf=times[0]).body["lines"][0]["onHand"] == 10


def test_a_large_shipment_falls_on_one_side_of_a_count(shop):
    shop.reserve("r", basket())
    times = []
    once_written(shop, FIRST, lambda: times.append(rfc3339(shop.clock.now())))
    shop.act("r", "fulfill")
    shop.drain()
    counted = shop.count({FIRST: 5, LAST: 5}, asOf=times[0]).body["lines"]
    assert [line["onHand"] for line in counted] == [5, 5]


def test_of_two_crossed_baskets_one_wins(shop):
    forth = partial(shop.reserve, "forth", basket(), key="forth")
    back = partial(shop.reserve, "back", dict(reversed(basket().items())), key="back")
    for command in (forth, back, forth, back):  # both begin, and then each takes one step
        leave_halfway(shop, command, lambda: True)
    for command in (forth, back) * 2:
        with suppress(Killed):
            once(shop, lambda: True, die)
            command()
    inject(shop, [])
    assert sorted([forth().status, back().status]) == [201, 409]
    assert shop.figures(FIRST) == shop.figures(LAST) == (1, 1, 0)


@pytest.mark.parametrize("is_spread", [False, True])
def test_a_rival_gets_the_units_of_a_dead_basket_that_must_turn_back(shop, is_spread):
    shop.count({FIRST: 40})
    if is_spread:
        heat(shop, FIRST, "hot")
        shop.act("hot", "release")
    leave_halfway(shop, lambda: shop.reserve("large", basket(first=2)), changed(shop, FILLERS[0]))
    assert shop.reserve("last", {LAST: 1}).status == 201
    assert shop.reserve("rival", {FIRST: 40}).status == 201
    assert shop.get("/reservations/large").status == 404


def test_a_rival_is_refused_only_once_the_basket_before_it_is_held(shop):
    leave_halfway(shop, lambda: shop.reserve("large", basket()))
    assert shop.reserve("rival", {FIRST: 1}).code == "insufficient_stock"
    assert shop.get("/reservations/large").body["status"] == "held"


def test_a_rival_gets_the_units_that_a_dead_release_has_not_reached(shop):
    shop.reserve("large", basket())
    leave_halfway(shop, lambda: shop.act("large", "release"))
    assert shop.reserve("rival", {LAST: 1}).status == 201


@pytest.mark.parametrize("rules", [{}, {"limitGroup": "drop"}])
def test_a_limit_is_not_used_up_by_a_basket_that_turns_back(shop, rules):
    shop.count({FIRST: 5})
    configure(shop, FIRST, limitPerCustomer=1, **rules)
    leave_halfway(shop, lambda: shop.reserve("large", basket(), customerId="ann"))
    assert shop.reserve("last", {LAST: 1}).status == 201
    assert shop.reserve("small", {FIRST: 1}, customerId="ann").status == 201
    assert shop.reserve("more", {FIRST: 1}, customerId="ann").code == "limit_exceeded"


@pytest.mark.parametrize(
    ("rules", "code"),
    [
        ({"limitPerCustomer": 1}, "limit_exceeded"),
        ({"requires": "club"}, "not_entitled"),
        ({"limitPerCustomer": 2}, None),
    ],
)
def test_a_large_basket_obeys_a_rule_that_is_set_between_its_steps(shop, rules, code):
    shop.count({LAST: 9})
    once_written(shop, FIRST, lambda: configure(shop, LAST, **rules))
    reply = shop.reserve("large", basket(last=2), customerId="ann")
    assert reply.code == code
    assert shop.figures(FIRST) == ((1, 0, 1) if code else (1, 1, 0))
    assert code or shop.reserve("more", {LAST: 1}, customerId="ann").code == "limit_exceeded"
    events = [detail for _, detail in shop.drain() if detail.get("reservationId") == "large"]
    assert [each["transactionId"] for each in events] == [reply.transaction_id]


def test_a_revocation_finishes_the_basket_that_relies_on_the_entitlement(shop):
    configure(shop, FIRST, requires="club")
    entitle(shop, "grant", "ann", "club")
    leave_halfway(shop, lambda: shop.reserve("large", basket(), customerId="ann"))
    entitle(shop, "revoke", "ann", "club")
    assert shop.get("/reservations/large").body["status"] == "held"


def test_a_level_that_a_dead_return_is_to_create_is_not_unknown(shop):
    shop.reserve("r", basket())
    shop.act("r", "fulfill")
    returned = [line | {"restockAt": "york"} for line in lines(basket())]
    leave_halfway(shop, lambda: shop.act("r", "return", lines=returned), changed(shop, FIRST, "york"))
    assert shop.get("/stock", itemId=LAST, location="york").body["levels"] == []
    assert shop.reserve("rival", {(LAST, "york"): 1}).status == 201


@pytest.mark.parametrize(
    ("command", "code", "calls"),
    [
        (lambda shop: shop.reserve("r", {FIRST: 2}), "insufficient_stock", 4),
        (lambda shop: shop.reserve("r", {"NEW": 1}), "unknown_item", 5),
        (lambda shop: shop.reserve("large", {FILLERS[0]: 1}), "reservation_exists", 3),
        (lambda shop: shop.reserve("r", {"CLUB": 1}, customerId="c"), "not_entitled", 5),
        (lambda shop: shop.reserve("r", {"RARE": 2}, customerId="c"), "limit_exceeded", 5),
        (lambda shop: shop.act("large", "change"), "wrong_status", 2),
        (lambda shop: shop.act("none", "confirm"), "not_found", 2),
        (lambda shop: adjust(shop, {FIRST: -2}), "insufficient_stock", 2),
    ],
)
def test_a_refusal_takes_few_calls_even_where_a_large_basket_has_been(shop, command, code, calls):
    shop.count({"CLUB": 5, "RARE": 5})
    configure(shop, "CLUB", requires="club")
    configure(shop, "RARE", limitPerCustomer=1)
    shop.reserve("large", basket())
    shop.act("large", "confirm")
    shop.restart()
    shop.calls.clear()
    assert (command(shop).code, len(shop.calls)) == (code, calls)
