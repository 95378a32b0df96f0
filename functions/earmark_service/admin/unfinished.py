"""Finishing at once the commands that a crash left in steps. The sweeper would take a minute or two."""

from contextlib import suppress

from earmark_service.admin.reader import Reader
from earmark_service.admin.steps import commands_in_steps, read_steps
from earmark_service.api.problems import Busy
from earmark_service.engine.execute import Writer
from earmark_service.engine.retries import Unfinished
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.wire import UnreadableRow


def finish_commands(db: Dynamo) -> None:
    """One that cannot end, because a row is lost or unreadable, is left for the audit to report."""
    for steps in commands_in_steps(Reader(db), {}):
        with suppress(Busy, UnreadableRow):
            while steps.key and not steps.is_torn:  # a turn may finish only a command that is in its way
                Writer(db).finish_other(Unfinished(steps.key_id))
                steps = read_steps(db, steps.cart_id, steps.key_id)
