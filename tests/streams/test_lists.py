"""The lists end up right, however the records arrive."""

from random import Random

import pytest

from earmark.audit import audit
from earmark_service.store import list_rows
from tests.service.scenes import adjust, remove
from tests.support.by_hand import edit
from tests.support.shop import Shop
from tests.support.units import metered


def ids(shop, path, **query):
    return [each.get("reservationId", each.get("id")) for each in shop.get(path, **query).body[path[1:]]]


def come_and_go(shop):
    """`again` and JUG each leave their lists and join them once more."""
    shop.count({"MUG": 2, "JUG": 0})
    remove(shop, "JUG")
    shop.count({"JUG": 0})
    shop.reserve("shipped", {"MUG": 1}, reference="#1")
    shop.reserve("again", {"MUG": 1})
    for id, command in (
        ("again", "release"),
        ("again", "confirm"),
        ("shipped", "confirm"),
        ("shipped", "fulfill"),
    ):
        assert shop.act(id, command).status == 200


def assert_right(shop):
    assert ids(shop, "/holders", itemId="MUG") == ids(shop, "/reservations", status="confirmed") == ["again"]
    assert ids(shop, "/reservations", reference="#1") == ["shipped"]
    assert [each["itemId"] for each in shop.get("/stock", state="out").body["levels"]] == ["JUG", "MUG"]


@pytest.mark.parametrize("seed", range(6))
def test_records_that_repeat_and_come_in_any_order_leave_the_lists_exact(seed):
    shop, random = Shop(RETENTION_DAYS="30" if seed % 2 else ""), Random(seed)
    come_and_go(shop)
    records = shop.streams.take() * 2
    random.shuffle(records)
    while batch := records[: random.randint(1, 9)]:
        assert shop.consume(batch) == []
        del records[: len(batch)]
    assert_right(shop)
    assert audit(shop.db(), wait_seconds=0).drifts == []
    [reference] = [row for row in shop.rows("Lists") if row["id"]["S"].startswith("reference#")][:1]
    assert ("purgeAt" in reference) == bool(seed % 2)
    shop.close()


def test_deletes_that_arrive_long_after_their_timeouts_remove_nothing_that_is_needed(shop):
    post = shop.post

    def post_and_drain(*args, **fields):
        reply = post(*args, **fields)
        shop.drain()
        return reply

    shop.post = post_and_drain
    come_and_go(shop)
    deletes = [request for _, request in shop.calls if "DeleteRequest" in str(request)]
    assert len(deletes) >= 5
    for request in deletes:
        shop.dynamodb.batch_write_item(**request)
    assert_right(shop)


def test_a_level_that_cannot_be_read_is_reported_and_once_mended_is_listed_as_it_is(shop):
    shop.count({"MUG": 1})
    shop.drain()
    edit(shop, "Items", "MUG#default", count="none")
    shop.drain()
    assert shop.get("/stock", prefix="m").code == "internal_error"
    edit(shop, "Items", "MUG#default", count=0, onHand=0)
    shop.drain()
    assert [
        len(shop.get("/stock", **query).body["levels"]) for query in ({"prefix": "m"}, {"state": "out"})
    ] == [1, 1]


def test_a_busy_item_and_a_busy_shop_spread_their_rows_over_partitions(shop):
    shop.count({"MUG": 100})
    for number in range(40):
        shop.reserve(f"order-{number}", {"MUG": 1}, reference="web")
    adjust(shop, {"MUG": 1})
    shop.drain()
    partitions = [row["id"]["S"] for row in shop.rows("Lists")]
    assert max(map(partitions.count, partitions)) <= 12


def test_levels_that_leave_their_lists_together_share_a_query_in_each_partition(shop):
    items = [f"I{number}" for number in range(30)]
    shop.count(dict.fromkeys(items, 0))
    shop.drain()
    remove(shop, *items)
    with metered(shop) as units:
        shop.drain()
    assert units.calls["query"] <= 4 * list_rows.SHARDS + 2  # the feed takes one, and the command's records
    assert audit(shop.db(), wait_seconds=0).drifts == []


@pytest.mark.parametrize("rows_a_search", [1, 2, 3])
def test_leavers_far_apart_lose_all_their_rows_and_the_rows_between_go_unread(
    shop, monkeypatch, rows_a_search
):
    monkeypatch.setattr(list_rows, "SHARDS", 1)
    monkeypatch.setattr(list_rows, "_ROWS_A_SEARCH", rows_a_search)
    items = [f"I{number:02}" for number in range(30)]
    leavers = ["I00", "I01", "I15", "I29"]
    for on_hand in dict.fromkeys(items, 0), dict.fromkeys(leavers, 1), dict.fromkeys(leavers, 0):
        shop.count(on_hand)
    # Without the records in which they left, each leaver has two rows in both lists of what is out.
    shop.consume([each for each in shop.streams.take() if not leaves_one_unit(each)])
    assert len(rows_that_are_out(shop)) == 2 * (30 + 4)
    shop.count(dict.fromkeys(leavers, 1))
    with metered(shop) as units:
        shop.drain()
    assert sorted(rows_that_are_out(shop)) == sorted(2 * [each for each in items if each not in leavers])
    assert units.calls["query"] <= 2 * len(leavers) * (2 // rows_a_search + 1) + 1


def leaves_one_unit(record):
    return record["dynamodb"]["NewImage"].get("count") == {"N": "1"}


def rows_that_are_out(shop):
    rows = [row for row in shop.rows("Lists") if row["id"]["S"].startswith("levels#out#")]
    return [row["source"]["S"].partition("#")[0] for row in rows]
