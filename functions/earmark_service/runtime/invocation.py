"""One run of a function: its deadline, its backoff, and every call that it makes to AWS."""

from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar
from uuid import UUID

from botocore.exceptions import ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as ConnectionFailed

from earmark_service.api.fields import DAY, SECOND
from earmark_service.api.problems import Busy
from earmark_service.runtime.clients import CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS
from earmark_service.runtime.container import Runtime

T = TypeVar("T")

# DynamoDB starts to recover a stuck transaction after 5 s, and a checkout should hear back within 10.
PATIENCE_SECONDS = 8
# Below 20 ms to 1 s, baskets that share two hot items keep cancelling each other.
_FIRST_BACKOFF_SECONDS = 0.02
_LONGEST_BACKOFF_SECONDS = 1.0
# The last call may use both of its timeouts, and the answer must still go out.
_MARGIN_SECONDS = CONNECT_TIMEOUT_SECONDS + READ_TIMEOUT_SECONDS + 0.5

_PASSING_FAULTS = {
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "ThrottlingException",
    "TransactionInProgressException",
}
_BUSY = "the outcome is not known yet; send the same key again"


class Invocation:
    def __init__(self, runtime: Runtime, remaining_seconds: float) -> None:
        self.runtime = runtime
        self.now = runtime.clock.now
        self.counts: Counter[str] = Counter()
        """Metrics, by name."""
        self._deadline = self.now() + int((remaining_seconds - _MARGIN_SECONDS) * SECOND)
        self.made_progress()

    def made_progress(self) -> None:
        """Start afresh on backoff and patience, for the next step, job or page."""
        self.retries = 0
        self.hurry(until=0)
        self._patient_until = min(self.now() + PATIENCE_SECONDS * SECOND, self._deadline)

    def hurry(self, until: int) -> None:
        """Start afresh on backoff alone, and keep it at its shortest until then."""
        self._backoff_seconds, self._hurried_until = _FIRST_BACKOFF_SECONDS, until

    def back_off(self) -> None:
        self.counts["Retries"] += 1
        self.retries += 1
        self.wait(0, self._backoff_seconds)
        if self.now() >= self._hurried_until:
            self._backoff_seconds = min(2 * self._backoff_seconds, _LONGEST_BACKOFF_SECONDS)

    def wait(self, least_seconds: float, most_seconds: float) -> None:
        """Every retry loop passes through here, so every one ends in `Busy` at the latest."""
        seconds = self.runtime.random.uniform(least_seconds, most_seconds)
        if self.now() + seconds * SECOND >= self._patient_until:
            raise Busy(_BUSY)
        self.runtime.clock.sleep(seconds)

    def seconds_left(self) -> float:
        return (self._deadline - self.now()) / SECOND

    def new_id(self) -> str:
        return str(UUID(int=self.runtime.random.getrandbits(128), version=4))

    def purge_time(self, days: int | None, since: int | None = None) -> int | None:
        """A value for a table's TTL."""
        return None if days is None else ((since or self.now()) + days * DAY) // SECOND + 1

    def call(self, service: str, operation: str, request: dict[str, Any]) -> dict[str, Any]:
        """After a throttle or an unknown outcome, the identical request goes again, token and all."""
        send = getattr(self.runtime.client(service), operation)
        while self.now() < self._deadline:
            try:
                reply: dict[str, Any] = send(**request)
            except ClientError as error:
                if not _will_pass(error):
                    raise
            except (ConnectionFailed, HTTPClientError):
                pass
            else:
                return reply
            self.back_off()
        raise Busy(_BUSY)

    def send_all(self, batch: list[T], send: Callable[[list[T]], list[T]]) -> None:
        """Send a batch until `send`, which returns the entries that did not get through, returns none."""
        while rest := send(batch):
            if len(rest) < len(batch):  # no cause to back off further, nor to keep a checkout waiting longer
                self.wait(0, _FIRST_BACKOFF_SECONDS)
            else:
                self.back_off()
            batch = rest


def _will_pass(error: ClientError) -> bool:
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    return status >= 500 or status == 429 or error.response.get("Error", {}).get("Code") in _PASSING_FAULTS
