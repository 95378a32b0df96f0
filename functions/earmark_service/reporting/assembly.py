"""Putting a command together from the stream records that have been stored for it."""

from collections import defaultdict
from typing import NamedTuple

from earmark_service.store import assembly_rows
from earmark_service.store.assembly_rows import EndOfWait, KeyOutcome, LevelChange, StepRow
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.stamps import Stamp
from earmark_service.store.wire import Image, from_image


class Assembled(NamedTuple):
    """A command whose records have all arrived."""

    transaction_id: str
    outcome: KeyOutcome
    changes: list[LevelChange]
    """In the order of their steps."""
    copies: list[LevelChange]
    """Later writes that look just like one of those: a row was undone, then put back by hand."""
    ends_wait: bool = False


def steps_to_report(db: Dynamo, stamp: Stamp, row: Image | None) -> list[Image]:
    """The command's step rows, if it is now complete and not yet done. `row` is that of the stamp's step.

    A consumer reads only after its own write, so of several that add records at once, the last sees them all.
    """
    if row is not None and not from_image(row, StepRow).is_full:
        return []
    if stamp.step == 0 and stamp.last:
        return [row] if row else []
    rows = assembly_rows.read_steps(db, stamp.transaction_id)
    return rows if assembly_rows.is_complete(rows) and not all(map(assembly_rows.is_done, rows)) else []


def assemble(db: Dynamo, transaction_id: str, steps: list[Image]) -> Assembled:
    outcomes, changes, ends_wait = [], defaultdict(list), False
    for number, content in assembly_rows.read_contents(db, transaction_id, steps):
        if isinstance(content, KeyOutcome):
            outcomes.append(content)
        elif isinstance(content, EndOfWait):
            ends_wait = True
        else:
            changes[number].append(content)
    alike = [sorted(each, key=lambda change: change.stream_order) for each in changes.values()]
    copies = [copy for each in alike for copy in each[1:]]
    return Assembled(transaction_id, outcomes[0], [each[0] for each in alike], copies, ends_wait)


def read_assembled(db: Dynamo, transaction_id: str) -> Assembled | None:
    steps = assembly_rows.read_steps(db, transaction_id)
    return assemble(db, transaction_id, steps) if assembly_rows.is_complete(steps) else None
