"""What kind of thing an item is: a kit, untracked, or sold in fractions."""

from decimal import Decimal

from tests.simulation.model.records import Item, Part


def terms_of(draft, item_id):
    """The item's rules, as a sale sees them."""
    return draft["definition", item_id] or draft["item", item_id] or Item()


def is_cut(draft, item):
    return bool(terms_of(draft, item).decimals)


def is_untracked(draft, item_id):
    return not (draft["definition", item_id] or Item()).tracked


def recipe_of(draft, item_id, lines):
    """A reservation that has these `lines` keeps the recipe that it first had, even if that was none."""
    for (item, location), line in lines.items():
        if item == item_id and location:
            return tuple(part._replace(returned=0) for part in line.parts)
    parts = (draft["definition", item_id] or Item()).parts
    return tuple(Part(part, quantity, not is_untracked(draft, part)) for part, quantity in parts)


def stocked(item_id, parts):
    """By item, what one of these takes from the levels at its location."""
    return {part.item: part.quantity for part in parts if part.tracked} if parts else {item_id: 1}


def check_places(draft, lines, *fields):
    for line in lines:
        for number in (line.get(field) for field in fields):
            is_fraction = isinstance(number, Decimal)
            if (
                is_fraction
                and round(number, (draft["item", line["itemId"]] or Item()).decimals or 0) != number
            ):
                draft.refuse("invalid_request")


def redefine(draft, item_id, old, new):
    """Refuse what an item cannot be, and record what it now is."""
    if (new.decimals or 0) < (old.decimals or 0):
        draft.refuse("invalid_request")
    if new.parts and (new.decimals or not new.tracked or draft["kits", item_id]):
        draft.refuse("invalid_request")
    for location in () if new.has_stock else old.locations:
        draft.fault("not_empty", item_id, location)
    if new.parts != old.parts:
        _replace_recipe(draft, item_id, dict(old.parts), new.parts)
    if not (old.has_stock and new.has_stock):
        draft["definition", item_id] = None if new.has_stock else new


def _replace_recipe(draft, kit, old, parts):
    new = dict(parts)
    if len(new) < len(parts) or kit in new or any((draft["item", part] or Item()).parts for part in new):
        draft.refuse("invalid_request")
    for part in new:
        if draft["item", part] is None:
            draft.fault("unknown_item", part)
    check_places(draft, [{"itemId": part, "quantity": n} for part, n in parts], "quantity")
    for part in old.keys() ^ new.keys():
        draft["kits", part] = (draft["kits", part] or frozenset()) ^ {kit}
