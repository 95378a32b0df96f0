"""How Ledger stores the stream records of a command until all have arrived. Adding one twice changes nothing.

Each step of the command has a small row with the numbers of the records seen. What the records of a small
step say is kept in that row. Those of a larger one get a row each, so the cost grows in step with them.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from zlib import crc32

import msgspec

from earmark_service.api.fields import Place
from earmark_service.api.numbers import Number
from earmark_service.api.rules import RuleChanges
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.key_rows import KEPT_DAYS
from earmark_service.store.schema import LEDGER, WAITING
from earmark_service.store.stamps import Stamp
from earmark_service.store.wire import Image, Row, action, from_image, join_id, split_id, to_values

Triple = tuple[Number, Number, Number]
"""On hand, reserved and available."""

_MOST_IN_ONE_ROW = 4


class _Content(msgspec.Struct, tag_field="t", array_like=True, omit_defaults=True):
    pass


class KeyOutcome(_Content, tag=0):
    """What the record of a key's row says, once that has its outcome."""

    key: str | None
    type: str
    at: int
    result: str
    answer: bytes | None = None
    caller: str | None = None
    reservation_id: str | None = None
    reason: str | None = None
    delivery_id: str | None = None
    happened_at: int | None = None


class More(msgspec.Struct, array_like=True):
    """A level's other figures, or a change to them."""

    pools: dict[str, Number] = {}
    waiting: Number = 0
    incoming: Number = 0


class LevelChange(_Content, tag=1):
    """What the record of a row of Items says."""

    place: Place
    version: int
    at: int
    record: tuple[int, str]
    """Which stream record this came from: its time in seconds, and its sequence number."""
    change: Triple
    after: Triple | None = None
    low_stock_at: Number | None = None
    alerts: list[str] = []
    moved_before: tuple[Number, int] | None = None
    """On a movement of `onHand`: the level's `moved` and `movedAt` before it."""
    share: int | None = None
    share_version: int = 0
    spread_id: int | None = None
    """On a write to the level's own row during a spread."""
    in_place_of: str = ""
    """The `stream_order` of a later copy of this change, which came first and was taken for the original."""
    more_change: More | None = None
    more_after: More | None = None
    covers_waiting: bool = False
    """It leaves more of the shelf for lines that are still marked as waiting."""
    queued: Number = 0
    """The change to the level's sum of its waiting lines."""
    rules: RuleChanges | None = None
    is_idle: bool = False
    """It left the level as it was."""

    @property
    def stream_order(self) -> str:
        return f"{self.record[0]:011}.{self.record[1]:0>40}"


class EndOfWait(_Content, tag=2):
    """What the record of a reservation says, if it is still open and has ceased to wait."""


Content = KeyOutcome | LevelChange | EndOfWait
_CONTENT = msgspec.msgpack.Decoder(Content)


class StampedRecord(NamedTuple):
    stamp: Stamp
    content: Content | None
    """`None` if the record only needs to have arrived."""


class StepRow(Row):
    id: str
    entry: str
    records: int = msgspec.field(name="parts")
    seen: set[int]
    ends: bool

    @property
    def is_full(self) -> bool:
        return len(self.seen) == self.records


def add(db: Dynamo, records: Sequence[StampedRecord]) -> Image | None:
    """Add some records of one step. Gives the step's row, or `None` if the command is already done."""
    stamp = records[0].stamp
    row_id, purge_at = _row_id(stamp.transaction_id), db.invocation.purge_time(KEPT_DAYS, stamp.at)
    contents = {_content_name(each): msgspec.msgpack.encode(each.content) for each in records if each.content}
    fields: dict[str, Any] = {"parts": stamp.rows, "ends": stamp.last, "purgeAt": purge_at}
    if stamp.rows <= _MOST_IN_ONE_ROW:
        fields |= contents
    else:  # stored before they are counted as seen
        rows = [
            {"id": row_id, "entry": f"piece#{stamp.step:04}_{name}", "piece": content, "purgeAt": purge_at}
            for name, content in contents.items()
        ]
        db.put_all(LEDGER, [to_values(row) for row in rows])
    assignments = ", ".join(f"{name} = :{name}" for name in sorted(fields))
    values = {f":{name}": value for name, value in fields.items()}
    update = action(
        "Update",
        db.name(LEDGER),
        to_values({"id": row_id, "entry": f"step#{stamp.step:04}"}),
        "attribute_not_exists(id) OR attribute_exists(waitingSince) OR attribute_exists(writtenOff)",
        values | {":seen": {each.stamp.number for each in records}, ":now": db.invocation.now()},
        f"SET {assignments}, waitingSince = if_not_exists(waitingSince, :now) ADD seen :seen",
    )
    return db.write_if(update, returning=True)


