"""Counting, adjusting and setting aside one item at one location; and starting or ceasing to stock it."""

from starlette.responses import Response

from earmark.console.forms import Done, Form, Mistake, ask
from earmark.console.links import url
from earmark.console.screens.locations import chosen_location
from earmark.console.visits import Routes, Visit
from earmark.console.words import number
from earmark_service.api import commands, queries
from earmark_service.api.answers import Level
from earmark_service.api.problems import CountMismatch

routes = Routes()


@routes.form("stock/count")
def count(visit: Visit) -> Response:
    level = find_level(visit)

    def save(form: Form) -> Done:
        place = level.item_id, level.location
        units = form.number("units", *place)
        line = commands.CountLine(*place, on_hand=units, expected_on_hand=form.seen("on_hand"))
        form.send(commands.Count(lines=[line]))
        return Done(f"Counted {number(units)} of {_name(level)}.")

    return ask(visit, "count.html", save, url("item", id=level.item_id), level=level)


@routes.form("stock/adjust")
def adjust(visit: Visit) -> Response:
    level = find_level(visit)

    def save(form: Form) -> Done:
        place = level.item_id, level.location
        units, adds = form.quantity("units", *place), form.name("direction") == "add"
        line = commands.AdjustLine(*place, delta=units if adds else -units, pool=form.optional_name("pool"))
        [result] = form.send(commands.Adjust(lines=[line])).lines
        did = f"{'Added' if adds else 'Took out'} {number(units)} of {_name(level)}"
        return Done(f"{did}, which makes {number(result.on_hand)} on hand.")

    return ask(visit, "adjust.html", save, url("item", id=level.item_id), level=level)


@routes.form("stock/set-aside")
def set_aside(visit: Visit) -> Response:
    """With `pool` in the address, it puts that pool's units back on sale."""
    level, source = find_level(visit), visit.get("pool")

    def save(form: Form) -> Done:
        place = level.item_id, level.location
        units, to = form.quantity("units", *place), None if source else form.name("pool")
        form.send(
            commands.Pool(lines=[commands.PoolLine(*place, quantity=units, from_pool=source, to_pool=to)])
        )
        what = f"{number(units)} of {_name(level)}"
        return Done(f"Put {what} back on the shelf." if source else f"Set {what} aside as {to}.")

    return ask(visit, "set_aside.html", save, url("item", id=level.item_id), level=level, source=source)


@routes.form("stock/add")
def add(visit: Visit) -> Response:
    known = visit.client.locations()

    def save(form: Form) -> Done:
        item_id, units = form.name("item"), form.number("units", form.name("item"))
        location = chosen_location(form, "location", known)
        alike = [each.item_id for each in visit.read(queries.GetItems, prefix=item_id, limit=5).items]
        if alike and item_id not in alike and alike[0].casefold() == item_id.casefold():
            form.ask(f"item:{item_id}", f"Yes, {item_id} is a different item from {alike[0]}")
        line = commands.CountLine(item_id, location, on_hand=units, expected_on_hand=0)
        try:
            form.send(commands.Count(lines=[line]), otherwise="item")
        except CountMismatch:
            form.errors.clear()
            raise Mistake(
                "item", f"{location} already has some of this. Count it from the stock list."
            ) from None
        return Done(f"Counted in {number(units)} of {item_id} at {location}.", url("item", id=item_id))

    return ask(visit, "add_stock.html", save, url("stock"), locations=known.locations)


@routes.form("stock/remove")
def remove(visit: Visit) -> Response:
    item_id, location = visit.need("id"), visit.need("location")

    def save(form: Form) -> Done:
        form.send(commands.Remove(lines=[commands.LevelLine(item_id, location)]))
        return Done(f"{item_id} is no longer stocked at {location}.", url("item", id=item_id))

    return ask(visit, "remove_stock.html", save, url("item", id=item_id), item_id=item_id, location=location)


def find_level(visit: Visit) -> Level:
    return visit.client.level(visit.need("id"), visit.need("location"))


def _name(level: Level) -> str:
    return f"{level.item_id} at {level.location}"
