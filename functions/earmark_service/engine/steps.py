"""The transactions of a command that is too large for one. Anyone can make the next.

The first stores the work and locks the reservation or delivery. Each later one applies as many writes as fit,
and moves the key's small row on, conditional on its step. If a write of the first pass cannot be made, the
steps undo those before it, and the command is decided again. The last unlocks the row and stores the answer.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from earmark_service.api.commands import Command
from earmark_service.api.problems import InvalidRequest, Refusal, TooLarge
from earmark_service.domain.guards import check_guards, is_outdated
from earmark_service.domain.opening import opening_checks, with_new_levels
from earmark_service.domain.plan import BasketWrite, Entitled, Move, Queued, Write, change_of
from earmark_service.domain.reservations import Reservation
from earmark_service.engine import marks, passes, sizes
from earmark_service.engine.commit import Transaction
from earmark_service.engine.reading import Reading
from earmark_service.engine.rows import Wanted
from earmark_service.store import cart_rows, locks, work_rows
from earmark_service.store.cart_rows import CartRow
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.key_rows import APPLIED, KeyRow, read_key
from earmark_service.store.schema import CART, CLAIMS, ITEMS
from earmark_service.store.work_rows import Work


def first_step(
    db: Dynamo,
    command: Command,
    key: KeyRow,
    writes: Sequence[Write],
    after: CartRow,
    reading: Reading,
) -> Transaction:
    step, number = key.step or 0, key.round + 1
    work = Work(*passes.arrange(writes), after, command, number)
    stored = work_rows.row_for(key.transaction_id, key.id, work)
    sizes.require_storable(len(stored.work), writes)
    return Transaction(
        replace(key, step=step + 1, undoing=False, round=number),
        step,
        subject=locks.locked(db, reading.cart_rows[after.id] or type(after)(id=after.id), key.id),
        also=[work_rows.put(db.name(CLAIMS), stored)],
    )


def read_work(db: Dynamo, key: KeyRow) -> tuple[KeyRow, Work | None]:
    """The work that goes with a key's row, or with a later one. There is none if the command has ended."""
    while key.step is not None:
        row = work_rows.read_row(db, key.transaction_id)
        if row is not None and (work := row.decode()).round == key.round:
            return key, work
        if (latest := read_key(db, key.id)) is None or latest.step == key.step:
            db.invocation.back_off()  # a commit has reached only one of the two rows
        key = latest or key
    return key, None


def next_step(db: Dynamo, work: Work, key: KeyRow, reading: Reading) -> Transaction:
    if key.is_turning_back:
        return _undo(db, work, key, reading) if key.applied else _end(db, work, key, reading)
    if key.applied < len(work.first_pass):
        return _take(db, work, key, reading)
    if key.applied < len(work.first_pass) + len(work.second_pass):
        return _give(db, work, key, reading)
    return _end(db, work, key, reading)


def last_step(db: Dynamo, key: KeyRow, step: int, reading: Reading) -> Transaction:
    """End a command that has turned back, and leave its reservation or delivery as it was."""
    transaction = Transaction(key, step, also=[work_rows.delete(db.name(CLAIMS), key.transaction_id)])
    for row in filter(None, reading.cart_rows.values()):
        if row.status is None:
            transaction.also = [*transaction.also, locks.delete_locked(db.name(CART), row)]
        else:
            transaction.subject = locks.unlocked(db, row)
    return transaction


def _take(db: Dynamo, work: Work, key: KeyRow, reading: Reading) -> Transaction:
    chunk = _read_chunk(work.first_pass[key.applied :], reading)
    places = [each.place for each in chunk if type(each) is Move]
    # Without its shares, such a level would seem to have less than it has.
    reading.levels([at for at in places if (stored := reading.level_rows[at]) and stored.row.takes_back])
    levels = reading.likely_levels(places)
    writes = [w for w in chunk if type(w) is not Move or w.guards or w.opens or w.place in levels]
    # A mark leads to its command through the work's row, and that of format 1 does not name the key.
    mark = key.transaction_id if work.command else None
    markings = marks.replacing(db, writes, reading, key.transaction_id, mark)
    if any(is_outdated(write, reading) for write in writes):
        return _moved_on(replace(key, undoing=True), 0)
    try:
        check_guards(writes, reading)
        checks = opening_checks(writes, reading)
    except (Refusal, InvalidRequest, TooLarge) as refusal:
        if work.command is None:  # it cannot be decided again, so this is its answer
            key = replace(key.with_outcome(refusal.code, refusal.problem), step=key.step, applied=key.applied)
        return _moved_on(replace(key, undoing=True), 0)
    return _moved_on(replace(key, taken_at=reading.now), len(chunk), [*writes, *checks], markings)


