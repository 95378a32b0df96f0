"""Every command, read and batch to measure. Each scene sets its stage, then gives the work to be timed."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks import warehouses
from benchmarks.workshop import Work, Workshop
from earmark_service.api.fields import to_time
from tests.support.shop import lines

Scene = Callable[[Workshop], Work]


def _reserve(size: int, shop: Workshop, **fields: Any) -> Work:
    return partial(shop.reserve, shop.new_id(), shop.basket(size), customerId="buyer", **fields)


def _replay(shop: Workshop) -> Work:
    work = _reserve(1, shop, key=shop.new_id())
    work()
    return work


def _held(size: int, shop: Workshop, **fields: Any) -> str:
    return str(_reserve(size, shop, **fields)().body["id"])


def _act(command: str, size: int, shop: Workshop, **fields: Any) -> Work:
    return partial(shop.act, _held(size, shop), command, **fields)


def _return(shop: Workshop) -> Work:
    shop.act(id := _held(1, shop), "fulfill")
    return partial(shop.act, id, "return", shop.basket(1))


def _expire(shop: Workshop) -> Work:
    id = _held(1, shop, holdSeconds=1)
    shop.clock.sleep(2)
    return partial(shop.jobs, {"type": "expire", "id": id, "idempotencyKey": id})


def _recounted(shop: Workshop, size: int) -> dict[str, int]:
    """Figures that differ each time, since a count that changes nothing is not ledgered."""
    units: int = 10**6 + shop.clock.now() % 10**6
    return dict.fromkeys(shop.items[:size], units)


def _count_as_of(shop: Workshop) -> Work:
    as_of = to_time(shop.clock.now()).isoformat()
    shop.act(_held(1, shop), "fulfill")
    return partial(shop.count, _recounted(shop, 1), asOf=as_of)


def _post(path: str, body: Callable[[Workshop], dict[str, Any]]) -> Scene:
    return lambda shop: partial(shop.post, path, body(shop))


def _revoke(shop: Workshop) -> Work:
    shop.post("/entitlements/grant", body := {"customerId": shop.new_id(), "name": "club"})
    return partial(shop.post, "/entitlements/revoke", body)


def _remove(shop: Workshop) -> Work:
    shop.stock({(item := shop.new_id()): 0})
    return partial(shop.post, "/stock/removals", {"lines": [{"itemId": item}]})


def _jobs(size: int, shop: Workshop) -> Work:
    ids = [shop.new_id() for _ in range(size)]
    job = {"type": "reserve", "lines": lines(shop.basket(1))}
    return partial(shop.jobs, *(job | {"id": id, "idempotencyKey": id} for id in ids))


def _stream(reservations: int, size: int, shop: Workshop) -> Work:
    shop.catch_up()
    for _ in range(reservations):
        _held(size, shop)
    return partial(shop.consume, shop.streams.take())


def _sweep(due: int, shop: Workshop) -> Work:
    shop.pass_time(200)
    for _ in range(due):
        _held(1, shop, holdSeconds=30)
    return shop.sweep


def _get(path: str, **query: Any) -> Scene:
    return lambda shop: partial(shop.get, path, **query)


COMMANDS: dict[str, Scene] = {
    **{f"reserve, {size:,}": partial(_reserve, size) for size in (1, 15, 50, 98, 2000)},
    "reserve, 15 routed": partial(warehouses.reserve, 0),
    "reserve, 15 routed, 2 of them kits": partial(warehouses.reserve, 2),
    "reserve, replayed": _replay,
    "reserve, refused": lambda shop: partial(shop.reserve, shop.new_id(), {shop.items[0]: 10**9}),
    "change": partial(_act, "change", 1, basket={"SKU-00000": 3}),
    **{f"confirm, {size}": partial(_act, "confirm", size) for size in (1, 15)},
    **{f"fulfill, {size:,}": partial(_act, "fulfill", size) for size in (1, 15, 2000)},
    "release": partial(_act, "release", 1),
    "cancel": partial(_act, "cancel", 1),
    "return": _return,
    "expire": _expire,
    "count": lambda shop: partial(shop.count, _recounted(shop, 1)),
    "count, 30": lambda shop: partial(shop.count, _recounted(shop, 30)),
    "count, a new level": lambda shop: partial(shop.count, {shop.new_id(): 1}),
    "count, asOf": _count_as_of,
    "adjust": _post("/stock/adjustments", lambda shop: {"lines": lines(shop.basket(1), "delta")}),
    "transfer": _post(
        "/stock/transfers", lambda s: {"from": "default", "to": "b", "lines": lines(s.basket(1))}
    ),
    "remove": _remove,
    "groupLocations": _post(
        "/locations/groups", lambda shop: {"name": "spare", "locations": [shop.new_id()]}
    ),
    "configure": _post("/stock/rules", lambda shop: {"itemId": shop.items[-1], "barcode": shop.new_id()}),
    "grant": _post("/entitlements/grant", lambda shop: {"customerId": shop.new_id(), "name": "club"}),
    "revoke": _revoke,
}
READS: dict[str, Scene] = {
    "reservation": lambda shop: partial(shop.get, f"/reservations/{_held(15, shop)}"),
    "reservation with stock": lambda shop: partial(
        shop.get, f"/reservations/{_held(15, shop)}", include="stock"
    ),
    "a customer's reservations": _get("/reservations", customerId="c-1"),
    "reservations, a page": _get("/reservations"),
    "stock, 1": _get("/stock", itemId="SKU-00001"),
    "stock, 100": _get("/stock", itemId=[f"SKU-{number:05}" for number in range(100)]),
    "stock everywhere": _get("/stock", itemId="SKU-00000", location="*"),
    "stock, a page": _get("/stock"),
    "availability, 1 at five locations": partial(warehouses.availability, 1),
    "availability, 100 at five locations": partial(warehouses.availability, 100),
    "locations": _get("/locations"),
    "ledger, a page": _get("/ledger", itemId="SKU-00000"),
    "transaction": lambda shop: partial(shop.get, f"/transactions/{_reserve(15, shop)().transaction_id}"),
}
BATCHES: dict[str, Scene] = {
    "SQS, 1 job": partial(_jobs, 1),
    "SQS, 10 jobs": partial(_jobs, 10),
    "stream, 3 records": partial(_stream, 1, 1),
    "stream, 99 records of 33 commands": partial(_stream, 33, 1),
    "stream, 100 records of 1 command": partial(_stream, 1, 98),
    "sweep, nothing due": partial(_sweep, 0),
    "sweep, 200 due": partial(_sweep, 200),
}
