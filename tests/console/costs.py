"""What each page costs as the shop grows. The benchmark and the test share this."""

import time
from itertools import cycle
from typing import NamedTuple

from earmark import commands
from earmark_service.store import level_rows, list_rows, listings
from earmark_service.store.list_rows import FIRST, Tagged
from earmark_service.store.schema import ITEMS

_BATCH = 1000


class Cost(NamedTuple):
    calls: int
    cpu_ms: float


def grow(stage, numbers):
    """Add a level for each number: in stock, sold out or low. Copying rows is much quicker than counting."""
    shop, models = stage.front.shop, {"MODEL-FULL": 50, "MODEL-OUT": 0, "MODEL-LOW": 2}
    stage.client.count(
        [commands.CountLine(item, "Warehouse", on_hand=units) for item, units in models.items()]
    )
    stage.client.configure("MODEL-LOW", "Warehouse", low_stock_at=5)
    shop.drain()
    images = cycle([shop.db().get(ITEMS, level_rows.level_id((item, "Warehouse"))) for item in models])
    for start in range(0, len(numbers), _BATCH):
        ids = [level_rows.level_id((f"BULK-{n:06}", "Warehouse")) for n in numbers[start : start + _BATCH]]
        copies = [next(images) | {"id": {"S": id}} for id in ids]
        shop.db().put_all(ITEMS, copies)
        list_rows.put(
            shop.db(), [Tagged(each, FIRST) for row in copies for each in listings.of_row(ITEMS, row)]
        )
        shop.streams.take()  # the consumer would take them for edits by hand
        shop.calls.clear()


def cost(stage, web, address):
    """The CPU time is the whole process's, less the service's. So it includes the caller's."""
    service_seconds = []

    def around(path, body, send):
        began = time.thread_time()
        reply = send()
        service_seconds.append(time.thread_time() - began)
        return reply

    stage.front.shop.drain()
    stage.front.around = around
    began = time.process_time()
    web.get(address).raise_for_status()
    return Cost(len(service_seconds), 1000 * (time.process_time() - began - sum(service_seconds)))
