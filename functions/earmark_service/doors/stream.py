"""The Streams consumer, for Cart, Items and Idempotency."""

from hashlib import sha256
from typing import Any

import msgspec
from aws_lambda_powertools.utilities.typing import LambdaContext
from botocore.exceptions import ClientError

from earmark_service.reporting.assembly import Assembled
from earmark_service.reporting.consume import consume
from earmark_service.reporting.lists import update_lists
from earmark_service.reporting.records import Record, read_record
from earmark_service.runtime.container import Runtime
from earmark_service.runtime.invocation import Invocation
from earmark_service.runtime.telemetry import Telemetry, logger
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.wire import UnreadableRow


class StreamDoor:
    """A passing fault is raised, and Lambda sends the batch again for hours.

    An unreadable record would block its shard for as long, so it goes to the failure bucket at once.
    A `redrive` comes from that bucket, and is told which records must stay there.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._telemetry = Telemetry(runtime)

    def __call__(self, event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
        with self._telemetry.invocation(context) as invocation:
            commands, unreadable = _consume_readable(Dynamo(invocation), event["Records"])
            for command in commands:
                self._telemetry.delay("ReassemblyLag", invocation.now() - command.outcome.at)
            completed = [command.transaction_id for command in commands]
            logger.info("consumed", records=len(event["Records"]), transaction_ids=completed)
            if event.get("redrive"):
                return {"batchItemFailures": [{"itemIdentifier": _number(each)} for each in unreadable]}
            for record in unreadable:
                _set_aside(invocation, record)
            return {"batchItemFailures": []}


def _consume_readable(db: Dynamo, records: list[Record]) -> tuple[list[Assembled], list[Record]]:
    """The commands completed, and the unreadable records. Those are found by halving the batch."""
    try:
        update_lists(db, records)
        return consume(db, [each for record in records for each in read_record(db, record)]), []
    except (UnreadableRow, OverflowError, ClientError) as error:
        # An edit by hand can also hold a figure or an id that is too large for the ledger.
        if isinstance(error, ClientError) and error.response["Error"].get("Code") != "ValidationException":
            raise
        if len(records) == 1:
            db.invocation.counts["UnreadableRecords"] += 1
            logger.error("unreadable record", sequence_number=_number(records[0]), cause=str(error))
            return [], records
    middle = len(records) // 2
    first, second = _consume_readable(db, records[:middle]), _consume_readable(db, records[middle:])
    return first[0] + second[0], first[1] + second[1]


def _number(record: Record) -> Any:
    return record.get("dynamodb", {}).get("SequenceNumber")


def _set_aside(invocation: Invocation, record: Record) -> None:
    """In the form of Lambda's own failed batches. It is named by its content, so a repeat adds nothing."""
    payload = msgspec.json.encode({"Records": [record], "redrive": True}, order="sorted")
    request = {
        "Bucket": invocation.runtime.settings["FAILURE_BUCKET"],
        "Key": f"unreadable/{sha256(payload).hexdigest()}",
        "Body": msgspec.json.encode({"payload": payload.decode()}),
    }
    invocation.call("s3", "put_object", request)
    invocation.made_progress()
