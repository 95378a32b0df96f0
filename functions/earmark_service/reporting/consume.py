"""The consumer's one job: store each record with its command's others, and report complete commands.

Every line is safe to repeat and to die on. A command is set done last, so a redelivery does whatever is left.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from earmark_service.api.commands import ServeQueue
from earmark_service.reporting import assembly, reports
from earmark_service.reporting.assembly import Assembled
from earmark_service.reporting.lists import list_commands
from earmark_service.reporting.publish import Event, publish
from earmark_service.reporting.records import external
from earmark_service.runtime.jobs import Job, send_jobs
from earmark_service.store import assembly_rows
from earmark_service.store.assembly_rows import LevelChange, StampedRecord
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.schema import LEDGER
from earmark_service.store.wire import Image, to_image


def consume(db: Dynamo, records: Sequence[StampedRecord]) -> list[Assembled]:
    """Gives the commands that these records completed."""
    by_step: dict[tuple[str, int], list[StampedRecord]] = defaultdict(list)
    for record in records:
        by_step[record.stamp.transaction_id, record.stamp.step].append(record)
    too_late: dict[str, list[LevelChange]] = defaultdict(list)
    completed = {}
    for (transaction_id, _), of_step in by_step.items():
        row = assembly_rows.add(db, of_step)
        if row is None:
            too_late[transaction_id] += [r.content for r in of_step if isinstance(r.content, LevelChange)]
        if steps := assembly.steps_to_report(db, of_step[0].stamp, row):
            completed[transaction_id] = steps
        db.invocation.made_progress()
    copies = [copy for each, changes in too_late.items() for copy in _copies(db, each, changes)]
    return report(db, completed) + _report_as_external(db, copies)


def report(db: Dynamo, completed: Mapping[str, list[Image]]) -> list[Assembled]:
    """Write the ledger entries and publish the events of complete commands, given the step rows of each."""
    commands = [assembly.assemble(db, transaction_id, steps) for transaction_id, steps in completed.items()]
    commands.sort(key=lambda command: command.outcome.at)
    _write_entries(db, commands)
    list_commands(db, commands)
    publish(db.invocation, [event for command in commands for event in _events(command)])
    send_jobs(db.invocation, _queues_to_serve(commands))
    edits = _report_as_external(db, [copy for command in commands for copy in command.copies])
    for steps in completed.values():
        assembly_rows.set_done(db, steps)
        db.invocation.made_progress()
    return commands + edits


def _copies(db: Dynamo, transaction_id: str, changes: list[LevelChange]) -> list[LevelChange]:
    """Of changes that come after their command is done, those that are not its own records again."""
    if not (command := assembly.read_assembled(db, transaction_id) if changes else None):
        return []
    own = {(change.place, change.record) for change in command.changes}
    twins = {(change.place, change.version): change.stream_order for change in command.changes}
    copies = [change for change in changes if (change.place, change.record) not in own]
    for copy in copies:
        if (twin := twins.get((copy.place, copy.version), "")) > copy.stream_order:
            copy.in_place_of = twin
    return copies


def _report_as_external(db: Dynamo, copies: list[LevelChange]) -> list[Assembled]:
    return consume(db, [record for copy in copies for record in external(copy)]) if copies else []


def _write_entries(db: Dynamo, commands: list[Assembled]) -> None:
    invocation = db.invocation
    days = invocation.runtime.retention_days
    rows = [
        row
        for command in commands
        for row in reports.entries(command, invocation.purge_time(days, command.outcome.at))
    ]
    db.put_all(LEDGER, [to_image(row) for row in rows])


def _events(command: Assembled) -> list[Event]:
    return [*reports.transactions(command), *reports.alerts(command)]


def _queues_to_serve(commands: list[Assembled]) -> list[Job]:
    changes = [(change, each) for each in commands for change in each.changes]
    causes = {change.place: each.transaction_id for change, each in changes if change.covers_waiting}
    return [Job(ServeQueue(item_id=item_id, location=at), cause) for (item_id, at), cause in causes.items()]
