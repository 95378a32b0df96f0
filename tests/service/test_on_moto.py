"""ministack accepts many invalid expressions, so every one that the service can send also runs on moto."""

import ast
import json
import re
from contextlib import suppress
from itertools import product
from pathlib import Path

import boto3
import pytest
from moto import mock_aws

import earmark_service
from earmark_service.api.batching import batches
from earmark_service.api.fields import to_time
from earmark_service.domain.levels import NO_RULES, OPEN_TO_ALL, RulesInForce
from earmark_service.domain.plan import AtRevision, InRange, Move, OnTerms, change_of
from earmark_service.store import share_writes, tickets
from earmark_service.store.assembly_rows import watch, write_off
from earmark_service.store.dynamo import Cancelled
from earmark_service.store.key_rows import IN_STEPS
from earmark_service.store.level_rows import CROWD_STAYS, LevelRow, ShareRow, StoredLevel, read_rows
from earmark_service.store.level_writes import apply_move, mark_row
from earmark_service.store.schema import IDEMPOTENCY
from earmark_service.store.stamps import Stamper
from earmark_service.store.updates import Marking
from earmark_service.store.wire import to_image
from tests.service.scenes import expect, pool, preorder, receive, rfc3339, waiting
from tests.support.by_hand import put
from tests.support.faults import conflict, heat, inject, is_spread
from tests.support.shop import Shop, lines

EXPRESSION = re.compile(r"attribute_(not_)?exists\(|[\w)] (=|<|<=|>=) :\w|^(ADD|REMOVE|SET) \w|^#?\w+ :\w+$")

PLACE = "MUG", "default"
SALE = Move(PLACE, change_of(reserved=1, available=-1), (InRange("available"),))
PRE_ORDER = Move(PLACE, change_of(reserved=1, available=-1, queued=1), (InRange("available"),))
RELEASE = Move(PLACE, change_of(reserved=-1, available=1))


@pytest.fixture
def shop():
    with mock_aws():
        yield Shop(boto3.client("dynamodb", "us-east-1"))


def moto_stream_records(shop):
    streams = boto3.client("dynamodbstreams", "us-east-1")
    for name in shop.tables.values():
        if arn := shop.dynamodb.describe_table(TableName=name)["Table"].get("LatestStreamArn"):
            [shard] = streams.describe_stream(StreamArn=arn)["StreamDescription"]["Shards"]
            start = {"StreamArn": arn, "ShardId": shard["ShardId"], "ShardIteratorType": "TRIM_HORIZON"}
            for record in streams.get_records(**_iterator(streams, start))["Records"]:
                record["dynamodb"]["ApproximateCreationDateTime"] = 0
                yield record | {"eventSourceARN": arn}


def _iterator(streams, start):
    return {"ShardIterator": streams.get_shard_iterator(**start)["ShardIterator"]}


