"""Rows of format 2, which `pin_format.py` wrote, open in every later release. Never edit `format-2.jsonl`."""

from contextlib import closing

import pytest

from earmark.audit import audit
from tests.service.pinned import PinnedShop, load
from tests.service.scenes import held, level, named, offered, receive, rfc3339, settle, units, waiting
from tests.support.by_hand import history
from tests.support.faults import heat, is_spread


@pytest.fixture
def shop():
    with closing(PinnedShop()) as shop:
        yield shop


@pytest.fixture(autouse=True)
def outside(shop):
    """The time, a reader's cursor, and the jobs and stream records that were on their way."""
    outside = load(shop, "format-2.jsonl")
    shop.clock.micros = outside["now"]
    return outside


def catch_up(shop, outside):
    """End all that was under way, and check the result."""
    assert (shop.consume(outside["records"]), shop.jobs(*outside["jobs"])) == ([], [])
    shop.pass_time(60)
    settle(shop)
    assert audit(shop.db(), wait_seconds=0).drifts == []


def ids(shop, path, field="id", **query):
    return [each[field] for each in next(iter(shop.get(path, **query).body.values()))]


def test_levels_items_and_locations_open(shop):
    assert [shop.figures(item) for item in ("MUG", "CLOTH", "CAP")] == [(10, 2, 8), (9, 1.5, 7.5), (9, 2, 6)]
    assert level(shop, "JUG")["pools"] == {"ebay": 2}
    assert shop.get("/stock", barcode="501").body["levels"][0]["requires"] == "club"
    assert [offered(shop, item) for item in ("SET", "VOUCHER", "GONE")] == [2, None, 0]
    assert shop.reserve("r", {("Crème #1", "leeds"): 1}).code == "not_for_sale"
    places = {"locations": ["default", "leeds"], "groups": {"web": ["leeds", "default"]}}
    assert shop.get("/locations").body == places
    assert shop.count({"GONE": 5}, asOf=rfc3339(1_800_000_000_000_000)).body["lines"][0]["result"] == "stale"


def test_orders_of_every_kind_open_and_go_on(shop, outside):
    routed = shop.get("/reservations/routed")
    assert held(routed) == {("MUG", "leeds"): 2, ("MUG", "default"): 1}
    assert [routed.body[name] for name in ("sources", "routing", "reference")] == [["web"], "ranked", "1001"]
    assert held(shop.act("routed", "change", {"MUG": 5})) == {("MUG", "leeds"): 3, ("MUG", "default"): 2}
    assert units(shop.act("mixed", "fulfill")) == [(2, 0, 2, 0), (1.5, 0, 1.5, 0), (1, 0, 1, 0), (2, 0, 2, 0)]
    assert [shop.figures("JUG"), shop.figures("CLOTH")] == [(8, 1, 5), (7.5, 0, 7.5)]
    assert shop.act("pooled", "release").body["pool"] == "ebay"
    assert level(shop, "JUG")["pools"] == {"ebay": 3}
    assert units(shop.get("/reservations/moved")) == [(2, 1, 1, 1), (1, 0, 0, 0)]
    assert units(shop.act("till", "return", {("Crème #1", "leeds"): 1})) == [(2, 0, 2, 1)]
    catch_up(shop, outside)


def test_deliveries_open_and_serve_the_queue_in_order(shop, outside):
    van = shop.get("/deliveries/van").body
    assert (van["status"], van["from"], van["to"]) == ("closed", "default", "leeds")
    assert shop.get("/availability", itemId="BOWL").body["items"][0]["later"] == 1  # another is in doubt
    assert waiting(shop, "first", "second", "due") == [1, 2, 1]
    assert receive(shop, "po", {"BOWL": 2, "DUE": 1}).body["reference"] == "PO-1"
    catch_up(shop, outside)
    assert waiting(shop, "first", "second", "due") == [0, 1, 0]


def test_tallies_and_entitlements_still_bind(shop):
    assert shop.reserve("r", {"CAP": 1}, customerId="bob").code == "not_entitled"
    assert shop.reserve("r", {"HAT": 1}, customerId="ann").code == "limit_exceeded"
    shop.act("mixed", "cancel", {"CAP": 1})
    assert shop.reserve("r", {"CAP": 1}, customerId="ann").status == 201
    assert shop.reserve("s", {"CAP": 1}, customerId="ann").code == "limit_exceeded"


def test_keys_still_replay(shop):
    fields = {"sources": ["web"], "routing": "ranked", "reference": "1001"}
    again = shop.reserve("routed", {"MUG": 3}, key="routed", **fields)
    assert (again.replayed, again.body) == (True, shop.get("/reservations/routed").body)
    refusal = shop.reserve("no", {"MUG": 99}, key="no")
    assert (refusal.code, refusal.replayed) == ("insufficient_stock", True)
    assert shop.reserve("no", {"MUG": 1}, key="no").code == "key_reused"


