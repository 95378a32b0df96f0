"""What happens each minute: queue the holds that are due soon, and bring cooled levels back to one row."""

from math import ceil

from earmark_service.api.batching import batches
from earmark_service.api.commands import Expire, ResumeDelivery
from earmark_service.api.fields import SECOND
from earmark_service.engine import merging
from earmark_service.runtime.jobs import Job, send_jobs
from earmark_service.store import delivery_rows, level_rows, locks
from earmark_service.store.bookmarks import Bookmark, delete_bookmark, read_bookmark, write_bookmark
from earmark_service.store.dynamo import Cancelled, Dynamo
from earmark_service.store.locks import DUE_SHARDS, LockableRow
from earmark_service.store.schema import CART
from earmark_service.store.share_writes import Merge
from earmark_service.store.wire import Image, from_image

_TO_THE_NEXT_SWEEP = 60 * SECOND
_LOOK_AHEAD = 100 * SECOND  # the next sweep may be late
_SPARE_JOB_LATE_SECONDS = 5
_TIME_TO_STOP_SECONDS = 15  # for one more page, the bookmark, and the sweep's other work
_BATCH_TO_POSTPONE = 50
_LOST_AFTER = 900 * SECOND  # a job that has not run by then may never, so it is queued again


def queue_due_holds(db: Dynamo) -> None:
    """A sweep that runs out of time leaves a bookmark, and the next starts there."""
    bookmark = read_bookmark(db)
    first, start = bookmark or Bookmark()
    # Resuming inside a shard, it comes round to that shard again for the part before the bookmark.
    shards = [(first + turn) % DUE_SHARDS for turn in range(DUE_SHARDS + bool(start))]
    for shard in shards:
        while True:
            if db.invocation.seconds_left() < _TIME_TO_STOP_SECONDS:
                write_bookmark(db, Bookmark(shard, start))
                return
            if (start := _queue_page(db, shard, start)) is None:
                break
    if bookmark:
        delete_bookmark(db)


def merge_cool_levels(db: Dynamo) -> None:
    for place in level_rows.spread_places(db):
        if db.invocation.seconds_left() < _TIME_TO_STOP_SECONDS / 3:
            return
        db.invocation.made_progress()
        levels = level_rows.read_levels(db, [place]).values()
        merging.merge(db, [each for each in levels if merging.has_cooled(each, db.invocation.now())], Merge())


def _queue_page(db: Dynamo, shard: int, start: Image | None) -> Image | None:
    invocation = db.invocation
    invocation.made_progress()
    # Another container's clock may have written the bookmark, and a query cannot start outside its range.
    until = max(invocation.now() + _LOOK_AHEAD, int(start["dueAt"]["N"]) if start else 0)
    page = locks.due_page(db, shard, until, start)
    for batch in batches([from_image(image, LockableRow) for image in page.rows], _BATCH_TO_POSTPONE):
        now = invocation.now()
        send_jobs(invocation, [_job(row, now) for row in batch])
        _postpone(db, [row for row in batch if (row.due_at or 0) <= now], now + _LOOK_AHEAD + _LOST_AFTER)
    return page.last_key


def _postpone(db: Dynamo, overdue: list[LockableRow], until: int) -> None:
    """Otherwise each sweep would queue them again while the jobs are stalled. A changed one is left."""
    while overdue:
        try:
            db.write([locks.postpone(db.name(CART), row, until) for row in overdue])
            return
        except Cancelled as cancelled:
            rest = [row for row, why in zip(overdue, cancelled.reasons, strict=False) if why.code == "None"]
            overdue = rest if len(rest) < len(overdue) else []


def _job(row: LockableRow, now: int) -> Job:
    """It comes a second late, so that a container with a slow clock still finds the hold due.

    If the next sweep should queue the hold too, this job is a spare. It comes later, or the two would race.
    """
    due_at, is_delivery = row.due_at or 0, delivery_rows.is_delivery(row.id)
    command = ResumeDelivery(id=delivery_rows.delivery_id(row.id)) if is_delivery else Expire(id=row.id)
    late_by = _SPARE_JOB_LATE_SECONDS if due_at - now > _TO_THE_NEXT_SWEEP else 1
    return Job(command, f"{row.id}@{due_at}", max(ceil((due_at - now) / SECOND) + late_by, 0))


def due_time(key: str) -> int | None:
    """When the hold was due, from the key of its `expire` job."""
    time = key.rpartition("@")[2]
    return int(time) if time.isascii() and time.isdigit() else None
