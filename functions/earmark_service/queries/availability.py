"""What a buyer could reserve, worked out by the code that reserves."""

from bisect import bisect_right
from collections import defaultdict
from datetime import datetime

from msgspec.structs import replace

from earmark_service.api import queries
from earmark_service.api.answers import Availability, AvailableAt, ItemAvailability
from earmark_service.api.fields import DEFAULT_LOCATION, Place, to_time
from earmark_service.api.numbers import Number
from earmark_service.domain.levels import NO_RULES
from earmark_service.domain.offers import Freed, Offer, Reach, look_up
from earmark_service.domain.routing import most_of
from earmark_service.engine.memory import Memory
from earmark_service.engine.reading import Reading
from earmark_service.engine.retries import Depth
from earmark_service.queries.items import distinct_items
from earmark_service.store import reservation_rows
from earmark_service.store.dynamo import Dynamo


def get_availability(db: Dynamo, query: queries.GetAvailability) -> Availability:
    item_ids = distinct_items(query.item_id)
    row = reservation_rows.read_row(db, query.reservation_id) if query.reservation_id else None
    own = row.reservation if row else None
    allocations = own.allocations if own else []
    held: dict[Place, Number] = defaultdict(int)
    kept: dict[str, Number] = defaultdict(int)
    for allocation in allocations:
        kept[allocation.item_id] += allocation.reserved
        for place, units in allocation.stock(allocation.reserved):
            held[place] += units

    memory = Memory(db.invocation.runtime)
    reading = Reading(db, Depth.SHARES, memory.definitions)
    sources = query.sources or (own and own.sources) or (DEFAULT_LOCATION,)
    recipes = {each.item_id: each.parts for each in allocations if each.parts and each.item_id in item_ids}
    reach = Reach(query.pool or (own.pool if own else None), reading.now)
    offer = look_up(reading, sources, item_ids, (), recipes, reach)
    memory.learn(reading)
    return Availability([_of_item(item_id, offer, held, kept.get(item_id, 0)) for item_id in item_ids])


def _of_item(item_id: str, offer: Offer, held: dict[Place, Number], kept: Number) -> ItemAvailability:
    """`kept` is how many the reservation holds. Of an item that is off sale, it can have only those."""
    with_parts = [item_id, *(part.item_id for part in offer.recipes.get(item_id, ()))]
    if not all(offer.rules.get(each, NO_RULES).on_sale for each in with_parts):
        return ItemAvailability(item_id, kept, 0, None, [])
    stocked = [each for each, _ in offer.stocked_items(item_id)]
    if offer.is_untracked(item_id) or not stocked:
        return ItemAvailability(item_id, None, 0, None, [])
    most, at_each = most_of(item_id, offer, offer.stock(stocked, Freed(held)))
    locations = [
        AvailableAt(location, units)
        for location, units in zip(offer.locations, at_each, strict=True)
        if all((each, location) in offer.levels for each in stocked)
    ]
    return ItemAvailability(
        item_id, most, *_by_waiting(item_id, stocked, offer, Freed(held), most), locations
    )


def _by_waiting(
    item_id: str, stocked: list[str], offer: Offer, held: Freed, at_once: Number
) -> tuple[Number, datetime | None]:
    """How many more a buyer could get by waiting, and when the first of those is due."""

    def more_by(time: int) -> Number:
        patient = replace(offer, reach=offer.reach._replace(arriving_by=time))
        return most_of(item_id, patient, patient.stock(stocked, held))[0] - at_once

    levels = [level for each in stocked for at in offer.locations if (level := offer.levels.get((each, at)))]
    times = sorted({due.expected_at for level in levels for due in level.expected.deliveries.values()})
    if not times or not (later := more_by(times[-1])):
        return 0, None
    return later, to_time(times[bisect_right(times, False, key=lambda time: more_by(time) > 0)])