def _give(db: Dynamo, work: Work, key: KeyRow, reading: Reading) -> Transaction:
    chunk = _read_chunk(work.second_pass[key.applied - len(work.first_pass) :], reading)
    writes = with_new_levels([_queued_at(write, key.taken_at) for write in chunk], reading, checked=False)
    markings = marks.clearing(db, writes, reading, key.transaction_id, has_marked=True)
    return _moved_on(key, len(chunk), writes, markings)


def _undo(db: Dynamo, work: Work, key: KeyRow, reading: Reading) -> Transaction:
    chunk = _read_chunk([passes.undone(write) for write in reversed(work.first_pass[: key.applied])], reading)
    # The step that marked a row may not have reached it yet. A mark left behind would hold up a command
    # that this one, when it is decided again, could wait for in turn.
    unmarked = [marks.row_of(write) for write in chunk if marks.mark_on(write, reading) != key.transaction_id]
    reading.read_at_one_instant([row for row in unmarked if row[0] in (ITEMS, CLAIMS)])
    if work.command is None:
        chunk = [_beside_a_count(write, reading) for write in chunk]
    marked = [write for write in chunk if marks.mark_on(write, reading) == key.transaction_id]
    markings = marks.replacing(db, marked, reading, key.transaction_id, None)
    writes = [write for write in chunk if type(write) is not Entitled or marks.row_of(write) in markings]
    return _moved_on(key, -len(chunk), with_new_levels(writes, reading), markings)


def _beside_a_count(write: BasketWrite, reading: Reading) -> BasketWrite:
    """Format 1 left no mark for a count to wait for, and an undo must not add to what was counted since."""
    if type(write) is not Move or "on_hand" not in write.change:
        return write
    stored, reserved = reading.level_rows[write.place], write.change.get("reserved", 0)
    if stored and stored.row.counted_at > stored.row.moved_at:
        return Move(write.place, change_of(reserved=reserved, available=-reserved))
    return write


def _end(db: Dynamo, work: Work, key: KeyRow, reading: Reading) -> Transaction:
    step, subject = key.step or 0, cart_rows.subject_of(work.subject)
    assert subject is not None
    reading.fetch(Wanted(cart_ids=[work.subject.id]))
    if key.is_turning_back:
        return last_step(db, replace(key, step=None, undoing=False, taken_at=0), step, reading)
    joined = {write.entry.since for write in work.second_pass if type(write) is Queued and write.is_new}
    for allocation in subject.allocations if isinstance(subject, Reservation) else ():
        if allocation.queued_at in joined:
            allocation.queued_at = key.taken_at
    return Transaction(
        key.with_outcome(APPLIED, subject.answer()),
        step,
        subject=cart_rows.row_for(db, subject, reading.cart_rows[work.subject.id]),
        also=[work_rows.delete(db.name(CLAIMS), key.transaction_id)],
    )


def _queued_at(write: BasketWrite, time: int) -> BasketWrite:
    """Lines join their queues when all their units are taken, which may be long after the decision."""
    if type(write) is Queued and write.is_new:
        return replace(write, entry=write.entry._replace(since=time))
    return write


def _read_chunk(writes: list[BasketWrite], reading: Reading) -> list[BasketWrite]:
    """As many of the writes as fit in a step, with their rows read."""
    # Beside the key, new levels write a page of the directory.
    others = 2 if any(type(write) is Move and write.opens for write in writes) else 1
    writes = writes[: sizes.most_writes(others)]
    places = [write.place for write in writes if type(write) is Move]
    claim_ids = [marks.row_of(write)[1] for write in writes if type(write) not in (Move, Queued)]
    reading.fetch(Wanted((), places, claim_ids))
    return writes[: sizes.how_many_fit((_actions(write, reading) for write in writes), others)]


def _actions(write: BasketWrite, reading: Reading) -> int:
    """A sale from a share also marks the level's row, and a new level also writes its item's."""
    if type(write) is not Move:
        return 1
    stored = reading.level_rows[write.place]
    return 2 if stored is None or stored.row.absent or stored.is_spread else 1


def _moved_on(
    key: KeyRow, applied: int, writes: Sequence[Write] = (), markings: marks.Markings | None = None
) -> Transaction:
    step = key.step or 0
    return Transaction(
        replace(key, step=step + 1, applied=key.applied + applied), step, writes, markings or {}
    )
