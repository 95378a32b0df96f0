"""The writes to a level's row, with the conditions that make each one safe against any race."""

from collections.abc import Hashable

from earmark_service.api.fields import Place
from earmark_service.api.numbers import Number
from earmark_service.domain.levels import NEW_LEVEL, OPEN_TO_ALL, Figure
from earmark_service.domain.plan import ENOUGH, AtRevision, InRange, InTurn, Move, NotCountedSince
from earmark_service.store import level_guards
from earmark_service.store.level_guards import ATTRIBUTES
from earmark_service.store.level_rows import CROWD_STAYS, StoredLevel, level_id
from earmark_service.store.level_texts import encode_expected, encode_pools
from earmark_service.store.rule_texts import encode_rules
from earmark_service.store.stamps import Stamper
from earmark_service.store.updates import Marking, Update
from earmark_service.store.wire import Action, key

_FIRST_FIGURES: dict[Figure, Number] = {"on_hand": 0, "reserved": 0, "available": 0}
_REVISING = {AtRevision, InTurn}


def needs_whole_level(move: Move, seen: StoredLevel | None) -> bool:
    """Whether the move is unsafe on the level's row while shares are selling."""
    available = move.change.get("available", 0)
    if available < 0 or move.dues or any(type(g) is InRange and g.figure == "free" for g in move.guards):
        return True
    if seen is not None and seen.row.ceiling is not None and seen.row.count + available > seen.row.ceiling:
        return True  # it may stop being low or having units that wait, and only its exact figure can tell
    return move.revision is not None and not move.only_checks


def awaits_turn(move: Move, seen: StoredLevel | None) -> bool:
    """Whether the move must wait while another caller has the level to itself."""
    return bool(move.change) or needs_whole_level(move, seen)


def apply_move(
    table: str, move: Move, stamper: Stamper, seen: StoredLevel | None, marking: Marking | None = None
) -> Action:
    """`seen` is the level, if it was read or remembered."""
    row_id = level_id(move.place)
    update, change, changes_level = Update(row_id), move.change, not move.only_checks
    is_new = move.opens and move.revision == 0 and (seen is None or seen.row.absent)
    if seen is None and is_new:
        update.require("attribute_not_exists(id)")
    elif seen and is_new:
        update.expect("version", seen.row.version)
        update.remove("absent")
    elif change.get("available", 0) >= 0 or ENOUGH not in move.guards:  # that guard fails on a missing level
        update.require("attribute_exists(id) AND attribute_not_exists(absent)")
    _keep_clear_of_shares(update, move, seen)
    for guard in () if is_new else move.guards:
        level_guards.require(update, guard, move, seen)
    _mark(update, marking)
    if marking is None and stamper.last and change.get("available", 0) > 0:
        update.unmarked_if_positive("queued")  # a command in steps may have made units wait for these
    if move.removes:  # the row stays, since a delete would carry no stamp
        update.remove(*ATTRIBUTES.values(), "#rules", "gated", "pools", "expected")
        update.set("absent", True)
    else:
        for figure, units in (_FIRST_FIGURES | change if is_new else change).items():
            update.add(ATTRIBUTES[figure], units)
        if move.pools or move.dues or move.counted_at is not None:
            _rewrite_texts(update, move, seen)
    if seen is None and move.only_gives_back:  # or it may have to wait for the next restocking
        update.compare("dryAt", "<", stamper.at - CROWD_STAYS, or_missing=True)
    if changes_level:
        update.set("stamp", stamper.stamp(row_id))
    if changes_level or (marking and marking.before != marking.after):
        update.add("version", stamper.at if is_new and seen is None else 1)
    if "on_hand" in change or move.dues or (changes_level and _REVISING & {*map(type, move.guards)}):
        _revise(update, move, stamper, seen)
    return update.action(table)


def shape_of(move: Move, seen: StoredLevel | None) -> Hashable | None:
    """Unmarked moves of one shape have the same action but for their row and stamp. Some have no shape."""
    if move.rules or move.counted_at or not move.change:
        return None
    if seen and (seen.is_spread or seen.row.absent or seen.row.turn):
        return None
    if move.pools or move.dues or "queued" in move.change:
        return None
    texts = seen and (seen.row.rules, seen.row.gated, seen.row.pools, seen.row.expected)
    return *move.change.items(), move.guards, texts


def repeat(model: Action, place: Place, stamper: Stamper) -> Action:
    """An action from `apply_move`, for another level. That is most of a basket, at a fifth of the cost."""
    row_id, body = level_id(place), model["Update"]
    values = body["ExpressionAttributeValues"] | {":stamp": {"S": stamper.stamp(row_id)}}
    return {"Update": body | {"Key": key(row_id), "ExpressionAttributeValues": values}}


def mark_row(table: str, place: Place, seen: StoredLevel | None, marking: Marking, now: int) -> Action:
    """Change nothing but the mark. A level that does not exist gets a row to carry it."""
    update = Update(level_id(place))
    _mark(update, marking)
    update.add("version", 1 if seen else now)
    update.require("attribute_exists(id)" if seen else "attribute_not_exists(id)")
    if seen and seen.row.absent:  # it has not been counted since
        update.expect("version", seen.row.version)
    if seen is None:
        update.set("absent", True)
    return update.action(table)


def _mark(update: Update, marking: Marking | None) -> None:
    update.mark(marking)
    if marking and marking.after:  # a refusal that is proved by a share would not see it
        update.expect("sealed", None)


def _keep_clear_of_shares(update: Update, move: Move, seen: StoredLevel | None) -> None:
    """The level may have been spread since it was seen, or a caller may have taken its turn."""
    if awaits_turn(move, seen):
        update.expect("turn", seen and seen.row.turn)
        if seen and seen.row.turn:  # it is this caller's own, or a dead one's
            update.remove("turn")
    if needs_whole_level(move, seen):
        update.expect("epoch", None)
    elif (given := move.change.get("available", 0)) > 0:
        ceiling = seen.row.ceiling if seen else None
        update.expect("ceiling", ceiling)
        if ceiling is not None:
            update.compare("#count", "<=", ceiling - given)


def _rewrite_texts(update: Update, move: Move, seen: StoredLevel | None) -> None:
    level = seen.level if seen else NEW_LEVEL
    if move.pools:
        update.expect("pools", seen and seen.row.pools)
        update.put("pools", encode_pools(move.pools_after(level)))
    if move.dues or level.expected.deliveries:
        update.expect("expected", seen and seen.row.expected)
        update.put("expected", encode_expected(move.expected_after(level)))


def _revise(update: Update, move: Move, stamper: Stamper, seen: StoredLevel | None) -> None:
    update.add("revision", 1)
    if move.counted_at is not None:
        update.set("countedAt", move.counted_at)
    elif "on_hand" in move.change:
        update.add("moved", move.change["on_hand"])
        # Movements are in order of time, so that a count's `asOf` falls between two of them.
        update.compare("movedAt", "<", stamper.at, or_missing=True)
        update.set("movedAt", stamper.at)
        if not stamper.last or any(type(guard) is NotCountedSince for guard in move.guards):
            update.set("steppedAt", stamper.at)
    if move.rules is not None:
        update.set("#rules", encode_rules(move.rules, seen.row.rules if seen else "{}"))
        if move.rules.terms == OPEN_TO_ALL:
            update.remove("gated")
        else:
            update.set("gated", True)
