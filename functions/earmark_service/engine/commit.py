"""Sending one transaction, the key's row first, and learning from its cancellation what to do next."""

from collections.abc import Hashable, Mapping, Sequence

from msgspec import Struct

from earmark_service.api.fields import Place
from earmark_service.domain.plan import Move, Queued, Write
from earmark_service.engine.hot_levels import HotLevels
from earmark_service.engine.marks import Markings, row_of
from earmark_service.engine.memory import Memory
from earmark_service.engine.reading import Reading
from earmark_service.engine.retries import Again, Depth
from earmark_service.store import claim_rows, level_writes, locks, queue_rows, share_writes
from earmark_service.store.cart_rows import CartRow
from earmark_service.store.dynamo import Cancelled, Dynamo, Reason
from earmark_service.store.key_rows import KeyRow, put_key, read_key
from earmark_service.store.level_rows import StoredLevel
from earmark_service.store.schema import CART, CLAIMS, ITEMS, QUEUE
from earmark_service.store.stamps import Stamper, read_stamp
from earmark_service.store.updates import Marking
from earmark_service.store.wire import Action, from_image


class Transaction(Struct):
    key: KeyRow
    """The key's row as it is to be."""
    step: int = 0
    """The step that the key's row must be at now. At 0, there must be no row."""
    writes: Sequence[Write] = ()
    markings: Markings = {}
    subject: CartRow | None = None
    also: Sequence[Action] = ()

    @property
    def moves(self) -> list[Move]:
        return [write for write in self.writes if type(write) is Move]


def commit(db: Dynamo, transaction: Transaction, reading: Reading, memory: Memory, hot: HotLevels) -> KeyRow:
    """The key's row as it now stands: the transaction's, or that of whoever took this step first."""
    key, moves = transaction.key, transaction.moves
    seen = memory.best_known([move.place for move in moves], reading)
    reading.check_recent(seen.values())
    reading.check_copies()
    shares = hot.choose_shares(moves, seen, reading, in_steps=transaction.step > 0) if seen else {}
    stamper = _stamper(db, transaction, moves, seen)
    key.stamp = stamper.stamp(key.id)
    on_levels = _level_actions(
        db.name(ITEMS), moves, transaction.markings, seen, shares, memory.sales, stamper
    )
    actions = [put_key(db, key, transaction.step), *(each for _, each in on_levels), *transaction.also]
    if len(moves) < len(transaction.writes):
        actions += _other_actions(db, transaction, reading)
    if row := transaction.subject:
        row.stamp, before = stamper.stamp(row.id), reading.cart_rows.get(row.id)
        row.note_command(before, key.transaction_id if stamper.last and not transaction.step else None)
        actions.append(locks.put_over(db.name(CART), row, before))
    try:
        db.write(actions)
    except Cancelled as cancelled:
        if winner := _winner(db, transaction, cancelled.reasons):
            return winner
        raise _next_try([place for place, _ in on_levels], cancelled.reasons, seen, shares, hot) from None
    on_rows = (move for move in moves if move.place not in shares)
    hot.turns.ended(move.place for move in on_rows if level_writes.awaits_turn(move, seen.get(move.place)))
    return key


def _stamper(
    db: Dynamo, transaction: Transaction, moves: list[Move], seen: Mapping[Place, StoredLevel]
) -> Stamper:
    """Clocks differ, but a command's steps and a level's movements must each be in order of time."""
    key, times = transaction.key, [db.invocation.now()]
    if transaction.step and (earlier := read_stamp(key.stamp, key.id)):
        times.append(earlier.at)
    times += [seen[m.place].row.moved_at + 1 for m in moves if m.place in seen and "on_hand" in m.change]
    rows = 1 + sum([not move.only_checks for move in moves]) + (transaction.subject is not None)
    return Stamper(key.transaction_id, transaction.step, last=key.step is None, rows=rows, at=max(times))


def _level_actions(
    table: str,
    moves: list[Move],
    markings: Markings,
    seen: Mapping[Place, StoredLevel],
    shares: Mapping[Place, int],
    sales: dict[Hashable, Action],
    stamper: Stamper,
) -> list[tuple[Place, Action]]:
    actions = []
    models: dict[Hashable, Action] = {}
    for move in moves:
        place, level = move.place, seen.get(move.place)
        marking = markings.get(row_of(move)) if markings else None
        shape = None if marking else level_writes.shape_of(move, level)
        if shape and (model := sales.get(shape) or models.get(shape)):
            actions.append((place, level_writes.repeat(model, place, stamper)))
            continue
        written = _move_actions(table, move, level, marking, shares.get(place), stamper)
        actions += [(place, each) for each in written]
        if shape:
            (sales if move.only_reserves else models)[shape] = written[0]
    return actions


def _move_actions(
    table: str,
    move: Move,
    level: StoredLevel | None,
    marking: Marking | None,
    share: int | None,
    stamper: Stamper,
) -> list[Action]:
    only_mark = [level_writes.mark_row(table, move.place, level, marking, stamper.at)] if marking else []
    if level and share is not None:
        sale = share_writes.record(table, level, share, move.change["reserved"], stamper)
        return [sale, *only_mark] if marking and marking.after else [sale]
    is_missing = move.opens and move.revision is None and (level is None or level.row.absent)
    if move.only_checks and (is_missing or not move.guards):
        return only_mark
    return [level_writes.apply_move(table, move, stamper, level, marking)]


def _other_actions(db: Dynamo, transaction: Transaction, reading: Reading) -> list[Action]:
    actions = []
    for write in transaction.writes:
        if isinstance(write, Queued):
            actions.append(queue_rows.apply_write(db.name(QUEUE), write))
        elif not isinstance(write, Move):
            row = row_of(write)
            seen, marking = reading.claim_rows.get(row[1]), transaction.markings.get(row)
            actions.append(claim_rows.apply_write(db.name(CLAIMS), write, seen, marking))
    return actions


def _winner(db: Dynamo, transaction: Transaction, reasons: list[Reason]) -> KeyRow | None:
    """The key decides before any other reason: a replay's stock may well be gone by now."""
    if reasons and not reasons[0].condition_failed:
        return None
    shown = reasons[0].row if reasons else None
    found = from_image(shown, KeyRow) if shown else read_key(db, transaction.key.id)
    return None if found is None or (transaction.step and found.step == transaction.step) else found


def _next_try(
    places: list[Place],
    reasons: list[Reason],
    seen: Mapping[Place, StoredLevel],
    shares: Mapping[Place, int],
    hot: HotLevels,
) -> Again:
    """A failed condition is never a refusal in itself. The next attempt reads, and the decision says why."""
    if not reasons:
        hot.ended.update(seen[place].spread for place in shares)
        return Again(Depth.ROWS, back_off=True)
    stale, met_on_shares = [], 0
    for place, reason in zip(places, reasons[1:], strict=False):
        if place in shares and reason.condition_failed:
            hot.ended.add(seen[place].spread)
        elif place in shares:
            met_on_shares += reason.code == "TransactionConflict"
            continue
        hot.conflicts[place] += reason.contended
        if reason.contended or reason.condition_failed:
            stale.append(place)
    # Another share is as likely to be free now as later.
    is_contended = sum(reason.contended for reason in reasons) > met_on_shares
    has_cause = met_on_shares or any(reason.condition_failed for reason in reasons)
    return Again(Depth.ROWS, back_off=is_contended or not has_cause, stale=stale)
