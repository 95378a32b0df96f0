"""From a basket to a reservation's lines: which units stay where they are, and which are routed."""

from collections import Counter, defaultdict

from tests.simulation.model import items
from tests.simulation.model.locations import spelt_out
from tests.simulation.model.queue import units_of, waiting
from tests.simulation.model.records import Line
from tests.simulation.model.routing import Freed, Want, route


def basket_of(draft, job):
    """How often each item, location and quantity is asked for. Only lengths that are routed stay apart."""
    items.check_places(draft, job["lines"], "quantity")
    asked = defaultdict(list)
    for line in job["lines"]:
        is_routed = line.get("location") == "default" and "sources" not in job
        asked[line["itemId"], None if is_routed else line.get("location")].append(line["quantity"])
    return Counter(
        (item, location, quantity)
        for (item, location), each in asked.items()
        for quantity in (each if each[1:] and not location and items.is_cut(draft, item) else [sum(each)])
    )


def want_of(draft, item, quantity, parts):
    if not parts and items.is_cut(draft, item):
        return Want(item, 1, quantity, {item: quantity}, is_loose=False)
    return Want(item, int(quantity), 1, items.stocked(item, parts), is_loose=not parts)


class Placing:
    """It sets each line's `quantity`. Reserving and giving back are left to its caller."""

    def __init__(self, draft, old, new, supply):
        self._draft, self._old, self._new, self._supply = draft, old, new, supply
        self.lines = dict(old.lines)
        self._pinned, self._routed = self._sorted(new.basket)
        self.to_route = Counter({item: sum(each) for item, each in self._routed.items()})

    def place(self, afresh):
        was_pinned, was_routed = self._sorted(self._old.basket)
        self._keep({} if self._new.sources else was_pinned)
        recut = [item for item, each in was_routed.items() if each[1:] and each != self._routed.get(item)]
        self._lift(self._routed if afresh else recut)
        self._add({spot: units for spot, units in self._pinned.items() if spot not in self.lines})
        self._place_untracked()
        if +self.to_route:
            self._add(self._route())

    def _sorted(self, basket):
        """The quantity of each line that is pinned, and the quantities of each item that is routed."""
        pinned, routed = Counter(), {}
        for item, location, quantity in sorted(basket.elements(), key=lambda line: line[2]):
            if location and (item, None) not in self._old.lines:
                pinned[item, location] += quantity
            else:
                routed.setdefault(item, []).append(quantity)
        return pinned, routed

    def _keep(self, leaving):
        """Routed units stay where the item is: first those that have shipped, and last those that wait."""
        wanted, had, kept = self.to_route.copy(), Counter(), self._pinned.copy()
        loose = {
            spot: max(line.quantity - max(self._pinned[spot], leaving.get(spot, 0)), 0)
            for spot, line in self.lines.items()
        }
        for turn in range(3):
            for spot, line in self.lines.items():
                most = line.fulfilled, line.quantity - waiting(spot[0], line), line.quantity
                most = min(self._pinned[spot] + loose[spot], most[turn])
                units = max(min(most - kept[spot], self.to_route[spot[0]]), 0)
                kept[spot] += units
                self.to_route[spot[0]] -= units
        for (item, _), units in loose.items():
            had[item] += units
        for spot, line in self.lines.items():
            if kept[spot] < line.fulfilled:
                fewer, unshipped = line.quantity - kept[spot], line.quantity - line.fulfilled
                self._draft.fault("exceeds_reservation", *spot, requested=fewer, available=unshipped)
            if kept[spot] != line.quantity or (loose[spot] and had[spot[0]] != wanted[spot[0]]):
                self.lines[spot] = line._replace(quantity=kept[spot], cancelled=0)
        self._draft.stop_if_faulty()

    def _lift(self, moving):
        """Routed units that are not reserved are routed again, as are all that are owed of these items."""
        for spot, line in self.lines.items():
            self._unplace(
                spot, min(self._routed_at(spot), line.owed - (spot[0] not in moving) * line.reserved)
            )

    def _routed_at(self, spot):
        return min(self.lines[spot].owed, self.lines[spot].quantity - self._pinned[spot])

    def _unplace(self, spot, units):
        if units > 0:
            self._add({spot: -units})
            self.to_route[spot[0]] += units

    def _place_untracked(self):
        def is_nowhere(item):
            return items.is_untracked(self._draft, item) and not self._recipe(item)

        for (item, location), line in self.lines.items():
            if location and line.owed > line.reserved and is_nowhere(item):
                self._unplace((item, location), line.owed - line.reserved)
        self._add({(item, None): self.to_route.pop(item) for item in +self.to_route if is_nowhere(item)})

    def _route(self):
        draft, locations = self._draft, spelt_out(self._draft, self._new.sources)
        in_use = {location for (_, location), line in self.lines.items() if line.owed}
        if locations[1:]:  # a length that grows must still be one piece
            growing = [spot for spot in self.lines if self.to_route[spot[0]]]
            for spot in [spot for spot in growing if items.is_cut(draft, spot[0])]:
                self._unplace(spot, self._routed_at(spot))
        if self._new.routing == "single":
            staying = {spot[1] for spot in self.lines if self._routed_at(spot) > 0}
            locations = [at for at in locations if at in staying] or locations
        if not locations[1:]:
            return {(item, locations[0]): units for item, units in (+self.to_route).items()}
        wants = [
            want_of(draft, item, n, self._recipe(item)) for item in +self.to_route for n in self._cuts(item)
        ]
        freed = Freed(Counter(), Counter())
        for (item, location), line in self.lines.items():
            for part, units in items.stocked(item, line.parts).items():
                freed.units[part, location] += (amount := units * (line.reserved - line.owed))
                freed.ready[part, location] += max(amount - units_of(line.waits.get(part)), 0)
        chosen = draft.choices.lines and Counter(draft.choices.lines) - Counter(
            {spot: line.quantity for spot, line in self.lines.items()}
        )
        return route(draft, wants, locations, self._new.routing, freed, in_use, chosen, self._supply)

    def _cuts(self, item):
        """What is left to route of an item, with each length apart. The shortest are the last to go."""
        left = self.to_route[item]
        for length in self._routed[item] if items.is_cut(self._draft, item) else [left]:
            if left > 0:
                yield min(length, left)
            left -= length

    def _add(self, quantities):
        for spot, units in quantities.items():
            line = self.lines.get(spot) or Line(parts=self._recipe(spot[0]))
            self.lines[spot] = line._replace(quantity=line.quantity + units)

    def _recipe(self, item):
        return items.recipe_of(self._draft, item, self._old.lines)
