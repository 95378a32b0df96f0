"""The upgrade rehearsal: trade on the first release, deploy this checkout over it, and go on trading.

The tests share one stage. Each passes alone, but they prove most in this order, which ends with the audit.
"""

from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from earmark.local.emulator import emulator
from tests.support.mirror import Mirror, by_place
from tests.support.shop import Reply
from tests.upgrade.commands import act, adjust, change, configure, count, lines, post, reserve
from tests.upgrade.old_trade import ORDERED_JOBS, PARTS, SHIPPED, WHOLE, key_row, records_seen, trade
from tests.upgrade.stage import PATIENCE_SECONDS, Stage, eventually

pytestmark = pytest.mark.xdist_group("upgrade")

IN_STEPS = {"whole": "ok", "shipped:ship": "ok", "short": "insufficient_stock", "back": "insufficient_stock"}
"""The keys of the commands that the first release left in steps, and how each must end."""

FIGURES = ("onHand", "reserved", "available", "incoming")
LONG_AGO, DUE = "2020-01-01T00:00:00Z", "2099-01-01T00:00:00Z"
WEB = post("/locations/groups", name="web", locations=["leeds", "default"])


@pytest.fixture(scope="module")
def upgrade(releases):
    first, checkout = releases
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).with_name("witness")))
        with (
            emulator() as host,
            httpx.Client(base_url=host.api_url, timeout=PATIENCE_SECONDS, trust_env=False) as http,
        ):
            patch.undo()
            stage = Stage(host, http, first)
            handover = trade(stage)
            stage.deploy(checkout)
            reads = stage.listing("levels", "/stock"), stage.listing("reservations", "/reservations")
            stage.resume()
            yield SimpleNamespace(stage=stage, handover=handover, first_reads=reads)


@pytest.fixture(scope="module")
def stage(upgrade):
    return upgrade.stage


@pytest.fixture(scope="module")
def handover(upgrade):
    return upgrade.handover


@pytest.fixture(scope="module")
def swept(stage):
    """The new sweeper has run, and so have the jobs that end the holds and the basket left to it."""
    stage.sweep()

    def check():
        assert [stage.get(f"/reservations/{id}")["status"] for id in ("lapsed", "brief")] == ["expired"] * 2
        assert "back" in events_by_key(stage)

    eventually(check)


@pytest.fixture(scope="module")
def settled(stage, swept):
    """Nothing is in steps or in a queue."""
    for key, outcome in IN_STEPS.items():
        stage.send(key, stage.commands[key], outcome)

    def check():
        assert {"box:second", *ORDERED_JOBS} <= events_by_key(stage).keys()

    eventually(check)


@pytest.fixture(scope="module")
def upgraded(stage):
    """`earmark upgrade` has run. Gives the new features' answers from just before."""
    stage.send("hull", post("/stock/counts", lines=lines({"HAT": 1}, "onHand", location="hull")))
    early = stage.get("/locations"), stage.send("too-early", WEB, None).body, stage.get("/stock/changes")
    done = stage.earmark("upgrade")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Levels: {len(stage.listing('levels', '/stock'))}. Items mended: 1." in done.stdout
    return early


def events_by_key(stage):
    events = defaultdict(list)
    for event in stage.events().values():
        events[event.get("idempotencyKey")].append(event)
    return dict(events)


def transaction_of(handover, key):
    return key_row(handover.rows["Idempotency"], key)["transactionId"]["S"]


