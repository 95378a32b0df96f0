"""How the writes of a large command are arranged in two passes, and how the first is undone.

The first pass takes all that can fail, and marks every other row. Only when it is through does the second
give anything back, since a rival could take that before the command turned back.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from earmark_service.api.numbers import Number
from earmark_service.domain.plan import (
    BasketWrite,
    GroupSale,
    InRange,
    Move,
    NotCountedSince,
    Opening,
    Queued,
    Tally,
    Write,
    change_of,
)
from earmark_service.engine.marks import row_of


def arrange(writes: Sequence[Write]) -> tuple[list[BasketWrite], list[BasketWrite]]:
    """Every command takes its rows in the same order, so no two can each be waiting for the other."""
    if any(type(write) is Move and write.opens for write in writes):
        writes = [*writes, Opening()]
    halves = [_split(write) for write in sorted(writes, key=_order) if isinstance(write, BasketWrite)]
    first_pass = [first for first, _ in halves if first is not None]
    return first_pass, [second for _, second in halves if second is not None]


def undone(write: BasketWrite) -> BasketWrite:
    match write:
        case Move():
            change = {figure: -units for figure, units in write.change.items()}
            return Move(write.place, change, pools={name: -units for name, units in write.pools.items()})
        case Tally():
            return Tally(write.customer_id, write.id, -write.units)
        case GroupSale():
            return GroupSale(write.customer_id, write.group)
    return write


def _order(write: Write) -> tuple[str, str]:
    table, row_id = row_of(write)
    return table.name, row_id


def _split(write: BasketWrite) -> tuple[BasketWrite | None, BasketWrite | None]:
    if type(write) is Move:
        return _split_move(write)
    if type(write) is Queued:  # its level is marked, and whoever reads the queue finishes the command first
        return None, write
    if type(write) is Tally and write.units < 0:
        limit = None if write.limit is None else write.limit - write.units
        return replace(write, units=0, limit=limit), replace(write, limit=None)
    return write, None


def _split_move(move: Move) -> tuple[Move, Move | None]:
    freed = move.change.get("available", 0)
    cannot_be_refused = all(type(guard) is NotCountedSince for guard in move.guards)
    if cannot_be_refused and (freed >= 0 or move.opens or move.dues):
        return Move(move.place, guards=move.guards, opens=move.opens), replace(move, guards=())
    if freed <= 0:
        return move, None
    # Some units are shipped or taken here, and more are freed. Those stay reserved until the second pass.
    change = move.change | {"reserved": move.change.get("reserved", 0) + freed, "available": 0}
    guards = [
        _lowered(guard, freed) if type(guard) is InRange and guard.figure == "free" else guard
        for guard in move.guards
    ]
    first = replace(move, change=change_of(**change), guards=tuple(guards))
    return first, Move(move.place, change_of(reserved=-freed, available=freed))


def _lowered(guard: InRange, units: Number) -> InRange:
    least, most = (None if bound is None else bound - units for bound in (guard.least, guard.most))
    return InRange(guard.figure, least, most)
