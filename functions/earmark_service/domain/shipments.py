"""The decisions about a reservation's units that leave the building, and those that come back."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from earmark_service.api import commands
from earmark_service.api.commands import FulfillLine, ReturnLine
from earmark_service.api.numbers import Number
from earmark_service.api.problems import ExceedsReservation
from earmark_service.domain.decisions import decision
from earmark_service.domain.draft import Draft
from earmark_service.domain.editing import (
    close_if_empty,
    edit,
    require_quantities,
    reserved,
)
from earmark_service.domain.matching import match, portions_of
from earmark_service.domain.movements import past_time
from earmark_service.domain.plan import Plan
from earmark_service.domain.reservations import ANY_STATUS, OPEN, Allocation
from earmark_service.domain.state import State


@decision
def fulfill(command: commands.Fulfill, state: State) -> Plan:
    draft = edit(command, state, *OPEN, "fulfilled", at=past_time(command.at, "at", state))
    require_quantities(command.lines or (), state)
    here = [each for each in draft.allocations.values() if command.location in (None, each.location)]
    if command.lines is None:
        if not any(each.reserved for each in here):
            if here and not any(each.cancelled for each in here):  # or it may be a parcel of those units
                return draft.plan()
            where = f" at {command.location}" if command.location else ""
            raise ExceedsReservation(f"nothing is left to ship{where}")
        for allocation in here:
            draft.ship(allocation, allocation.reserved, None)
    else:
        lines = [
            line if line.location else replace(line, location=command.location) for line in command.lines
        ]
        if draft.reservation.status == "fulfilled" and _repeats_a_shipment(draft, lines):
            return draft.plan()
        for allocation, units, line in portions_of(draft, lines, "reserved", reserved):
            draft.ship(allocation, units, line.ship_from)
    draft.reservation.status = "confirmed"
    close_if_empty(draft)
    return draft.plan()


@decision
def take_return(command: commands.Return, state: State) -> Plan:
    draft = edit(command, state, *ANY_STATUS, at=past_time(command.at, "at", state))
    require_quantities(command.lines, state)
    of_part: dict[str, list[ReturnLine]] = defaultdict(list)
    for line in command.lines:
        of_part[line.item_id if line.kit else ""].append(
            replace(line, item_id=line.kit) if line.kit else line
        )
    # Units that name their shelf go there, whichever location they left.
    portions = partial(portions_of, draft, anywhere=all(line.restock_at for line in command.lines))
    for allocation, units, line in portions(of_part.pop("", []), "returnable", _returnable):
        for source, from_there in allocation.shipped_from(units):
            _take_back(draft, command, line, allocation, source, from_there)
    for part, lines in sorted(of_part.items()):  # so that their order does not change a refusal
        has = partial(_returnable, part_id=part)
        for allocation, units, line in portions(lines, "returnable", has, part=part):
            _take_back_part(draft, command, line, allocation, part, units)
    if command.reship:
        draft.reservation.status = "confirmed"
    return draft.plan()


def _take_back(
    draft: Draft,
    command: commands.Return,
    line: ReturnLine,
    allocation: Allocation,
    source: str | None,
    units: Number,
) -> None:
    shelf = (line.restock_at or source) if source and command.restock is not False else None
    if shelf:
        draft.restock(allocation, units, shelf, line.pool)
    if command.reship:
        draft.reship(allocation, units, source, None if line.pool else shelf)
    else:
        draft.take_return(allocation, units, source)


def _take_back_part(
    draft: Draft, command: commands.Return, line: ReturnLine, allocation: Allocation, part: str, units: Number
) -> None:
    draft.take_return_of_part(allocation, part, units)
    shelf = line.restock_at or allocation.shipped_from(1)[0][0]
    if shelf and command.restock is not False and (part, shelf) in dict(allocation.stock(1, shelf)):
        draft.levels.move((part, shelf), units, line.pool)


def _repeats_a_shipment(draft: Draft, lines: Sequence[FulfillLine]) -> bool:
    """Whether the lines name only what was shipped in full. Any other notice may be of a new parcel."""
    return not match(draft, lines, lambda each: 0 if each.cancelled else each.fulfilled, anywhere=True).beyond


def _returnable(allocation: Allocation, part_id: str | None = None) -> Number:
    """A kit can come back only if all of its parts are still out."""
    out = allocation.fulfilled - allocation.returned
    parts = {part.item_id: (out * part.quantity - part.returned, part.quantity) for part in allocation.parts}
    if part_id is not None:
        return parts[part_id][0] if part_id in parts else 0
    return min([int(units // each) for units, each in parts.values()], default=out)