def cut_to(old, new):
    """`new` with only the fields that `old` has, since a later release may add to an answer."""
    if isinstance(old, dict):
        return {name: cut_to(value, new[name]) for name, value in old.items()}
    return [cut_to(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def test_the_first_release_left_every_kind_of_work_half_done(handover):
    keys = {key: key_row(handover.rows["Idempotency"], key) for key in IN_STEPS}
    progress = {key: (row["step"]["N"], row["applied"]["N"], "result" in row) for key, row in keys.items()}
    assert progress == {
        "whole": ("2", "99", False),
        "shipped:ship": ("2", "99", False),
        "short": ("2", "99", False),
        "back": ("5", "99", True),  # two steps on, the refusal, and one step back
    }
    hot = [row for row in handover.rows["Items"] if row["id"]["S"].startswith("HOT#")]
    assert sum("epoch" in row for row in hot) == 1
    assert sum(int(row["taken"]["N"]) for row in hot if "taken" in row) == 6
    seen = {"two-seen": [2], "one-seen": [1], "hot-3": [], "both:in": [], "late-refusal": []}
    for key, numbers in seen.items():
        assert records_seen(handover.rows["Ledger"], transaction_of(handover, key)) == numbers
        assert transaction_of(handover, key) not in handover.published
    assert handover.queued == {"JobsQueue": 3, "OrderedJobsQueue": 3}
    statuses = {each["id"]: each["status"] for each in handover.reservations}
    assert [statuses[id] for id in ("lapsed", "brief", "paid", "part")] == ["held"] * 2 + ["confirmed"] * 2


def test_every_level_and_reservation_reads_as_it_did(upgrade, handover):
    def in_order(listing):
        return sorted(listing, key=lambda each: each.get("id") or (each["itemId"], each["location"]))

    for old, new in zip((handover.levels, handover.reservations), upgrade.first_reads, strict=True):
        assert cut_to(in_order(old), in_order(new)) == in_order(old)


def test_a_spread_level_sells_exactly_what_is_left(stage):
    stage.send("hot-4", reserve("hot-4", {"HOT": 4}))
    stage.send("hot-1:release", act("hot-1", "release"))
    stage.send("hot-2:ship", act("hot-2", "fulfill"))
    assert stage.figures("HOT") == (198, 6, 192)
    stage.send("hot-greedy", reserve("hot-greedy", {"HOT": 193}), "insufficient_stock")
    stage.send("hot-rest", reserve("hot-rest", {"HOT": 192}))
    assert stage.figures("HOT") == (198, 198, 0)


def test_a_retry_finishes_a_basket_or_turns_it_back(stage):
    whole = stage.send("whole", stage.commands["whole"])
    assert {line["itemId"]: line["reserved"] for line in whole.body["lines"]} == WHOLE
    short = stage.send("short", stage.commands["short"], "insufficient_stock")
    assert [line["itemId"] for line in short.body["lines"]] == ["zz-short"]


def test_another_command_finishes_a_shipment_in_steps(stage):
    assert stage.send("shipped:confirm", act("shipped", "confirm")).body["status"] == "fulfilled"


def test_old_orders_go_on_to_their_end(stage):
    stage.send("open:grow", change("open", {"MUG": 3, "Crème #1": 1}, expectedVersion=2))
    for id in ("open", "paid", "part"):
        assert stage.send(f"{id}:finish", act(id, "fulfill")).body["status"] == "fulfilled"
    stage.send("part:too-many", act("part", "return", {"JUG": 4}), "exceeds_reservation")
    stage.send("part:the-rest", act("part", "return", {"JUG": 3}))
    assert stage.send("left:confirm", act("left", "confirm")).body["status"] == "confirmed"
    levels = [stage.figures(*place) for place in (["MUG"], ["BOWL"], ["JUG"], ["JUG", "leeds"])]
    assert levels == [(7, 0, 7), (7, 1, 6), (7, 0, 7), (3, 0, 3)]


def test_old_tallies_still_bind_and_are_given_back(stage):
    for item, old_hold in (("CAP", "caps"), ("BLUE", "drop")):
        stage.send(f"{item}:2", reserve(f"{item}-2", {item: 2}, customerId="ann"), "limit_exceeded")
        stage.send(f"{item}:1", reserve(f"{item}-1", {item: 1}, customerId="ann"))
        stage.send(f"{old_hold}:release", act(old_hold, "release"))
        stage.send(f"{item}:3", reserve(f"{item}-3", {item: 3}, customerId="ann"), "limit_exceeded")
        stage.send(f"{item}:2-again", reserve(f"{item}-2", {item: 2}, customerId="ann"))


def test_old_entitlements_and_barcodes_hold_and_reach_a_new_location(stage):
    stage.send("york", post("/stock/counts", lines=lines({"VIP": 5, "LAMP": 5}, "onHand", location="york")))
    for location in ("default", "york"):
        for customer, outcome in (("ann", "ok"), ("bob", "not_entitled")):
            id, basket = f"vip-{location}-{customer}", lines({"VIP": 1}, location=location)
            stage.send(id, post("/reservations", id=id, customerId=customer, lines=basket), outcome)
    found = {(each["itemId"], each["available"]) for each in stage.get("/stock", barcode="501")["levels"]}
    assert found == {("LAMP", 17), ("LAMP", 5)}
    stage.send("copycat", configure("MUG", barcode="501"), "barcode_taken")


def test_a_count_taken_before_the_upgrade_allows_for_what_moved_on_both_sides_of_it(stage, handover):
    stage.send("both:out", adjust({"LEDGERED": -1, "UNLEDGERED": -1}))
    answer = stage.send("slow-feed", count({"LEDGERED": 20, "UNLEDGERED": 20}, asOf=handover.counted_at))
    on_hand = {line["itemId"]: line["onHand"] for line in answer.body["lines"]}
    assert on_hand == {"LEDGERED": 20 - 2 + 5 - 1, "UNLEDGERED": 20 + 5 - 1}


def test_an_old_backorder_counts_as_ready_and_a_new_one_waits_behind_it(stage):
    def waiting(id):
        return stage.get(f"/reservations/{id}")["lines"][0]["waiting"]

    stage.send("newcomer", reserve("newcomer", {"OWED": 2}))
    [level] = stage.get("/stock", itemId="OWED")["levels"]
    assert (waiting("owed"), waiting("newcomer"), level["waiting"]) == (0, 2, 4)
    stage.send("owed:po", post("/deliveries", id="owed", expectedAt=DUE, lines=lines({"OWED": 5})))
    stage.send("owed:part", post("/deliveries/owed/receive", lines=lines({"OWED": 2})))
    stage.send("newcomer:early", act("newcomer", "fulfill", {"OWED": 1}), "insufficient_stock")
    assert stage.send("owed:ship", act("owed", "fulfill")).body["status"] == "fulfilled"
    stage.send("owed:more", post("/deliveries/owed/receive", lines=lines({"OWED": 2})))

    def check():
        assert waiting("newcomer") == 0

    eventually(check)


def test_an_old_level_takes_a_pool_and_late_news_from_before_its_last_count(stage):
    before = stage.figures("LAMP")
    stage.send("lamp:late", post("/stock/adjustments", lines=lines({"LAMP": -1}, "delta"), at=LONG_AGO))
    assert stage.figures("LAMP") == before
    stage.send("cup:broken", post("/stock/pools", lines=lines({"CUP": 1}, toPool="damaged")))
    assert stage.figures("CUP") == (10, 3, 6)


def test_until_the_upgrade_has_run_the_features_that_need_it_say_so(upgraded):
    assert [answer["code"] for answer in upgraded] == ["upgrade_needed"] * 3
    assert all("earmark upgrade" in answer["detail"] for answer in upgraded)


def test_groups_routing_and_kits_work_over_the_old_rows(stage, upgraded):
    stage.send("web", WEB)
    stage.send("clash", post("/locations/groups", name="leeds", locations=["hull"]), "name_taken")
    locations = sorted({each["location"] for each in stage.listing("levels", "/stock")})
    assert stage.get("/locations") == {"locations": locations, "groups": {"web": ["leeds", "default"]}}
    stage.send("gift", configure("GIFT", parts=lines({"TRAY": 2})))
    assert stage.get("/availability", itemId="GIFT", sources="web")["items"][0]["available"] == 4
    routed = stage.send("routed", reserve("routed", {"GIFT": 4}, sources=["web"])).body
    assert {line["location"]: line["reserved"] for line in routed["lines"]} == {"leeds": 1, "default": 3}


def test_an_old_item_with_a_limit_group_and_no_limit_counts_towards_its_group(stage, upgraded):
    stage.send("green", reserve("green", {"GREEN": 2}, customerId="dee"))
    stage.send("red:2", reserve("red", {"RED": 2}, customerId="dee"), "limit_exceeded")
    stage.send("red:1", reserve("red", {"RED": 1}, customerId="dee"))


def test_old_holds_expire(stage, swept):
    assert stage.figures("VASE") == (10, 0, 10)


def test_each_basket_ends_whole_or_not_at_all(stage, settled):
    levels = {each["itemId"]: each for each in stage.listing("levels", "/stock")}
    for item in ("RARE", *PARTS):
        expected = 10 - SHIPPED.get(item, 0), WHOLE.get(item, 0)
        assert (levels[item]["onHand"], levels[item]["reserved"]) == expected, item
    assert [stage.get(f"/reservations/{id}").get("code") for id in ("short", "back")] == ["not_found"] * 2
    # Of the three baskets, only the whole one still counts against the customer's limit of 6.
    stage.send("rare:6", reserve("rare", {"RARE": 6}, customerId="ann"), "limit_exceeded")
    stage.send("rare:5", reserve("rare", {"RARE": 5}, customerId="ann"))


def test_queued_jobs_run_once(stage, settled):
    def check():
        queues = ("JobsQueue", "OrderedJobsQueue", "DeadLetterQueue", "OrderedDeadLetterQueue")
        assert [stage.queued(queue) for queue in queues] == [0, 0, 0, 0]
        assert [entry["change"]["onHand"] for entry in stage.get("/ledger", itemId="BOX")["entries"]] == [
            5,
            1,
            10,
        ]

    eventually(check)
    assert [stage.figures("BOX"), stage.figures("CRATE")] == [(16, 0, 16), (9, 2, 7)]
    assert stage.send("box:second", adjust({"BOX": 5})).replayed


def test_every_old_key_replays(stage, handover, settled):
    assert {row["id"]["S"] for row in handover.rows["Idempotency"]} == {
        f"caller#{key}" for key in (*handover.answers, *IN_STEPS)
    }
    for key, old in handover.answers.items():
        assert stage.send(key, stage.commands[key], old.outcome) == old._replace(replayed=True), key
    for key, outcome in IN_STEPS.items():
        answer = stage.send(key, stage.commands[key], outcome)
        assert (answer.transaction_id, answer.replayed) == (transaction_of(handover, key), True)
    stage.send("paid", reserve("paid", {"BOWL": 4}), "key_reused")


def test_each_command_has_one_event_and_the_events_add_up_to_the_stock(stage, settled):
    def check():
        events = events_by_key(stage)
        for key, answer in stage.answers.items():
            assert [event["transactionId"] for event in events.get(key, [])] == [answer.transaction_id], key
            assert (events[key][0]["name"] == "CommandRefused") == (answer.outcome != "ok"), key
        expired = [each for each in stage.events().values() if each["name"] == "ReservationExpired"]
        assert sorted(event["reservationId"] for event in expired) == ["brief", "lapsed"]

    eventually(check)
    mirror = defaultdict(Counter)
    for effect in (effect for event in stage.events().values() for effect in event.get("effects", [])):
        change = {name: effect["change"].get(name, 0) for name in FIGURES}
        mirror[effect["itemId"], effect["location"]].update(change)
    for level in stage.listing("levels", "/stock"):
        summed = mirror[level["itemId"], level["location"]]
        assert [summed[name] for name in FIGURES] == [level[name] for name in FIGURES], level


def test_old_events_can_still_be_read_back(stage, handover):
    for transaction_id in handover.published:
        old = {name: value for name, value in stage.events()[transaction_id].items() if name != "name"}
        assert cut_to(old, stage.get(f"/transactions/{transaction_id}")) == old


def test_the_old_rows_can_be_searched_and_followed(stage, handover, upgraded, settled):
    def found(name, path, **query):
        pages = [stage.get(path, limit=500, **query)]
        while pages[-1]["cursor"]:
            pages.append(stage.get(path, limit=500, cursor=pages[-1]["cursor"], **query))
        return [each for page in pages for each in page[name]]

    def check():
        levels = by_place(found("levels", "/stock", consistent="true"))
        assert (
            Mirror(lambda path, **query: Reply(200, stage.get(path, **query), {}), 500).catch_up() == levels
        )
        out = {place: level for place, level in levels.items() if level["available"] <= 0}
        assert by_place(found("levels", "/stock", state="out")) == out != {}
        assert by_place(found("levels", "/stock", prefix="crè")).keys() == {("Crème #1", "default")}
        assert {each["itemId"] for each in found("items", "/items")} >= {item for item, _ in levels}
        orders = sorted(found("reservations", "/reservations"), key=lambda each: each["createdAt"])
        for status in "held", "confirmed":
            listed = found("reservations", "/reservations", status=status)
            assert listed == [each for each in orders if each["status"] == status] != []
        for item in "HOT", "RARE", "OWED":
            held = sum(each["reserved"] for each in found("holders", "/holders", itemId=item))
            assert held == levels[item, "default"]["reserved"] > 0

    eventually(check)
    assert {each["transactionId"] for each in found("transactions", "/transactions")} >= {*handover.published}
    [paid] = found("transactions", "/transactions", key="paid")
    assert paid["transactionId"] == transaction_of(handover, "paid")


def test_each_function_ran_the_first_release_and_then_this_checkout(stage, handover, releases, settled):
    functions = {name for output, name in stage.outputs.items() if output.endswith("FunctionName")}
    first, checkout = (release.modules() for release in releases)
    for loaded, own, other in (
        (handover.loaded_modules, first, checkout),
        (stage.take_loaded_modules(), checkout, first),
    ):
        assert loaded.keys() == functions
        for modules in loaded.values():
            assert modules <= own
            assert not modules <= other


def test_the_audit_is_clean(stage, upgraded, settled):
    audit = stage.earmark("audit")
    assert audit.returncode == 0, audit.stdout + audit.stderr
    assert f"Levels: {len(stage.listing('levels', '/stock'))}." in audit.stdout
    assert "earmark upgrade" not in audit.stderr
