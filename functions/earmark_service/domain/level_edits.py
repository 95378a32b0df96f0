"""What the edits of one reservation do to levels and their queues, and which of its new units must wait."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from msgspec import Struct

from earmark_service.api.fields import Place
from earmark_service.api.numbers import Number
from earmark_service.domain.levels import NEW_LEVEL, PLENTY, Figure, Level, Terms
from earmark_service.domain.movements import late_change, require_few_pools
from earmark_service.domain.plan import (
    ENOUGH,
    READY,
    Expecting,
    Guard,
    InPool,
    InRange,
    InTurn,
    Move,
    OnTerms,
    Write,
    change_of,
)
from earmark_service.domain.queue import queue_changes
from earmark_service.domain.reservations import Allocation, QueueEntry, Reservation
from earmark_service.domain.state import State


class _Detail(Struct):
    """What a move has beyond an ordinary sale, shipment or return."""

    pools: dict[str, Number] = {}
    queued: Number = 0
    turns: dict[QueueEntry, Number] = {}
    """The units that stop waiting. Those of one line are checked together, however many lines name them."""
    guards: list[Guard] = []
    for_takes: list[Guard] | None = None
    """What the level must be like for its takes, if those are not simply for units on the shelf."""


class LevelEdits:
    """Units are counted here as they are on levels, so a kit is its parts."""

    def __init__(self, reservation: Reservation, state: State, at: int | None) -> None:
        """`at` is when the units physically moved, if the command says."""
        self._reservation, self._state, self._at = reservation, state, at
        self._reserved: dict[Place, Number] = defaultdict(int)
        self._on_hand: dict[Place, Number] = defaultdict(int)
        self._takes: dict[Place, list[tuple[Allocation, Number]]] = {}
        self._own: dict[Place, Number] = {}
        """Ready units that the reservation gives up. It can take those again, whoever is waiting."""
        self._details: dict[Place, _Detail] = defaultdict(_Detail)
        self._named_pools: set[Place] = set()
        self.is_promised = False
        """No lack of stock refuses its takes."""

    def take(self, allocation: Allocation, place: Place, units: Number) -> None:
        self._reserved[place] += units
        if allocation.waiting:  # they go to the back
            allocation.queued_at = self._state.now
        self._takes.setdefault(place, []).append((allocation, units))
        if self._reservation.pool is not None:
            self._add_to_pool(place, self._reservation.pool, -units)

    def give_back(self, allocation: Allocation, place: Place, units: Number) -> None:
        """Waiting units go first."""
        self._reserved[place] -= units
        waiting = min(allocation.waiting_for(place[0]), units)
        allocation.add_waiting(place[0], -waiting)
        self._own[place] = self._own.get(place, 0) + units - waiting
        if self._reservation.pool is not None:
            self._add_to_pool(place, self._reservation.pool, units)

    def send_out(self, allocation: Allocation, place: Place, units: Number, left: Number) -> None:
        """Reserved units leave the building, the ready ones first. The allocation has `left` afterwards."""
        self._reserved[place] -= units
        self._on_hand[place] -= units
        self._takes.pop(place, None)  # a sale at a till has nothing to wait for
        if (waiting := allocation.waiting_for(place[0]) - left) > 0:
            self.end_wait(allocation, place, waiting)

    def bring_in(self, place: Place, units: Number) -> None:
        """Units arrive that are the reservation's already."""
        self._reserved[place] += units
        self._on_hand[place] += units

    def move(self, place: Place, units: Number, pool: str | None = None) -> None:
        """Unreserved units arrive or leave. Those that come back are the reservation's to take again."""
        self._on_hand[place] += units
        if pool is not None:
            self._named_pools.add(place)
        if units > 0 and (pool := pool or self._reservation.pool):
            self._add_to_pool(place, pool, units)

    def end_wait(self, allocation: Allocation, place: Place, units: Number) -> None:
        if self._at is None:
            entry = allocation.queue_entry(self._reservation.id, place)
            turns = self._details[place].turns
            turns[entry] = turns.get(entry, 0) + units
        allocation.add_waiting(place[0], -units)

    def take_out_of_pool(self, name: str) -> None:
        """Move to the shelf what has been taken so far, as far as the pool goes."""
        for place, level in self._state.likely_levels(self._reserved).items():
            wanted, there = self._reserved[place], level.pools.get(name, 0)
            self._add_to_pool(place, name, -min(wanted, there))
            self._details[place].guards.append(InPool(name, falls_short=there < wanted))

    def decide_waiting(self) -> None:
        """Call this once all the edits are made. It sets what waits on each allocation that took units."""
        if self._at is not None or self._details:  # these depend on more than a condition can check
            self._state.read_ahead({**self._reserved, **self._on_hand, **self._details})
        if self._at is not None:
            self._settle_late_news(self._at)
        levels = self._state.likely_levels(self._takes) if self._takes else {}
        mixed = {*self._details, *self._own, *self._on_hand}
        for place, takes in self._takes.items():
            level = levels.get(place, NEW_LEVEL)
            is_short = level is not PLENTY and self._reserved[place] > min(level.available, level.free)
            if is_short or place in mixed:
                self._details[place].for_takes = self._decide_takes(place, takes, level)

    def writes(self, before: Reservation, terms: Mapping[Place, Terms]) -> Iterator[Write]:
        """`terms` are those that the buyer was checked against. They must hold even where nothing moves."""
        if self.is_promised and self._reservation.customer_id is None:  # no rule bears on such an order
            terms = {}
        queue = queue_changes(before, self._reservation)
        for write, units in queue:
            self._details[write.entry.place].queued += units
        for place in {**self._reserved, **self._on_hand, **self._details, **terms}:
            reserved, on_hand = self._reserved.get(place, 0), self._on_hand.get(place, 0)
            on_terms = terms.get(place)
            if place in self._details:
                move = self._detailed_move(place, on_hand, reserved, on_terms)
                yield from [move] if move.guards or not move.only_checks else []
            elif reserved or on_hand or on_terms is not None:
                yield Move(place, *_ordinary(on_hand, reserved, on_terms), on_hand > 0)
        yield from [write for write, _ in queue]

    def _add_to_pool(self, place: Place, name: str, units: Number) -> None:
        pools = self._details[place].pools
        pools[name] = pools.get(name, 0) + units

    def _settle_late_news(self, at: int) -> None:
        for place, units in self._on_hand.items():
            self._on_hand[place], guards = late_change(place, units, at, self._state)
            self._details[place].guards += guards

    def _decide_takes(
        self, place: Place, takes: list[tuple[Allocation, Number]], level: Level
    ) -> list[Guard]:
        """Make the units wait that the shelf does not cover. Gives the guards that this rests on."""
        pools, own_pool = self._details[place].pools, self._reservation.pool
        to_shelf = self._on_hand.get(place, 0) - sum(pools.values())
        freed = to_shelf - self._reserved[place]
        if own_pool is not None:  # it takes from the shelf only what it returned, if a count showed that
            in_pool: list[Guard] = [InPool(own_pool, for_sale=True)] if pools[own_pool] < 0 else []
            return in_pool + _limits(0, freed)
        own = self._own.get(place, 0) + (0 if self.is_promised else max(to_shelf, 0))
        new = sum(units for _, units in takes) - own
        waiting = max(min(-(level.free + freed), new), 0)
        self._make_wait(place, takes, waiting)
        guards = [] if freed >= 0 or self.is_promised else self._on_sale(level, -freed)
        if new > 0:  # no fewer units may be on the shelf if any is to be ready, and no more if any is to wait
            guards.append(InRange("free", -waiting if waiting < new else None, -waiting if waiting else None))
        return guards

    def _make_wait(self, place: Place, takes: list[tuple[Allocation, Number]], waiting: Number) -> None:
        """Lines that join a queue together are in the order of their items, so the last waits first."""
        for allocation, units in sorted(takes, key=lambda take: take[0].item_id, reverse=True):
            allocation.add_waiting(place[0], min(units, waiting))
            waiting -= min(units, waiting)
            if allocation.waiting:
                allocation.queued_at = self._state.now

    def _on_sale(self, level: Level, units: Number) -> list[Guard]:
        until = self._reservation.arriving_by
        if until and units > level.available and (due := level.expected.due(self._state.now, until)):
            return [InRange("available", -due), Expecting(until, due)]
        return [ENOUGH]

    def _detailed_move(self, place: Place, on_hand: Number, reserved: Number, terms: Terms | None) -> Move:
        detail, level = self._details[place], self._state.likely_levels([place]).get(place, NEW_LEVEL)
        pools = {name: units for name, units in detail.pools.items() if units}
        available = on_hand - reserved - sum(pools.values())
        guards = [*(InTurn(*turn) for turn in detail.turns.items()), *detail.guards]
        if detail.for_takes is not None:
            guards += detail.for_takes
        elif self._at is None:  # otherwise it is a fact
            guards += _limits(on_hand, available)
        if terms is not None:
            guards.append(OnTerms(terms))
        change = change_of(on_hand=on_hand, reserved=reserved, available=available, queued=detail.queued)
        is_physical = on_hand > 0 or (
            self._at is not None and place in self._on_hand and bool(change or pools)
        )
        # In steps, a move that may create its level comes last, so one that can be refused must not.
        opens = is_physical and (level is NEW_LEVEL or not (detail.for_takes or available < 0))
        move = Move(place, change, tuple(guards), opens, pools=pools)
        if place in self._named_pools:
            require_few_pools(move, level)
        return move


def _limits(on_hand: Number, available: Number) -> list[Guard]:
    """Ordinarily, what is taken must be on sale and on the shelf."""
    taking: list[Guard] = [ENOUGH, READY] if available < 0 else []
    return [*taking, InRange("shelf")] if on_hand < 0 else taking


@lru_cache(maxsize=256, typed=True)  # most of a basket's lines are for the same few quantities
def _ordinary(
    on_hand: Number, reserved: Number, terms: Terms | None
) -> tuple[dict[Figure, Number], tuple[Guard, ...]]:
    guards = _limits(on_hand, on_hand - reserved) + ([] if terms is None else [OnTerms(terms)])
    return change_of(on_hand=on_hand, reserved=reserved, available=on_hand - reserved), tuple(guards)
