"""Putting a command together from the stream records that have been stored for it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from earmark_service.store import assembly_rows
from earmark_service.store.assembly_rows import StepRow
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.pieces import CartChange, KeyOutcome, LevelChange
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
    cart: CartChange
    """What its last step did to its reservation or delivery."""
    is_format_1: bool
    """Some of its records were stored in format 1, which may have written its entries too."""


def steps_if_complete(db: Dynamo, stamp: Stamp, row: Image | None) -> list[Image]:
    """The command's step rows, if all of its records have arrived. `row` is that of the stamp's step.

    A consumer reads only after its own write, so of several that add records at once, the last sees them all.
    """
    if row is not None and not from_image(row, StepRow).is_full:
        return []
    if stamp.step == 0 and stamp.last:
        return [row] if row else []
    rows = assembly_rows.read_steps(db, stamp.transaction_id)
    return rows if assembly_rows.is_complete(rows) else []


def assemble(db: Dynamo, transaction_id: str, rows: list[Image]) -> Assembled:
    outcomes, cart = [], CartChange()
    claims: dict[tuple[int, int], dict[str, LevelChange]] = defaultdict(dict)
    found = assembly_rows.read_pieces(db, transaction_id, rows)
    for step, (number, content, _) in sorted(found, key=lambda each: (each[0], each[1].number)):
        if isinstance(content, KeyOutcome):
            outcomes.append(content)
        elif isinstance(content, CartChange):
            cart = content
        elif content:
            claims[step, number][content.stream_order] = content
    alike = [[each[order] for order in sorted(each)] for each in claims.values()]
    copies = [copy for each in alike for copy in each[1:]]
    is_format_1 = any(piece.is_format_1 for _, piece in found)
    return Assembled(transaction_id, outcomes[0], [each[0] for each in alike], copies, cart, is_format_1)


def read_assembled(db: Dynamo, transaction_id: str) -> Assembled | None:
    steps = assembly_rows.read_steps(db, transaction_id)
    return assemble(db, transaction_id, steps) if assembly_rows.is_complete(steps) else None


def read_several(db: Dynamo, transaction_ids: Collection[str]) -> Iterator[Assembled]:
    """Those that are complete, in the order given. One call reads all that fit one row."""
    first_steps = assembly_rows.read_first_steps(db, set(transaction_ids))
    for each in filter(first_steps.__contains__, transaction_ids):
        rows = [first_steps[each]]
        if not assembly_rows.is_complete(rows):
            read = assembly_rows.read_done if assembly_rows.is_done(rows[0]) else assembly_rows.read_steps
            rows = read(db, each)
        if assembly_rows.is_complete(rows):
            yield assemble(db, each, rows)
