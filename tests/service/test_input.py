"""Bad input is a 400 that names the field and writes nothing. Awkward but lawful names just work."""

import json
import unicodedata

import pytest

from tests.service.scenes import adjust, configure, entitle, pages, stored, transfer
from tests.support.shop import lines

MISSING = object()
NOT_NUMBERS = [1.5, 1.0001, 1e300, True, "2", [1]]
BAD_QUANTITIES = [*NOT_NUMBERS, 0, -1, 10**9 + 1, 10**30]
BAD_UNITS = [*NOT_NUMBERS, -1, 10**9 + 1]
BAD_NAMES = ["", " \t", "x" * 129, "a\nb", "a\x00", "a\x7f", "a\x85b", 1234, True, ["a"]]
BAD_LOCATIONS = [*BAD_NAMES, "*", " * "]
BAD_HOLDS = [*NOT_NUMBERS, 0, 30 * 86_400 + 1]
BAD_LINES = [[], {}, "MUG", [None], ["MUG"]]
REQUIRED = [MISSING, None]

EVERY = {"reason": [5, "x" * 501], "colour": ["blue"], "type": ["reserve"], "idempotencyKey": ["k"]}
EXISTING = {"expectedVersion": [*NOT_NUMBERS, 0], "id": ["r"]}
EVERY_LINE = {"itemId": BAD_NAMES + REQUIRED, "item_id": ["MUG"]}
LINE = {"location": BAD_LOCATIONS, "quantity": BAD_QUANTITIES + REQUIRED}
ONE = {"itemId": "MUG", "quantity": 1}
ENTITLEMENT = {"customerId": "ann", "name": "club"}

# A good body, bad values for its fields, and bad values for those of its line.
COMMANDS = {
    "POST /reservations": (
        {"id": "new", "lines": [ONE]},
        {
            "id": ["", "-a", "a b", "a/b", "a\n", "é", "x" * 129, 7, *REQUIRED],
            "lines": BAD_LINES + REQUIRED,
            "customerId": BAD_NAMES,
            "holdSeconds": BAD_HOLDS,
            "sources": [[], "york", *([each] for each in BAD_LOCATIONS)],
            "routing": ["nearest", 1],
            "reference": BAD_NAMES,
        },
        LINE,
    ),
    "PATCH /reservations/r": (
        {"lines": [ONE], "expectedVersion": 2},
        EXISTING | {"holdSeconds": BAD_HOLDS},
        LINE,
    ),
    "POST /reservations/r/confirm": ({}, EXISTING | {"lines": [[ONE]]}, {}),
    "POST /reservations/r/fulfill": ({"lines": [ONE]}, EXISTING, LINE | {"shipFrom": BAD_LOCATIONS}),
    "POST /reservations/r/cancel": ({"lines": [ONE]}, EXISTING, LINE | {"shipFrom": ["york"]}),
    "POST /reservations/r/return": (
        {"lines": [ONE]},
        EXISTING | {"lines": BAD_LINES + REQUIRED, "restock": [0, "false"], "reship": [0, None]},
        LINE | {"restockAt": BAD_LOCATIONS},
    ),
    "POST /stock/counts": (
        {"lines": [{"itemId": "MUG", "onHand": 1}]},
        {
            "asOf": [
                5,
                "today",
                "2026-01-01",
                "2026-01-01T00:00:00",
                "9999-12-31T23:59:59Z",
                "1969-01-01T00:00:00Z",
            ]
        },
        {"location": BAD_LOCATIONS, "onHand": BAD_UNITS + REQUIRED, "expectedOnHand": NOT_NUMBERS},
    ),
    "POST /stock/adjustments": (
        {"lines": [{"itemId": "MUG", "delta": 1}]},
        {},
        {"location": BAD_LOCATIONS, "delta": [*NOT_NUMBERS, 10**9 + 1, -(10**9) - 1, *REQUIRED]},
    ),
    "POST /stock/transfers": (
        {"from": "default", "to": "york", "lines": [ONE]},
        {"from": BAD_LOCATIONS + REQUIRED, "to": [*BAD_LOCATIONS, *REQUIRED, "default "]},
        LINE | {"location": ["york"]},
    ),
    "POST /stock/repairs": (
        {"lines": [{"itemId": "MUG", "reserved": 0, "expectedReserved": 2}]},
        {},
        {"reserved": [*NOT_NUMBERS, -1, 10**40, *REQUIRED], "expectedReserved": NOT_NUMBERS + REQUIRED},
    ),
    "POST /stock/rules": (
        {"itemId": "MUG"},
        {"itemId": BAD_NAMES + REQUIRED, "location": BAD_LOCATIONS, "limitPerCustomer": BAD_QUANTITIES}
        | dict.fromkeys(("safetyStock", "backorderLimit", "lowStockAt"), BAD_UNITS)
        | dict.fromkeys(("limitGroup", "requires", "barcode"), BAD_NAMES)
        | dict.fromkeys(("tracked", "onSale"), (0, "false"))
        | {"decimals": [*NOT_NUMBERS, 0, 4], "parts": [*BAD_LINES, [{"itemId": "MUG", "quantity": 0}]]},
        {},
    ),
    "POST /stock/removals": (
        {"lines": [{"itemId": "MUG"}]},
        {},
        {"location": BAD_LOCATIONS, "quantity": [1]},
    ),
    "POST /locations/groups": (
        {"name": "web", "locations": ["default"]},
        {
            "name": BAD_LOCATIONS + REQUIRED,
            "locations": [*REQUIRED, "default", *([each] for each in BAD_LOCATIONS)],
        },
        {},
    ),
    "POST /entitlements/grant": (ENTITLEMENT, dict.fromkeys(ENTITLEMENT, BAD_NAMES + REQUIRED), {}),
}


