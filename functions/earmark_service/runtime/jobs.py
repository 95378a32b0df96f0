"""Sending Earmark's own jobs to the standard queue."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from earmark_service.api.batching import batches
from earmark_service.api.commands import Command
from earmark_service.api.parsing import encode_job
from earmark_service.runtime.invocation import Invocation


class JobRejected(Exception):
    """SQS refused a job for a cause that retrying will not cure."""


class Job(NamedTuple):
    command: Command
    key: str
    delay_seconds: int = 0


def send_jobs(invocation: Invocation, jobs: Iterable[Job]) -> None:
    def send(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        request = {"QueueUrl": invocation.runtime.settings["JOBS_QUEUE_URL"], "Entries": entries}
        failed = invocation.call("sqs", "send_message_batch", request).get("Failed", [])
        if lasting := [each["Code"] for each in failed if each.get("SenderFault")]:
            raise JobRejected(", ".join(lasting))
        ids = {each["Id"] for each in failed}
        return [entry for entry in entries if entry["Id"] in ids]

    for batch in batches(jobs, 10):
        entries = [
            {"Id": str(number), "MessageBody": encode_job(command, key), "DelaySeconds": delay_seconds}
            for number, (command, key, delay_seconds) in enumerate(batch)
        ]
        invocation.send_all(entries, send)
        invocation.made_progress()
