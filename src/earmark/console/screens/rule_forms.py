"""The settings of an item, and of an item at one location. Only those that were edited are sent."""

from typing import Any

from starlette.responses import Response

from earmark.console.forms import Done, Form, Mistake, ask, some
from earmark.console.links import url
from earmark.console.screens.item import find_item
from earmark.console.screens.stock_forms import find_level
from earmark.console.visits import Routes, Visit
from earmark.console.words import number
from earmark_service.api import commands
from earmark_service.api.rules import KitPart

routes = Routes()


@routes.form("stock/settings")
def level_settings(visit: Visit) -> Response:
    level = find_level(visit)

    def save(form: Form) -> Done:
        typed = {
            "low_stock_at": form.optional_number("low_stock_at"),
            "safety_stock": form.optional_number("safety_stock") or 0,
            "backorder_limit": form.optional_number("backorder_limit") or 0,
        }
        return _save_edits(form, level, typed, location=level.location)

    return ask(visit, "level_settings.html", save, url("item", id=level.item_id), level=level)


@routes.form("item/settings")
def item_settings(visit: Visit) -> Response:
    item = find_item(visit)

    def save(form: Form) -> Done:
        typed: dict[str, Any] = {
            "barcode": form.optional_name("barcode"),
            "on_sale": form.is_ticked("on_sale"),
            "limit_per_customer": form.optional_number("limit_per_customer"),
            "limit_group": form.optional_name("limit_group"),
            "requires": form.optional_name("requires"),
            "decimals": form.optional_number("decimals"),
        }
        if typed["limit_per_customer"] == 0:
            raise Mistake("limit_per_customer", "Enter a number above 0, or leave it empty for no limit.")
        if (typed["decimals"] or 0) > (item.decimals or 0):
            form.ask("decimals", "Allow more decimal places for this item. That cannot be undone.")
        return _save_edits(form, item, typed, otherwise="barcode")

    return ask(visit, "item_settings.html", save, url("item", id=item.item_id), item=item)


@routes.form("item/parts")
def parts(visit: Visit) -> Response:
    """Without `id` in the address, it makes a new kit."""
    kit = find_item(visit) if visit.get("id") else None
    now = kit.parts if kit and kit.parts else []

    def save(form: Form) -> Done:
        item_id = kit.item_id if kit else form.name("item")
        typed = [KitPart(part_id, units) for part_id, _, _, units in form.lines()]
        added = list(form.new_lines({part.item_id for part in typed}))
        typed += [KitPart(line.item_id, line.quantity) for line in added]
        before = next(visit.client.items([item_id]), None)
        if not kit and before and before.parts and before.parts != typed:
            raise Mistake("item", "Another kit has this SKU.")
        rules: dict[str, Any] = {"parts": typed}
        form.is_edited("parts", _recipe(before.parts or []) if before else "", _recipe(some(typed)))
        form.send(commands.Configure(item_id=item_id, **rules), otherwise="" if kit else "item")
        return Done(f"Saved the parts of {item_id}.", url("item", id=item_id))

    home = url("item", id=kit.item_id) if kit else url("items")
    return ask(visit, "parts.html", save, home, kit=kit, parts=now, recipe=_recipe(now))


def _save_edits(form: Form, now: Any, typed: dict[str, Any], otherwise: str = "", **place: str) -> Done:
    edits = {rule: value for rule, value in typed.items() if form.is_edited(rule, getattr(now, rule), value)}
    if not edits:
        return Done("Nothing was changed.")
    beside = next(iter(edits)) if len(edits) == 1 else otherwise if otherwise in edits else ""
    form.send(commands.Configure(item_id=now.item_id, **place, **edits), otherwise=beside)
    return Done(f"Saved the settings of {now.item_id}.")


def _recipe(parts: list[KitPart]) -> str:
    return ", ".join(f"{number(part.quantity)} of {part.item_id}" for part in parts)
