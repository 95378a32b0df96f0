"""Serving a level's queue: marking its waiting lines ready, oldest first, as far as the shelf goes."""

from earmark_service.api.commands import MarkReady, ServeQueue
from earmark_service.api.fields import SECOND, Place
from earmark_service.api.problems import NotFound
from earmark_service.domain.reservations import QueueEntry
from earmark_service.engine import marks
from earmark_service.engine.execute import Writer, execute
from earmark_service.engine.request import Request
from earmark_service.engine.retries import Unfinished
from earmark_service.runtime.jobs import Job, send_jobs
from earmark_service.store import level_rows, queue_rows
from earmark_service.store.dynamo import Dynamo

_AT_ONCE = 50
_TURN = 2 * SECOND  # up to nine other jobs of the batch are waiting, within the function's 30 s


def serve_queue(db: Dynamo, command: ServeQueue) -> None:
    """It ends only when no waiting line is covered, or a new job has the rest.

    The stream consumer sends another whenever a line comes to be covered, so none is left waiting.
    """
    invocation, place = db.invocation, (command.item_id, command.location)
    until = invocation.now() + _TURN
    while _has_covered_lines(db, place):
        served = 0
        for row in queue_rows.front(db, place, _AT_ONCE):
            if served and invocation.now() > until:
                send_jobs(invocation, [Job(command, invocation.new_id())])
                return
            if not _serve(db, row.queue_entry):
                break
            served += 1
            invocation.made_progress()
        if not served:  # a commit has reached only some of its rows. If it lasts, the audit says why
            invocation.back_off()


def _has_covered_lines(db: Dynamo, place: Place) -> bool:
    """A command in steps joins the queue only as it ends, so that is finished first."""
    while level := level_rows.read_rows(db, [place]).get(place):
        try:
            marks.require_finished(db, [level.row.mark], "")
        except Unfinished as unfinished:
            Writer(db).finish_other(unfinished)
        else:
            # The mark's command may have ended only since the row was read. Its records then bring a new job.
            return level.for_the_queue > 0
    return False


def _serve(db: Dynamo, first: QueueEntry) -> bool:
    """Whether the entry has left the queue, so that the next is now the first."""
    transaction_id = db.invocation.new_id()
    try:
        execute(db, Request(MarkReady(id=first.reservation_id), transaction_id, transaction_id), first)
    except NotFound:  # its `reserve` has not reached the reservation's row yet
        return False
    return not queue_rows.is_queued(db, first)
