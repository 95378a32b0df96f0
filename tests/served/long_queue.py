"""Check and time a long queue on a private `earmark serve`: `python -m tests.served.long_queue`.

1,000 orders wait for a delivery, and 600 units of it arrive. Exactly the oldest 600 orders must become
ready, each with one event. It takes minutes, so `make test` runs only a small one.
"""

import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import uuid4

from earmark import Client
from earmark.audit import audit, dynamo_for
from earmark.following import follow
from earmark.local.serve import running
from earmark_service.api.events import PARTLY_READY, READY

ORDERS, RECEIPT = 1000, 600

_PATIENCE_SECONDS = 1200
_MARKER = "DeliveryRevised"


class Timing(NamedTuple):
    """In seconds. `first` and `last` are from sending the receipt until an event has come through the bus."""

    ordering: float
    first: float
    last: float


def check(stack, orders, receipt):
    item, due = f"queue-{uuid4().hex}", datetime.now(UTC) + timedelta(days=7)
    ids = [f"{item}-{number}" for number in range(orders)]
    with (
        Client.from_stack(stack) as shop,
        follow(stack, [READY, PARTLY_READY, _MARKER], _PATIENCE_SECONDS) as feed,
    ):

        def events_so_far(days):
            """Those that come before the event of a command that is sent now."""
            shop.revise_delivery(item, expected_at=due - timedelta(days=days))
            for event in feed:
                if event.detail.delivery_id == item:
                    return
                if is_ours(event):
                    yield event
            raise AssertionError("the events never caught up")

        def is_ours(event):
            return (event.detail.reservation_id or "").startswith(item)

        shop.expect_delivery(item, {item: orders}, expected_at=due)
        began = time.monotonic()
        for id in ids:
            assert shop.reserve(id, {item: 1}, customer_id=item, arriving_by=due).lines[0].waiting == 1
        ordering = time.monotonic() - began
        assert list(events_so_far(1)) == []

        began, events, seconds = time.monotonic(), [], []
        shop.receive_delivery(item, {item: receipt})
        for event in filter(is_ours, feed):
            events.append(event)
            seconds.append(time.monotonic() - began)
            if len(events) == receipt:
                break

        found = {
            each.id: (each.lines[0].waiting, each.version) for each in shop.reservations(customer_id=item)
        }
        assert [found[id] for id in ids] == [(0, 2)] * receipt + [(1, 1)] * (orders - receipt)
        level = shop.level(item)
        assert (level.on_hand, level.waiting, level.incoming) == (receipt, orders - receipt, orders - receipt)
        events += events_so_far(2)

    told = Counter((event.detail_type, event.detail.reservation_id) for event in events)
    assert told == {(READY, id): 1 for id in ids[:receipt]}
    return Timing(ordering, seconds[0], seconds[-1])


if __name__ == "__main__":
    with running() as private:
        timing = check(private, ORDERS, RECEIPT)
        assert audit(dynamo_for(private)).drifts == []
    print(f"Exactly the oldest {RECEIPT:,} of {ORDERS:,} orders are ready, each with one event.")
    print(f"Placing the orders one after another took {timing.ordering:.1f} s.")
    print(f"The first event came {timing.first:.1f} s after the receipt, and the last {timing.last:.1f} s.")
