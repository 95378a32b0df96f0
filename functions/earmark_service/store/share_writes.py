"""The writes that spread a level, record on one of its shares, close a share, and merge the level."""

from sys import maxsize
from typing import Any, NamedTuple

from earmark_service.api.numbers import Number
from earmark_service.domain.plan import Move
from earmark_service.store.level_rows import StoredLevel
from earmark_service.store.stamps import Stamper
from earmark_service.store.updates import Update
from earmark_service.store.wire import Action, action, key

IS_OPEN = "(attribute_not_exists(closed) OR closed < :spread)"

_LEAST_TO_SELL = 12  # fewer units are sold sooner by taking turns


def spread(table: str, level: StoredLevel, move: Move, now: int) -> Action | None:
    """For a sale, or for units given back. `None` if the level is too near one of these lines for that.

    Until a merge, `available` crosses no line: zero, `lowStockAt`, the end of the shelf, or the end of what
    is due. The level's row keeps enough to stay above those below it, and gets a ceiling for those above.
    """
    count, rules, waits = level.row.count, level.rules, "queued" in move.change
    gives = move.only_gives_back
    if (floor := max(rules.allowance, 0) if gives else move.least_available(rules)) is None:
        return None
    if waits and level.row.mark:  # a waiting sale on the level's own row clears that first
        return None
    lines = {0, rules.low_stock_at or 0}
    kept = max([floor, -level.level.expected.incoming, *(line + 1 for line in lines if line < count)])
    most = min([line for line in lines if line >= count] + [rules.allowance] * waits, default=maxsize)
    least = kept if gives else kept + max(_LEAST_TO_SELL, 2 * move.change["reserved"])
    if count < least or (gives and most < maxsize):
        return None
    values = {":revision": level.row.revision, ":least": least, ":most": most, ":kept": kept}
    update = "dealt = #count - :kept, #count = :kept"
    if most < maxsize:
        update, values[":top"] = update + ", ceiling = :top - #count", most + kept
    condition = "(attribute_not_exists(revision) OR revision = :revision) AND #count >= :least"
    condition += " AND #count <= :most"
    if waits:  # units that a command in steps may yet give back are no reason to wait
        update, condition = update + ", waits = :yes", condition + " AND attribute_not_exists(mark)"
    if gives:
        update += ", takesBack = :yes"
    return _begin(table, level, now, update, condition, values)


def seal(table: str, level: StoredLevel, now: int) -> Action | None:
    """`None` unless the level is one row, with nothing that anyone could buy."""
    row = level.row
    if level.is_spread or level.is_taken(now) or row.absent or row.count > 0 or row.expected:
        return None
    update = "dealt = :zero, ceiling = #count, sealed = :yes, dryAt = :at, drySince = :since"
    values = {":zero": 0, ":since": _dry_since(level, now)}
    return _begin(table, level, now, update, "#count <= :zero AND attribute_not_exists(expected)", values)


def _dry_since(level: StoredLevel, now: int) -> int:
    return level.row.dry_since if level.is_dry(now) else now


def _begin(
    table: str, level: StoredLevel, now: int, update: str, condition: str, values: dict[str, Any]
) -> Action:
    """A spread is named by the time, so that a level whose old row is put back never has one name twice."""
    row = level.row
    values = values | {":spread": max(now, row.version + 1), ":version": row.version, ":turn": row.turn or 0}
    return action(
        "Update",
        table,
        key(level.row.id),
        "attribute_not_exists(epoch) AND (attribute_not_exists(version) OR version < :spread)"
        f" AND (attribute_not_exists(turn) OR turn = :turn) AND {condition}",
        values | {":at": now, ":yes": True, ":text": "tickets"},
        f"SET {update}, epoch = :spread, version = :spread, dealtAt = :at,"
        " firstVersion = if_not_exists(firstVersion, :version), inTimeOrder = :yes, folded = :text"
        " REMOVE turn",
    )


def take_back(table: str, level: StoredLevel) -> Action | None:
    """Let a spread take units back. `None` under a ceiling, since those must be counted as they come."""
    if level.row.ceiling is not None or not level.row.in_time_order:
        return None
    update = Update(level.row.id)
    update.expect("epoch", level.row.spread_id)
    update.expect("turn", level.row.turn)
    update.expect("takesBack", None)
    update.set("takesBack", True)
    update.add("version", 1)  # so that a refusal which was read without those shares is not proved
    return update.action(table)


def can_serve(level: StoredLevel, move: Move) -> bool:
    """Whether the move's guards hold however much the shares have sold."""
    if not (level.is_spread and move.only_reserves) or level.row.waits != ("queued" in move.change):
        return False
    floor = move.least_available(level.rules)
    return floor is None or floor <= level.row.count


def record(table: str, level: StoredLevel, number: int, units: Number, stamper: Stamper) -> Action:
    """A sale that has its ticket or, with negative `units`, units given back.

    A change of rules closes the shares first, so an open share proves that the rules seen still hold.
    """
    row_id = level.share_id(number)
    return action(
        "Update",
        table,
        key(row_id),
        IS_OPEN,
        {
            ":spread": level.row.spread_id,
            ":units": units,
            ":waits": level.row.waits,
            ":one": 1,
            ":at": stamper.at,
            ":stamp": stamper.stamp(row_id),
        },
        "SET stamp = :stamp, deal = :spread, soldAt = :at, waits = :waits ADD taken :units, version :one",
    )


def close(table: str, row_id: str, level: StoredLevel) -> Action:
    """Close a share or a counter of tickets, which leaves it ready for the next spread."""
    return action(
        "Update",
        table,
        key(row_id),
        IS_OPEN,
        {":spread": level.row.spread_id, ":zero": 0, ":one": 1},
        "SET takenAtClose = if_not_exists(taken, :zero), taken = :zero, closed = :spread ADD version :one",
    )


class Merge(NamedTuple):
    """What a merge tells the callers that come after it."""

    is_crowded: bool = False
    is_dry: bool = False
    ends_turn: bool = False


def merge(table: str, closed: StoredLevel, how: Merge, now: int) -> Action:
    """End a spread, and add what its shares did to the level's row."""
    row, update = closed.row, Update(closed.row.id)
    update.expect("epoch", row.spread_id)  # so the shares are counted once
    update.expect("takesBack", row.takes_back or None)  # and none is left out
    if how.is_crowded:
        update.set("crowdedAt", now)
    if how.is_dry:
        update.set("dryAt", now)
        update.set("drySince", _dry_since(closed, now))
    if how.ends_turn:
        update.remove("turn")
    update.set("folded", closed.taken)
    update.add("#count", row.in_shares - closed.taken)
    update.add("reserved", closed.taken)
    if row.waits:
        update.add("queued", closed.taken)
    update.add("version", 1)
    update.remove("epoch", "dealt", "dealtAt", "ceiling", "inTimeOrder", "waits", "takesBack", "sealed")
    return update.action(table)


def take_turn(table: str, level: StoredLevel, turn: int) -> Action:
    update = Update(level.row.id)
    update.require("attribute_exists(id)")
    update.expect("epoch", level.row.spread_id)
    update.expect("turn", level.row.turn)
    if not level.is_spread:
        update.expect("version", level.row.version or None)  # or the units that it is for may have gone
    update.set("turn", turn)
    return update.action(table)


def end_turn(table: str, row_id: str, turn: int) -> Action:
    update = Update(row_id)
    update.expect("turn", turn)
    update.remove("turn")
    return update.action(table)
