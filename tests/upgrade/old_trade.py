"""A shop's day on the first release, which ends with every kind of work half done.

Each topic has items of its own, so that no test of the upgraded stage depends on another.
"""

from datetime import UTC, datetime
from typing import NamedTuple

from tests.upgrade.commands import act, adjust, change, configure, count, lines, post, reserve
from tests.upgrade.stage import eventually

PARTS = [f"part-{number:03}" for number in range(200)]
"""The bulk of the large baskets."""

STOCK = {
    **dict.fromkeys(("MUG", "JUG", "BOWL", "CUP", "VASE", "CAP", "RED", "BLUE", "GREEN", "VIP", "LAMP"), 10),
    **dict.fromkeys(("LEDGERED", "UNLEDGERED", "BOX", "CRATE", "TRAY", "Crème #1"), 10),
    **dict.fromkeys(("RARE", "zz-short", "zz-back", *PARTS), 10),
    "HOT": 200,
    "OWED": 1,
}

# RARE has a limit and an entitlement, which puts every kind of change in the stored steps.
# The `zz` items, which run out, come in the last step.
WHOLE = dict.fromkeys(["RARE", *PARTS[:105]], 1)
SHORT = dict.fromkeys(["RARE", *PARTS[:105], "zz-short"], 2)
BACK = dict.fromkeys(["RARE", *PARTS, "zz-back"], 3)
SHIPPED = dict.fromkeys(PARTS[-100:], 4)

ORDERED_JOBS = {
    "crate:reserve": {"type": "reserve", "id": "crate", "lines": lines({"CRATE": 3})},
    "crate:confirm": {"type": "confirm", "id": "crate"},
    "crate:ship": {"type": "fulfill", "id": "crate", "lines": lines({"CRATE": 1})},
}


class Handover(NamedTuple):
    """The stage as the first release left it."""

    answers: dict
    """By key."""
    counted_at: str
    """A time between two movements of LEDGERED, and of UNLEDGERED."""
    rows: dict
    """By table."""
    queued: dict
    published: set
    """Transaction ids."""
    levels: list
    reservations: list
    loaded_modules: dict


def trade(stage):
    _stock_up(stage)
    _set_rules(stage)
    _take_orders(stage)
    _refuse_and_ignore(stage)
    _run_jobs(stage)
    counted_at = _now()
    stage.send("ledgered:out", adjust({"LEDGERED": -2}))
    eventually(lambda: _require_published(stage))
    _queue_jobs(stage)
    _heat(stage)
    _fall_behind(stage)
    _sell_hot(stage, "hot-3")
    stage.send("both:in", adjust({"LEDGERED": 5, "UNLEDGERED": 5}))
    stage.send("late-refusal", reserve("late", {"MUG": 99}), "insufficient_stock")
    _abandon_baskets(stage)
    stage.send("brief", reserve("brief", {"VASE": 2}, holdSeconds=5))
    return Handover(
        dict(stage.answers),
        counted_at,
        {table: stage.rows(table) for table in ("Items", "Idempotency", "Ledger")},
        {queue: stage.queued(queue) for queue in ("JobsQueue", "OrderedJobsQueue")},
        set(stage.events()),
        stage.listing("levels", "/stock"),
        stage.listing("reservations", "/reservations"),
        stage.take_loaded_modules(),
    )


def _stock_up(stage):
    stock = list(STOCK.items())
    for start in range(0, len(stock), 30):
        stage.send(f"count-{start}", count(dict(stock[start : start + 30])))
    stage.send("recount", post("/stock/counts", lines=lines({"LAMP": 12}, "onHand", expectedOnHand=10)))
    stage.send("feed", count({"LAMP": 14}, asOf=_now(), reason="the night's feed"))
    moved = {"JUG": 4, "TRAY": 3}
    stage.send("move", post("/stock/transfers", lines=lines(moved), to="leeds", **{"from": "default"}))
    stage.send("repair", post("/stock/repairs", lines=lines({"LAMP": 0}, "reserved", expectedReserved=0)))


def _set_rules(stage):
    stage.send("lamp", configure("LAMP", safetyStock=2, backorderLimit=5, lowStockAt=3, barcode="501"))
    stage.send("lamp:clear", configure("LAMP", lowStockAt=None))
    stage.send("cap", configure("CAP", limitPerCustomer=3))
    stage.send("vip", configure("VIP", requires="club"))
    stage.send("rare", configure("RARE", limitPerCustomer=6, requires="club"))
    for item in ("RED", "BLUE"):
        stage.send(item, configure(item, limitPerCustomer=3, limitGroup="drop"))
    stage.send("GREEN", configure("GREEN", limitGroup="drop"))
    for customer in ("ann", "bob"):
        stage.send(f"{customer}:grant", post("/entitlements/grant", customerId=customer, name="club"))
    stage.send("bob:revoke", post("/entitlements/revoke", customerId="bob", name="club"))
    stage.send("caps", reserve("caps", {"CAP": 2}, customerId="ann"))
    stage.send("drop", reserve("drop", {"RED": 1, "BLUE": 1}, customerId="ann"))


