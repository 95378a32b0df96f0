"""The consumer's one job: store each record with its command's others, and report complete commands.

Every line is safe to repeat and to die on. A command is set done last, so a redelivery does whatever is left.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from earmark_service.api.batching import batches
from earmark_service.api.commands import ServeQueue
from earmark_service.reporting import assembly, overdue, reports
from earmark_service.reporting.assembly import Assembled
from earmark_service.reporting.lists import list_begun, list_commands
from earmark_service.reporting.publish import MAX_ENTRIES, Event, publish
from earmark_service.reporting.records import external
from earmark_service.runtime.jobs import Job, send_jobs
from earmark_service.store import assembly_rows, hot_ledgers
from earmark_service.store.assembly_rows import StepId
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.pieces import LevelChange, StampedRecord
from earmark_service.store.schema import LEDGER
from earmark_service.store.stamps import Stamp
from earmark_service.store.wire import Image, to_image


class Complete(NamedTuple):
    """A command that is ready to be reported."""

    steps: list[Image]
    unstored: Sequence[StampedRecord] = ()
    """Records that `steps` shows, but that are to be stored by the write that sets the command done."""


def consume(db: Dynamo, records: Sequence[StampedRecord]) -> list[Assembled]:
    """Gives the commands that these records completed."""
    by_step: dict[StepId, list[StampedRecord]] = defaultdict(list)
    for record in records:
        by_step[record.stamp.transaction_id, record.stamp.step].append(record)
    stamps = {step: each[0].stamp for step, each in by_step.items()}
    known = assembly_rows.glance(db, [step for step, stamp in stamps.items() if stamp.last])
    listed = {step for step, row in known.items() if assembly_rows.ended_at(row)}
    list_begun(db, [stamp for step, stamp in stamps.items() if stamp.last and step not in listed])

    complete: dict[str, Complete] = {}
    too_late: dict[str, list[StampedRecord]] = defaultdict(list)
    added_last: dict[str, tuple[Stamp, Image | None]] = {}
    for step, of_step in by_step.items():
        stamp = stamps[step]
        if found := _completed_by(of_step, known.get(step)):
            complete[stamp.transaction_id] = found
            continue
        row = assembly_rows.add(db, of_step, watch=overdue.needs_watching(db, stamp))
        if row is None:
            too_late[stamp.transaction_id] += of_step
        added_last[stamp.transaction_id] = stamp, row
        db.invocation.made_progress()
    # One look for each command, after all of its writes. If the last left its step short, more is to come.
    for stamp, row in added_last.values():
        steps = assembly.steps_if_complete(db, stamp, row)
        if not all(map(assembly_rows.is_done, steps)):
            complete[stamp.transaction_id] = Complete(steps)
        elif steps:  # another consumer reported it, perhaps without what has just been stored
            too_late.setdefault(stamp.transaction_id, [])
        db.invocation.made_progress()
    return report(db, complete) + _report_copies(db, too_late)


def report(db: Dynamo, complete: Mapping[str, Complete]) -> list[Assembled]:
    """Write the ledger entries and publish the events of complete commands."""
    commands = [assembly.assemble(db, name, each.steps) for name, each in complete.items()]
    commands.sort(key=lambda command: command.outcome.at)
    _write_entries(db, commands)
    list_commands(db, commands)
    send_jobs(db.invocation, _queues_to_serve(commands))
    doubtful = {}
    # A few at a time, so that a command can be read by its id when its event arrives.
    for some in batches(commands, MAX_ENTRIES):
        publish(db.invocation, [event for command in some for event in _events(command)])
        for command in some:
            found = complete[command.transaction_id]
            if not _set_done(db, found) or command.copies:
                doubtful[command.transaction_id] = found.unstored
            db.invocation.made_progress()
    return commands + _report_copies(db, doubtful)


def _completed_by(records: Sequence[StampedRecord], row: Image | None) -> Complete | None:
    """If the row, however old, lacks only these records, they need no write of their own."""
    if not assembly_rows.fits_one_row(records[0].stamp) or (row and assembly_rows.is_done(row)):
        return None
    steps = [assembly_rows.with_records(row, records)]
    return Complete(steps, records) if assembly_rows.is_complete(steps) else None


def _set_done(db: Dynamo, command: Complete) -> bool:
    """False if another consumer may have stored something that ours did not see, and left it to us."""
    if not command.unstored:
        assembly_rows.set_done(db, command.steps)
        return True
    row = assembly_rows.add_and_set_done(db, command.unstored)
    return row is not None and row.keys() - {"purgeAt"} <= command.steps[0].keys()


def _report_copies(db: Dynamo, arrivals: Mapping[str, Sequence[StampedRecord]]) -> list[Assembled]:
    """Given commands that are done, report as edits by hand any records that only look like their own."""
    copies = [copy for each, records in arrivals.items() for copy in _copies(db, each, records)]
    return consume(db, [record for copy in copies for record in external(copy)]) if copies else []


def _copies(db: Dynamo, transaction_id: str, records: Sequence[StampedRecord]) -> list[LevelChange]:
    db.invocation.made_progress()
    if not (command := assembly.read_assembled(db, transaction_id)):
        return []
    stored = {(change.place, change.record) for change in command.changes + command.copies}
    twins = {(change.place, change.version): change.stream_order for change in command.changes}
    changes = [each.content for each in records if isinstance(each.content, LevelChange)]
    copies = [change for change in changes if (change.place, change.record) not in stored]
    for copy in copies:
        if (twin := twins.get((copy.place, copy.version), "")) > copy.stream_order:
            copy.in_place_of = twin
    return command.copies + copies


def _write_entries(db: Dynamo, commands: list[Assembled]) -> None:
    invocation = db.invocation
    days = invocation.runtime.retention_days
    rows = []
    for command in commands:
        entries = list(reports.entries(command, invocation.purge_time(days, command.outcome.at)))
        if command.is_format_1:  # it may not have been at an earlier try, in the middle of an upgrade
            hot_ledgers.delete_apart(db, command.transaction_id, entries)
        rows += entries
    hot_ledgers.put_signposts(db, rows)
    db.put_all(LEDGER, [to_image(row) for row in rows])


def _events(command: Assembled) -> list[Event]:
    return [*reports.transactions(command), *reports.alerts(command)]


def _queues_to_serve(commands: list[Assembled]) -> list[Job]:
    changes = [(change, each) for each in commands for change in each.changes]
    causes = {change.place: each.transaction_id for change, each in changes if change.covers_waiting}
    return [Job(ServeQueue(item_id=item_id, location=at), cause) for (item_id, at), cause in causes.items()]
