"""Routing on paper. It tries every way to supply a basket, and judges the way that the service chose."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

from tests.simulation.model.levels import Level


class Want(NamedTuple):
    """So many pieces, each of which comes from one location: loose units, kits, or one length."""

    item: str
    pieces: int
    size: object
    """How much of the item one piece is."""
    needs: dict
    """By item, what one piece takes from levels."""
    is_loose: bool

    def most_at(self, stock, location):
        return min((int(stock[i, location] // n) for i, n in self.needs.items()), default=self.pieces)

    def taken_from(self, stock, location, pieces):
        return stock | {(i, location): stock[i, location] - pieces * n for i, n in self.needs.items()}


class Freed(NamedTuple):
    """By level, what a reservation gives back or, if negative, takes; and how much of that was ready."""

    units: Counter
    ready: Counter


def on_offer(draft, items, locations, freed, supply, *, ready=False):
    """What each level can supply, with what the reservation frees. If `ready`, without waiting."""
    stock = {}
    for place in ((item, location) for item in items for location in locations):
        level = draft["level", place] or Level()
        units = max(level.most_for(supply), 0) + freed.units[place]
        if ready and not supply.pool:
            units = min(units, max(level.free + freed.units[place], freed.ready[place]))
        stock[place] = max(units, 0)
    return stock


def route(draft, wants, locations, routing, freed, in_use, chosen, supply):
    """How much of each item each location supplies. `chosen` is the service's way, if it found one."""
    totals = _totals(wants)
    unknown = [item for item in totals if not any(draft["level", (item, at)] for at in locations)]
    for item in unknown:
        draft.fault("unknown_item", item)
    ready, most = (on_offer(draft, totals, locations, freed, supply, ready=each) for each in (True, False))
    if supply.is_recorded:
        most = {place: sum(totals.values()) * bool(draft["level", place]) for place in ready}
        pooled = {place: (draft["level", place] or Level()).pools.get(supply.pool, 0) for place in ready}
        if supply.pool and _best(wants, pooled, locations, routing, in_use):
            ready = most = pooled
    if chosen is None:
        best = _best(wants, ready, locations, routing, in_use) or _best(
            wants, most, locations, routing, in_use
        )
        if not best and not unknown:
            _say_what_is_short(draft, wants, most, locations, routing)
        # A basket that is short is put nowhere, since its customer's limits may refuse it too.
        return (
            best.placed
            if best
            else sum((Counter({(w.item, None): w.pieces * w.size}) for w in wants), Counter())
        )
    mistake = _mistake(wants, chosen, locations, routing)
    if not mistake and draft.choices.is_unraced:
        mistake = _better_way(wants, chosen, ready, most, locations, routing, in_use)
        if supply.is_recorded and routing != "single":
            mistake = mistake or _misplaced_lack(wants, chosen, ready, most, locations)
    if mistake:
        draft.refuse(f"misrouted: {mistake}")
    return chosen


class _Way(NamedTuple):
    locations: tuple
    placed: Counter


def _best(wants, stock, locations, routing, in_use):
    """The way that `routing` prefers, if there is any."""
    totals, loose_last = _totals(wants), sorted(wants, key=lambda want: want.is_loose)
    if any(total > sum(stock[item, at] for at in locations) for item, total in totals.items()):
        return None
    if routing == "single":
        choices = [(location,) for location in locations]
    elif routing == "ranked":
        choices = [tuple(locations)]
    else:
        others = [at for at in locations if at not in in_use]
        added = (more for size in range(len(others) + 1) for more in combinations(others, size))
        choices = (tuple(at for at in locations if at in in_use or at in more) for more in added)
    for choice in choices:
        if all(total <= sum(stock[item, at] for at in choice) for item, total in totals.items()):
            for placed in _ways(loose_last, stock, choice):
                return _Way(choice, placed)
    return None


def _ways(wants, stock, locations):
    if not wants:
        yield Counter()
        return
    for placed, left in _spreads(wants[0], wants[0].pieces, stock, locations):
        yield from (placed + rest for rest in _ways(wants[1:], left, locations))


