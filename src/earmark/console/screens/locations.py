"""Locations, and the groups that orders are routed to."""

from starlette.responses import Response

from earmark.console.forms import Done, Form, Mistake, ask
from earmark.console.links import url
from earmark.console.visits import Routes, Visit
from earmark_service.api import commands
from earmark_service.api.answers import Locations
from earmark_service.api.queries import EVERYWHERE

routes = Routes()

_SPARE_CHOICES = 3


@routes.page("locations")
def locations(visit: Visit) -> Response:
    known = visit.client.locations()
    memberships = {
        at: [name for name, group in known.groups.items() if at in group] for at in known.locations
    }
    return visit.show("locations.html", memberships=memberships, groups=known.groups)


@routes.form("group")
def group(visit: Visit) -> Response:
    """Without `id` in the address, it makes a new group."""
    known, name = visit.client.locations(), visit.get("id")
    members = known.groups.get(name or "", [])
    options = sorted({*known.locations, *members})
    ranks = range(min(len(options), len(members) + _SPARE_CHOICES))

    def save(form: Form) -> Done:
        named = name or location_name(form, "name")
        typed = (form.optional_name(f"choice:{rank}") for rank in range(len(options)))
        if not (chosen := list(dict.fromkeys(filter(None, typed)))):
            raise Mistake("choice:0", "Choose at least one location.")
        if not name and known.groups.get(named, chosen) != chosen:
            raise Mistake("name", "Another group has this name.")
        form.is_edited("members", ", ".join(known.groups.get(named, [])), ", ".join(chosen))
        form.send(commands.GroupLocations(name=named, locations=chosen), otherwise="" if name else "name")
        return Done(f"Saved the group {named}.")

    return ask(
        visit, "group.html", save, url("locations"), name=name, members=members, options=options, ranks=ranks
    )


@routes.form("group/remove")
def remove_group(visit: Visit) -> Response:
    name = visit.need("id")
    members = visit.client.locations().groups.get(name, [])

    def save(form: Form) -> Done:
        form.is_edited("members", ", ".join(members), "")
        form.send(commands.GroupLocations(name=name, locations=[]))
        return Done(f"Removed the group {name}.")

    return ask(visit, "remove_group.html", save, url("locations"), name=name, members=members)


def chosen_location(form: Form, field: str, known: Locations) -> str:
    name = location_name(form, field)
    if name in known.groups:
        raise Mistake(field, f"{name} is a group. Choose one of its locations.")
    ask_if_new(form, [name], known)
    return name


def ask_if_new(form: Form, names: list[str], known: Locations) -> None:
    """A command makes any location that it names, a misspelt one too. A shop's first are no surprise."""
    if known.locations and (new := ", ".join(name for name in names if name not in known.locations)):
        form.ask(f"locations:{new}", f"Yes, add a new location: {new}")


def location_name(form: Form, field: str) -> str:
    if (name := form.name(field)) == EVERYWHERE:
        raise Mistake(field, "Choose another name.")
    return name