def test_work_left_half_done_is_finished_and_reported_once(shop, outside):
    catch_up(shop, outside)
    assert (waiting(shop, "steps"), shop.figures("CAP")) == ([1], (9, 3, 5))
    assert (shop.get("/reservations/parcel").body["status"], shop.figures("F")) == ("fulfilled", (0, 0, 1))
    assert [shop.figures("A"), shop.figures("NEW")] == [(3, 0, 3), (1, 0, 1)]
    assert (shop.get("/reservations/undone").status, level(shop, "E")["pools"]) == (404, {"ebay": 2})
    assert [each["reservation"]["id"] for each in named(shop.bus.events, "ReservationHeld")] == ["steps"]
    assert [each["idempotencyKey"] for each in named(shop.bus.events, "StockAdjusted")] == ["half"]
    assert history(shop, "MUG")[-1] == ("adjust", 1)


def test_a_level_left_spread_in_a_dead_callers_turn_sells_every_unit_and_no_more(shop, outside):
    assert [shop.figures(item) for item in ("HOT", "DRY", "DUE")] == [(19, 1, 18), (14, 14, 0), (0, 1, -1)]
    assert [shop.reserve(f"r{n}", {"HOT": 6}).status for n in range(4)] == [201, 201, 201, 409]
    assert shop.reserve("late", {"DRY": 1}).code == "insufficient_stock"  # it is sealed
    assert shop.act("rest", "release").status == 200
    assert shop.reserve("late", {"DRY": 1}).status == 201
    catch_up(shop, outside)
    assert [shop.figures(item) for item in ("HOT", "DRY", "DUE")] == [(19, 19, 0), (14, 2, 12), (0, 1, -1)]
    assert not is_spread(shop, "DUE")


def test_history_opens(shop):
    assert history(shop, "HOT") == [
        ("count", 20),
        ("reserve", -2),
        ("reserve", -3),
        ("release", 3),
        ("fulfill", 0),
    ]
    assert history(shop, "JUG")[:2] == [("count", 10), ("write-off", 1)]
    assert history(shop, "CLOTH") == [("count", 9.5), ("external", -0.5), ("reserve", -1.5)]
    assert ids(shop, "/ledger", "type", itemId="GONE", location="*") == ["remove", "count"]
    [opening] = ids(shop, "/transactions", "transactionId", key="opening")
    event = shop.get(f"/transactions/{opening}").body
    assert (event["reason"], len(event["effects"])) == ("first count", 21)
    late = shop.count({("Crème #1", "leeds"): 7}, asOf=rfc3339(1_800_000_100_000_000))
    assert late.body["lines"][0]["onHand"] == 5


def test_lists_open(shop):
    assert ids(shop, "/stock", "itemId", state="low") == ["Crème #1"]
    assert ids(shop, "/items", "itemId", prefix="ca") == ["CAP"]
    assert ids(shop, "/reservations", status="confirmed") == ["moved", "mixed", "hot"]
    assert ids(shop, "/reservations", reference="1001") == ["routed"]
    assert ids(shop, "/reservations", customerId="ann") == ["mixed"]
    assert ids(shop, "/holders", "reservationId", itemId="BOWL") == ["first", "second"]
    assert ids(shop, "/deliveries", status="closed") + ids(shop, "/deliveries", itemId="BOWL") == [
        "van",
        "po",
    ]
    about = ids(shop, "/transactions", "type", reservationId="moved")
    assert about == ["cancel", "return", "return", "fulfill", "reserve"]
    assert ids(shop, "/transactions", "type", type="remove") == ["remove"]
    assert ids(shop, "/transactions", "type", key="early") == ["confirm"]


def test_a_stored_cursor_goes_on_with_the_feed(shop, outside):
    page = shop.get("/stock/changes", cursor=outside["cursor"]).body
    assert {each["itemId"] for each in page["levels"]} == set("ABCDEFGH")
    shop.consume(outside["records"])
    assert ids(shop, "/stock/changes", "itemId", cursor=page["cursor"]) == ["MUG"]


@pytest.mark.parametrize(
    ("units", "shares", "counters"),
    [(127, 16, 1), (128, 64, 1), (511, 64, 1), (512, 64, 2), (4095, 64, 8), (4096, 256, 9), (10**6, 256, 16)],
)
def test_a_spread_has_the_shares_and_counters_that_its_size_has_always_meant(shop, units, shares, counters):
    shop.count({"BIG": units + 1})  # its row keeps one
    heat(shop, "BIG", "big")
    shop.count({"BIG": 1})  # the merge closes each of them
    ids = [row["id"]["S"] for table in ("Items", "Claims") for row in shop.rows(table)]
    assert sum(each.startswith("BIG#default#") for each in ids) == shares
    assert sum(each.startswith("tickets#BIG#") for each in ids) == counters
