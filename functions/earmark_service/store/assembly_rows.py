"""How Ledger stores the stream records of a command until all have arrived. Adding one twice changes nothing.

Each step of the command has a row with the numbers of the records seen. What the records of a small step say
is kept in that row. Those of a larger one get a row for each batch, so the cost grows in step with them.

A step's row has `writtenOff`, true or false, until its command is done. Format 1 has `waitingSince` for that.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from earmark_service.store import pieces
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.key_rows import KEPT_DAYS
from earmark_service.store.pieces import Piece, StampedRecord
from earmark_service.store.schema import LEDGER, WAITING
from earmark_service.store.stamps import Stamp
from earmark_service.store.wire import Image, Row, action, from_image, join_id, split_id, to_values

StepId = tuple[str, int]
"""A transaction's id, and the number of one of its steps."""

_MOST_IN_ONE_ROW = 20
_MOST_IN_A_ROW_OF_FORMAT_1 = 4
_NOT_DONE = "attribute_exists(writtenOff) OR attribute_exists(waitingSince)"
_SET_DONE = "REMOVE waitingSince, writtenOff"


class StepRow(Row):
    id: str
    entry: str
    records: int = msgspec.field(name="parts")
    seen: set[int]
    ends: bool

    @property
    def is_full(self) -> bool:
        return len(self.seen) == self.records


def fits_one_row(stamp: Stamp) -> bool:
    return stamp.step == 0 and stamp.last and stamp.rows <= _MOST_IN_ONE_ROW


def add(db: Dynamo, records: Sequence[StampedRecord], *, watch: bool) -> Image | None:
    """Add some records of one step. Gives the step's row, or `None` if the command is already done.

    With `watch`, the row goes in the index of incomplete commands.
    """
    update = ", writtenOff = :no"
    values: dict[str, Any] = {":no": False}
    if watch:
        update += ", waitingSince = if_not_exists(waitingSince, :now)"
        values[":now"] = db.invocation.now()
    return _store(db, records, update, values)


def add_and_set_done(db: Dynamo, records: Sequence[StampedRecord]) -> Image | None:
    """For the last records of a command that fits one row. `None` if it was done already."""
    return _store(db, records, f" {_SET_DONE}", {})


def with_records(row: Image | None, records: Sequence[StampedRecord]) -> Image:
    """The row of a command that fits one, as it would be with these records too."""
    stamp, seen = records[0].stamp, from_image(row, StepRow).seen if row else set()
    name, packed = pieces.pack(records)
    fields = _fields(stamp) | {name: packed, "seen": seen | _numbers(records), "writtenOff": False}
    return (row or _key(stamp.transaction_id, 0)) | to_values(fields)


def glance(db: Dynamo, steps: Iterable[StepId]) -> dict[StepId, Image]:
    """The rows that exist, perhaps as they were a moment ago. That is half the price."""
    return _read(db, steps, consistent=False)


def read_first_steps(db: Dynamo, transaction_ids: Iterable[str]) -> dict[str, Image]:
    found = _read(db, [(each, 0) for each in transaction_ids], consistent=True)
    return {transaction_id: row for (transaction_id, _), row in found.items()}


def read_steps(db: Dynamo, transaction_id: str) -> list[Image]:
    return list(db.rows(LEDGER, steps_query(transaction_id)))


def read_done(db: Dynamo, transaction_id: str) -> list[Image]:
    """The steps and the rows of their records together, for a command that was seen to be done.

    Before then, one query could miss a record and yet find the step that counts it.
    """
    request = {
        "KeyConditionExpression": "id = :id",
        "ExpressionAttributeValues": to_values({":id": _row_id(transaction_id)}),
    }
    return list(db.rows(LEDGER, request))


def read_pieces(db: Dynamo, transaction_id: str, rows: list[Image]) -> list[tuple[int, Piece]]:
    """Each with the number of its step. A record that came in two different batches is there twice.

    `rows` are the command's steps, or else all of its rows.
    """
    found = [(_step_of(row), piece) for row in rows for piece in pieces_in(row)]
    if not all(map(is_step, rows)):
        return found
    sizes = [from_image(step, StepRow).records for step in rows]
    in_steps = {(step, piece.number) for step, piece in found}
    if len(in_steps) < sum(sizes) and max(sizes) > _MOST_IN_A_ROW_OF_FORMAT_1:
        others = db.rows(LEDGER, _query(transaction_id, "piece#"))
        found += [(_step_of(row), piece) for row in others for piece in pieces_in(row)]
    return found


