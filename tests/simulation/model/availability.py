"""What a product page is told."""

from collections import Counter

from tests.simulation.model import items
from tests.simulation.model.baskets import want_of
from tests.simulation.model.levels import Supply
from tests.simulation.model.locations import spelt_out
from tests.simulation.model.records import to_text
from tests.simulation.model.routing import Freed, most_of, on_offer


def availability(draft, item, query):
    order = draft["order", query["reservationId"]] if "reservationId" in query else None
    lines, held = order.lines if order else {}, Counter()
    for (each, location), line in lines.items():
        held.update({(i, location): n * line.reserved for i, n in items.stocked(each, line.parts).items()})
    parts = items.recipe_of(draft, item, {spot: line for spot, line in lines.items() if line.parts})
    want = want_of(draft, item, 1, parts)
    answer = {"itemId": item, "available": None, "later": 0, "nextAt": None, "locations": []}
    if not all(items.terms_of(draft, each).on_sale for each in (item, *(part.item for part in parts))):
        return answer | {"available": sum(line.reserved for spot, line in lines.items() if spot[0] == item)}
    if not want.needs or (not parts and items.is_untracked(draft, item)):
        return answer
    locations = spelt_out(draft, query.get("sources") or (order and order.sources))
    pool = query.get("pool") or (order and order.pool)
    freed = Freed(held, Counter())

    def most_by(time):
        return most_of(
            want, on_offer(draft, want.needs, locations, freed, Supply(pool, draft.now, time)), locations
        )

    most, at_each = most_by(None)
    levels = filter(None, (draft["level", (each, location)] for each in want.needs for location in locations))
    more = {time: most_by(time)[0] - most for level in levels for time in level.due_times}
    if any(more.values()):
        answer |= {"later": max(more.values()), "nextAt": to_text(min(time for time in more if more[time]))}
    stocked = [
        {"location": location, "available": units}
        for location, units in zip(locations, at_each, strict=True)
        if all(draft["level", (each, location)] for each in want.needs)
    ]
    return answer | {"available": most, "locations": stocked}
