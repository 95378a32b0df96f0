"""A level's queue: the lines that have waiting units there, in the order that they were taken."""

from earmark_service.api.numbers import Number
from earmark_service.domain.levels import Level
from earmark_service.domain.plan import Queued
from earmark_service.domain.reservations import QueueEntry, Reservation
from earmark_service.domain.state import State


def covered(entry: QueueEntry, units: Number, level: Level, state: State) -> Number:
    """How many of an entry's units the shelf has left, after the ready units and all those ahead of it."""
    if level.free >= 0:
        return units
    if level.spare <= 0:
        return 0
    return max(min(level.spare - state.queued_ahead(entry, level.spare, level.spare - units), units), 0)


def queue_changes(before: Reservation, after: Reservation) -> list[tuple[Queued, Number]]:
    """Each write to a queue that an edit needs, and how many units it adds there."""
    old, new = before.queue_entries(), after.queue_entries()
    return [
        (Queued(entry, new.get(entry, 0), is_new=entry not in old), change)
        for entry in old | new
        if (change := new.get(entry, 0) - old.get(entry, 0))
    ]
