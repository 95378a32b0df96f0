"""Which location is to supply each unit of an order, as the order is made or changed."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from earmark_service.api.fields import Place
from earmark_service.api.numbers import Number
from earmark_service.api.problems import ExceedsReservation, ProblemLine
from earmark_service.domain.draft import Draft
from earmark_service.domain.offers import Freed, Offer
from earmark_service.domain.reservations import Allocation, OrderLine, Spot
from earmark_service.domain.routing import Lines, route


class _Order:
    """Order lines, sorted into those that name a location and those that are routed."""

    def __init__(self, lines: Sequence[OrderLine], untracked: Collection[str]) -> None:
        self.pinned: dict[Spot, Number] = {}
        self.routed: dict[str, list[Number]] = {}
        for line in lines:
            if line.location is None or line.item_id in untracked:
                self.routed.setdefault(line.item_id, []).append(line.quantity)
            else:
                spot = line.item_id, line.location
                self.pinned[spot] = self.pinned.get(spot, 0) + line.quantity


class Placement:
    """Each ordered unit is either in the `quantity` of one of the draft's allocations, or `unplaced`.

    The methods only move units between the two. They reserve nothing.
    """

    def __init__(self, draft: Draft, lines: Sequence[OrderLine]) -> None:
        self._reservation, self._allocations = draft.reservation, draft.allocations
        self._untracked = {item_id for item_id, location in draft.allocations if location is None}
        self._order = _Order(lines, self._untracked)
        self.unplaced = {item_id: sum(quantities) for item_id, quantities in self._order.routed.items()}

    def place_what_needs_no_routing(self, *, afresh: bool) -> None:
        """That is lines that name their location and, unless `afresh`, units that are reserved already."""
        order = self._order
        if self._allocations:
            before = _Order(self._reservation.lines, self._untracked)
            self._keep_in_place(before)
            # Several lines of one item are lengths. If they are cut differently, each is placed again.
            recut = [
                item_id
                for item_id, lengths in before.routed.items()
                if lengths[1:] and sorted(lengths) != sorted(order.routed.get(item_id, ()))
            ]
            self._unplace(order.routed if afresh else recut)
            self.unplaced = {item_id: units for item_id, units in self.unplaced.items() if units}
        for spot, quantity in order.pinned.items():
            self._allocations.setdefault(spot, Allocation(*spot, quantity))

    def route_the_rest(self, offer: Offer) -> None:
        placed = self._take_untracked(offer) if offer.has_special_items else {}
        routing = self._reservation.routing or "fewest"
        in_use = {location for (_, location), each in self._allocations.items() if each.outstanding}
        lines: Lines = list(self.unplaced.items())
        if len(offer.locations) > 1:
            self._unplace([item_id for item_id in self.unplaced if offer.is_cut_to_length(item_id)])
            lines = [(item_id, units) for item_id in self.unplaced for units in self._pieces(item_id, offer)]
        if routing == "single":
            offer = replace(offer, locations=self._where_units_stay(offer) or offer.locations)
        if lines:
            placed.update(route(lines, offer, routing, self._freed(), in_use).items())
        for spot, units in placed.items():
            if spot in self._allocations:
                self._allocations[spot].quantity += units
            else:
                self._allocations[spot] = Allocation(*spot, units, parts=offer.recipes.get(spot[0], ()))

    def _keep_in_place(self, before: _Order) -> None:
        """Each allocation gets its pinned units, and keeps as many routed ones as are still ordered."""
        allocations = self._allocations
        # Without sources, a line that loses its location moves to `default`.
        was_pinned = {} if self._reservation.sources else before.pinned
        pinned = {spot: self._order.pinned.get(spot, 0) for spot in allocations}
        routed_here = {
            spot: max(each.quantity - max(pinned[spot], was_pinned.get(spot, 0)), 0)
            for spot, each in allocations.items()
        }
        growth = defaultdict(int, self.unplaced)
        for (item_id, _), units in routed_here.items():
            growth[item_id] -= units

        quantities = dict(pinned)
        for tier in range(3):  # shipped units cannot move, so they are kept first. Waiting ones are kept last
            for spot, each in allocations.items():
                most = pinned[spot] + routed_here[spot]
                most = min(most, (each.fulfilled, each.quantity - each.reserved + each.ready, most)[tier])
                if (kept := min(most - quantities[spot], self.unplaced.get(each.item_id, 0))) > 0:
                    quantities[spot] += kept
                    self.unplaced[each.item_id] -= kept
        if shipped := [
            ProblemLine(*spot, each.quantity - quantities[spot], each.quantity - each.fulfilled)
            for spot, each in allocations.items()
            if quantities[spot] < each.fulfilled
        ]:
            raise ExceedsReservation("the new basket leaves out units that have been shipped", shipped)
        for spot, each in allocations.items():
            # Only a line that is sent back as it was read keeps what was cancelled.
            if each.quantity != quantities[spot] or (routed_here[spot] and growth[each.item_id]):
                each.quantity, each.cancelled = quantities[spot], 0

    def _unplace(self, item_ids: Collection[str]) -> None:
        """Take back routed units: all that are unshipped of these items, and any that are not reserved."""
        for spot, each in self._allocations.items():
            movable = each.outstanding if each.item_id in item_ids else each.outstanding - each.reserved
            self._take_back(each, min(movable, each.quantity - self._order.pinned.get(spot, 0)))

    def _take_back(self, allocation: Allocation, units: Number) -> None:
        if units > 0:
            allocation.quantity -= units
            self.unplaced[allocation.item_id] = self.unplaced.get(allocation.item_id, 0) + units

    def _take_untracked(self, offer: Offer) -> dict[Spot, Number]:
        """Untracked units go nowhere, even if their lines name a location. Pinned kits get their recipes."""
        for each in self._allocations.values():
            each.parts = each.parts or offer.recipes.get(each.item_id, ())
            if each.location and offer.is_untracked(each.item_id):
                self._take_back(each, each.outstanding - each.reserved)
        untracked = [item_id for item_id in self.unplaced if offer.is_untracked(item_id)]
        return {(item_id, None): self.unplaced.pop(item_id) for item_id in untracked}

    def _pieces(self, item_id: str, offer: Offer) -> list[Number]:
        """An item's unplaced units, as lines to route. Each line of an item with `decimals` is one piece."""
        if not offer.is_cut_to_length(item_id):
            return [self.unplaced[item_id]]
        # What was shipped or cancelled is taken to be whole pieces, and then a part of the shortest.
        ordered = self._order.routed[item_id]
        pieces, gone = [], sum(ordered) - self.unplaced[item_id]
        for length in sorted(ordered, reverse=True):
            if length <= gone:
                gone -= length
            else:
                pieces.append(length)
        return [*pieces[:-1], pieces[-1] - gone]

    def _where_units_stay(self, offer: Offer) -> list[str]:
        """The sources that keep some routed units."""
        staying = {
            each.location
            for spot, each in self._allocations.items()
            if each.outstanding and each.quantity > self._order.pinned.get(spot, 0)
        }
        return [location for location in offer.locations if location in staying]

    def _freed(self) -> Freed:
        """What the placed units give back or take. Waiting units are given back first."""
        freed: dict[Place, Number] = defaultdict(int)
        ready: dict[Place, Number] = defaultdict(int)
        for each in self._allocations.values():
            for place, units in each.stock(each.reserved - each.outstanding):
                freed[place] += units
                ready[place] += units - min(max(units, 0), each.waiting_for(place[0]))
        return Freed(freed, ready)
