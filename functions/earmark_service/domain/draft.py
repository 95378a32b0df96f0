"""A reservation being edited, which keeps account of what the edits do to levels and to its customer."""

from msgspec.structs import replace

from earmark_service.api.fields import DEFAULT_LOCATION, SECOND, Place
from earmark_service.api.numbers import Number
from earmark_service.api.problems import CustomerRequired, ProblemLine
from earmark_service.domain.customers import CustomerAccount, move_tallied
from earmark_service.domain.guards import require_known
from earmark_service.domain.level_edits import LevelEdits
from earmark_service.domain.levels import NO_RULES, OPEN_TO_ALL, Terms
from earmark_service.domain.offers import Offer
from earmark_service.domain.plan import Plan
from earmark_service.domain.reservations import Allocation, OrderLine, Reservation, Spot, added
from earmark_service.domain.state import State


class Draft:
    def __init__(self, before: Reservation, state: State, at: int | None = None) -> None:
        """`at` is when its units physically moved, if the command says."""
        self.before, self.reservation = before, replace(before)
        self.allocations = {each.spot: replace(each) for each in before.allocations}
        self.levels = LevelEdits(self.reservation, state, at)
        self.is_signing_in = False
        self._state = state
        self._customer = CustomerAccount(before.customer_id or "", state)
        self._terms: dict[Place, Terms] = {}

    def hold_for(self, seconds: int | None) -> None:
        self.reservation.status = "held"
        self.reservation.expires_at = self._state.now + (seconds or self._state.default_hold_seconds) * SECOND

    def settle(self, offer: Offer) -> None:
        """Make each allocation reserve just what it has outstanding."""
        anonymous: list[ProblemLine] = []
        for allocation in self.allocations.values():
            units = allocation.outstanding - allocation.reserved
            if units < 0:
                self.give_back(allocation, -units)
            elif units:
                self._take(allocation, units, offer, anonymous)
        require_known(self._terms, offer.levels, self._state)
        if anonymous and not (self.is_signing_in or self.levels.is_promised):
            raise CustomerRequired("these items can be reserved only with a `customerId`", anonymous)

    def sign_in(self, customer_id: str) -> None:
        """All that a guest has reserved or kept becomes the customer's, as if taken now."""
        self.reservation.customer_id = customer_id
        self._customer = CustomerAccount(customer_id, self._state)
        kept = [(each, *pair) for each in self.allocations.values() for pair in each.kept() if pair[1] > 0]
        terms = self._terms_of(kept)
        for allocation, item_id, units in kept:
            if item_id in terms:
                self._customer.take(allocation, item_id, units, terms[item_id])

    def give_back(self, allocation: Allocation, units: Number) -> None:
        allocation.reserved -= units
        for place, amount in allocation.stock(units):
            self.levels.give_back(allocation, place, amount)
        self._untally(allocation, units)

    def ship(self, allocation: Allocation, units: Number, source: str | None) -> None:
        allocation.fulfilled += units
        if source is None or allocation.location in (None, source):
            self._send_out(allocation, units)
            return
        allocation.reserved -= units
        allocation.shipped_elsewhere = added(allocation.shipped_elsewhere, source, units)
        for place, amount in allocation.stock(units):
            self.levels.give_back(allocation, place, amount)
        for place, amount in allocation.stock(units, source):
            self.levels.move(place, -amount)

    def transfer(self, allocation: Allocation, units: Number, location: str) -> None:
        self._send_out(allocation, units)
        moved = self._relocate(allocation, units, location)
        moved.reserved += units
        for place, amount in moved.stock(units):
            self.levels.bring_in(place, amount)

    def restock(self, allocation: Allocation, units: Number, location: str, pool: str | None) -> None:
        for place, amount in allocation.stock(units, location):
            self.levels.move(place, amount, pool)

    def take_return(self, allocation: Allocation, units: Number, source: str | None) -> None:
        """`source` is where the units were shipped from."""
        allocation.returned += units
        if source and source != allocation.location:
            allocation.returned_elsewhere = added(allocation.returned_elsewhere, source, units)
        self._untally(allocation, units)

    def take_return_of_part(self, allocation: Allocation, item_id: str, units: Number) -> None:
        allocation.parts = tuple(
            replace(part, returned=part.returned + units) if part.item_id == item_id else part
            for part in allocation.parts
        )
        self._customer.give_back(allocation, item_id, units)

    def reship(self, allocation: Allocation, units: Number, source: str | None, location: str | None) -> None:
        """Units that were shipped from `source` are to ship again. The customer has them all along."""
        allocation.fulfilled -= units
        if source and source != allocation.location:
            allocation.shipped_elsewhere = added(allocation.shipped_elsewhere, source, -units)
        if location and location != allocation.location:
            allocation = self._relocate(allocation, units, location)
        allocation.reshipped += units
        allocation.reserved += units
        for place, amount in allocation.stock(units):
            self.levels.take(allocation, place, amount)

    def plan(self) -> Plan:
        after = self.reservation
        self.levels.decide_waiting()
        after.allocations = [each for each in self.allocations.values() if each.quantity]
        if after.status != "held":
            after.expires_at = None
        if after == self.before:
            return Plan(after.answer())
        after.version, after.updated_at = after.version + 1, max(self._state.now, after.updated_at)
        writes = [*self.levels.writes(self.before, self._terms), *self._customer.writes()]
        return Plan(after.answer(), writes, after)

    def _take(
        self, allocation: Allocation, units: Number, offer: Offer, anonymous: list[ProblemLine]
    ) -> None:
        """Adds to `anonymous` the items that need a customer, if there is none."""
        allocation.reserved += units
        for place, amount in allocation.stock(units):
            self.levels.take(allocation, place, amount)
            level = offer.levels.get(place)
            self._terms[place] = level.rules.terms if level else OPEN_TO_ALL
        if not allocation.parts and offer.rules.get(allocation.item_id) is NO_RULES:
            return
        for item_id, amount in allocation.with_parts(units):
            terms = offer.rules.get(item_id, NO_RULES).terms
            if terms == OPEN_TO_ALL:
                continue
            if self.reservation.customer_id is not None:
                self._customer.take(allocation, item_id, amount, terms, checked=not self.levels.is_promised)
            elif terms.limit is not None or terms.requires is not None:
                anonymous.append(ProblemLine(item_id, allocation.location))

    def _terms_of(self, kept: list[tuple[Allocation, str, Number]]) -> dict[str, Terms]:
        """By item. Any that bind the customer come from a level if they can, so that the write checks them.

        The other levels are left alone, since a crowd of guests may be signing in.
        """
        items = self._state.items({item_id: None for _, item_id, _ in kept})
        terms = {item_id: item.rules.terms for item_id, item in items.items()}
        binding = {i for i in terms if terms[i] != OPEN_TO_ALL} - {item_id for item_id, _ in self._terms}
        places = {place: None for each, *_ in kept for place, _ in each.stock(1) if place[0] in binding}
        self._terms |= {place: level.rules.terms for place, level in self._state.levels(places).items()}
        return terms | {item_id: each for (item_id, _), each in self._terms.items()}

    def _send_out(self, allocation: Allocation, units: Number) -> None:
        allocation.reserved -= units
        left = dict(allocation.stock(allocation.reserved))
        for place, amount in allocation.stock(units):
            self.levels.send_out(allocation, place, amount, left[place])

    def _untally(self, allocation: Allocation, units: Number) -> None:
        for item_id, amount in allocation.with_parts(units) if allocation.tallied else ():
            self._customer.give_back(allocation, item_id, amount)

    def _relocate(self, allocation: Allocation, units: Number, location: str) -> Allocation:
        """Make another location supply some outstanding units. Gives the allocation there."""
        item_id, reservation = allocation.item_id, self.reservation
        parts = tuple(replace(part, returned=0) for part in allocation.parts)
        target = self.allocations.setdefault((item_id, location), Allocation(item_id, location, parts=parts))
        allocation.quantity -= units
        target.quantity += units
        move_tallied(allocation, target, units)
        if (repinned := self._ordered_at(allocation.spot) - allocation.quantity) > 0:
            self._set_ordered(allocation.spot, allocation.quantity)
            is_routed = location == DEFAULT_LOCATION and not reservation.sources
            self._order_more((item_id, None if is_routed else location), repinned)
        return target

    def _order_more(self, spot: Spot, units: Number) -> None:
        """The units join the line that is there. A routed length gets a line of its own."""
        item_id, location = spot
        if location is None and (item := self._state.items([item_id]).get(item_id)) and item.rules.decimals:
            self.reservation.lines = [*self.reservation.lines, OrderLine(*spot, units)]
        else:
            self._set_ordered(spot, self._ordered_at(spot) + units)

    def _set_ordered(self, spot: Spot, units: Number) -> None:
        others = [line for line in self.reservation.lines if (line.item_id, line.location) != spot]
        self.reservation.lines = [*others, OrderLine(*spot, units)] if units else others

    def _ordered_at(self, spot: Spot) -> Number:
        return sum(line.quantity for line in self.reservation.lines if (line.item_id, line.location) == spot)
