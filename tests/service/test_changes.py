"""`GET /stock/changes` keeps a copy right."""

import pytest

from earmark_service.admin import begin_new_history
from tests.service.scenes import configure, remove
from tests.support.by_hand import delete, edit, empty, restore
from tests.support.faults import after, dies_at, heat, inject
from tests.support.mirror import Mirror, by_place


def stock(shop):
    return by_place(shop.get("/stock", limit=500).body["levels"])


@pytest.mark.parametrize("limit", [1, 100])
def test_a_mirror_that_starts_during_thirty_sales_ends_equal_to_the_stock(shop, limit):
    shop.count({"MUG": 100, "A": 1, "Z": 1})
    mirror = Mirror(shop.get, limit)
    for number in range(30):
        shop.reserve(f"r{number}", {"MUG": 1})
        if number > 10 and number % 3:
            mirror.turn_page()
        if number % 7 == 0:
            shop.drain()
    shop.drain()
    assert mirror.catch_up() == stock(shop)
    assert mirror.levels["MUG", "default"]["available"] == 70


def test_it_follows_hot_levels_rules_removals_and_edits_by_hand(shop):
    shop.count({"HOT": 1000, "RULED": 1, "GONE": 0, "EDITED": 1, "DELETED": 1})
    heat(shop, "HOT", "first")
    shop.drain()
    mirror = Mirror(shop.get, 2)
    assert len(mirror.catch_up()) == 5
    shop.reserve("second", {"HOT": 2})
    configure(shop, "RULED", barcode="501")
    remove(shop, "GONE")
    edit(shop, "Items", "EDITED#default", onHand=7)
    delete(shop, "Items", "DELETED#default")
    shop.drain()
    assert mirror.catch_up() == stock(shop)
    assert (len(mirror.levels), mirror.levels["HOT", "default"]["available"]) == (3, 997)


def test_a_count_that_changes_nothing_is_no_news(shop):
    shop.count({"MUG": 1})
    shop.drain()
    mirror = Mirror(shop.get)
    mirror.catch_up()
    shop.count({"MUG": 1})
    shop.drain()
    page = shop.get("/stock/changes", cursor=mirror.cursor).body
    assert (page["levels"], page["removed"], page["more"]) == ([], [], False)


def test_a_consumer_that_stalls_before_its_write_cannot_write_behind_a_cursor(shop):
    shop.count({"SLOW": 1, "BUSY": 1})
    shop.drain()
    mirror = Mirror(shop.get)
    mirror.catch_up()
    shop.count({"SLOW": 2})
    stalled = shop.streams.take()

    def others_get_ahead(_):
        shop.restart()
        for units in range(2, 60):  # enough to reach every partition
            shop.count({"BUSY": units})
            shop.drain()
        mirror.catch_up()

    inject(shop, [after(shop, others_get_ahead)], "batch_write_item")
    shop.consume(stalled)
    assert mirror.catch_up()["SLOW", "default"]["onHand"] == 2


def test_a_consumer_that_dies_at_any_call_loses_no_change(shop):
    shop.count({"MUG": 0})
    mirror = Mirror(shop.get)
    for call in range(8):
        mirror.catch_up()
        shop.count({"MUG": (call + 1) % 2})
        records = shop.streams.take()
        dies_at(shop, call, lambda records=records: shop.consume(records))
        shop.consume(records)
        assert mirror.catch_up() == stock(shop)
        assert len(shop.get("/stock", state="out").body["levels"]) == call % 2


def test_a_cursor_that_is_renewed_outlives_the_purge_of_every_row_in_the_feed(shop):
    shop.count({"MUG": 1})
    shop.drain()
    mirror = Mirror(shop.get)
    for _ in range(6):
        mirror.catch_up()
        shop.clock.sleep(6.9 * 86_400)
    empty(shop, "Lists")
    shop.count({"MUG": 2})
    shop.drain()
    assert mirror.catch_up() == stock(shop)


def test_a_mirror_that_is_ahead_of_tables_that_went_back_is_told_to_start_again(shop):
    shop.count({"MUG": 1})
    shop.drain()
    saved = {name: shop.rows(name) for name in ("Items", "Lists")}
    shop.count({"MUG": 2, "NEW": 1})
    shop.drain()
    mirror = Mirror(shop.get)
    mirror.catch_up()
    restore(shop, **saved)
    reply = shop.get("/stock/changes", cursor=mirror.cursor)
    assert reply.code == "invalid_request"
    assert reply.body["detail"].endswith("has lost; start again without it")


def test_a_bad_old_or_lagging_cursor_is_told_how_to_start_again(shop):
    def fault(cursor):
        reply = shop.get("/stock/changes", cursor=cursor)
        assert reply.status == 400
        assert reply.body["detail"].endswith("start again without it")
        return reply.body["detail"]

    shop.count({f"ITEM-{number}": 1 for number in range(9)})
    slow = Mirror(shop.get, 1)
    slow.turn_page()
    first = slow.cursor
    assert "did not come from" in fault(first[:-2])
    for _ in range(4):
        shop.clock.sleep(6 * 86_400)
        slow.turn_page()
    assert "more than 7 days old" in fault(first)
    shop.clock.sleep(6 * 86_400)
    assert "fallen behind" in fault(slow.cursor)


def test_a_cursor_from_a_course_of_events_that_was_lost_is_refused(shop):
    shop.count({"MUG": 1})
    cursor = shop.get("/stock/changes").body["cursor"]
    begin_new_history(shop.db())
    assert shop.get("/stock/changes", cursor=cursor).code == "invalid_request"
    assert Mirror(shop.get).catch_up() == stock(shop)
