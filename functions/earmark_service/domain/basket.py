"""Making a reservation's allocations match what was ordered.

Units stay where they are as far as the order allows. The rest are routed, and then each allocation
reserves what it lacks or gives back what it has to spare.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from earmark_service.api.fields import DEFAULT_LOCATION, MAX_BASKET_LINES
from earmark_service.api.numbers import Number
from earmark_service.api.problems import NotForSale, ProblemLine, TooLarge
from earmark_service.domain.draft import Draft
from earmark_service.domain.fractions import require_decimals
from earmark_service.domain.offers import Offer, Reach, look_up
from earmark_service.domain.placement import Placement
from earmark_service.domain.reservations import Allocation, OrderLine, Spot
from earmark_service.domain.state import State


def hold_basket(
    draft: Draft, state: State, lines: Sequence[OrderLine], *, afresh: bool = False, pool: str | None = None
) -> None:
    """Reserve all that is outstanding of these lines. `afresh` routes even the units that are reserved.

    `pool` is one that a recorded order draws on.
    """
    placement = Placement(draft, lines)
    placement.place_what_needs_no_routing(afresh=afresh)
    were_placed = bool(draft.allocations)

    fractions = [(line.item_id, line.quantity) for line in lines if type(line.quantity) is not int]
    reservation, is_promised = draft.reservation, draft.levels.is_promised
    reach = Reach(pool or reservation.pool, state.now, reservation.arriving_by, is_promised)
    may_guess = not (fractions or reach.pool or is_promised)
    offer = _look_up(draft, state, placement.unplaced, reach, may_guess=may_guess)
    require_decimals(state, fractions, "quantity", offer.rules)
    if not is_promised:
        _require_on_sale(draft, offer, placement.unplaced)
    placement.route_the_rest(offer)
    draft.settle(offer)

    summed = _summed(lines, draft, offer)
    if not reservation.lines or Counter(summed) != Counter(reservation.lines):  # their order is no change
        reservation.lines = summed
    if were_placed or len(offer.locations) > 1 or offer.has_special_items:  # or they are in order already
        draft.allocations = _in_order(draft, summed)
    if offer.recipes or len(draft.allocations) > MAX_BASKET_LINES:
        _require_few_levels(draft)


def _look_up(
    draft: Draft, state: State, to_route: Collection[str], reach: Reach, *, may_guess: bool
) -> Offer:
    allocations = draft.allocations.values()
    pinned = [(a.item_id, a.location) for a in allocations if a.location and a.outstanding > a.reserved]
    wanted = {*to_route, *(item_id for item_id, _ in pinned)}
    recipes = {
        each.item_id: tuple(replace(part, returned=0) for part in each.parts)
        for each in draft.before.allocations
        if each.location and each.item_id in wanted
    }
    sources = draft.reservation.sources or (DEFAULT_LOCATION,)
    return look_up(state, sources, to_route, pinned, recipes, reach, may_guess=may_guess)


def _require_on_sale(draft: Draft, offer: Offer, to_route: dict[str, Number]) -> None:
    if not (off_sale := {item_id for item_id, rules in offer.rules.items() if not rules.on_sale}):
        return
    more = defaultdict(int, to_route)
    for each in draft.allocations.values():
        more[each.item_id] += each.outstanding - each.reserved
    taken = [i for i in more if more[i] > 0]
    taken += [part.item_id for item_id in taken for part in offer.recipes.get(item_id, ())]
    if lines := [ProblemLine(item_id) for item_id in dict.fromkeys(taken) if item_id in off_sale]:
        raise NotForSale("these items are no longer on sale", lines)


def _summed(lines: Sequence[OrderLine], draft: Draft, offer: Offer) -> list[OrderLine]:
    """One line for each item and location, except that routed lengths stay apart."""
    if len({line.item_id for line in lines}) == len(lines):
        return list(lines)
    order: dict[Spot, list[Number]] = defaultdict(list)
    for line in lines:
        order[line.item_id, line.location].append(line.quantity)
    earlier = Counter((line.item_id, line.location) for line in draft.before.lines)
    summed = []
    for (item_id, location), quantities in order.items():
        is_cut = offer.is_cut_to_length(item_id) or earlier[item_id, None] > 1
        if location is not None or not (is_cut or any(type(each) is not int for each in quantities)):
            quantities = [sum(quantities)]
        summed += [OrderLine(item_id, location, each) for each in quantities]
    return summed


def _in_order(draft: Draft, lines: Sequence[OrderLine]) -> dict[Spot, Allocation]:
    """The allocations that are not empty: the older ones as they were listed, then the rest as ordered."""
    ranks = {(line.item_id, line.location): rank for rank, line in enumerate(lines)}
    ranks |= {each.spot: -1 for each in draft.before.allocations}
    spots = [spot for spot, each in draft.allocations.items() if each.quantity]
    spots.sort(key=lambda spot: ranks[spot] if spot in ranks else ranks.get((spot[0], None), len(lines)))
    return {spot: draft.allocations[spot] for spot in spots}


def _require_few_levels(draft: Draft) -> None:
    levels = {place for each in draft.allocations.values() for place, _ in each.stock(1)}
    if len(levels) > MAX_BASKET_LINES:
        raise TooLarge(f"the basket would hold {len(levels):,} levels; the limit is {MAX_BASKET_LINES:,}")