def _spreads(want, pieces, stock, locations):
    """Each way to place these pieces, the earliest locations first, with the stock that it leaves."""
    if not pieces:
        yield Counter(), stock
    elif locations:
        at = locations[0]
        for here in range(min(pieces, want.most_at(stock, at)), -1, -1):
            for placed, left in _spreads(
                want, pieces - here, want.taken_from(stock, at, here), locations[1:]
            ):
                yield placed + Counter({(want.item, at): here * want.size}), left


def _mistake(wants, chosen, locations, routing):
    """What is wrong with a way, whatever the stock. That is checked when its units are taken."""
    used = {location for _, location in chosen}
    if not used <= set(locations):
        return "it uses a location that is no source"
    if routing == "single" and len(used) > 1:
        return "`single` uses several locations"
    if {item for item, _ in chosen} != {want.item for want in wants}:
        return "it places other items"
    for item in {want.item for want in wants}:
        pieces = [want._replace(needs={item: want.size}) for want in wants if want.item == item]
        room = {(item, at): chosen[item, at] for at in locations}
        if sum(room.values()) != _totals(pieces)[item] or not any(_ways(pieces, room, locations)):
            return f"it does not place {item} in whole pieces"
    return None


def _better_way(wants, chosen, ready, most, locations, routing, in_use):
    used = {location for _, location in chosen}
    best = _best(wants, ready, locations, routing, in_use)
    if best is None:  # some units must wait, and the contract does not say where
        first = routing == "single" and _best(wants, most, locations, routing, in_use)
        return "an earlier location has it all" if first and used != set(first.locations) else None
    if not used <= set(best.locations):
        return f"{best.locations} is the better choice"
    left, wanted_by = ready, Counter(item for want in wants for item in want.needs)
    for (item, location), units in chosen.items():
        want = next(each for each in wants if each.item == item)
        left = (want._replace(needs={item: 1}) if item in want.needs else want).taken_from(
            left, location, units
        )
    if min(left.values(), default=0) < 0:
        return "units wait that need not"
    for want in (want for want in wants if all(wanted_by[item] == 1 for item in want.needs)):
        if any(chosen[want.item, at] != best.placed[want.item, at] for at in locations):
            return f"an earlier source has more {want.item}"
    return None


def _misplaced_lack(wants, chosen, ready, most, locations):
    """What a recorded order lacks waits at the first source that stocks the item."""
    wanted_by = Counter(item for want in wants for item in want.needs)
    for want in (want for want in wants if want.is_loose and wanted_by[want.item] == 1):
        first, *others = (at for at in locations if most[want.item, at])
        lacks = chosen[want.item, first] > ready[want.item, first]
        for here, there in ((chosen[want.item, at], ready[want.item, at]) for at in others):
            if here > there or (lacks and here < there):
                return f"{want.item} waits where it should not"
    return None


def _say_what_is_short(draft, wants, stock, locations, routing):
    """Any of these causes is true. Without a race, the refusal gives the plainest."""
    totals = _totals(wants)
    together = [
        (item, None, total, sum(stock[item, at] for at in locations)) for item, total in totals.items()
    ]
    alone = [
        (want.item, None, want.pieces * want.size, most_of(want, stock, locations)[0])
        for want in wants
        if want.needs and not want.is_loose
    ]
    at_each = [
        _short((item, at, total, stock[item, at]) for item, total in totals.items()) for at in locations
    ]
    causes = [
        _short(together),
        _short(alone),
        *(sorted(at_each, key=len) if routing == "single" else [alone]),
    ]
    for cause in filter(None, causes):
        for item, location, requested, available in cause:
            draft.fault("insufficient_stock", item, location, requested=requested, available=available)
        if draft.choices.is_unraced:
            return


def most_of(want, stock, locations):
    """The most that one line of the item could get: from all the locations, and from each."""
    if want.item not in want.needs:
        kits = [want.most_at(stock, location) for location in locations]
        return sum(kits), kits
    units = [stock[want.item, location] for location in locations]
    return (sum if want.is_loose else max)(units), units


def _short(lines):
    return [line for line in lines if line[2] > line[3]]


def _totals(wants):
    totals = Counter()
    for want in wants:
        totals.update({item: want.pieces * units for item, units in want.needs.items()})
    return totals
