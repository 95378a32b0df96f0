"""How an idempotency key and its outcome are stored."""

import zlib

from msgspec.structs import replace

from earmark_service.api.fields import Output
from earmark_service.api.numbers import to_json
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.schema import IDEMPOTENCY
from earmark_service.store.wire import Action, ReplacedRow, action, from_image, to_image, to_values

KEPT_DAYS = 30
APPLIED, IGNORED = "applied", "ignored"
IN_STEPS = {"FilterExpression": "attribute_exists(step)"}
"""A scan for the keys of commands that are in steps."""


class KeyRow(ReplacedRow):
    id: str
    fingerprint: str
    transaction_id: str
    type: str
    reservation_id: str | None = None
    reason: str | None = None
    caller: str | None = None
    spelt: str | None = None
    """The key as its caller gave it, if that was with outer spaces or quotes."""
    result: str | None = None
    """`applied`, `ignored` or a problem's code. Format 1 set it early, to turn a command back."""
    answer: bytes | None = None
    step: int | None = None
    """The number of the next step, while the command is in steps."""
    applied: int = 0
    """How many of its writes are in force, while the command is in steps."""
    undoing: bool = False
    round: int = 0
    """Which of its stored plans is being followed."""
    taken_at: int = 0
    """When the last step of its first pass was made, while the command is in steps."""
    delivery_id: str | None = None
    happened_at: int | None = None
    purge_at: int | None = None
    stamp: str | None = None

    @property
    def is_turning_back(self) -> bool:
        return self.undoing or self.result is not None

    def with_outcome(self, result: str, answer: Output) -> "KeyRow":
        compressed = zlib.compress(to_json(answer), 1, wbits=12)  # a small window is quicker to set up
        return replace(
            self, result=result, answer=compressed, step=None, applied=0, undoing=False, round=0, taken_at=0
        )


def key_id(key: str, *, own: bool) -> str:
    return f"{'earmark' if own else 'caller'}#{key}"


def unfound_id(key: str, fingerprint: str) -> str:
    """For a job that gave up on its reservation. Its key stays free, in case the reservation comes."""
    return f"unfound.{fingerprint}#{key}"


def bare_key(row_id: str) -> str:
    return row_id.partition("#")[2]


def answer_json(answer: bytes | None) -> bytes:
    return zlib.decompress(answer) if answer else b""


def read_key(db: Dynamo, row_id: str) -> KeyRow | None:
    image = db.get(IDEMPOTENCY, row_id)
    return from_image(image, KeyRow) if image else None


def put_key(db: Dynamo, row: KeyRow, step: int) -> Action:
    """Only one request takes each step under a key. Any other is shown the row that it lost to."""
    if row.step is None:
        row.purge_at = db.invocation.purge_time(KEPT_DAYS)
    condition, values = ("step = :step", {":step": step}) if step else ("attribute_not_exists(id)", {})
    put = action("Put", db.name(IDEMPOTENCY), to_image(row), condition, values)
    put["Put"]["ReturnValuesOnConditionCheckFailure"] = "ALL_OLD"
    return put


def delete_in_steps(table: str, row: KeyRow) -> Action:
    """Free the key of a command that cannot end, unless somebody has taken another step."""
    return action("Delete", table, to_values({"id": row.id}), "step = :step", {":step": row.step})
