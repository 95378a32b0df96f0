"""Each level's queue on paper: a tuple of its waiting lines, the oldest first."""

from bisect import bisect_left
from math import ceil
from typing import NamedTuple


class Entry(NamedTuple):
    taken_at: int
    order: str
    item: str
    """The line's item, which may be a kit."""


class Wait(NamedTuple):
    """What one line is waiting for on one level."""

    entry: Entry
    units: int


def replace(draft, place, old, new):
    """Either may be `None`."""
    queue, level = draft["queue", place] or (), draft["level", place]
    if old:
        index = bisect_left(queue, old)
        queue = queue[:index] + queue[index + 1 :]
        draft.queue_changes[place, old.entry] -= old.units
    if new:
        index = bisect_left(queue, new)
        queue = (*queue[:index], new, *queue[index:])
        draft.queue_changes[place, new.entry] += new.units
    draft["queue", place] = queue
    draft["level", place] = level._replace(queued=level.queued + units_of(new) - units_of(old))


def turn(draft, place, wait):
    """How many of these units the shelf covers, after every ready unit and every unit ahead of them."""
    queue = draft.before("queue", place)
    ahead = sum(each.units for each in queue[: bisect_left(queue, wait)])
    return max(min(draft.before("level", place).for_the_queue - ahead, wait.units), 0)


def waiting(item, line):
    """A kit waits while any of its parts does."""
    if not line.parts:
        return units_of(line.waits.get(item))
    return max(ceil(units_of(line.waits.get(part.item)) / part.quantity) for part in line.parts)


def units_of(wait):
    return wait.units if wait else 0