def _take_orders(stage):
    stage.send("open", reserve("open", {"MUG": 1, "Crème #1": 1}, customerId="cy", reason="web order"))
    stage.send("open:change", change("open", {"MUG": 2, "Crème #1": 1}, holdSeconds=900, expectedVersion=1))
    stage.send("paid", reserve("paid", {"BOWL": 3}))
    stage.send("paid:confirm", act("paid", "confirm"))
    stage.send("part", reserve("part", {"JUG": 5}))
    stage.send("part:ship", post("/reservations/part/fulfill", lines=lines({"JUG": 2}, shipFrom="leeds")))
    stage.send("part:cancel", act("part", "cancel", {"JUG": 1}))
    stage.send("part:return", post("/reservations/part/return", lines=lines({"JUG": 1}, restockAt="leeds")))
    stage.send("left", reserve("left", {"BOWL": 1}))
    stage.send("left:release", act("left", "release"))
    stage.send("owed:rule", configure("OWED", backorderLimit=5))
    stage.send("owed", reserve("owed", {"OWED": 3}))
    stage.send("owed:confirm", act("owed", "confirm"))
    stage.send("shipped", reserve("shipped", SHIPPED))


def _refuse_and_ignore(stage):
    stage.send("greedy", reserve("greedy", {"BOWL": 8}), "insufficient_stock")
    stage.send("unknown", reserve("unknown", {"NOTHING": 1}), "unknown_item")
    stage.send("twin", reserve("paid", {"BOWL": 1}), "reservation_exists")
    stage.send("too-late", act("paid", "release"), "wrong_status")
    stage.send("tout", reserve("tout", {"CAP": 2}, customerId="ann"), "limit_exceeded")
    stage.send("outsider", reserve("outsider", {"VIP": 1}, customerId="bob"), "not_entitled")
    stage.send("paid:again", act("paid", "confirm"))
    stage.send("left:again", act("left", "release"))


def _run_jobs(stage):
    stage.enqueue("box:first", {"type": "adjust", **adjust({"BOX": 1}).body})
    stage.enqueue("nobody", {"type": "confirm", "id": "nobody"}, group="nobody")
    eventually(lambda: _require_published(stage, "box:first", "nobody"))
    assert stage.send("box:first", adjust({"BOX": 1})).replayed
    assert stage.send("nobody", act("nobody", "confirm"), "not_found").replayed


def _queue_jobs(stage):
    stage.pause("JobsQueueUrl")
    stage.pause("OrderedJobsQueueUrl")
    stage.enqueue("box:first", {"type": "adjust", **adjust({"BOX": 1}).body})  # delivered a second time
    stage.enqueue("box:second", {"type": "adjust", **adjust({"BOX": 5}).body})
    for key, job in ORDERED_JOBS.items():
        stage.enqueue(key, job, group="crate")
    stage.send("lapsed", reserve("lapsed", {"VASE": 1}, holdSeconds=1))
    stage.sweep()  # queues that hold's expiry


def _heat(stage):
    stage.send_with_faults("hot-1", reserve("hot-1", {"HOT": 2}), conflicts=2)
    _sell_hot(stage, "hot-2")


def _sell_hot(stage, id):
    stage.send(id, reserve(id, {"HOT": 2}))


def _fall_behind(stage):
    """Stop the streams one by one, so that the consumer has seen more of some commands than of others."""
    eventually(lambda: _require_published(stage))
    stage.pause("CartTableName")
    stage.send("two-seen", reserve("two-seen", {"CUP": 1}))
    stage.send_with_faults("whole", reserve("whole", WHOLE, customerId="ann"), dies_after_writes=2)
    eventually(lambda: _require_seen(stage, "two-seen", [2]))
    eventually(lambda: _require_seen(stage, "whole", [1, 100]))
    stage.pause("ItemsTableName")
    stage.send("one-seen", reserve("one-seen", {"CUP": 2}))
    eventually(lambda: _require_seen(stage, "one-seen", [1]))
    stage.pause("IdempotencyTableName")


def _abandon_baskets(stage):
    """A basket's first write locks its reservation, and each later one is a step of up to 99 changes."""
    stage.send_with_faults("shipped:ship", act("shipped", "fulfill"), dies_after_writes=2)
    stage.send_with_faults("short", reserve("short", SHORT, customerId="ann"), dies_after_writes=2)
    # The sweeper leaves a basket alone for its first 30 seconds, which the rehearsal cannot spare.
    back = reserve("back", BACK, customerId="ann")
    stage.send_with_faults("back", back, dies_after_writes=3, seconds_ago=30)
    stage.send("rival", reserve("rival", {"zz-short": 10, "zz-back": 10}))
    stage.send_with_faults(
        "back", back, dies_after_writes=2, seconds_ago=30
    )  # the refusal, and one step back


def key_row(rows, key):
    [row] = [row for row in rows if row["id"]["S"] == f"caller#{key}"]
    return row


def records_seen(ledger_rows, transaction_id):
    """How many records the first release's consumer has seen of each step of a command."""
    steps = [row for row in ledger_rows if row["id"]["S"] == f"command#{transaction_id}" and "seen" in row]
    return [len(row["seen"]["NS"]) for row in sorted(steps, key=lambda row: row["entry"]["S"])]


def _require_seen(stage, key, numbers):
    transaction_id = key_row(stage.rows("Idempotency"), key)["transactionId"]["S"]
    assert records_seen(stage.rows("Ledger"), transaction_id) == numbers


def _require_published(stage, *job_keys):
    assert {*stage.answers, *job_keys} <= {event["idempotencyKey"] for event in stage.events().values()}


def _now():
    return datetime.now(UTC).isoformat()
