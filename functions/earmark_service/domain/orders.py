"""The decisions in a reservation's life: held, confirmed, fulfilled, and every way back."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from earmark_service.api import commands
from earmark_service.api.answers import Status
from earmark_service.api.commands import FulfillLine, PartLine, ReservationCommand, ReturnLine
from earmark_service.api.numbers import Number
from earmark_service.api.problems import (
    ExceedsReservation,
    NotFound,
    ReservationExists,
    VersionMismatch,
    WrongStatus,
)
from earmark_service.domain.basket import hold_basket
from earmark_service.domain.decisions import decision
from earmark_service.domain.draft import Draft
from earmark_service.domain.fractions import require_places
from earmark_service.domain.matching import Has, L, match
from earmark_service.domain.plan import Plan
from earmark_service.domain.reservations import Allocation, OrderLine, Reservation
from earmark_service.domain.state import State

_OPEN: tuple[Status, ...] = ("held", "confirmed")
_LAPSED: tuple[Status, ...] = ("released", "expired")


@decision
def reserve(command: commands.Reserve, state: State) -> Plan:
    if state.likely_taken(command.id):
        raise ReservationExists(f"the id {command.id} belongs to another reservation")
    draft = Draft(Reservation(command.id, command.customer_id, "held", None, 0, state.now, state.now), state)
    _order(draft, command, state)
    draft.hold_for(command.hold_seconds)
    return draft.plan()


@decision
def change(command: commands.Change, state: State) -> Plan:
    draft = _edit(command, state, *_OPEN, *_LAPSED)
    reservation = draft.reservation
    if reservation.status == "confirmed" and command.expected_version is None:
        raise WrongStatus("a confirmed reservation can be changed only with `expectedVersion`")
    _order(draft, command, state)
    has_lapsed = reservation.expires_at is None or reservation.expires_at <= state.now
    if reservation.status != "confirmed" and (command.hold_seconds or has_lapsed):
        draft.hold_for(command.hold_seconds)
    _close_if_empty(draft)
    return draft.plan()


@decision
def confirm(command: commands.Confirm, state: State) -> Plan:
    draft = _edit(command, state, *_OPEN, *_LAPSED, "fulfilled")
    if draft.reservation.status != "fulfilled":
        hold_basket(draft, state, draft.reservation.lines)
        draft.reservation.status = "confirmed"
    return draft.plan()


@decision
def fulfill(command: commands.Fulfill, state: State) -> Plan:
    draft = _edit(command, state, *_OPEN, "fulfilled")
    _require_places(command.lines or (), state)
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
        for allocation, units, line in _match(draft, lines, "reserved", _reserved):
            draft.ship(allocation, units, line.ship_from)
    draft.reservation.status = "confirmed"
    _close_if_empty(draft)
    return draft.plan()


@decision
def cancel(command: commands.Cancel, state: State) -> Plan:
    draft = _edit(command, state, *_OPEN, *_LAPSED, "cancelled")
    if draft.reservation.status != "cancelled":
        _require_places(command.lines or (), state)
        shares = [(each, each.reserved) for each in draft.allocations.values()]
        if command.lines:
            shares = [each[:2] for each in _match(draft, command.lines, "reserved", _reserved, anywhere=True)]
        for allocation, units in shares:
            draft.give_back(allocation, units)
            allocation.cancelled += units
        _close_if_empty(draft)
    return draft.plan()


@decision
def take_return(command: commands.Return, state: State) -> Plan:
    draft = _edit(command, state, *_OPEN, *_LAPSED, "fulfilled", "cancelled")
    _require_places(command.lines, state)

    def shelf(allocation: Allocation, line: ReturnLine) -> str | None:
        return (line.restock_at or allocation.location) if command.restock is not False else None

    of_part: dict[str | None, list[ReturnLine]] = defaultdict(list)
    for line in command.lines:
        of_part[line.item_id if line.kit else None].append(
            replace(line, item_id=line.kit) if line.kit else line
        )
    for allocation, units, line in _match(draft, of_part.pop(None, []), "returnable", _returnable):
        draft.take_return(allocation, units, shelf(allocation, line))
    for part, lines in of_part.items():
        for allocation, units, line in _match(
            draft, lines, "returnable", partial(_returnable, part_id=part), part=part
        ):
            draft.take_return_of_part(allocation, part or "", units, shelf(allocation, line))
    return draft.plan()


@decision
def release(command: commands.Release, state: State) -> Plan:
    draft = _edit(command, state, "held", *_LAPSED, "cancelled")
    if draft.reservation.status == "held":
        _lapse(draft, "released")
    return draft.plan()


@decision
def expire(command: commands.Expire, state: State) -> Plan:
    draft = _edit(command, state, *_OPEN, *_LAPSED, "fulfilled", "cancelled")
    if (deadline := draft.reservation.expires_at) is not None and deadline <= state.now:
        _lapse(draft, "expired")
    return draft.plan()


def _edit(command: ReservationCommand, state: State, *allowed: Status) -> Draft:
    found = state.reservation(command.id)
    if found is None:
        raise NotFound(f"there is no reservation {command.id}")
    if command.expected_version not in (None, found.version):
        raise VersionMismatch(
            f"the reservation is at version {found.version}, not {command.expected_version}"
        )
    if found.status not in allowed:
        raise WrongStatus(f"cannot {command.type} a reservation that is {found.status}")
    return Draft(found, state)


def _order(draft: Draft, command: commands.Reserve | commands.Change, state: State) -> None:
    reservation = draft.reservation
    reservation.reference = command.reference or reservation.reference
    reservation.sources = tuple(command.sources) if command.sources else reservation.sources
    reservation.routing = command.routing or reservation.routing
    lines = [OrderLine(line.item_id, line.location, line.quantity) for line in command.lines or ()]
    hold_basket(draft, state, lines or reservation.lines, afresh=command.sources is not None)


def _lapse(draft: Draft, status: Status) -> None:
    for allocation in draft.allocations.values():
        draft.give_back(allocation, allocation.reserved)
    draft.reservation.status = status


def _close_if_empty(draft: Draft) -> None:
    allocations = draft.allocations.values()
    if not any(each.reserved for each in allocations):
        draft.reservation.status = "fulfilled" if any(each.fulfilled for each in allocations) else "cancelled"


def _require_places(lines: Sequence[PartLine], state: State) -> None:
    require_places(state, [(line.item_id, line.quantity) for line in lines], "quantity")


def _repeats_a_shipment(draft: Draft, lines: Sequence[FulfillLine]) -> bool:
    """Whether the lines name only what was shipped in full. Any other notice may be of a new parcel."""
    return not match(draft, lines, lambda each: 0 if each.cancelled else each.fulfilled, anywhere=True).beyond


def _reserved(allocation: Allocation) -> Number:
    return allocation.reserved


def _returnable(allocation: Allocation, part_id: str | None = None) -> Number:
    """A kit can come back only if all of its parts are still out."""
    out = allocation.fulfilled - allocation.returned
    parts = {part.item_id: (out * part.quantity - part.returned, part.quantity) for part in allocation.parts}
    if part_id is not None:
        return parts[part_id][0] if part_id in parts else 0
    return min([int(units // each) for units, each in parts.values()], default=out)


def _match(
    draft: Draft, lines: Sequence[L], what: str, has: Has, *, anywhere: bool = False, part: str | None = None
) -> list[tuple[Allocation, Number, L]]:
    """If the lines are for one `part` of their kits, a refusal names that."""
    shares, beyond = match(draft, lines, has, anywhere=anywhere)
    if beyond:
        named = [replace(line, item_id=part or line.item_id) for line in beyond]
        raise ExceedsReservation(f"these lines go beyond what is {what}", named)
    return shares
