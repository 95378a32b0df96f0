"""Copying between the emulator's memory and the data folder, in the emulator's own process.

A save runs between two of the emulator's requests, so it sees one instant: the rows, the stream records that
the consumer has not finished with, and the jobs that are not done. To open it is as if every function had
crashed at that instant, which Earmark is built to survive. So no save has to wait for the traffic to pause.

No AWS call reads all that at one instant, or loads rows without streaming them. Hence the private names of
ministack, whose version is pinned.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from ministack.services import dynamodb, lambda_svc, s3, sqs  # type: ignore[import-untyped]

from earmark.client.stack import Outputs
from earmark.local.folder import QUEUES, Folder, Job, Json, Record, Row, Save
from earmark_service.store.schema import TABLES


class Saver:
    def __init__(self, folder: Folder, outputs: Outputs) -> None:
        self._folder, self._outputs = folder, outputs
        self._tables = {outputs[f"{table.name}TableName"]: table.name for table in TABLES}
        """Earmark's name for each deployed table."""
        self._saved_to = dict.fromkeys(self._tables, 0)
        """How far each table's stream has been saved."""
        self._waiting: set[str] | None = None
        """The ids of the records and jobs in the last save."""

    def load(self) -> None:
        """Fill the tables, and give each a stream, from which a save learns what has changed."""
        for deployed, name in self._tables.items():
            table = dynamodb._tables[deployed]
            for item in self._folder.items(name):
                partition, sort, _ = dynamodb._resolve_table_key_values(table, item, allow_extra=True)
                dynamodb._set_item(table, partition, sort, item)
            if not table.get("LatestStreamArn"):
                stream = {"StreamEnabled": True, "StreamViewType": "NEW_IMAGE"}
                dynamodb._update_table({"TableName": deployed, "StreamSpecification": stream})

    def save(self, *, is_final: bool = False) -> None:
        ends = {deployed: dynamodb.stream_end_position(deployed) for deployed in self._tables}
        records, jobs = dict([*self._failed_records(), *self._unconsumed_records()]), dict(self._jobs())
        waiting = {*records, *jobs}
        if is_final or (ends, waiting) != (self._saved_to, self._waiting):
            self._folder.save(self._changed_rows(), records, jobs, Save(time.time(), is_final))
            self._saved_to, self._waiting = ends, waiting

    def _changed_rows(self) -> Iterator[Row]:
        for deployed, position in self._saved_to.items():
            for record in _stream(deployed, position):
                change = record["dynamodb"]
                yield Row(self._tables[deployed], change["Keys"], change.get("NewImage"))

    def _unconsumed_records(self) -> Iterator[tuple[str, Record]]:
        """A mapping moves past a batch only once the consumer has returned."""
        for mapping_id, mapping in lambda_svc._esms.items():
            if mapping["FunctionName"] == self._outputs["StreamFunctionName"]:
                position = lambda_svc._dynamodb_stream_positions.get(mapping_id, 0)
                yield from map(self._record, _stream(_table_in(mapping["EventSourceArn"]), position))

    def _failed_records(self) -> Iterator[tuple[str, Record]]:
        for stored in list(s3._buckets[self._outputs["FailureBucketName"]]["objects"].values()):
            with suppress(AttributeError, LookupError, TypeError, ValueError):  # it is no failed batch
                yield from map(self._record, json.loads(json.loads(stored["body"])["payload"])["Records"])

    def _record(self, record: Json) -> tuple[str, Record]:
        table = self._tables[_table_in(record["eventSourceARN"])]
        kept = {"eventName": record["eventName"], "dynamodb": record["dynamodb"]}
        return record["dynamodb"]["SequenceNumber"], Record(table, kept)

    def _jobs(self) -> Iterator[tuple[str, Job]]:
        """A job stays in its queue while it runs. The lock keeps one from being dead-lettered meanwhile."""
        with sqs._queues_lock:
            queues = {name: list(sqs._get_q(self._outputs[url])["messages"]) for name, url in QUEUES.items()}
        for name, messages in queues.items():
            for message in messages:
                job = {
                    "body": message["body"],
                    "attributes": message.get("message_attributes", {}),
                    "group": message.get("group_id"),
                    "dueAt": 0 if message["receive_count"] else message["visible_at"],
                }
                yield f"{name} {message['id']}", Job(name, job)


def _stream(table: str, position: int) -> list[Json]:
    return list(dynamodb.stream_records_since(table, position, sys.maxsize))


def _table_in(stream_arn: str) -> str:
    return stream_arn.split("/")[1]
