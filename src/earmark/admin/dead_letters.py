"""Looking at the jobs in the dead-letter queues, and throwing away those that will never succeed."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from earmark.admin.redrive import DeadLetters
from earmark.client.stack import Stack
from earmark_service.api.fields import Output


class DeadLetter(Output):
    id: str
    sent_at: datetime
    group: str | None
    """Only an ordered job has one."""
    type: str | None
    key: str | None
    cause: str
    body: str


class Listed(Output):
    letters: list[DeadLetter]
    unseen: int
    """About how many more there are. SQS shows only the first ten of an ordered group."""


class _Job(msgspec.Struct, rename="camel"):
    type: str | None = None
    idempotency_key: str | None = None


def list_dead_letters(stack: Stack) -> Listed:
    """Oldest first. They are out of a redrive's sight while this runs."""
    listed = Listed([], 0)
    for url in _urls(stack):
        with _opened(stack, url) as queue:
            for _ in _messages(queue):
                pass
            listed.letters += map(_letter, queue.hidden.values())
            reply = stack.aws("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=["All"])
            listed.unseen += int(reply["Attributes"]["ApproximateNumberOfMessages"])
    listed.letters.sort(key=lambda letter: letter.sent_at)
    return listed


def discard(stack: Stack, ids: Collection[str] | None) -> Iterator[DeadLetter]:
    """Delete the letters with these ids, or else all that were dead when this began. Gives each."""
    for url in _urls(stack):
        with _opened(stack, url) as queue:
            for message in _messages(queue):
                if not queue.is_new(message) if ids is None else message["MessageId"] in ids:
                    queue.delete(message)
                    yield _letter(message)


def _urls(stack: Stack) -> tuple[str, str]:
    return stack.dead_letter_queue_url, stack.ordered_dead_letter_queue_url


@contextmanager
def _opened(stack: Stack, url: str) -> Iterator[DeadLetters]:
    queue = DeadLetters(stack.aws("sqs"), url)
    try:
        yield queue
    finally:
        queue.show_again()


def _messages(queue: DeadLetters) -> Iterator[dict[str, Any]]:
    """It ends at a batch with nothing but newcomers and repeats, so it ends even if jobs keep dying."""
    seen: set[str] = set()
    while messages := queue.receive():
        yield from messages
        if all(queue.is_new(each) or each["MessageId"] in seen for each in messages):
            return
        seen.update(each["MessageId"] for each in messages)


def _letter(message: dict[str, Any]) -> DeadLetter:
    attributes, job = message["Attributes"], _Job()
    with suppress(msgspec.DecodeError):
        job = msgspec.json.decode(message["Body"], type=_Job)
    cause = message.get("MessageAttributes", {}).get("cause", {}).get("StringValue", "it ran out of retries")
    sent_at = datetime.fromtimestamp(int(attributes["SentTimestamp"]) / 1000, UTC)
    about = attributes.get("MessageGroupId"), job.type, job.idempotency_key
    return DeadLetter(message["MessageId"], sent_at, *about, cause, message["Body"])
