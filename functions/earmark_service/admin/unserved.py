"""Finding lines that are left waiting though the shelf covers them, as when a job or a record is lost."""

from collections.abc import Collection, Iterator

from earmark_service.admin.levels import pin_levels
from earmark_service.admin.reader import Reader
from earmark_service.admin.report import Drift
from earmark_service.api.commands import ServeQueue
from earmark_service.api.fields import Place
from earmark_service.runtime.jobs import Job, send_jobs
from earmark_service.store import queue_rows
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.queue_rows import QueueRow
from earmark_service.store.schema import QUEUE


def unserved_drifts(reader: Reader, places: Collection[Place], wait_seconds: float) -> Iterator[Drift]:
    """A queue is unserved if the shelf covers its first line throughout the wait. One that moves is not."""
    stuck = {} if reader.has_unreadable(QUEUE) else _covered(reader, places)
    for _ in reader.pauses(wait_seconds, lambda: bool(stuck)):
        latest = _covered(reader, stuck)
        for place in [place for place in stuck if latest.get(place) != stuck[place]]:
            del stuck[place]
    for place, first in stuck.items():
        reservation_id = first.queue_entry.reservation_id
        detail = f"reservation {reservation_id} is first in the queue and still waits, though units are there"
        yield Drift("unserved", detail, *place, reservation_id=reservation_id)


def serve_again(db: Dynamo, drift: Drift) -> bool:
    item_id, location = drift.place
    send_jobs(db.invocation, [Job(ServeQueue(item_id=item_id, location=location), db.invocation.new_id())])
    return True


def _covered(reader: Reader, places: Collection[Place]) -> dict[Place, QueueRow]:
    """The first line of each queue that the shelf has units for."""
    firsts: dict[Place, QueueRow] = {}
    for place, pin in pin_levels(reader, places).items():
        reader.db.invocation.made_progress()
        if pin and pin.for_the_queue and (front := queue_rows.front(reader.db, place, 1)):
            firsts[place] = front[0]
    return firsts
