"""Moving stock between locations: at once, or as a delivery that takes time."""

from starlette.responses import Response

from earmark.console import stories
from earmark.console.forms import Done, Form, Mistake, ask, some
from earmark.console.links import url
from earmark.console.screens.locations import chosen_location
from earmark.console.visits import Routes, Visit
from earmark.console.words import counted
from earmark_service.api import commands, queries

routes = Routes()

_OPEN_DELIVERIES_SEARCHED = 200


@routes.page("transfers")
def transfers(visit: Visit) -> Response:
    due = visit.read(queries.ListDeliveries, status="open", limit=_OPEN_DELIVERIES_SEARCHED)
    page = visit.read_page(queries.ListTransactions, type=commands.Transfer.type)
    return visit.show(
        "transfers.html",
        in_transit=[each for each in due.deliveries if each.source],
        may_be_more=bool(due.cursor),
        page=page,
        stories=[stories.of_event(event) for event in page.transactions if event.effects],
    )


@routes.form("transfer/new")
def transfer(visit: Visit) -> Response:
    known = visit.client.locations()

    def save(form: Form) -> Done:
        source, lines = form.name("source"), some(list(form.new_lines()))
        if (to := chosen_location(form, "to", known)) == source:
            raise Mistake("to", "Choose a different location.")
        what = f"{counted(sum(line.quantity for line in lines), 'unit')} from {source} to {to}"
        if form.text("when") != "later":
            form.send(commands.Transfer(source=source, to=to, lines=lines))
            return Done(f"Moved {what}.")
        id, due = form.id("id"), form.end_of_day("due")
        form.send(
            commands.ExpectDelivery(id=id, source=source, to=to, lines=lines, expected_at=due), otherwise="id"
        )
        return Done(f"Sent {what}.", url("delivery", id=id))

    return ask(visit, "transfer.html", save, url("transfers"), locations=known.locations)