def read_steps(db: Dynamo, transaction_id: str) -> list[Image]:
    return list(db.rows(LEDGER, steps_query(transaction_id)))


def read_contents(db: Dynamo, transaction_id: str, steps: list[Image]) -> Iterator[tuple[str, Content]]:
    """What each record said, with the step and number that it claimed, in their order."""
    stored = [
        (f"{step['entry']['S'].partition('#')[2]}_{name}", value["B"])
        for step in steps
        for name, value in step.items()
        if name.startswith("piece")
    ]
    if any(from_image(step, StepRow).records > _MOST_IN_ONE_ROW for step in steps):
        rows = db.rows(LEDGER, _query(transaction_id, "piece#"))
        stored += [(row["entry"]["S"].removeprefix("piece#"), row["piece"]["B"]) for row in rows]
    return ((name.rpartition("_")[0], _CONTENT.decode(content)) for name, content in sorted(stored))


def contents_in(row: Image) -> Iterator[Content]:
    """What one row of a command holds, whether it is a step's or a single record's."""
    return (_CONTENT.decode(value["B"]) for name, value in row.items() if name.startswith("piece"))


def set_done(db: Dynamo, steps: list[Image]) -> None:
    for step in steps:
        if not is_done(step):
            _update_step(db, step, "attribute_exists(id)", {}, "REMOVE waitingSince, writtenOff")


def write_off(db: Dynamo, step: Image) -> None:
    """Stop waiting for a step's records. Any that come after all still complete the command."""
    update = "SET writtenOff = :yes REMOVE waitingSince"
    _update_step(db, step, "attribute_exists(waitingSince)", {":yes": True}, update)


def waiting(db: Dynamo, since_before: int) -> Iterator[str]:
    """The ids of commands that have been incomplete since before that time, by an index that may lag."""
    seen = set()
    for row in db.rows(LEDGER, {"IndexName": WAITING.name}):
        transaction_id = row["id"]["S"].partition("#")[2]
        if int(row["waitingSince"]["N"]) < since_before and transaction_id not in seen:
            seen.add(transaction_id)
            yield transaction_id


def transaction_of(row_id: str) -> str | None:
    """`None` if this row of Ledger holds no command's records."""
    kind, *names = split_id(row_id)
    return names[0] if kind == "command" and names else None


def is_step(row: Image) -> bool:
    return bool(row["entry"]["S"].startswith("step#"))


def is_waiting(step: Image) -> bool:
    return "waitingSince" in step


def is_done(step: Image) -> bool:
    """Whether the step's command has been ledgered and published."""
    return not is_waiting(step) and "writtenOff" not in step


def is_complete(rows: list[Image]) -> bool:
    steps = [from_image(row, StepRow) for row in rows]
    if not steps or not steps[-1].ends or steps[-1].entry != f"step#{len(steps) - 1:04}":
        return False
    return all(step.is_full for step in steps)


def steps_query(transaction_id: str) -> dict[str, Any]:
    return _query(transaction_id, "step#")


def _row_id(transaction_id: str) -> str:
    return join_id("command", transaction_id)


def _query(transaction_id: str, prefix: str) -> dict[str, Any]:
    return {
        "KeyConditionExpression": "id = :id AND begins_with(entry, :prefix)",
        "ExpressionAttributeValues": to_values({":id": _row_id(transaction_id), ":prefix": prefix}),
    }


def _update_step(db: Dynamo, step: Image, condition: str, values: dict[str, Any], update: str) -> None:
    key = {"id": step["id"], "entry": step["entry"]}
    db.write_if(action("Update", db.name(LEDGER), key, condition, values, update))


def _content_name(record: StampedRecord) -> str:
    """It tells a record that comes twice from two records that claim the same number."""
    sequence = record.content.record[1] if isinstance(record.content, LevelChange) else ""
    return f"piece{record.stamp.number:02}_{crc32(sequence.encode()):x}"