def tour(shop):
    """Every kind of call, with its result checked."""

    def rules(item, **fields):
        return shop.post("/stock/rules", {"itemId": item} | fields)

    shop.post("/locations/groups", {"name": "web", "locations": ["leeds", "default"]})
    rules("MUG", decimals=1)
    shop.count({"MUG": 10, "DROP": 10})
    shop.count({"HOT": 20})
    rules("DROP", limitPerCustomer=2, requires="club", barcode="1")
    rules("DROP", barcode="2")
    assert shop.reserve("no", {"DROP": 1}, customerId="c").code == "not_entitled"
    shop.post("/entitlements/grant", {"customerId": "c", "name": "club"})
    held = shop.reserve("r", {"MUG": 4, "DROP": 2}, customerId="c")
    assert shop.reserve("no", {"DROP": 1}, customerId="c").code == "limit_exceeded"
    assert shop.reserve("no", {"MUG": 7}).code == "insufficient_stock"
    assert not shop.post("/entitlements/revoke", {"customerId": "c", "name": "club"}).body["granted"]
    counted_at = to_time(shop.clock.now()).isoformat()
    shop.act("r", "fulfill", {"MUG": 3})
    shop.act("r", "cancel")
    shop.post("/stock/transfers", {"from": "default", "to": "leeds", "lines": lines({"MUG": 2})})
    assert shop.figures("MUG") == (5, 0, 5)

    heat(shop, "HOT", "h1", holdSeconds=5)
    assert shop.reserve("h2", {"HOT": 19}).status == 201
    shop.act("h2", "release")
    heat(shop, "HOT", "h3")
    shop.pass_time(60)
    assert shop.figures("HOT") == (20, 1, 19)

    for items in batches([f"i{number}" for number in range(6)], 2):
        shop.count(dict.fromkeys(items, 1))
    assert shop.reserve("steps", {f"i{number}": 1 for number in range(6)}).status == 201

    steps = {f"i{number}": 1 for number in range(6)}
    assert shop.act("steps", "fulfill").status == 200
    elsewhere = [line | {"restockAt": "york"} for line in lines(steps)]
    assert shop.post("/reservations/steps/return", {"lines": elsewhere}).status == 200
    assert shop.figures("i5", "york") == (1, 0, 1)

    rules("DROP", limitGroup="drop", requires=None)
    assert shop.reserve("grouped", {"DROP": 2}, customerId="d").status == 201
    rules("DROP", limitGroup=None)
    assert shop.reserve("no", {"DROP": 1}, customerId="d").code == "limit_exceeded"

    rules("HOT", lowStockAt=20)
    heat(shop, "HOT", "h4")
    shop.act("h4", "release")
    assert shop.figures("HOT") == (20, 1, 19)

    cut = shop.post("/reservations", {"id": "cut", "lines": lines({"MUG": 0.1}), "sources": ["web"]})
    assert (cut.status, shop.figures("MUG", "leeds")) == (201, (2, 0.1, 1.9))
    assert shop.post("/stock/removals", {"lines": [{"itemId": "i0"}]}).status == 200
    assert shop.count({"i0": 2}).status == 200
    shop.post("/locations/groups", {"name": "web", "locations": []})
    assert shop.get("/locations").body == {"locations": ["default", "leeds", "york"], "groups": {}}

    expect(shop, "po", {"DUE": 20})
    heat(shop, "DUE", "d1", arrivingBy="2040-01-01T00:00:00Z")
    preorder(shop, "d2", {"DUE": 1})
    receive(shop, "po", {"DUE": 1}, at=rfc3339(shop.clock.now()))
    assert shop.act("d2", "fulfill").code == "insufficient_stock"
    assert (
        shop.jobs({"type": "serveQueue", "idempotencyKey": "k", "itemId": "DUE", "location": "default"}) == []
    )
    assert waiting(shop, "d1", "d2") == [0, 1]
    pool(shop, "i0", 1, toPool="ebay")
    assert shop.reserve("pooled", {"i0": 1}, pool="ebay").status == 201

    records = list(moto_stream_records(shop))
    assert shop.consume(records[:1]) == []
    [step] = shop.rows("Ledger")
    assert watch(shop.db(), step, 0)
    write_off(shop.db(), step)
    assert shop.consume(records) == []
    assert len(shop.get(f"/transactions/{held.transaction_id}").body["effects"]) == 2
    newest = shop.get("/ledger", itemId="MUG", limit=1).body
    assert newest["entries"][0]["after"]["onHand"] == 5
    older = shop.get("/ledger", itemId="MUG", cursor=newest["cursor"]).body
    assert older["entries"] == shop.get("/ledger", itemId="MUG").body["entries"][1:]
    assert shop.count({"MUG": 9}, asOf=counted_at).body["lines"][0]["onHand"] == 4
    assert len(shop.get("/reservations", customerId="c").body["reservations"]) == 1
    assert len(shop.get("/reservations/r", include="stock").body["stock"]) == 2
    assert list(shop.db().rows(IDEMPOTENCY, IN_STEPS)) == []


def rush(shop):
    """Releases spread a level, a buyer runs it dry, a refusal seals it, and a new container releases."""
    shop.count({"JUG": 20})
    for id in "ab":
        shop.reserve(id, {"JUG": 2})
    inject(shop, [conflict, conflict])
    assert shop.act("a", "release").status == 200
    assert (is_spread(shop, "JUG"), shop.figures("JUG")) == (True, (20, 2, 18))
    assert shop.reserve("c", {"JUG": 18}).status == 201
    assert (shop.reserve("d", {"JUG": 1}).code, is_spread(shop, "JUG")) == ("insufficient_stock", True)
    shop.restart()
    assert shop.act("b", "release").status == 200
    assert shop.figures("JUG") == (20, 18, 2)