@pytest.fixture
def untouched(shop):
    shop.count({"MUG": 9})
    shop.reserve("r", {"MUG": 3})
    shop.act("r", "fulfill", {"MUG": 1})
    before = stored(shop)
    return lambda: stored(shop) == before


def names(reply, field):
    return (reply.status, reply.code) == (400, "invalid_request") and field in reply.body["detail"]


def spoilt(good, faults):
    for field, values in faults.items():
        for value in values:
            yield field, {name: each for name, each in (good | {field: value}).items() if each is not MISSING}


@pytest.mark.parametrize("route", COMMANDS)
def test_a_bad_field_is_named_and_nothing_is_written(shop, untouched, route):
    (method, path), (good, faults, line_faults) = route.split(), COMMANDS[route]
    bodies = list(spoilt(good, EVERY | {"lines": BAD_LINES} | faults))
    for line in good.get("lines", []):
        bodies += [
            (field, good | {"lines": [line, bad]}) for field, bad in spoilt(line, EVERY_LINE | line_faults)
        ]
    for field, body in bodies:
        reply = shop.post(path, body, "k", method)
        assert names(reply, field), (body, reply.body)
    assert untouched()
    assert shop.post(path, good | {"reason": "fine"}, "k", method).code in (None, "wrong_status", "not_empty")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "JSON"),
        ("[]", "JSON object"),
        ("null", "JSON object"),
        ("{} {}", "JSON"),
        ("reason=paid", "JSON"),
        ('{"expectedVersion": NaN}', "JSON"),
        ('{"expectedVersion": 1e999}', "expectedVersion"),
        ('{"reason": "\\ud800 and more"}', "JSON"),
        ('{"reason": "\ud800"}', "UTF-8"),
        pytest.param('{"reason": ' + "[" * 100_000, "JSON", id="deep"),
    ],
    ids=ascii,
)
def test_a_body_that_is_no_json_object_is_refused(shop, untouched, body, cause):
    assert names(shop.post("/reservations/r/cancel", body), cause)
    assert untouched()


def test_a_write_needs_a_key(shop, untouched):
    for key in (None, "", '""', "k" * 256, "a\tb"):
        reply = shop.request("POST", "/reservations/r/cancel", key=key)
        assert names(reply, "Idempotency-Key")
        assert reply.transaction_id
    assert untouched()


def test_a_command_does_not_pass_over_a_query_string(shop, untouched):
    assert names(shop.request("POST", "/reservations/r/cancel", key="k", query="quantity=1"), "query string")
    assert untouched()


def test_a_count_takes_a_repeated_line_but_not_two_figures_for_one_level(shop, untouched):
    assert names(shop.count({"MUG": 1, "MUG ": 2}), "lines")
    assert untouched()
    assert len(shop.count({"MUG": 1, "MUG ": 1}).body["lines"]) == 1


