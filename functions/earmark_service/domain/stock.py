"""The decisions about what is on hand: counts, adjustments, transfers, repairs and removals.

Each move names the revision that it was worked out from. Sales do not change that, so they never undo one.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from earmark_service.api import commands
from earmark_service.api.answers import StockLine, StockReport
from earmark_service.api.commands import CountLine, RepairLine
from earmark_service.api.fields import MAX_CLOCK_LEAD, Place, to_micros
from earmark_service.api.numbers import Number
from earmark_service.api.problems import CountMismatch, InvalidRequest, NotEmpty, ProblemLine
from earmark_service.domain import locations
from earmark_service.domain.decisions import decision
from earmark_service.domain.fractions import require_places
from earmark_service.domain.guards import require_known
from earmark_service.domain.levels import Level
from earmark_service.domain.plan import AtRevision, InRange, ItemUpdate, Move, Plan, Write, change_of
from earmark_service.domain.state import State

Statement = TypeVar("Statement", CountLine, RepairLine)

_NEW = Level()


@decision
def count(command: commands.Count, state: State) -> Plan:
    as_of = None if command.as_of is None else _not_in_future(to_micros(command.as_of), state.now)
    known = _read(state, [line.place for line in command.lines])
    _require_places(state, command.lines, known, on_hand="onHand", expected_on_hand="expectedOnHand")
    lines = _one_for_each_level(command.lines)
    levels = {place: known.get(place, _NEW) for place in lines}
    fresh = {
        place: line for place, line in lines.items() if as_of is None or as_of >= state.last_counted(place)
    }
    _expect(
        {place: (line.expected_on_hand, levels[place].on_hand) for place, line in fresh.items()}, "onHand"
    )
    report, moves = [], list[Write]()
    for place, level in levels.items():
        if place not in fresh:
            report.append(StockLine(*place, "stale", level.on_hand))
            moves += [_shift(place, 0, level)] if place in known else []
            continue
        moved = 0 if as_of is None else state.moved_since(place, as_of)
        on_hand = max(fresh[place].on_hand + moved, 0)
        delta = on_hand - level.on_hand
        report.append(StockLine(*place, "applied" if delta or place not in known else "unchanged", on_hand))
        # Even an unchanged count is written: its time is what makes an older one stale.
        at = max(state.now, state.last_counted(place)) if as_of is None else as_of
        change = change_of(on_hand=delta, available=delta)
        moves.append(Move(place, change, (AtRevision(level.revision),), opens=True, counted_at=at))
    return Plan(StockReport(report), moves)


@decision
def adjust(command: commands.Adjust, state: State) -> Plan:
    deltas: dict[Place, Number] = defaultdict(int)
    for line in command.lines:
        deltas[line.place] += line.delta
    levels = _read(state, deltas)
    _require_places(state, command.lines, levels, delta="delta")
    require_known(deltas, levels, state)
    return _plan([_shift(place, delta, levels[place]) for place, delta in deltas.items()], levels)


@decision
def transfer(command: commands.Transfer, state: State) -> Plan:
    quantities: dict[str, Number] = defaultdict(int)
    for line in command.lines or ():
        quantities[line.item_id] += line.quantity
    levels = _read(state, [(item_id, at) for item_id in quantities for at in (command.source, command.to)])
    _require_places(state, command.lines or (), levels, quantity="quantity")
    moves = []
    for item_id, units in quantities.items():
        source, target = (item_id, command.source), (item_id, command.to)
        level = levels.get(source, _NEW)
        # With `available` at the allowance, all that is left on hand is reserved.
        moves.append(_shift(source, -units, level, InRange("available", level.rules.allowance)))
        moves.append(_shift(target, units, levels.get(target, _NEW)))
    return _plan(moves, levels)


@decision
def repair(command: commands.Repair, state: State) -> Plan:
    levels = _read(state, [line.place for line in command.lines])
    _require_places(
        state, command.lines, levels, reserved="reserved", expected_reserved="expectedReserved", delta="delta"
    )
    lines = _one_for_each_level(command.lines)
    require_known(lines, levels, state)
    _expect(
        {place: (line.expected_reserved, levels[place].reserved) for place, line in lines.items()}, "reserved"
    )
    return _plan([_correction(line, levels[place]) for place, line in lines.items()], levels)


@decision
def remove(command: commands.Remove, state: State) -> Plan:
    places = list(dict.fromkeys(line.place for line in command.lines))
    levels = _read(state, places)
    require_known(places, levels, state)
    if in_use := [ProblemLine(*place) for place in places if levels[place].on_hand or levels[place].reserved]:
        raise NotEmpty("these levels have units on hand or reserved", in_use)
    state.read_ahead(item_ids=[item_id for item_id, _ in places], pages=[locations.page_for(places[0])])
    items = state.items([item_id for item_id, _ in places])
    writes: list[Write] = []
    for place, level in levels.items():
        guards = InRange("reserved", 0, 0), AtRevision(level.revision)
        # Its time makes an older count stale, which would otherwise bring the level back.
        at = max(state.now, state.last_counted(place))
        writes.append(Move(place, change_of(available=-level.available), guards, counted_at=at, removes=True))
    for item_id, item in items.items():
        left = tuple(at for at in item.locations if (item_id, at) not in levels)
        writes.append(ItemUpdate(item_id, replace(item, locations=left)))
    listed = {(i, at): -(i in items and at in items[i].locations) for i, at in places}
    writes += locations.entries(listed, state, checked=False)
    return Plan(StockReport([StockLine(*place, "applied", 0) for place in places]), writes)


def _read(state: State, places: Collection[Place]) -> Mapping[Place, Level]:
    """The same call finds out whether a location is in fact a group."""
    state.read_ahead(places, groups=[location for _, location in places])
    return state.levels(places)


def _require_places(state: State, lines: Sequence[Any], levels: Mapping[Place, Level], **fields: str) -> None:
    """`fields` gives the JSON name of each of the lines' attributes that is a quantity."""
    rules = {item_id: level.rules for (item_id, _), level in levels.items()}
    for attribute, field in fields.items():
        require_places(state, [(line.item_id, getattr(line, attribute)) for line in lines], field, rules)