def pieces_in(row: Image) -> list[Piece]:
    """What one row of a command holds, whether it is a step's or not."""
    if not is_step(row):
        return pieces.unpack(row["entry"]["S"].partition("_")[2], row["piece"]["B"])
    names = [name for name in row if name.startswith(pieces.PREFIX)]
    return [piece for name in names for piece in pieces.unpack(name, row[name]["B"])]


def ended_at(row: Image) -> int | None:
    """The command's time, if this is its last step's row. Format 1 does not say."""
    return int(row["endedAt"]["N"]) if "endedAt" in row else None


def set_done(db: Dynamo, steps: list[Image]) -> None:
    for step in steps:
        if not is_done(step):
            _update_step(db, step, "attribute_exists(id)", {}, _SET_DONE)


def write_off(db: Dynamo, step: Image) -> None:
    """Stop waiting for a step's records. Any that come after all still complete the command."""
    _update_step(db, step, _NOT_DONE, {":yes": True}, "SET writtenOff = :yes REMOVE waitingSince")


def watch(db: Dynamo, step: Image, since: int) -> bool:
    """Put a step in the index of incomplete commands, if its records are still awaited."""
    values = {":no": False, ":since": since}
    return _update_step(db, step, "writtenOff = :no", values, "SET waitingSince = :since")


def waiting(db: Dynamo, since_before: int) -> Iterator[str]:
    """The ids of commands that have been watched since before that time, by an index that may lag."""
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
    return "waitingSince" in step or step.get("writtenOff") == {"BOOL": False}


def is_done(step: Image) -> bool:
    """Whether the step's command has been ledgered and published."""
    return not is_waiting(step) and "writtenOff" not in step


def is_complete(rows: list[Image]) -> bool:
    steps = [from_image(row, StepRow) for row in rows if is_step(row)]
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


def _update_step(db: Dynamo, step: Image, condition: str, values: dict[str, Any], update: str) -> bool:
    key = {"id": step["id"], "entry": step["entry"]}
    return db.write_if(action("Update", db.name(LEDGER), key, condition, values, update)) is not None


def _key(transaction_id: str, step: int) -> Image:
    return to_values({"id": _row_id(transaction_id), "entry": f"step#{step:04}"})


def _step_of(row: Image) -> int:
    return int(row["entry"]["S"].partition("#")[2].partition("_")[0])


def _read(db: Dynamo, steps: Iterable[StepId], *, consistent: bool) -> dict[StepId, Image]:
    rows = db.get_by_keys([(LEDGER, _key(*each)) for each in steps], consistent=consistent)
    return {(split_id(row["id"]["S"])[1], _step_of(row)): row for _, row in rows}


def _store(db: Dynamo, records: Sequence[StampedRecord], more: str, values: dict[str, Any]) -> Image | None:
    stamp, (name, packed) = records[0].stamp, pieces.pack(records)
    key, purge_at = _key(stamp.transaction_id, stamp.step), db.invocation.purge_time(KEPT_DAYS, stamp.at)
    fields = _fields(stamp) | {"purgeAt": purge_at}
    if stamp.rows <= _MOST_IN_ONE_ROW:
        fields[name] = packed
    elif any(each.content for each in records):  # stored before they are counted as seen
        own_row = {"entry": f"piece#{stamp.step:04}_{name}", "piece": packed, "purgeAt": purge_at}
        db.put_all(LEDGER, [key | to_values(own_row)])
    assignments = ", ".join(f"{name} = :{name}" for name in fields)
    values = values | {f":{name}": value for name, value in fields.items()} | {":seen": _numbers(records)}
    condition, update = f"attribute_not_exists(id) OR {_NOT_DONE}", f"SET {assignments}{more} ADD seen :seen"
    return db.write_if(action("Update", db.name(LEDGER), key, condition, values, update), returning=True)


def _fields(stamp: Stamp) -> dict[str, Any]:
    return {"parts": stamp.rows, "ends": stamp.last} | ({"endedAt": stamp.at} if stamp.last else {})


def _numbers(records: Sequence[StampedRecord]) -> set[int]:
    return {each.stamp.number for each in records}
