"""How Claims stores the work of a command in steps. The row exists just as long as the command is unfinished.

The work is a list of writes, each stored as a list that starts with its kind.
"""

import lzma
import zlib
from typing import Any, NamedTuple, assert_never, cast

import msgspec
from msgspec.structs import astuple, replace

from earmark_service.api.commands import Command
from earmark_service.api.numbers import from_json, to_json
from earmark_service.api.operations import COMMANDS
from earmark_service.domain.levels import Due, DueChange, Terms
from earmark_service.domain.plan import (
    BasketWrite,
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
    Queued,
    Tally,
    change_of,
)
from earmark_service.domain.reservations import QueueEntry
from earmark_service.store import cart_rows
from earmark_service.store.cart_rows import CartRow
from earmark_service.store.claim_rows import read_tally_name, tally_name
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.reservation_rows import ReservationRow
from earmark_service.store.schema import CLAIMS
from earmark_service.store.wire import Action, Row, action, from_image, join_id, key, to_image

# There is no `AtRevision`, since a revision would not last from one step to the next.
_GUARDS: dict[str, type[Guard]] = {
    "range": InRange,
    "terms": OnTerms,
    "pool": InPool,
    "turn": InTurn,
    "expecting": Expecting,
    "uncounted": NotCountedSince,
}
_GUARD_NAMES = {kind: name for name, kind in _GUARDS.items()}


class Work(NamedTuple):
    first_pass: list[BasketWrite]
    """What may fail, and a mark for every other row."""
    second_pass: list[BasketWrite]
    subject: CartRow
    """As it is to be afterwards."""
    command: Command | None = None
    """To decide again after turning back. Format 1 did not store it."""
    round: int = 0
    """How often the command has been decided again."""


class WorkRow(Row):
    id: str
    key_id: str | None = None
    work: bytes = b""
    format_1: bytes = msgspec.field(default=b"", name="note")

    def decode(self) -> Work:
        if self.format_1:
            return _from_format_1(*msgspec.msgpack.decode(zlib.decompress(self.format_1)))
        first, second, subject, kind, command, number = from_json(lzma.decompress(self.work))
        return Work(
            [_write(*each) for each in first],
            [_write(*each) for each in second],
            msgspec.convert(subject, cart_rows.kind_of(subject["id"])),
            cast(Command, msgspec.convert(command, COMMANDS[kind].request)),
            number,
        )


def work_id(transaction_id: str) -> str:
    return join_id("steps", transaction_id)


def row_for(transaction_id: str, key_id: str, work: Work) -> WorkRow:
    assert work.command is not None
    passes = [[_stored(write) for write in writes] for writes in (work.first_pass, work.second_pass)]
    content = *passes, work.subject.uncompressed(), work.command.type, work.command, work.round
    # Each name comes several times, too far apart for zlib to notice.
    return WorkRow(work_id(transaction_id), key_id, lzma.compress(to_json(content), preset=1))


def read_row(db: Dynamo, transaction_id: str) -> WorkRow | None:
    image = db.get(CLAIMS, work_id(transaction_id))
    return from_image(image, WorkRow) if image else None


def put(table: str, row: WorkRow) -> Action:
    return action("Put", table, to_image(row), "", {})


def delete(table: str, transaction_id: str) -> Action:
    return action("Delete", table, key(work_id(transaction_id)), "", {})


def _stored(write: BasketWrite) -> tuple[Any, ...]:
    match write:
        case Move():
            return (
                "move",
                *write.place,
                write.change,
                [_stored_guard(each) for each in write.guards],
                write.opens,
                *((write.pools, write.dues) if write.pools or write.dues else ()),
            )
        case Queued():
            return "queued", *write.entry.place, *write.entry[1:], write.units, write.is_new
        case Tally():
            return "tally", write.customer_id, tally_name(write.id), write.units, write.limit
        case GroupSale():
            return "group", write.customer_id, write.group, [*map(tally_name, write.tallies)], write.revision
        case Entitled():
            return "entitled", write.key, write.item_ids
        case Opening():
            return ("opening",)
        case _:
            assert_never(write)


def _write(kind: str, *fields: Any) -> BasketWrite:
    match kind, fields:
        case "move", (item_id, location, change, guards, opens, *more):
            move = Move((item_id, location), change, tuple(_guard(*each) for each in guards), opens)
            if not more:
                return move
            dues = tuple(DueChange(name, due and Due(*due), settles) for name, due, settles in more[1])
            return replace(move, pools=more[0], dues=dues)
        case "queued", (item_id, location, since, reservation_id, line_item_id, units, is_new):
            return Queued(QueueEntry((item_id, location), since, reservation_id, line_item_id), units, is_new)
        case "tally", (customer_id, name, units, limit):
            return Tally(customer_id, read_tally_name(name), units, limit)
        case "group", (customer_id, group, names, revision):
            return GroupSale(customer_id, group, tuple(map(read_tally_name, names)), revision)
        case "opening", ():
            return Opening()
    return Entitled(*map(tuple, fields))


def _stored_guard(guard: Guard) -> tuple[Any, ...]:
    return _GUARD_NAMES[type(guard)], *(guard.terms if isinstance(guard, OnTerms) else astuple(guard))


def _guard(kind: str, *fields: Any) -> Guard:
    if kind == "terms":
        return OnTerms(Terms(*fields))
    if kind == "turn":
        (place, *rest), units = fields
        return InTurn(QueueEntry(tuple(place), *rest), units)
    return _GUARDS[kind](*fields)


def _from_format_1(fallible: list[Any], sure: list[Any], cart: dict[str, Any]) -> Work:
    names = "id", "version", "status", "customer_id", "expires_at", "created_at"
    reservation = ReservationRow(**{name: cart[name] for name in names})
    reservation.lines = msgspec.json.encode(cart["lines"]).decode()
    return Work([*map(_format_1_write, fallible)], [*map(_format_1_write, sure)], reservation)


def _format_1_write(stored: list[Any]) -> BasketWrite:
    kind, name, *given = stored
    if kind == "Entitled":
        return Entitled(tuple(name), tuple(given[0]))
    if kind == "Tally":
        units, limit, item_id = _padded(given, 0, None, "")
        tally = read_tally_name(name[2])
        return Tally(name[1], tally._replace(item_id=item_id or tally.item_id), units, limit)
    reserved, available, floor, on_hand, opens = _padded(given, 0, 0, None, 0, False)
    guards = [InRange("available")] * (floor is not None) + [InRange("on_hand")] * (on_hand < 0)
    change = change_of(on_hand=on_hand, reserved=reserved, available=available)
    return Move((name[0], name[1]), change, tuple(guards), opens)


def _padded(given: list[Any], *defaults: Any) -> list[Any]:
    """Format 1 could leave trailing defaults out of a list."""
    return [*given, *defaults[len(given) :]][: len(defaults)]
