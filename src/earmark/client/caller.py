"""Any typed request: sent, queued or read."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, overload

import msgspec

from earmark.client import wire
from earmark.client.connection import Connection
from earmark.client.stack import Stack
from earmark_service.api import commands
from earmark_service.api.answers import (
    Delivery,
    Entitlement,
    LocationGroup,
    Reservation,
    RuleSet,
    StockReport,
)
from earmark_service.api.queries import PagedQuery, Query

if TYPE_CHECKING:
    import boto3

    from earmark.client.jobs import Queues

A = TypeVar("A")

PATIENCE_SECONDS = 15.0  # outlasts a burst of conflicts or a cold start, while a buyer still waits


@dataclass(frozen=True)
class Outcome(Generic[A]):
    answer: A
    key: str
    transaction_id: str
    replayed: bool


class Caller:
    def __init__(
        self,
        url: str | None = None,
        *,
        stack: Stack | None = None,
        session: "boto3.Session | None" = None,
        patience_seconds: float = PATIENCE_SECONDS,
    ) -> None:
        """Call `url`, or else `stack`, or else the stack that `EARMARK_OUTPUTS` or `earmark serve` gives.

        Requests are signed with `session` or the usual AWS credential chain, except to a local run.
        No retry starts later than `patience_seconds` into a call.
        """
        if url is None:
            stack = stack or Stack.find()
            url = stack.api_url
        if session is None and stack and not stack.is_local:
            session = stack.session
        self._stack = stack
        self._lock = threading.Lock()
        self._connection = Connection(url, session, patience_seconds)

    @classmethod
    def from_stack(cls, stack: Stack, *, patience_seconds: float = PATIENCE_SECONDS) -> Self:
        return cls(stack=stack, patience_seconds=patience_seconds)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @overload
    def send(
        self, command: commands.NewOrder | commands.ReservationCommand, key: str | None = None
    ) -> Outcome[Reservation]: ...
    @overload
    def send(
        self, command: commands.ExpectDelivery | commands.DeliveryCommand, key: str | None = None
    ) -> Outcome[Delivery]: ...
    @overload
    def send(self, command: commands.StockCommand, key: str | None = None) -> Outcome[StockReport]: ...
    @overload
    def send(self, command: commands.Configure, key: str | None = None) -> Outcome[RuleSet]: ...
    @overload
    def send(self, command: commands.EntitlementCommand, key: str | None = None) -> Outcome[Entitlement]: ...
    @overload
    def send(self, command: commands.GroupLocations, key: str | None = None) -> Outcome[LocationGroup]: ...
    @overload
    def send(self, command: commands.Command, key: str | None = None) -> Outcome[Any]: ...
    def send(self, command: commands.Command, key: str | None = None) -> Outcome[Any]:
        """Apply a command once, however often it has to be sent."""
        key = wire.new_key() if key is None else key
        answer, headers = self._connection.call(wire.write_call(command, key))
        return Outcome(answer, key, headers["Transaction-Id"], headers.get("Idempotent-Replayed") == "true")

    def enqueue(self, command: commands.Command, key: str | None = None, *, ordered: bool = False) -> str:
        """Queue a command as a job, and return its key. Its outcome shows as an event.

        `ordered` jobs run in the order sent: each reservation's among themselves, and all others together.
        """
        key = wire.new_key() if key is None else key
        with self._lock:  # a boto3 session must not make clients in two threads at once
            queues = self._queues
        queues.send(command, key, ordered)
        return key

    def read(self, query: Query) -> Any:
        """The query's answer, typed as in `ROUTES`: for a list, one page."""
        return self._connection.call(wire.read_call(query))[0]

    def pages(self, query: PagedQuery) -> Iterator[Any]:
        """Each page of a list, fetched when it is wanted. A page may be empty and not the last."""
        while True:
            page = self.read(query)
            yield page
            if page.cursor is None:
                return
            query = msgspec.structs.replace(query, cursor=page.cursor)

    @cached_property
    def _queues(self) -> "Queues":
        from earmark.client.jobs import Queues  # needs botocore, which is slow to import

        if self._stack is None:
            raise ValueError("a URL names no queue: make the client with `Client.from_stack`")
        return Queues(self._stack)