def _correction(line: RepairLine, level: Level) -> Move:
    if line.reserved is None:
        reserved, guard = max(level.reserved + (line.delta or 0), 0), InRange("reserved")
    else:
        reserved, guard = line.reserved, InRange("reserved", line.reserved, line.reserved)
    available = level.on_hand - reserved + level.rules.allowance
    change = change_of(reserved=reserved - level.reserved, available=available - level.available)
    return Move(line.place, change, (guard, AtRevision(level.revision)))


def _shift(place: Place, delta: Number, level: Level, *guards: InRange) -> Move:
    if delta < 0:
        guards += (InRange("on_hand"),)
    change = change_of(on_hand=delta, available=delta)
    return Move(place, change, (*guards, AtRevision(level.revision)), opens=delta > 0)


def _plan(moves: list[Move], levels: Mapping[Place, Level]) -> Plan:
    report = [
        StockLine(
            *move.place,
            "applied" if move.change else "unchanged",
            levels.get(move.place, _NEW).on_hand + move.change.get("on_hand", 0),
        )
        for move in moves
    ]
    return Plan(StockReport(report), [*moves])


def _one_for_each_level(lines: Sequence[Statement]) -> dict[Place, Statement]:
    found: dict[Place, Statement] = {}
    for line in lines:
        if found.setdefault(line.place, line) != line:
            raise InvalidRequest(f"`lines` gives different figures for {line.item_id} at {line.location}")
    return found


def _not_in_future(as_of: int, now: int) -> int:
    if as_of > now + MAX_CLOCK_LEAD:
        raise InvalidRequest("`asOf` is in the future")
    if as_of < 0:
        raise InvalidRequest("`asOf` is before 1970")
    return min(as_of, now)


def _expect(figures: dict[Place, tuple[Number | None, Number]], name: str) -> None:
    wrong = [
        ProblemLine(*place, expected=expected, actual=actual)
        for place, (expected, actual) in figures.items()
        if expected not in (None, actual)
    ]
    if wrong:
        raise CountMismatch(f"`{name}` is not what was expected at these levels", wrong)
