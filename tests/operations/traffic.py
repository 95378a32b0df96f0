"""A shop that never holds still: it trades between any two calls of an audit, and its streams run behind."""

from random import Random

from tests.support.faults import conflict, inject
from tests.support.shop import lines

ITEMS = [f"I{number}" for number in range(7)]
BUSY = ITEMS[0]
DUE = "2099-01-01T00:00:00Z"


def stock_up(shop, units=500):
    for item in ITEMS:
        shop.count({item: units})


def expect(shop, id, basket, **fields):
    return shop.post("/deliveries", {"id": id, "expectedAt": DUE, "lines": lines(basket)} | fields)


def receive(shop, id, basket, **fields):
    return shop.post(f"/deliveries/{id}/receive", {"lines": lines(basket)} | fields)


class Traffic:
    def __init__(self, shop, seed):
        self._shop, self._random = shop, Random(seed)
        self._backlog = []
        self._set_up()
        for _ in range(10):
            self._trade()

    def __enter__(self):
        self._shop.intercept = self._between_calls
        return self

    def __exit__(self, *_):
        inject(self._shop, [])
        self._shop.consume(self._backlog + self._shop.streams.take())

    def _set_up(self):
        stock_up(self._shop)

    def _between_calls(self, operation, request, send):
        if operation == "scan" and request["TableName"].startswith(("Cart", "Items", "Queue")):
            request["Limit"] = 5
        self._trade()
        self._backlog += self._shop.streams.take()
        self._random.shuffle(self._backlog)
        late = min(3, len(self._backlog))
        self._shop.consume(self._backlog[late:])
        del self._backlog[late:]
        self._shop.intercept = self._between_calls
        return send()

    def _trade(self):
        shop, random = self._shop, self._random
        inject(shop, [conflict, conflict] if random.random() < 0.2 else [])
        basket = dict.fromkeys([BUSY, *random.sample(ITEMS, random.choice([0, 0, 0, 1, 1, 7]))], 1)
        if shop.reserve(f"r{random.randrange(25)}", basket).status != 201:
            command = random.choice(["change", "change", "change", "release", "confirm", "fulfill"])
            shop.act(f"r{random.randrange(25)}", command, basket if command == "change" else None)
        if random.random() < 0.1:
            shop.count({BUSY: 500})
        inject(shop, [])


class PreOrders(Traffic):
    """Buyers wait for deliveries, which come bit by bit. The queues are served as the streams catch up."""

    def _set_up(self):
        stock_up(self._shop, 1)
        expect(self._shop, "main", dict.fromkeys(ITEMS, 300))

    def _trade(self):
        shop, random = self._shop, self._random
        inject(shop, [conflict, conflict] if random.random() < 0.2 else [])
        basket = dict.fromkeys([BUSY, *random.sample(ITEMS, random.choice([0, 0, 0, 0, 1, 1, 7]))], 1)
        id, delivery = f"r{random.randrange(15)}", f"d{random.randrange(6)}"
        if shop.reserve(id, basket, arrivingBy=DUE).status != 201:
            command = random.choice(["change", "change", "change", "release", "confirm", "fulfill"])
            shop.act(id, command, basket if command == "change" else None)
        inject(shop, [])
        pooling = lines({BUSY: 1})[0] | {random.choice(["toPool", "fromPool"]): "damaged"}
        random.choice(
            [
                lambda: receive(shop, "main", basket),
                lambda: expect(shop, delivery, basket).status == 201 or receive(shop, delivery, basket),
                lambda: shop.post("/stock/pools", {"lines": [pooling]}),
                lambda: shop.post("/stock/transfers", {"from": "default", "to": "york", "reservationId": id}),
                shop.run_due_jobs,
                shop.run_due_jobs,
            ]
        )()
