"""An order's lines as a command edits them, with what each edit does to levels, queues and tallies."""

from collections import Counter
from math import inf
from operator import attrgetter

from tests.simulation.model import items, queue, rules
from tests.simulation.model.levels import Supply
from tests.simulation.model.queue import Entry, Wait, units_of
from tests.simulation.model.records import Line
from tests.simulation.model.stock import check_supply, is_known, is_shown, move, open_level


class Holding:
    def __init__(self, draft, order_id, order):
        self.order, self.lines, self.taken = order, dict(order.lines), []
        self._draft, self._id = draft, order_id
        self._recorded_from = None
        self._kept_ready = Counter()
        self._sent_waiting, self._old = Counter(), order

    @property
    def supply(self):
        return Supply(self.order.pool, self._draft.now, self.order.arriving_by)

    def _take(self, spot, units):
        """New units are ready as far as the shelf goes. The line's waiting units go to the back."""
        for place, amount in self._stock(spot, units):
            if not is_known(self._draft, place):
                continue
            level = self._draft["level", place].pooled(self.order.pool, -amount)
            level = level.pooled(self._recorded_from, -min(amount, level.pools.get(self._recorded_from, 0)))
            ready = amount if self.order.pool else min(amount, max(level.free, self._kept_ready[place], 0))
            self._kept_ready[place] -= ready
            self._draft["level", place] = level._replace(reserved=level.reserved + amount)
            entry = Entry(self._draft.choices.queued_at, self._id, spot[0])
            self._wait(spot, place, Wait(entry, self._waiting_on(spot, place) + amount - ready))
        self._add(spot, reserved=units)

    def _take_ready(self, spot, units):
        for place, amount in self._stock(spot, units):
            self._reserve(place, amount)
        self._add(spot, reserved=units)

    def _free(self, spot, units):
        """Waiting units are given up first."""
        for place, amount in self._stock(spot, units):
            if is_known(self._draft, place):
                given_up = min(amount, self._waiting_on(spot, place))
                self._stop_waiting(spot, place, given_up)
                self._kept_ready[place] += amount - given_up
                self._reserve(place, -amount)
                self._draft["level", place] = self._draft["level", place].pooled(self.order.pool, amount)
        self._add(spot, reserved=-units)

    def _send_off(self, spot, units, at):
        """Units leave the shelf where they are reserved, the ready ones first."""
        held = dict(self._stock(spot, self.lines[spot].reserved))
        for place, amount in self._stock(spot, units):
            not_ready = max(amount - (held[place] - self._waiting_on(spot, place)), 0)
            if not_ready and at is None:
                self._sent_waiting[spot, place] += not_ready
            self._stop_waiting(spot, place, not_ready)
            self._reserve(place, -amount)
            move(self._draft, place, -amount, at)
        self._add(spot, reserved=-units)

    def _ship(self, spot, units, source, at):
        if source == spot[1]:
            self._send_off(spot, units, at)
        else:
            self._free(spot, units)
            for (item, _), amount in self._stock(spot, units):
                if at is not None or is_known(self._draft, (item, source)):
                    move(self._draft, (item, source), -amount, at)
        self._add(spot, fulfilled=units)
        if spot[1]:
            shipped = Counter(self.lines[spot].shipped_from) + Counter({source: units})
            self._set(spot, shipped_from=dict(shipped))

    def _restock(self, spot, units, location, pool, at):
        for (item, _), amount in self._stock(spot, units):
            move(self._draft, place := (item, location), amount, at, pool)
            self._kept_ready[place] += 0 if pool or is_shown(self._draft, place, at) else amount

    def _check_takes(self):
        check_supply(self._draft, lambda level: level.most_for(self.supply), 0 if self.order.pool else -inf)

    def _check_shipment(self):
        """Units leave only in their turn, from the shelf, and never if they are another order's."""
        for (spot, place), units in self._sent_waiting.items():
            if (early := units - self._turn(spot, place)) > 0:
                old = self._draft.before("level", place)
                leaving = old.on_hand - self._draft["level", place].on_hand
                self._draft.short(place, leaving, min(leaving - early, max(old.shelf, 0)))
        for figure in ("available", "free", "shelf"):
            check_supply(self._draft, attrgetter(figure))

    def _relocate(self, spot, units, location):
        """Units that are owed and not reserved become another line's. Gives that line's spot."""
        line, target = self.lines[spot], (spot[0], location)
        if target == spot or not spot[1]:
            return spot
        staying, moving = rules.split(line.counted, self._contents(spot, units))
        self._set(spot, quantity=line.quantity - units, counted=staying)
        there = self.lines.get(target) or Line(parts=items.recipe_of(self._draft, spot[0], self.lines))
        self.lines[target] = there._replace(quantity=there.quantity + units, counted=there.counted + moving)
        is_cut = items.is_cut(self._draft, spot[0])
        basket = _repinned(self.order, spot, line.quantity - units, location, is_cut)
        self.order = self.order._replace(basket=basket)
        return target

    def _count_in(self, spot, contents):
        for item, amount in contents.items():
            counted = rules.count_in(self._draft, self.order.customer, item, amount)
            self._set(spot, counted=self.lines[spot].counted + counted)
            self.taken.append(item)

    def _count_out(self, spot, contents):
        counted = rules.count_out(self._draft, self.order.customer, self.lines[spot].counted, contents)
        self._set(spot, counted=counted)

    def _give_back(self, spot, units):
        if units:
            self._free(spot, units)
            self._count_out(spot, self._contents(spot, units))

    def _reserve(self, place, units):
        level = open_level(self._draft, place)
        self._draft["level", place] = level._replace(reserved=level.reserved + units)

    def _waiting_on(self, spot, place):
        return units_of(self.lines[spot].waits.get(place[0]))

    def _turn(self, spot, place):
        return queue.turn(self._draft, place, self._old.lines[spot].waits[place[0]])

    def _stop_waiting(self, spot, place, units):
        if units:
            wait = self.lines[spot].waits[place[0]]
            self._wait(spot, place, wait._replace(units=wait.units - units))

    def _wait(self, spot, place, wait):
        waits = dict(self.lines[spot].waits)
        old, new = waits.pop(place[0], None), wait if wait.units else None
        if old != new:
            queue.replace(self._draft, place, old, new)
            self._set(spot, waits=waits | ({place[0]: new} if new else {}))

    def _stock(self, spot, units):
        """What these units of a line come to on levels."""
        needs = items.stocked(spot[0], self.lines[spot].parts) if spot[1] else {}
        return [((item, spot[1]), units * each) for item, each in needs.items()]

    def _contents(self, spot, units):
        """What they come to for a customer: a kit and each of its parts."""
        return {spot[0]: units} | {part.item: units * part.quantity for part in self.lines[spot].parts}

    def _add(self, spot, **units):
        self._set(spot, **{name: getattr(self.lines[spot], name) + n for name, n in units.items()})

    def _set(self, spot, **fields):
        self.lines[spot] = self.lines[spot]._replace(**fields)


def _repinned(order, spot, left, location, is_cut):
    """The basket once a line has only so many `left`. Pinned units that went are pinned where they are."""
    pinned = sum(quantity for *each, quantity in order.basket if tuple(each) == spot)
    if pinned <= left:
        return order.basket
    target = spot[0], None if location == "default" and not order.sources else location
    joined = [line for line in order.basket.elements() if line[:2] == target and (target[1] or not is_cut)]
    there = sum(quantity for *_, quantity in joined)
    others = Counter(line for line in order.basket.elements() if line[:2] != spot and line not in joined)
    return others + Counter(line for line in ((*spot, left), (*target, there + pinned - left)) if line[2])