def test_a_body_may_be_empty_or_up_to_a_megabyte(shop, untouched):
    body = json.dumps({"reason": "x"})
    refused = shop.post("/reservations/r/confirm", body.ljust(1_000_000 + 1))
    assert (refused.status, refused.code, untouched()) == (400, "too_large", True)
    for fine in (body.ljust(1_000_000), None, "", " \n"):
        assert shop.post("/reservations/r/confirm", fine).status == 200


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("/stock?item=MUG", "item"),
        ("/stock?itemId=", "itemId"),
        ("/stock?itemId=a%0Ab", "itemId"),
        ("/stock?itemId=%E9", "UTF-8"),
        ("/stock?\ud800=1", "utf-8"),
        ("/stock?itemId=MUG&barcode=1", "barcode"),
        ("/stock?itemId=MUG&cursor=x", "cursor"),
        ("/stock?location=a&location=b", "location"),
        ("/stock?limit=-1", ">= 1 - at `$.limit`"),
        ("/stock?limit=501", "limit"),
        ("/stock?limit=ten", "limit"),
        ("/reservations?status=paid", "status"),
        ("/reservations?customerId=", "customerId"),
        ("/reservations/r?include=all", "include"),
        ("/reservations/r?id=other", "id"),
        ("/reservations/a b", "id"),
        ("/ledger", "itemId"),
        ("/transactions/" + "x" * 129, "id"),
    ],
    ids=ascii,
)
def test_a_bad_query_is_named(shop, target, cause):
    path, _, query = target.partition("?")
    assert names(shop.request("GET", path, query=query), cause)


@pytest.mark.parametrize("route", ["GET /", "DELETE /reservations/r", "POST /reservations/r/expire"])
def test_an_unknown_route_is_a_problem_document(shop, route):
    reply = shop.request(*route.split(), key="k")
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert (reply.status, reply.body["status"], reply.code) == (404, 404, "not_found")


@pytest.mark.parametrize(
    "given",
    [
        "a#b#1",
        "50%23",
        "A/B?c&d=e",
        "JUG 1,5L",
        "a+b c",
        "€5",
        "🫖" * 128,
        "cre\u0300me",
        '":v" \\ #n',
        " pad ",
    ],
    ids=lambda name: ascii(name[:10]),
)
def test_an_awkward_name_works_wherever_a_name_goes(shop, given):
    name = unicodedata.normalize("NFC", given.strip())
    here = given, given
    rules = {"limitGroup": given, "requires": given, "barcode": given, "limitPerCustomer": 3}
    part = {"itemId": given, "quantity": 1}
    replies = [
        shop.count({here: 9}, key=given),
        adjust(shop, {here: 1}),
        transfer(shop, given, "default", {given: 2}),
        configure(shop, given, location=given, safetyStock=1, **rules),
        entitle(shop, "grant", given, given),
        shop.reserve("r1", {given: 2}, customerId=given),
        shop.act("r1", "fulfill", lines=[part | {"shipFrom": given}]),
        shop.act("r1", "return", lines=[part | {"restockAt": given}]),
        shop.reserve("r2", {(name, name): 2}, customerId=name, reason=given),
        shop.reserve("r3", {here: 1}, customerId=given),
    ]
    assert [reply.code for reply in replies] == [None] * 9 + ["limit_exceeded"]
    assert shop.figures(*here) == (8, 2, 5)
    shop.drain()
    for query in ({"limit": 1}, {"barcode": given}, {"itemId": given, "location": "*"}):
        levels = [level for page in pages(shop, "/stock", **query) for level in page["levels"]]
        assert {(n["itemId"], n["location"], n["barcode"]) for n in levels} == {
            (name, name, name),
            (name, "default", name),
        }
    found = pages(shop, "/reservations", customerId=given, itemId=given, limit=1)
    assert [each["customerId"] for page in found for each in page["reservations"]] == [name, name]
    shop.drain()
    ledger = pages(shop, "/ledger", itemId=given, location=given, limit=4)
    assert sum(entry["change"]["available"] for page in ledger for entry in page["entries"]) == 5


def test_names_that_only_look_alike_are_different_levels(shop):
    places = ["1234", "01234", "mug", "MUG", ("a#b", "c"), ("a", "b#c"), ("a%23b", "c")]
    shop.count({place: number for number, place in enumerate(places)})
    levels = shop.get("/stock").body["levels"]
    assert sorted(level["onHand"] for level in levels) == list(range(len(places)))


def test_an_item_is_the_same_item_through_every_door(shop):
    shop.count({"MUG ": 1})
    shop.jobs({"type": "adjust", "idempotencyKey": "k", "lines": lines({"\u00a0MUG\t": 2}, "delta")})
    assert [(level["itemId"], level["onHand"]) for level in shop.get("/stock").body["levels"]] == [("MUG", 3)]


def test_the_largest_quantities_can_be_summed_and_shipped(shop):
    most = 10**9
    shop.count({"MUG": most})
    adjust(shop, {"MUG": most})
    shop.reserve("r", {"MUG": most, "MUG ": most})
    assert shop.act("r", "fulfill").body["lines"][0]["fulfilled"] == 2 * most
    assert shop.figures("MUG") == (0, 0, 0)
