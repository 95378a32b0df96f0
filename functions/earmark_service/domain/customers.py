"""What an edit of a reservation asks of its customer: entitlements, and room under their limits.

A customer has a tally for each item that has a limit or a group. A group has no count of its own: it is
the sum of the tallies of the items that are in it now, so an item brings its tally when it joins.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from earmark_service.api.numbers import Number
from earmark_service.api.problems import ProblemLine
from earmark_service.domain.guards import over_limits, require_within_limits
from earmark_service.domain.levels import Terms
from earmark_service.domain.plan import Entitled, GroupSale, Tally, Write
from earmark_service.domain.reservations import Allocation, TallyId
from earmark_service.domain.state import State


class CustomerAccount:
    def __init__(self, customer_id: str, state: State) -> None:
        self._customer_id, self._state = customer_id, state
        self._units: dict[TallyId, Number] = defaultdict(int)
        self._taken: dict[TallyId, Terms] = {}
        self._required: dict[str, list[str]] = defaultdict(list)

    def take(
        self, allocation: Allocation, item_id: str, units: Number, terms: Terms, *, checked: bool = True
    ) -> None:
        if checked and terms.requires is not None:
            self._required[terms.requires].append(item_id)
        if terms.limit is not None or terms.group is not None:
            tally = TallyId(item_id, terms.limited_since)
            _note(allocation, tally, units)
            self._units[tally] += units
            self._taken[tally] = terms if checked else terms._replace(limit=None)

    def give_back(self, allocation: Allocation, item_id: str, units: Number) -> None:
        for tally, freed in _strike_off(allocation, item_id, units):
            self._units[tally] -= freed

    def writes(self) -> Iterator[Write]:
        for name, item_ids in self._required.items():
            yield Entitled(("entitlement", self._customer_id, name), tuple(dict.fromkeys(item_ids)))
        groups: dict[str, dict[TallyId, Number | None]] = defaultdict(dict)
        tallies = []
        for tally, units in self._units.items():
            terms = self._taken.get(tally)
            if terms and terms.group:
                groups[terms.group][tally] = terms.limit
            # An item that is taken is checked even if as many are given back: its limit may have fallen.
            limit = terms.limit if terms and not terms.group else None
            if units or limit is not None:
                tallies.append(Tally(self._customer_id, tally, units, limit))
        yield from tallies
        over: list[ProblemLine] = []
        yield from [self._group_sale(group, limits, over) for group, limits in groups.items()]
        if over:  # the refusal ends the decision, so it must name the items outside groups too
            require_within_limits(over + over_limits(tallies, self._state))

    def _group_sale(
        self, group: str, limits: Mapping[TallyId, Number | None], over: list[ProblemLine]
    ) -> GroupSale:
        """Adds a line to `over` if the lowest limit among the items taken has no room for them."""
        limited = [(limit, tally.item_id) for tally, limit in limits.items() if limit is not None]
        if not limited:
            return GroupSale(self._customer_id, group, tuple(limits))
        revision, held = self._state.group_tallies(self._customer_id, group, limits)
        others = [tally for tally, units in held.items() if units and tally not in limits]
        counted = [*limits, *self._still_in(group, others)]
        limit, item_id = min(limited)
        room = limit - sum(held.get(tally, 0) for tally in counted)
        if (wanted := sum(self._units.get(tally, 0) for tally in counted)) > room:
            over.append(ProblemLine(item_id, requested=wanted, available=room))
        return GroupSale(self._customer_id, group, tuple(limits), revision)

    def _still_in(self, group: str, tallies: list[TallyId]) -> list[TallyId]:
        items = self._state.items([tally.item_id for tally in tallies if not tally.group])
        current = {
            TallyId(item_id, item.rules.limited_since)
            for item_id, item in items.items()
            if item.rules.limit_group == group
        }
        # Format 1 tallied a group as a whole. Those units count until they are given back.
        return [tally for tally in tallies if tally.group or tally in current]


def move_tallied(source: Allocation, target: Allocation, units: Number) -> None:
    """Units that change allocation take with them what they added to the customer's tallies."""
    for item_id, amount in source.with_parts(units):
        for tally, moved in reversed(_strike_off(source, item_id, amount)):
            _note(target, tally, moved)


def _note(allocation: Allocation, tally: TallyId, units: Number) -> None:
    tallied = dict(allocation.tallied)
    tallied[tally] = tallied.pop(tally, 0) + units
    allocation.tallied = tuple(tallied.items())


def _strike_off(allocation: Allocation, item_id: str, units: Number) -> list[tuple[TallyId, Number]]:
    """Take units off what an allocation has tallied, the newest first. Gives what came off each tally."""
    tallied, struck = dict(allocation.tallied), []
    for tally in reversed(tallied):
        if (tally.group or tally.item_id == item_id) and (freed := min(units, tallied[tally])):
            tallied[tally] -= freed
            struck.append((tally, freed))
            units -= freed
    allocation.tallied = tuple(each for each in tallied.items() if each[1])
    return struck
