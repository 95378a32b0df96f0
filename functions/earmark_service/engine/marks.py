"""Marks: how other commands find out that a row's figures are not final.

A command in steps writes its transaction id on every level, tally and entitlement that it touches. The mark
is live as long as the command's work is stored, and means nothing afterwards. Most sales and units given back
pass a live mark by, since they are right whichever way the command ends. Anything that depends on the exact
figure finishes the command first. So does anything that changes what the command may have relied on.
"""

from collections.abc import Iterable, Sequence

from earmark_service.domain.plan import (
    AtRevision,
    Claim,
    Expecting,
    GroupSale,
    InPool,
    InRange,
    InTurn,
    Move,
    Opening,
    Queued,
    Tally,
    Write,
)
from earmark_service.engine.reading import Reading
from earmark_service.engine.retries import Depth, Unfinished
from earmark_service.engine.rows import Wanted
from earmark_service.store import claim_rows, work_rows
from earmark_service.store.dynamo import Dynamo, RowId
from earmark_service.store.key_rows import KeyRow
from earmark_service.store.level_rows import level_id
from earmark_service.store.schema import CLAIMS, IDEMPOTENCY, ITEMS, QUEUE
from earmark_service.store.updates import Marking
from earmark_service.store.wire import from_image

Markings = dict[RowId, Marking]

_EXACT_GUARDS = {AtRevision, InPool, InTurn, Expecting}


def row_of(write: Write) -> RowId:
    if isinstance(write, Move):
        return ITEMS, level_id(write.place)
    if isinstance(write, Queued):
        return QUEUE, level_id(write.entry.place)
    return CLAIMS, claim_rows.row_id(write)


def mark_on(write: Write, reading: Reading) -> str | None:
    """The mark that was read on the write's row. One that was not read is hoped to have none."""
    if type(write) is Move:
        stored = reading.level_rows.get(write.place)
        return stored.row.mark if stored else None
    row = reading.claim_rows.get(row_of(write)[1])
    return row.mark if row else None


def replacing(db: Dynamo, writes: Iterable[Write], reading: Reading, own: str, mark: str | None) -> Markings:
    """Markings that put `mark` on the writes' rows. Raises `Unfinished` if another's live mark is on one."""
    markings = {row_of(write): Marking(mark_on(write, reading), mark) for write in writes}
    require_finished(db, [marking.before for marking in markings.values()], own)
    return markings


def clearing(
    db: Dynamo, writes: Sequence[Write], reading: Reading, own: str, *, has_marked: bool = False
) -> Markings:
    """Markings for the writes that cannot pass a live mark by. One who `has_marked` the rows has no rival."""
    exact = [w for w in writes if _needs_final_figures(w) or (not has_marked and _could_outdate(w, reading))]
    if reading.depth is not Depth.GUESS:  # no decision reads a tally that has no limit, but it may be marked
        reading.fetch(Wanted(claim_ids=[row_of(write)[1] for write in exact if type(write) is not Move]))
    return replacing(db, exact, reading, own, None) if exact else {}


def require_finished(db: Dynamo, marks: Iterable[str | None], own: str) -> None:
    others = {work_rows.work_id(mark): mark for mark in sorted(set(filter(None, marks)) - {own})}
    for work_id, image in db.get_all(CLAIMS, list(others)).items():
        raise Unfinished(from_image(image, work_rows.WorkRow).key_id or "", others[work_id])


def remove_if_orphaned(db: Dynamo, key_id: str, mark: str) -> None:
    """A restore can bring back a command's work without its key. Nothing could then finish it."""
    work, key = db.get_at_once([(CLAIMS, work_rows.work_id(mark)), (IDEMPOTENCY, key_id)])
    row = from_image(key, KeyRow) if key else None
    if work and not (row and row.step and row.transaction_id == mark):
        db.write_if(work_rows.delete(db.name(CLAIMS), mark))


def _needs_final_figures(write: Write) -> bool:
    if type(write) is Move:
        for guard in write.guards:
            # Units wait only if there is a `most` that can be on the shelf.
            if type(guard) in _EXACT_GUARDS or (type(guard) is InRange and guard.most is not None):
                return True
        return False
    if type(write) is Tally:
        return write.units > 0 or write.limit is not None
    return type(write) in (GroupSale, Claim, Opening)


def _could_outdate(write: Write, reading: Reading) -> bool:
    """Whether a command that has marked the level might be decided otherwise after this write."""
    if type(write) is not Move:
        return False
    if write.pools or write.dues:
        return True
    freed = write.change.get("available", 0)
    if freed < 0:  # late news takes units whether or not they are there
        return not any(type(guard) is InRange for guard in write.guards)
    stored = reading.level_rows.get(write.place)
    return freed > 0 and stored is not None and stored.row.queued > 0
