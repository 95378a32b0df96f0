"""A product page is told no less than its levels had at their lowest, and no more than at their highest.

While none of those levels changes, that is one figure.
"""

from itertools import pairwise
from typing import NamedTuple

from tests.simulation.checker.books import require
from tests.simulation.checker.matching import clock_range
from tests.simulation.checker.past import each_reading
from tests.simulation.model.availability import availability
from tests.simulation.model.records import Choices, Draft


class _Bounds(NamedTuple):
    least: dict
    most: dict
    reads: dict


class _Extreme(NamedTuple):
    """Stands in for a level. It offers the least or the most of what some states of it offer."""

    pick: object
    levels: list

    @property
    def due_times(self):
        return {time for level in self.levels for time in level.due_times}

    def most_for(self, supply):
        return self.pick(level.most_for(supply) for level in self.levels)


def check_availability(checker, past):
    for query, answer, *interval in checker.pages:
        for item, told in zip(query["itemId"], answer["items"], strict=True):
            allowed = list(_each_bounds(checker, past, item, query, interval))
            fits = any(_is_within(told, bounds) for bounds in allowed)
            require(
                fits, "a product page was told a figure that never was", query, interval, told, allowed[0][:2]
            )
            checker.reached["availability read"] += 1


def _each_bounds(checker, past, item, query, interval):
    def versions(key):
        return [None] if key[0] == "level" else past.readable(key, *interval)

    def told_at(end, fixed):
        def look_up(key):
            if key[0] == "level":
                return _extremes(checker.books.levels[key[1]].since(*interval))[end]
            return fixed.get(key, versions(key)[0])

        draft = Draft(look_up, Choices(clock_range(*interval, checker.skew_seconds)[1 - end], 0))
        return availability(draft, item, query), draft.reads

    def bounds(fixed):
        (least, _), (most, reads) = told_at(0, fixed), told_at(1, fixed)
        return _Bounds(least, most, reads)

    return each_reading(bounds, versions)


def _extremes(states):
    """The level at its lowest and at its highest. A spread one may seem not to have made its latest sales."""
    levels = [each for each in states if each]
    if not levels:
        return None, None
    sold = sum(max(old.available - new.available, 0) for old, new in pairwise(levels) if new.spread)
    least = _Extreme(min, [n.on_paper._replace(error=n.on_paper.error - n.unseen) for n in levels])
    most = _Extreme(max, [n.on_paper._replace(error=n.on_paper.error + sold) for n in levels])
    return None if None in states else least, most


def _is_within(told, bounds):
    least, found, most = (
        {None: each["available"]} | {at["location"]: at["available"] for at in each["locations"]}
        for each in (bounds.least, told, bounds.most)
    )
    if None in (found[None], most[None]):
        return told == bounds.most
    if bounds.least == bounds.most:
        return told == bounds.most
    in_time = [each["available"] + each["later"] for each in (bounds.least, told, bounds.most)]
    if in_time != sorted(in_time) or bool(told["later"]) != bool(told["nextAt"]):
        return False
    return least.keys() <= found.keys() <= most.keys() and all(
        least.get(location, 0) <= units <= most[location] for location, units in found.items()
    )
