"""Putting a data folder back into a new, empty stack, and taking up the work that was under way.

The folder is not written until all that is done, so a serve that is stopped meanwhile loses nothing.
"""

import json
import math
import time
import uuid
from functools import cache
from typing import Any

from earmark.audit import dynamo_for
from earmark.client.methods import Client
from earmark.client.stack import Outputs, Stack
from earmark.local.emulator import Emulator
from earmark.local.folder import QUEUES, Folder, Job, Json, Record
from earmark_service.admin import UpgradeUnfinished, begin_new_history, connect, finish_commands, upgrade
from earmark_service.api.batching import batches
from earmark_service.api.problems import UpgradeNeeded

_BATCH_RECORDS = 100
_MAX_PAYLOAD_BYTES = 6_000_000
_MAX_DELAY_SECONDS = 900


def reopen(host: Emulator, outputs: Outputs, folder: Folder) -> None:
    host.order("load", str(folder.path), outputs)
    if save := folder.last_save():
        aws = cache(host.aws)
        if not save.is_final:  # a copy of the stock may have what was lost
            begin_new_history(connect(outputs, aws))
        _consume(aws, outputs, folder.records())
        finish_commands(connect(outputs, aws))
        for job in folder.jobs():
            _send(aws("sqs"), outputs, job)
        # Holds that lapsed while it was stopped return at once, and not at the first sweep.
        aws("lambda").invoke(FunctionName=outputs["SweeperFunctionName"], Payload=b"{}")
    host.order("start_saving")


def upgrade_if_needed(stack: Stack) -> None:
    """As `make deploy` does for a stage, when the folder is from an earlier release."""
    with Client.from_stack(stack) as client:
        try:
            client.locations()
        except UpgradeNeeded:
            print("Upgrading the data of an earlier release...", flush=True)
            try:
                upgrade(dynamo_for(stack), client.send)
            except UpgradeUnfinished as error:
                print(error)


def _consume(aws: Any, outputs: Outputs, records: list[Record]) -> None:
    """They go straight to the consumer, because a stream would drop those that are over a day old."""
    if len(records) > 10 * _BATCH_RECORDS:
        print(f"Writing the ledger for {len(records):,} changes from the last run...", flush=True)
    streams = {
        name: aws("dynamodb").describe_table(TableName=outputs[f"{name}TableName"])["Table"][
            "LatestStreamArn"
        ]
        for name in {each.table for each in records}
    }
    for batch in batches(records, _BATCH_RECORDS):
        _deliver(aws, outputs, [record | {"eventSourceARN": streams[table]} for table, record in batch])


def _deliver(aws: Any, outputs: Outputs, records: list[Json]) -> None:
    """As Lambda does: halve a batch that fails, and leave a record that fails alone in the failure bucket."""
    payload = json.dumps({"Records": records})
    if len(payload) <= _MAX_PAYLOAD_BYTES:
        answer = aws("lambda").invoke(FunctionName=outputs["StreamFunctionName"], Payload=payload)
        answer["Payload"].close()
        if "FunctionError" not in answer:
            return
    if middle := len(records) // 2:
        _deliver(aws, outputs, records[:middle])
        _deliver(aws, outputs, records[middle:])
    else:
        print("A change from the last run is not in the ledger yet. `earmark redrive` tries it again.")
        failure = json.dumps({"payload": payload})
        aws("s3").put_object(
            Bucket=outputs["FailureBucketName"], Key=f"reopened/{uuid.uuid4()}", Body=failure
        )


def _send(sqs: Any, outputs: Outputs, saved: Job) -> None:
    job, url = saved.job, outputs[QUEUES[saved.queue]]
    message = {"QueueUrl": url, "MessageBody": job["body"], "MessageAttributes": job["attributes"]}
    if url.endswith(".fifo"):
        message |= {"MessageGroupId": job["group"], "MessageDeduplicationId": uuid.uuid4().hex}
    else:  # an expiry that came early would find its hold not yet due
        message["DelaySeconds"] = min(max(math.ceil(job["dueAt"] - time.time()), 0), _MAX_DELAY_SECONDS)
    sqs.send_message(**message)
