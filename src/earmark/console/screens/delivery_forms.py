"""Expecting a delivery, changing it, receiving it and closing it."""

from starlette.responses import Response

from earmark.console.forms import Done, Form, ask, some
from earmark.console.links import url
from earmark.console.screens.locations import chosen_location
from earmark.console.visits import Routes, Visit
from earmark.console.words import counted, day
from earmark_service.api import commands
from earmark_service.api.commands import ItemLine, ReceiptLine

routes = Routes()


@routes.form("delivery/new")
def expect(visit: Visit) -> Response:
    known = visit.client.locations()

    def save(form: Form) -> Done:
        command = commands.ExpectDelivery(
            id=form.id("id"),
            reference=form.optional_name("reference"),
            expected_at=form.end_of_day("due"),
            lines=some(list(form.new_lines())),
            to=chosen_location(form, "to", known),
        )
        _ask_about_new_items(visit, form, command.lines)
        form.send(command, otherwise="id")
        notice = f"Delivery {command.id} is expected {day(command.expected_at)}."
        return Done(notice, url("delivery", id=command.id))

    return ask(visit, "expect.html", save, url("deliveries"), locations=known.locations)


@routes.form("delivery/edit")
def revise(visit: Visit) -> Response:
    delivery = visit.client.delivery(visit.need("id"))

    def save(form: Form) -> Done:
        added = list(form.new_lines())
        lines = [ItemLine(item_id, quantity=units) for item_id, _, _, units in form.lines()] + added
        _ask_about_new_items(visit, form, added)
        command = commands.ReviseDelivery(
            id=delivery.id,
            expected_version=form.version,
            # The form shows only a day, so an untouched one must not replace the hour.
            expected_at=None if form.is_untouched("due") else form.end_of_day("due"),
            lines=None if delivery.source else some(lines),
        )
        form.send(command)
        return Done(f"Delivery {delivery.id} is changed.")

    due = delivery.expected_at.astimezone().date()
    return ask(visit, "revise.html", save, url("delivery", id=delivery.id), delivery=delivery, due=due)


@routes.form("delivery/receive")
def receive(visit: Visit) -> Response:
    delivery = visit.client.delivery(visit.need("id"))

    def save(form: Form) -> Done:
        arrived = [(item_id, units) for item_id, _, _, units in form.lines()]
        arrived += [(line.item_id, line.quantity) for line in form.new_lines()]
        pool, close = form.optional_name("pool"), form.is_ticked("close")
        lines = some([ReceiptLine(item_id, quantity=units, pool=pool) for item_id, units in arrived])
        after = form.send(
            commands.ReceiveDelivery(id=delivery.id, expected_version=form.version, lines=lines, close=close)
        )
        rest = "The rest is still expected." if after.status == "open" else "The delivery is closed."
        return Done(f"Received {counted(sum(units for _, units in arrived), 'unit')} at {after.to}. {rest}")

    return ask(visit, "receive.html", save, url("delivery", id=delivery.id), delivery=delivery)


@routes.form("delivery/close")
def close(visit: Visit) -> Response:
    delivery = visit.client.delivery(visit.need("id"))

    def save(form: Form) -> Done:
        restock = delivery.source is not None and form.name("fate") == "back"
        form.send(commands.CloseDelivery(id=delivery.id, expected_version=form.version, restock=restock))
        return Done(f"Delivery {delivery.id} is closed.")

    return ask(visit, "close.html", save, url("delivery", id=delivery.id), delivery=delivery)


def _ask_about_new_items(visit: Visit, form: Form, lines: list[ItemLine]) -> None:
    """A delivery creates any item that it names, a misspelt one too."""
    named = {line.item_id for line in lines}
    if new := ", ".join(sorted(named - {item.item_id for item in visit.client.items(named)})):
        form.ask(f"items:{new}", f"Yes, add as new to the shop: {new}")
