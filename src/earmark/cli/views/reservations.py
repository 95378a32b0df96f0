"""Reservations, one by one or in a list."""

from collections.abc import Iterable, Sequence

from earmark.cli.output import cell, print_table, say
from earmark.cli.views.stock import levels_table
from earmark.cli.views.texts import facts_text, part_text, units_text
from earmark_service.api.answers import Reservation, ReservationLine

_UNITS = ("Quantity", "Reserved", "Waiting", "Fulfilled", "Returned")
_RARE = ("Cancelled", "Reshipped", "Shipped from", "Parts of each")


def reservations_table(reservations: Iterable[Reservation]) -> int:
    def row(x: Reservation) -> Sequence[object]:
        units, waiting = sum(line.quantity for line in x.lines), sum(line.waiting for line in x.lines)
        return (
            x.id,
            x.status,
            x.customer_id,
            len(x.lines),
            units,
            waiting,
            x.created_at,
            x.expires_at,
            x.reference,
        )

    headings = ("Id", "Status", "Customer", "Lines", "Units", "Waiting", "Created", "Expires", "Reference")
    return print_table(headings, map(row, reservations), ["Waiting"])


def reservation_with_times(reservation: Reservation) -> None:
    times = {"created": reservation.created_at, "updated": reservation.updated_at}
    show_reservation(reservation, *(f"{name} {cell(time)}" for name, time in times.items() if time))


def show_reservation(reservation: Reservation, *more: str) -> None:
    until = f" until {cell(reservation.expires_at)}" if reservation.status == "held" else ""
    facts = facts_text(
        f"{reservation.status}{until}",
        reservation.reference and f"reference {reservation.reference}",
        reservation.customer_id and f"customer {reservation.customer_id}",
        reservation.sources and f"from {' then '.join(reservation.sources)}",
        reservation.routing not in (None, "fewest") and f"routing {reservation.routing}",
        reservation.pool and f"pool {reservation.pool}",
        reservation.arriving_by and f"arriving by {cell(reservation.arriving_by)}",
        f"version {reservation.version}",
        *more,
    )
    say(f"{reservation.id}: {facts}")
    print_table(("Item", "Location", *_UNITS, *_RARE), map(_row, reservation.lines), ("Waiting", *_RARE))
    if reservation.stock:
        say("")
        levels_table(reservation.stock)


def _row(x: ReservationLine) -> Sequence[object]:
    units = x.quantity, x.reserved, x.waiting, x.fulfilled, x.returned, x.cancelled, x.reshipped
    shipped_from = units_text((x.shipped_from or {}).items())
    return x.item_id, x.location or "-", *units, shipped_from, ", ".join(map(part_text, x.parts or ()))
