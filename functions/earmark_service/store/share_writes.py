"""The writes that spread a level, sell from one of its shares, and close a share."""

from sys import maxsize

from earmark_service.api.numbers import Number
from earmark_service.domain.plan import Move
from earmark_service.store.level_rows import LEAST_SHARE, StoredLevel
from earmark_service.store.stamps import Stamper
from earmark_service.store.wire import Action, action, key


def spread(table: str, level: StoredLevel, sale: Move, now: int) -> Action | None:
    """`None` if the level is too low for two shares that could each make this sale.

    Until a merge, `available` crosses no line: zero, `lowStockAt`, the end of the shelf, or the end of what
    is due. The level's row keeps enough to stay above those below it, and gets a ceiling for those above.
    """
    count, rules, waits = level.row.count, level.rules, "queued" in sale.change
    if (floor := sale.least_available(rules)) is None:
        return None
    if waits and level.row.mark:  # a waiting sale on the level's own row clears that first
        return None
    lines = {0, rules.low_stock_at or 0}
    kept = max([floor, -level.level.expected.incoming, *(line + 1 for line in lines if line < count)])
    most = min([line for line in lines if line >= count] + [rules.allowance] * waits, default=maxsize)
    least = kept + 2 * max(LEAST_SHARE, sale.change["reserved"])
    if count < least:
        return None
    values = {":revision": level.row.revision, ":least": least, ":most": most, ":kept": kept, ":at": now}
    update = (
        "SET dealt = #count - :kept, #count = :kept, dealtAt = :at, inTimeOrder = :yes,"
        " epoch = version + :one, version = version + :one"
    )
    if most < maxsize:
        update, values[":top"] = update + ", ceiling = :top - #count", most + kept
    condition = (
        "attribute_not_exists(epoch) AND revision = :revision AND #count >= :least AND #count <= :most"
    )
    if waits:  # units that a command in steps may yet give back are no reason to wait
        update, condition = update + ", waits = :yes", condition + " AND attribute_not_exists(mark)"
    return action("Update", table, key(level.row.id), condition, values | {":one": 1, ":yes": True}, update)


def can_serve(level: StoredLevel, move: Move) -> bool:
    """Whether the move's guards hold however much the shares have sold."""
    if not move.only_reserves or level.row.waits != ("queued" in move.change):
        return False
    floor = move.least_available(level.rules)
    return floor is None or floor <= level.row.count


def take(table: str, level: StoredLevel, number: int, units: Number, stamper: Stamper) -> Action:
    """A change of rules closes the shares first, so an open share proves that the rules seen still hold."""
    row_id = level.share_id(number)
    return action(
        "Update",
        table,
        key(row_id),
        "(attribute_not_exists(closed) OR closed < :spread)"
        " AND (attribute_not_exists(taken) OR taken <= :most)",
        {
            ":spread": level.row.spread_id,
            ":most": level.share_size(number) - units,
            ":units": units,
            ":waits": level.row.waits,
            ":one": 1,
            ":at": stamper.at,
            ":stamp": stamper.stamp(row_id),
        },
        "SET stamp = :stamp, deal = :spread, soldAt = :at, waits = :waits ADD taken :units, version :one",
    )


def close(table: str, level: StoredLevel, number: int) -> Action:
    return action(
        "Update",
        table,
        key(level.share_id(number)),
        "attribute_not_exists(closed) OR closed < :spread",
        {":spread": level.row.spread_id, ":zero": 0, ":one": 1},
        "SET takenAtClose = if_not_exists(taken, :zero), taken = :zero, closed = :spread ADD version :one",
    )
