"""Would a plan's guards hold? The write enforces them; this says which refusal it is when they would not."""

from collections.abc import Collection, Mapping, Sequence

from earmark_service.api.fields import DEFAULT_LOCATION, Place
from earmark_service.api.numbers import Number
from earmark_service.api.problems import (
    InsufficientStock,
    InvalidRequest,
    LimitExceeded,
    NotEntitled,
    ProblemLine,
    UnknownItem,
)
from earmark_service.domain.levels import NEW_LEVEL, PLENTY, Level
from earmark_service.domain.plan import (
    OPENING,
    Entitled,
    Expecting,
    GroupSale,
    Guard,
    InPool,
    InRange,
    InTurn,
    Move,
    NotCountedSince,
    OnTerms,
    Opening,
    Tally,
    Write,
)
from earmark_service.domain.queue import covered
from earmark_service.domain.state import State


def check_guards(writes: Sequence[Write], state: State) -> None:
    moves = [each for each in writes if type(each) is Move]
    levels = state.likely_levels([move.place for move in moves])
    if len(levels) < len(moves):
        require_known([move.place for move in moves if move.guards and not move.opens], levels, state)
    if len(moves) < len(writes):
        _require_entitlements([each for each in writes if type(each) is Entitled], state)
        require_within_limits(over_limits([each for each in writes if type(each) is Tally], state))
    known = [(move, level) for move in moves if (level := levels.get(move.place, NEW_LEVEL)) is not PLENTY]
    if short := [line for move, level in known if (line := _shortage(move, level, state))]:
        raise InsufficientStock("these levels have too few units", short)


def is_outdated(write: Write, state: State) -> bool:
    """Whether what a write was worked out from has changed, so that its command must be decided again."""
    if type(write) is GroupSale and write.revision is not None:
        return write.revision != state.group_tallies(write.customer_id, write.group, ()).revision
    if type(write) is not Move:
        return False
    level = state.likely_levels([write.place]).get(write.place)
    return any(_no_longer_holds(guard, write, level, state) for guard in write.guards)


def require_known(places: Collection[Place], levels: Mapping[Place, Level], state: State) -> None:
    if unknown := [ProblemLine(*place) for place in places if place not in levels]:
        for name in state.groups({line.location or "": None for line in unknown}):
            raise not_a_location(name)
        is_unnamed = any(line.location == DEFAULT_LOCATION for line in unknown)
        hint = "; `default` is used when no location or source is named" if is_unnamed else ""
        raise UnknownItem(f"no stock has been counted for these items at these locations{hint}", unknown)


def after_any_opening(state: State) -> Opening:
    state.claims([OPENING])  # read for its mark
    return Opening()


def over_limits(tallies: list[Tally], state: State) -> list[ProblemLine]:
    limited = [each for each in tallies if each.limit is not None]
    used = state.likely_tallies(limited[0].customer_id, [each.id for each in limited]) if limited else {}
    return [
        ProblemLine(tally.id.item_id, requested=tally.units, available=room)
        for tally in limited
        if tally.units > (room := (tally.limit or 0) - used.get(tally.id, 0))
    ]


def not_a_location(name: str) -> InvalidRequest:
    return InvalidRequest(f"a `location` is needed, but {name} is a group of them. A group goes in `sources`")


def require_within_limits(over: list[ProblemLine]) -> None:
    if over:
        raise LimitExceeded("the customer would go past the limit on these items", over)


def _require_entitlements(needed: list[Entitled], state: State) -> None:
    granted = state.likely_granted([each.key for each in needed])
    if lacking := [ProblemLine(i) for each in needed if each.key not in granted for i in each.item_ids]:
        raise NotEntitled("the customer lacks an entitlement that these items require", lacking)


def _no_longer_holds(guard: Guard, move: Move, level: Level | None, state: State) -> bool:
    if type(guard) is NotCountedSince:
        return guard.at <= state.last_counted(move.place)
    if level is None:
        return False
    if type(guard) is OnTerms:
        return guard.terms != level.rules.terms
    if type(guard) is Expecting:
        return level.expected.due(state.now, guard.until) < guard.units
    if type(guard) is InPool and guard.falls_short:
        return guard.name in move.pools_after(level)
    if type(guard) is InRange and guard.most is not None:
        figure: Number = getattr(level, guard.figure)
        return figure + move.change_in(guard.figure) > guard.most
    return False


def _shortage(move: Move, level: Level, state: State) -> ProblemLine | None:
    for guard in move.guards:
        if type(guard) is InRange and guard.least is not None:
            wanted, there = -move.change_in(guard.figure), getattr(level, guard.figure) - guard.least
        elif type(guard) is InPool:
            wanted = -move.pools.get(guard.name, 0)
            there = max(level.pools.get(guard.name, 0) + min(level.spare, 0) * guard.for_sale, 0)
        elif type(guard) is InTurn and level is not NEW_LEVEL:
            level = state.levels([move.place]).get(move.place, NEW_LEVEL)
            wanted = -move.change.get("on_hand", 0) or guard.units
            there = wanted - guard.units + covered(guard.entry, guard.units, level, state)
            there = min(there, max(level.shelf, 0))
        else:
            continue
        if wanted > there:
            return ProblemLine(*move.place, wanted, there)
    return None
