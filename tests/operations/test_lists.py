"""The audit checks the lists, and the upgrade builds them from the other tables."""

from functools import partial

import pytest

from earmark.audit import audit
from earmark_service.admin import upgrade
from tests.operations.test_repair import repaired, send
from tests.service.scenes import configure, expect, pages, remove
from tests.support.by_hand import delete, empty
from tests.support.faults import after, dies_at, inject
from tests.support.mirror import Mirror
from tests.support.shop import lines

NEW_READS = [
    ("/stock", {"prefix": "m"}),
    ("/stock", {"state": "out"}),
    ("/items", {}),
    ("/holders", {"itemId": "MUG"}),
    ("/reservations", {"reference": "#1"}),
    ("/deliveries", {}),
    ("/transactions", {}),
    ("/transactions", {"type": "count"}),
    ("/transactions", {"key": "first"}),
]


@pytest.fixture
def trading(shop):
    shop.count({"MUG": 5, "JUG": 0, "PEN": 1, "POT": 1, ("MUG", "york"): 0}, key="first")
    remove(shop, ("MUG", "york"))
    configure(shop, "SET", parts=lines({"MUG": 2}))
    expect(shop, "po", {"JUG": 1})
    shop.reserve("a", {"SET": 1}, reference="#1")
    shop.reserve("b", {"MUG": 1})
    shop.drain()
    return shop


def answers(shop):
    reads = [*NEW_READS, ("/ledger", {"itemId": "MUG", "location": "*"})]
    return [shop.get(path, **query).body for path, query in reads]


def as_the_first_release_left_it(shop):
    empty(shop, "Lists")
    delete(shop, "Claims", "built#directory")


def run(shop):
    upgrade(shop.db(), partial(send, shop))


def faults(shop):
    return [drift.detail for drift in audit(shop.db(), wait_seconds=2).drifts if drift.kind == "lists"]


def test_until_the_upgrade_new_reads_say_so_and_old_ones_still_work(trading):
    before = answers(trading)
    as_the_first_release_left_it(trading)
    for path, query in [*NEW_READS, ("/stock/changes", {})]:
        assert trading.get(path, **query).code == "upgrade_needed"
    assert sum(len(page["levels"]) for page in pages(trading, "/stock", limit=2)) == 4
    begun = trading.get("/reservations", status="held", limit=1).body
    assert faults(trading) == []
    run(trading)
    assert (answers(trading), faults(trading)) == (before, [])
    rest = trading.get("/reservations", status="held", cursor=begun["cursor"]).body
    assert sorted(each["id"] for each in begun["reservations"] + rest["reservations"]) == ["a", "b"]


@pytest.mark.parametrize("call", [5, 6, 7])
def test_an_upgrade_that_is_stopped_while_it_lists_gives_no_short_list(trading, call):
    before = answers(trading)
    as_the_first_release_left_it(trading)
    assert dies_at(trading, call, partial(run, trading))
    assert trading.get("/holders", itemId="MUG").code == "upgrade_needed"
    run(trading)
    assert answers(trading) == before


def test_an_order_that_ships_while_the_upgrade_lists_it_is_not_left_listed(trading):
    def ship(_):
        trading.act("b", "fulfill")
        trading.drain()

    as_the_first_release_left_it(trading)
    inject(trading, [after(trading, ship)], "batch_write_item")
    run(trading)
    assert trading.get("/reservations/b").body["status"] == "fulfilled"
    assert faults(trading) == []


def test_lost_records_are_found_and_repaired_and_reach_a_mirror(trading):
    mirror = Mirror(trading.get)
    mirror.catch_up()
    trading.act("b", "confirm")
    trading.count({"JUG": 3})
    trading.streams.take()
    assert faults(trading) == [
        "1 missing from reservations; 2 left over in levels; 1 left over in reservations"
    ]
    repaired(trading)
    assert faults(trading) == []
    assert [each["id"] for each in trading.get("/reservations", status="confirmed").body["reservations"]] == [
        "b"
    ]
    assert mirror.catch_up()["JUG", "default"]["onHand"] == 3


def test_records_that_are_only_late_are_no_drift(trading):
    trading.act("b", "confirm")
    sleep = trading.clock.sleep
    trading.clock.sleep = lambda seconds: (sleep(seconds), trading.drain())
    assert faults(trading) == []
