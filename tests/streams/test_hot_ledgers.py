"""A hot level's entries are in many partitions, and read as one ledger."""

from collections import Counter

import msgspec
import pytest

from earmark.audit import audit
from earmark_service.reporting.records import read_record
from tests.service.scenes import adjust
from tests.support.by_hand import put
from tests.support.faults import Killed, heat, inject, raising
from tests.support.shop import Shop
from tests.support.units import metered


def rush(shop, name, sales):
    """The transactions of one spread, with a movement in the middle, and of the count that ends it."""
    heat(shop, "MUG", name)
    ids = [shop.get("/reservations/" + name).body["id"]]
    for number in range(sales):
        ids.append(shop.reserve(f"{name}-{number}", {"MUG": 1}).body["id"])
        if number == sales // 2:
            shop.act(name, "fulfill")
            ids.append(name)
    shop.count({"MUG": 900})
    return [*ids, None]


def pages(shop, **query):
    cursor = ""
    while cursor is not None:
        page = shop.get("/ledger", itemId="MUG", **query, **({"cursor": cursor} if cursor else {})).body
        cursor = page["cursor"]
        yield page["entries"]


def test_pages_of_any_size_give_each_entry_once_and_in_order(shop):
    shop.count({"MUG": 1000})
    expected = [None, *rush(shop, "first", 8), *rush(shop, "second", 8)]
    shop.drain()
    for query in {"limit": 1}, {"limit": 100}, {"limit": 5, "location": "*"}:
        entries = [entry for page in pages(shop, **query) for entry in page]
        assert [entry.get("reservationId") for entry in entries] == expected[::-1]
    assert audit(shop.db(), wait_seconds=0).drifts == []


def test_no_partition_takes_many_of_the_writes_and_a_page_costs_little(shop):
    shop.count({"MUG": 1000})
    heat(shop, "MUG", "hot")
    shop.drain()
    shop.calls.clear()
    for number in range(48):
        shop.reserve(f"order-{number}", {"MUG": 1})
        shop.drain()
    writes = [each.get("RequestItems", {}).get(shop.tables["LEDGER_TABLE"]) for _, each in shop.calls]
    puts = [put["PutRequest"]["Item"] for each in writes if isinstance(each, list) for put in each]
    assert len(puts) == 48
    assert max(Counter(row["id"]["S"] for row in puts).values()) <= 12

    shop.count({"MUG": 900})
    for _ in range(3):
        adjust(shop, {"MUG": 1})
    shop.drain()
    for limit, calls in (3, 1), (20, 33):
        with metered(shop) as units:
            assert len(next(pages(shop, limit=limit))) == limit
        assert units.calls.total() == calls


def test_a_sale_has_one_entry_though_the_first_release_gets_a_retry_of_its_records(shop):
    shop.count({"MUG": 40})
    heat(shop, "MUG", "hot")
    shop.drain()
    shop.reserve("r", {"MUG": 2})
    *others, key = sorted(shop.streams.take(), key=lambda record: "Idempotency" in record["eventSourceARN"])
    shop.consume(others)
    inject(shop, [raising(Killed)], "put_events")
    with pytest.raises(Killed):
        shop.consume([key])

    [record] = read_record(shop.db(), key)
    [step] = [row for row in shop.rows("Ledger") if "writtenOff" in row]
    step[f"piece{record.stamp.number:02}_0"] = {"B": msgspec.msgpack.encode(record.content)}
    step["seen"] = {"NS": [*step["seen"]["NS"], str(record.stamp.number)]}
    put(shop, "Ledger", step)
    shop.consume([key])
    assert [entry.get("reservationId") for entry in next(pages(shop))] == ["r", "hot", None]
    assert audit(shop.db()).clean


@pytest.mark.parametrize("days_later", [0, 3])
def test_a_signpost_is_kept_as_long_as_any_entry_that_it_leads_to(days_later):
    shop = Shop(RETENTION_DAYS="30")
    shop.count({"MUG": 1000})
    heat(shop, "MUG", "hot")
    shop.drain()
    shop.clock.sleep(days_later * 86_400)
    shop.reserve("later", {"MUG": 1})
    shop.drain()
    rows = [row for row in shop.rows("Ledger") if row["id"]["S"].startswith("level#")]
    last = max(rows, key=lambda row: int(row["purgeAt"]["N"]))
    assert "body" not in last
    shop.close()
