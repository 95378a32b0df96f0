"""Putting events on the bus."""

from msgspec.structs import replace

from earmark_service.api.batching import batches
from earmark_service.api.events import SOURCE, StockAlert, Transaction
from earmark_service.api.numbers import to_json
from earmark_service.runtime.invocation import Invocation

MAX_ENTRIES = 10
MAX_BYTES = 250_000  # for one event and for one call; under 256 KB, the least that any common target takes
_ENVELOPE_BYTES = 100
_PASSING_FAULTS = {"InternalFailure", "InternalException", "ThrottlingException"}

Event = tuple[str, Transaction | StockAlert]
_Entry = dict[str, str]


class EventRejected(Exception):
    """EventBridge refused an event for a cause that retrying will not cure."""


def publish(invocation: Invocation, events: list[Event]) -> None:
    bus = invocation.runtime.settings["EVENT_BUS"]

    def send(entries: list[_Entry]) -> list[_Entry]:
        reply = invocation.call("events", "put_events", {"Entries": entries})
        if not reply.get("FailedEntryCount"):
            return []
        codes = [result.get("ErrorCode") for result in reply["Entries"]]
        if lasting := set(filter(None, codes)) - _PASSING_FAULTS:
            raise EventRejected(", ".join(sorted(lasting)))
        return [entry for entry, code in zip(entries, codes, strict=True) if code]

    encoded = [(name, _encode(detail)) for name, detail in events]
    for call in batches(encoded, MAX_ENTRIES, MAX_BYTES, _size):
        entries = [
            {"EventBusName": bus, "Source": SOURCE, "DetailType": name, "Detail": detail.decode()}
            for name, detail in call
        ]
        invocation.send_all(entries, send)
        invocation.made_progress()


def _encode(detail: Transaction | StockAlert) -> bytes:
    encoded = to_json(detail)
    if len(encoded) + _ENVELOPE_BYTES <= MAX_BYTES or isinstance(detail, StockAlert):
        return encoded
    reservation = detail.reservation and replace(detail.reservation, lines=[])
    delivery = detail.delivery and replace(detail.delivery, lines=[])
    problem = detail.problem and replace(detail.problem, lines=None)
    without_lines = replace(detail, reservation=reservation, delivery=delivery, problem=problem)
    return to_json(replace(without_lines, effects=[], truncated=True))


def _size(event: tuple[str, bytes]) -> int:
    return len(event[1]) + _ENVELOPE_BYTES
