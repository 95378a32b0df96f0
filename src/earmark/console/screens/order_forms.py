"""What can be done to an order. Each form sends the version that it showed, if its command takes one."""

from collections.abc import Callable
from typing import Any

from starlette.responses import Response

from earmark.console.forms import Done, Form, Mistake, ask, some
from earmark.console.links import url
from earmark.console.screens.orders import offers
from earmark.console.visits import Routes, Visit
from earmark.console.words import moment, order_badge, order_name
from earmark_service.api import commands
from earmark_service.api.answers import Reservation
from earmark_service.api.commands import FulfillLine, Line, PartLine, ReturnLine

routes = Routes()

_HOLDS = {"3600": "An hour", "86400": "A day", "604800": "A week", "2592000": "30 days"}


@routes.form("order/pay")
def pay(visit: Visit) -> Response:
    def save(form: Form, order: Reservation) -> str:
        form.send(commands.Confirm(id=order.id, expected_version=form.version))
        return "is marked as paid"

    return _ask(visit, "pay.html", save)


@routes.form("order/release")
def release(visit: Visit) -> Response:
    def save(form: Form, order: Reservation) -> str:
        form.send(commands.Release(id=order.id, expected_version=form.version))
        return "is released, and its stock is back on sale"

    return _ask(visit, "release.html", save)


@routes.form("order/hold")
def hold(visit: Visit) -> Response:
    def save(form: Form, order: Reservation) -> str:
        seconds = int(form.number("seconds"))
        held = form.send(commands.Change(id=order.id, expected_version=form.version, hold_seconds=seconds))
        return f"is held until {moment(held.expires_at)}" if held.expires_at else "is already paid"

    return _ask(visit, "hold.html", save, holds=_HOLDS)


@routes.form("order/ship")
def ship(visit: Visit) -> Response:
    def save(form: Form, order: Reservation) -> str:
        source = form.optional_name("ship_from")
        lines = [
            FulfillLine(
                item_id, location=at, quantity=units, ship_from=source if at not in (None, source) else None
            )
            for item_id, at, _, units in form.lines()
        ]
        after = form.send(commands.Fulfill(id=order.id, expected_version=form.version, lines=some(lines)))
        return "is shipped" if after.status == "fulfilled" else "is shipped in part"

    return _ask(visit, "ship.html", save, locations=visit.client.locations().locations)


@routes.form("order/cancel")
def cancel(visit: Visit) -> Response:
    def save(form: Form, order: Reservation) -> str:
        lines = [PartLine(item_id, location=at, quantity=units) for item_id, at, _, units in form.lines()]
        chosen = None if form.is_ticked("whole") else some(lines)
        after = form.send(commands.Cancel(id=order.id, expected_version=form.version, lines=chosen))
        return "is cancelled" if after.status == "cancelled" else "is cancelled in part"

    return _ask(visit, "cancel.html", save)


@routes.form("order/return")
def take_return(visit: Visit) -> Response:
    def save(form: Form, order: Reservation) -> str:
        fate, reship = form.name("fate"), form.is_ticked("reship")
        pool = form.name("pool") if fate == "aside" else None
        to = None if fate == "gone" else form.optional_name("restock_at")
        lines = [
            ReturnLine(item_id, location=at, kit=kit, quantity=units, pool=pool, restock_at=to)
            for item_id, at, kit, units in form.lines()
        ]
        if reship and any(line.kit for line in lines):
            raise Mistake("reship", "Only whole kits can be sent again.")
        terms: dict[str, Any] = {"restock": fate != "gone", "reship": reship}
        form.send(commands.Return(id=order.id, expected_version=form.version, lines=some(lines), **terms))
        return "has its return, and is to ship again" if reship else "has its return"

    return _ask(visit, "return.html", save, locations=visit.client.locations().locations)


@routes.form("order/edit")
def edit(visit: Visit) -> Response:
    def save(form: Form, order: Reservation) -> str:
        lines = [Line(item_id, at, quantity=units) for item_id, at, _, units in form.lines()]
        source = form.optional_name("location")
        # Added to its line, it would also order that line's cancelled units again.
        listed = {line.item_id for line in lines if source in (None, line.location)}
        lines += [Line(line.item_id, source, quantity=line.quantity) for line in form.new_lines(listed)]
        names: dict[str, Any] = {name: form.optional_name(name) for name in ("reference", "customer_id")}
        form.send(commands.Change(id=order.id, expected_version=form.version, lines=some(lines), **names))
        return "is changed"

    return _ask(visit, "edit_order.html", save, locations=visit.client.locations().locations)


@routes.form("order/move")
def move(visit: Visit) -> Response:
    def save(form: Form, order: Reservation) -> str:
        source, to = form.name("source"), form.name("to")
        if source == to:
            raise Mistake("to", "Choose a different location.")
        form.send(commands.Transfer(source=source, to=to, reservation_id=order.id), otherwise="source")
        return f"is moved from {source} to {to}"

    return _ask(visit, "move_order.html", save, locations=visit.client.locations().locations)


def _ask(visit: Visit, template: str, save: Callable[[Form, Reservation], str], **data: Any) -> Response:
    """`save` says what has become of the order."""
    order = visit.client.reservation(visit.need("id"))

    def saved(form: Form) -> Done:
        return Done(f"Order {order_name(order)} {save(form, order)}.")

    if visit.request.url.path.rpartition("/")[2] not in offers(order):
        data["too_late"] = f"This cannot be done, since the order is now marked “{order_badge(order).text}”."
    return ask(visit, template, saved, url("order", id=order.id), order=order, **data)
