"""How a reservation's lines are stored, as two JSON lists.

An allocation is `[itemId, location, quantity, reserved, fulfilled, returned, cancelled, tallied, more]`.
The last is an object, and is left out if it is empty. An order line is `[itemId, location, quantity]`. The
order is not stored if it is just the allocations, with `default` for no location.
"""

import zlib
from typing import Any

import msgspec

from earmark_service.api.fields import DEFAULT_LOCATION
from earmark_service.api.numbers import Number, from_json, to_json
from earmark_service.domain.reservations import Allocation, Amounts, OrderLine, Part, Spot
from earmark_service.store.claim_rows import read_tally_name, tally_name

MOST_PLAIN_BYTES = 320_000
_FIGURES = 8


class _More(msgspec.Struct, rename="camel", frozen=True):
    parts: tuple[tuple[str, Number, bool, Number], ...] = ()
    shipped_from: Amounts = ()
    returned_from: Amounts = ()
    reshipped: Number = 0
    waiting: Amounts = ()
    queued_at: int = 0


class _Line(msgspec.Struct, array_like=True):
    item_id: str
    location: str | None
    quantity: Number
    reserved: Number = 0
    fulfilled: Number = 0
    returned: Number = 0
    cancelled: Number = 0
    tallied: tuple[tuple[str, Number], ...] = ()
    more: _More | None = None


_ALLOCATIONS = msgspec.json.Decoder(list[_Line])
_ORDER = msgspec.json.Decoder(list[tuple[str, str | None, Number]])


def packed(text: bytes, *, fits: bool) -> str | bytes:
    return text.decode() if fits or not text else zlib.compress(text)


def unpacked(stored: str | bytes) -> str:
    return zlib.decompress(stored).decode() if isinstance(stored, bytes) else stored


def stored_bytes(stored: str | bytes) -> int:
    return len(stored if isinstance(stored, bytes) else stored.encode())


def decode_allocations(text: str) -> list[Allocation]:
    return [_allocation(line) for line in _ALLOCATIONS.decode(text)]


def encode_allocations(allocations: list[Allocation], before: str | None) -> bytes:
    """It keeps whatever a later release added to a line of the text `before`."""
    later: dict[Spot, list[Any]] = {}
    if before and "{" in before:
        later = {(line[0], line[1]): line[_FIGURES:] for line in from_json(before)}
    return to_json([_stored(each, later.get(each.spot) if later else None) for each in allocations])


def decode_order(text: str, allocations: list[Allocation]) -> list[OrderLine]:
    return [OrderLine(*line) for line in (_ORDER.decode(text) if text else _implied_order(allocations))]


def encode_order(lines: list[OrderLine], allocations: list[Allocation]) -> bytes:
    ordered = [(line.item_id, line.location, line.quantity) for line in lines]
    return b"" if ordered == _implied_order(allocations) else to_json(ordered)


def _implied_order(allocations: list[Allocation]) -> list[tuple[str, str | None, Number]]:
    return [
        (each.item_id, None if each.location == DEFAULT_LOCATION else each.location, each.quantity)
        for each in allocations
    ]


def _allocation(line: _Line) -> Allocation:
    figures = line.quantity, line.reserved, line.fulfilled, line.returned, line.cancelled
    allocation = Allocation(line.item_id, line.location, *figures)
    if line.tallied:
        allocation.tallied = tuple((read_tally_name(name), units) for name, units in line.tallied)
    if more := line.more:
        allocation.parts = tuple(Part(*part) for part in more.parts)
        allocation.shipped_elsewhere, allocation.returned_elsewhere = more.shipped_from, more.returned_from
        allocation.reshipped, allocation.waiting = more.reshipped, more.waiting
        allocation.queued_at = more.queued_at
    return allocation


def _stored(each: Allocation, before: list[Any] | None) -> tuple[Any, ...]:
    tallied = each.tallied and [(tally_name(tally), units) for tally, units in each.tallied]
    line = (
        each.item_id,
        each.location,
        each.quantity,
        each.reserved,
        each.fulfilled,
        each.returned,
        each.cancelled,
        tallied,
    )
    if not (each.parts or each.shipped_elsewhere or each.reshipped or each.waiting or before):
        return line
    more, *later = before or [{}]
    known = {
        "parts": [(part.item_id, part.quantity, part.tracked, part.returned) for part in each.parts],
        "shippedFrom": each.shipped_elsewhere,
        "returnedFrom": each.returned_elsewhere,
        "reshipped": each.reshipped,
        "waiting": each.waiting,
        "queuedAt": each.queued_at,
    }
    more = {name: value for name, value in (more | known).items() if value or name not in known}
    return (*line, more, *later) if more or later else line
