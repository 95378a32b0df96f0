"""A level's queue: the lines that have waiting units there, in the order that they were taken."""

from earmark_service.api.numbers import Number
from earmark_service.domain.levels import Level
from earmark_service.domain.plan import Queued
from earmark_service.domain.reservations import QueueEntry, Reservation
from earmark_service.domain.state import State

_MOST_QUEUES_READ = 40  # about 2 s of calls, and their levels and entries fit in one transaction


def covered(entry: QueueEntry, units: Number, level: Level, state: State) -> Number:
    """How many of an entry's units the shelf has left, after the ready units and all those ahead of it."""
    if not _order_matters(level):
        return units if level.free >= 0 else 0
    return max(min(level.spare - state.queued_ahead(entry, level.spare, level.spare - units), units), 0)


def covered_entries(reservation: Reservation, state: State) -> dict[QueueEntry, Number]:
    """The waiting units that can be marked ready.

    Reading a queue takes several calls, so a large basket could not read all of its own in one job. Each that
    is left out has units to hand out, and so has a job of its own on the way.
    """
    entries = reservation.queue_entries()
    levels = state.levels({entry.place: None for entry in entries})
    known = [entry for entry in entries if entry.place in levels]
    to_read = [e for e in known if e != state.first_in_queue and _order_matters(levels[e.place])]
    left_out = set(to_read[_MOST_QUEUES_READ:])
    found = {e: covered(e, entries[e], levels[e.place], state) for e in known if e not in left_out}
    return {entry: units for entry, units in found.items() if units}


def queue_changes(before: Reservation, after: Reservation) -> list[tuple[Queued, Number]]:
    """Each write to a queue that an edit needs, and how many units it adds there."""
    old, new = before.queue_entries(), after.queue_entries()
    return [
        (Queued(entry, new.get(entry, 0), is_new=entry not in old), change)
        for entry in old | new
        if (change := new.get(entry, 0) - old.get(entry, 0))
    ]


def _order_matters(level: Level) -> bool:
    """Whether the shelf covers some of the waiting units, but not all."""
    return level.free < 0 < level.spare