def test_every_expression_in_the_source_gives_the_right_result_on_moto(shop, monkeypatch):
    monkeypatch.setattr("earmark_service.engine.sizes.MAX_ACTIONS", 7)  # moto copies a table for each action
    tour(shop)
    rush(small := Shop(shop.dynamodb))  # its many shares are closed in tables of their own
    sent = json.dumps(shop.calls + small.calls, default=str)
    written = {
        node.value
        for path in Path(earmark_service.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and EXPRESSION.search(node.value)
    }
    assert len(written) > 20
    assert [expression for expression in written if expression not in sent] == []


def test_every_shape_of_a_levels_update_is_valid_on_moto(shop):
    db, table, gated = shop.db(), shop.tables["ITEMS_TABLE"], RulesInForce(requires="club")
    spread = StoredLevel(PLACE, LevelRow("MUG#default", spread_id=1, in_shares=16, ceiling=50))
    taken = StoredLevel(PLACE, LevelRow("MUG#default", turn=1))
    absent = StoredLevel(PLACE, LevelRow("MUG#default", absent=True))
    guards = [
        (),
        (InRange("available"), OnTerms(OPEN_TO_ALL)),
        (InRange("available"), InRange("on_hand"), OnTerms(gated.terms)),
        (InRange("reserved", 3, 3), AtRevision(1)),
        (AtRevision(0),),
    ]
    shapes = {}
    for available, on_hand, guard, (rules, counted_at), seen, marking in product(
        (-1, 1),
        (-1, 0),
        guards,
        [(None, None), (NO_RULES, 1), (gated, None)],
        (None, absent, spread, taken),
        (None, Marking(None, "a"), Marking("a", None)),
    ):
        change = change_of(on_hand=on_hand, reserved=1, available=available)
        move = Move(PLACE, change, guard, True, rules, counted_at)
        stamper = Stamper("id", 0, last=marking is None, rows=1, at=1)
        update = apply_move(table, move, stamper, seen, marking)["Update"]
        shapes[update["UpdateExpression"]] = shapes[update["ConditionExpression"]] = update
    assert len(shapes) > 50
    for expression, update in shapes.items():
        if expression == update["UpdateExpression"]:  # let it through, so that it is evaluated too
            passing = f"{update['ConditionExpression']} OR attribute_not_exists(absent)"
            assert db.write_if({"Update": update | {"ConditionExpression": passing}}, returning=True)
        else:
            with suppress(Cancelled):
                db.write([{"Update": update}])


class OneLevel:
    """A level's row, for the writes of a rush to be tried on one at a time."""

    def __init__(self, shop):
        self.shop, self.db, self.table = shop, shop.db(), shop.tables["ITEMS_TABLE"]

    def put(self, **fields):
        put(self.shop, "Items", to_image(LevelRow("MUG#default", version=7, revision=1, **fields)))
        return self.read()

    def read(self):
        return read_rows(self.db, [PLACE])[PLACE]

    def takes(self, write):
        return self.db.write_if(write) is not None


@pytest.fixture
def mug(shop):
    return OneLevel(shop)


def test_each_kind_of_spread_is_made_once_and_not_in_anothers_turn(mug):
    kinds = [
        (SALE, {}, (1, 39, None, False, False)),
        (SALE, {"rules": '{"lowStockAt":50}'}, (1, 39, 11, False, False)),
        (PRE_ORDER, {"rules": '{"backorderLimit":45}'}, (1, 39, 6, True, False)),
        (RELEASE, {}, (1, 39, None, False, True)),
    ]
    for (move, fields, expected), turn in product(kinds, (None, 1)):
        write = share_writes.spread(mug.table, mug.put(count=40, turn=turn, **fields), move, now=5)
        mug.put(count=40, turn=2, **fields)
        assert not mug.takes(write)
        mug.put(count=40, turn=turn, **fields)
        assert [mug.takes(write), mug.takes(write)] == [True, False]
        row = mug.read().row
        assert (row.count, row.in_shares, row.ceiling, row.waits, row.takes_back) == expected
        assert (row.spread_id, row.version, row.spread_at, row.turn) == (8, 8, 5, None)


def test_tickets_run_out_and_a_closed_counter_serves_only_the_next_spread(mug):
    level = mug.put(spread_id=7, in_shares=512, in_time_order=True)  # two counters
    assert [tickets.take(mug.db, level, units) for units in (200, 200, 57, 56)] == [True, True, False, True]
    tickets.close(mug.db, level)
    assert not tickets.take(mug.db, level, 1)
    later = mug.put(spread_id=9, in_shares=512, in_time_order=True)
    assert [tickets.take(mug.db, later, 256) for _ in range(3)] == [True, True, False]


def test_only_an_empty_level_is_sealed_and_it_takes_no_mark_until_it_is_merged(mug):
    write = share_writes.seal(mug.table, mug.put(), now=5)
    for fields in {"count": 1}, {"turn": 1}, {"expected": "[{},0]"}:
        mug.put(**fields)
        assert not mug.takes(write)
    mug.put(count=-1)
    assert [mug.takes(write), mug.takes(write)] == [True, False]
    row = (sealed := mug.read()).row
    assert (row.sealed, row.ceiling, row.in_shares, row.spread_id, row.dry_at) == (True, -1, 0, 8, 5)
    mark = mark_row(mug.table, PLACE, sealed, Marking(None, "a"), now=6)
    merge = share_writes.merge(mug.table, sealed, share_writes.Merge(), now=6)
    assert [mug.takes(each) for each in (mark, merge, mark)] == [False, True, True]


def test_a_spread_is_opened_to_returns_once(mug):
    for turn in None, 1:
        write = share_writes.take_back(mug.table, mug.put(spread_id=7, in_time_order=True, turn=turn))
        assert [mug.takes(write), mug.takes(write)] == [True, False]
        assert (mug.read().row.takes_back, mug.read().row.version) == (True, 8)


def test_one_caller_takes_a_turn_and_only_that_one_ends_it(mug):
    for spread_id, dead_turn in product((None, 7), (None, 1)):
        seen = mug.put(spread_id=spread_id, turn=dead_turn)
        assert [mug.takes(share_writes.take_turn(mug.table, seen, turn)) for turn in (2, 3)] == [True, False]
        ends = [mug.takes(share_writes.end_turn(mug.table, seen.row.id, turn)) for turn in (3, 2)]
        assert (ends, mug.read().row.turn) == ([False, True], None)


def test_each_shape_of_merge_counts_the_shares_once(mug):
    for waits, takes_back, *flags in product((False, True), repeat=5):
        how = share_writes.Merge(*flags)
        spread = {"spread_id": 7, "in_shares": 20, "spread_at": 1, "ceiling": 9, "in_time_order": True}
        closed = mug.put(count=1, turn=2, dry_at=4, dry_since=3, waits=waits, takes_back=takes_back, **spread)
        closed.shares = {0: ShareRow(closed.share_id(0), closed=7, taken_at_close=3)}
        write = share_writes.merge(mug.table, closed, how, now=5)
        assert [mug.takes(write), mug.takes(write)] == [True, False]
        figures = {"count": 18, "reserved": 3, "queued": 3 * waits, "merged": 3}
        rest = {
            "turn": None if how.ends_turn else 2,
            "crowded_at": 5 * how.is_crowded,
            "dry_at": 5 if how.is_dry else 4,
            "dry_since": 3,
        }
        assert mug.read().row == LevelRow("MUG#default", version=8, revision=1, **figures, **rest)


def test_a_release_that_has_read_nothing_is_turned_away_while_the_crowd_stays(mug):
    write = apply_move(mug.table, RELEASE, Stamper("id", 0, last=True, rows=1, at=CROWD_STAYS + 5), None)
    for fields, available in ({}, 1), ({"dry_at": 4}, 1), ({"dry_at": 5}, 0), ({"turn": 1}, 0):
        mug.put(reserved=1, **fields)
        assert (mug.takes(write), mug.read().row.count) == (bool(available), available)
