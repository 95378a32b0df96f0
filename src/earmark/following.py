"""The events, live: a rule on the stack's bus feeds a private queue for as long as someone listens."""

import json
import math
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import msgspec

from earmark_service.api import events
from earmark_service.api.events import StockAlert, Transaction
from earmark_service.api.numbers import from_json
from earmark_service.api.operations import COMMANDS

if TYPE_CHECKING:
    from earmark.client.stack import Stack

DETAILS: dict[str, type[Transaction] | type[StockAlert]] = {
    **{command.event: Transaction for command in COMMANDS.values() if command.event},
    **dict.fromkeys((events.READY, events.REFUSED, events.IGNORED, events.EDITED), Transaction),
    **dict.fromkeys((events.LOW, events.OUT, events.BACK, events.OVERSOLD), StockAlert),
}
"""What each detail type carries."""

PREFIX = "earmark-events-"
HEARTBEAT_TAG = "earmark:listening-at"
PROBE_SOURCE = "probe.earmark"  # no rule for Earmark's source matches it, even by prefix

_TARGET_ID = "queue"
_POLL_SECONDS = 20  # the longest that SQS allows
_SETTLING_SECONDS = 60.0  # the longest that SQS takes to apply a queue's policy
_HEARTBEAT_SECONDS = 60
_ABANDONED_SECONDS = 3600  # far beyond a heartbeat, or the difference between two machines' clocks


class Event(msgspec.Struct):
    detail_type: str
    detail: Transaction | StockAlert
    envelope: dict[str, Any]
    """The whole event, as EventBridge delivered it. A fraction in it is a `Decimal`."""


@contextmanager
def follow(
    stack: "Stack", detail_types: Sequence[str] = (), seconds: float = math.inf
) -> Iterator[Iterator[Event]]:
    """The events of the next `seconds`, which begin once the bus is seen to deliver.

    Events can repeat, and come in any order.
    """
    taps = _Taps(stack)
    taps.remove_abandoned()
    name = PREFIX + uuid.uuid4().hex
    try:
        url = taps.create(name, detail_types or list(DETAILS))
        taps.await_delivery(name, url)
        yield taps.listen(url, time.monotonic() + seconds)
    finally:
        taps.remove(name)


class _Taps:
    """A tap is a rule and a queue of the same name."""

    def __init__(self, stack: "Stack") -> None:
        self._bus = stack.event_bus_name
        self._events = stack.aws("events")
        self._sqs = stack.aws("sqs")

    def create(self, name: str, detail_types: Sequence[str]) -> str:
        # The queue comes first, so a rule without one is never a tap that someone is still making.
        url: str = self._sqs.create_queue(
            QueueName=name,
            Attributes={"SqsManagedSseEnabled": "true", "MessageRetentionPeriod": str(_ABANDONED_SECONDS)},
            tags=_heartbeat(),
        )["QueueUrl"]
        arn = self._sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"][
            "QueueArn"
        ]
        pattern = json.dumps({"source": [events.SOURCE, PROBE_SOURCE], "detail-type": [*detail_types, name]})
        rule_arn = self._events.put_rule(Name=name, EventBusName=self._bus, EventPattern=pattern)["RuleArn"]
        self._sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": _policy(arn, rule_arn)})
        reply = self._events.put_targets(
            Rule=name, EventBusName=self._bus, Targets=[{"Id": _TARGET_ID, "Arn": arn}]
        )
        if reply["FailedEntryCount"]:
            raise ConnectionError(f"the bus refused the queue: {reply['FailedEntries'][0]['ErrorMessage']}")
        return url

    def await_delivery(self, name: str, url: str) -> None:
        """A new rule and queue lose events at first, so send probes that only this tap matches."""
        probe = {"EventBusName": self._bus, "Source": PROBE_SOURCE, "DetailType": name, "Detail": "{}"}
        deadline = time.monotonic() + 2 * _SETTLING_SECONDS
        while time.monotonic() < deadline:
            try:
                self._events.put_events(Entries=[probe])
            except self._events.exceptions.ClientError as error:
                if "AccessDenied" not in error.response["Error"]["Code"]:
                    raise
                time.sleep(_SETTLING_SECONDS)  # a listener need not have the right to publish
                return
            if self._receive(url, wait_seconds=1):
                return
        raise TimeoutError(f"The bus {self._bus} delivered nothing in {2 * _SETTLING_SECONDS:g} seconds.")

    def listen(self, url: str, until: float) -> Iterator[Event]:
        last_heartbeat = time.monotonic()
        while (now := time.monotonic()) < until:
            if now - last_heartbeat > _HEARTBEAT_SECONDS:
                self._sqs.tag_queue(QueueUrl=url, Tags=_heartbeat())
                last_heartbeat = now
            envelopes = self._receive(url, math.ceil(min(_POLL_SECONDS, until - now)))
            yield from (_event(each) for each in envelopes if each["source"] != PROBE_SOURCE)

    def remove(self, name: str) -> None:
        """Remove whichever parts exist: an interruption can come at any step of `create`."""
        try:
            with suppress(self._events.exceptions.ResourceNotFoundException):
                self._events.remove_targets(Rule=name, EventBusName=self._bus, Ids=[_TARGET_ID])
                self._events.delete_rule(Name=name, EventBusName=self._bus)
        finally:
            with suppress(self._sqs.exceptions.QueueDoesNotExist):
                self._sqs.delete_queue(QueueUrl=self._url(name))

    def remove_abandoned(self) -> None:
        """A listener killed outright leaves its rule, which would keep the bus from being deleted."""
        pages = self._events.get_paginator("list_rules").paginate(NamePrefix=PREFIX, EventBusName=self._bus)
        for name in list(pages.search("Rules[].Name")):
            if time.time() - self._last_heartbeat(name) > _ABANDONED_SECONDS:
                self.remove(name)

    def _receive(self, url: str, wait_seconds: int) -> list[dict[str, Any]]:
        reply = self._sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, WaitTimeSeconds=wait_seconds)
        messages = reply.get("Messages", [])
        if messages:  # one that fails to be deleted comes again, as any event may
            receipts = [
                {"Id": str(i), "ReceiptHandle": each["ReceiptHandle"]} for i, each in enumerate(messages)
            ]
            self._sqs.delete_message_batch(QueueUrl=url, Entries=receipts)
        return [from_json(message["Body"]) for message in messages]

    def _last_heartbeat(self, name: str) -> int:
        try:
            return int(
                self._sqs.list_queue_tags(QueueUrl=self._url(name)).get("Tags", {}).get(HEARTBEAT_TAG, 0)
            )
        except self._sqs.exceptions.QueueDoesNotExist:
            return 0

    def _url(self, name: str) -> str:
        return str(self._sqs.get_queue_url(QueueName=name)["QueueUrl"])


def _heartbeat() -> dict[str, str]:
    return {HEARTBEAT_TAG: str(int(time.time()))}


def _policy(queue_arn: str, rule_arn: str) -> str:
    statement = {
        "Effect": "Allow",
        "Principal": {"Service": "events.amazonaws.com"},
        "Action": "sqs:SendMessage",
        "Resource": queue_arn,
        "Condition": {"ArnEquals": {"aws:SourceArn": rule_arn}},
    }
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def _event(envelope: dict[str, Any]) -> Event:
    detail_type = envelope["detail-type"]
    return Event(detail_type, msgspec.convert(envelope["detail"], DETAILS[detail_type]), envelope)
