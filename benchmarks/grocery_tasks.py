"""What a grocer asks of Earmark. Each scene sets its stage for a basket, and says how each interface asks."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from benchmarks.groceries import Basket, Grocer
from benchmarks.warehouses import GROUP
from earmark_service.api import commands, queries
from earmark_service.api.fields import MAX_ITEMS_READ, MAX_KIT_PARTS, MAX_STOCK_LINES, to_time
from earmark_service.api.rules import KitPart
from tests.support.shop import lines


class Task(NamedTuple):
    request: commands.Command | queries.Query
    command_line: str | None = None
    """What follows `earmark`."""
    page: str | None = None
    """The console's address for it."""
    typed: Mapping[str, Any] = {}
    """What is typed into the form, if that page is one."""


Scene = Callable[[Grocer, Basket], Task]


def _typed(kind: Any, units: Mapping[str, int], field: str = "quantity", **more: Any) -> list[Any]:
    return [kind(item_id=item, **{field: n}, **more) for item, n in units.items()]


def _words(units: Mapping[str, int]) -> str:
    return " ".join(f"{item}={n}" for item, n in units.items())


def _rows(units: Mapping[str, int]) -> dict[str, Any]:
    """As they are typed into a form's blank rows."""
    return {
        f"{field}:{row}": value
        for row, line in enumerate(units.items())
        for field, value in zip(("item", "units"), line, strict=True)
    }


def _one_more(basket: Basket) -> dict[str, int]:
    return basket.units | {item: units + 1 for item, units in basket.first(1).items()}


def _reserve(shop: Grocer, basket: Basket) -> Task:
    id, units = shop.new_id(), basket.units
    request = commands.Reserve(id=id, lines=_typed(commands.Line, units), sources=[GROUP])
    return Task(request, f"reserve {id} {_words(units)} --source {GROUP}")


def _reserve_kit(shop: Grocer, basket: Basket) -> Task:
    shop.set_up("/stock/rules", itemId=(kit := shop.new_id()), parts=lines(basket.first(MAX_KIT_PARTS)))
    return _reserve(shop, basket._replace(units={kit: 1}))


def _pre_order(shop: Grocer, basket: Basket) -> Task:
    shop.delivery(basket := shop.new_range(basket))
    id, by, wanted = shop.new_id(), shop.next_week, _typed(commands.Line, basket.units, location=basket.store)
    words = f"reserve {id} {_words(basket.units)} --location {basket.store} --arriving-by {by.isoformat()}"
    return Task(commands.Reserve(id=id, lines=wanted, arriving_by=by), words)


def _hold(shop: Grocer, basket: Basket) -> Task:
    id, units = shop.order(basket, sources=[GROUP]), _one_more(basket)
    request = commands.Change(id=id, lines=_typed(commands.Line, units), renew=True)
    return Task(request, f"hold {id} {_words(units)}")


def _change_paid(shop: Grocer, basket: Basket) -> Task:
    shop.set_up(f"/reservations/{(id := shop.order(basket))}/confirm")
    units = _one_more(basket)
    typed = {f"line:{item}/{basket.store}/": n for item, n in units.items()}
    request = commands.Change(id=id, lines=_typed(commands.Line, units), expected_version=2)
    return Task(request, f"change {id} {_words(units)} --expected-version 2", f"order/edit?id={id}", typed)


def _till_sale(shop: Grocer, basket: Basket) -> Task:
    id, now = shop.new_id(), to_time(shop.clock.now())
    sold = _typed(commands.Line, basket.units, location=basket.store)
    words = f"record {id} {_words(basket.units)} --location {basket.store} --fulfilled-at {now.isoformat()}"
    return Task(commands.Record(id=id, lines=sold, fulfilled_at=now), words)


def _ship(shop: Grocer, basket: Basket) -> Task:
    id, at = shop.order(basket), basket.store
    return Task(commands.Fulfill(id=id, location=at), f"fulfill {id} --location {at}", f"order/ship?id={id}")


def _return(shop: Grocer, basket: Basket) -> Task:
    shop.set_up(f"/reservations/{(id := shop.order(basket))}/fulfill")
    back = _typed(commands.ReturnLine, basket.units, pool="damaged")
    words = f"return {id} {_words(basket.units)} --pool damaged --restock --reship"
    typed = {f"line:{item}/{basket.store}/": n for item, n in basket.units.items()}
    choices = {"fate": "aside", "pool": "damaged", "reship": "on"}
    request = commands.Return(id=id, lines=back, restock=True, reship=True)
    return Task(request, words, f"order/return?id={id}", choices | typed)


def _move_order(shop: Grocer, basket: Basket) -> Task:
    id = shop.order(basket._replace(units=basket.first(MAX_STOCK_LINES)))
    source, to = basket.store, shop.other_store(basket)
    request = commands.Transfer(source=source, to=to, reservation_id=id)
    words = f"stock transfer --from {source} --to {to} --reservation {id}"
    return Task(request, words, f"order/move?id={id}", {"source": source, "to": to})


def _expect(shop: Grocer, basket: Basket) -> Task:
    id, due, to, units = shop.new_delivery_id(), shop.next_week, basket.store, basket.units
    request = commands.ExpectDelivery(id=id, lines=_typed(commands.ItemLine, units), expected_at=due, to=to)
    words = f"delivery expect {id} {_words(units)} --to {to} --expected-at {due.isoformat()}"
    return Task(request, words, "delivery/new", {"id": id, "due": due.date(), "to": to} | _rows(units))


def _send_later(shop: Grocer, basket: Basket) -> Task:
    task = _expect(shop, basket._replace(store=shop.other_store(basket)))
    assert isinstance(task.request, commands.ExpectDelivery)
    task.request.source = basket.store
    typed = {**task.typed, "source": basket.store, "when": "later"}
    return Task(task.request, f"{task.command_line} --from {basket.store}", "transfer/new", typed)


def _revise(shop: Grocer, basket: Basket) -> Task:
    id, units = shop.delivery(basket), _one_more(basket)
    request = commands.ReviseDelivery(id=id, lines=_typed(commands.ItemLine, units))
    typed = {f"line:{item}//": n for item, n in units.items()}
    return Task(request, f"delivery revise {id} {_words(units)}", f"delivery/edit?id={id}", typed)


def _receive(shop: Grocer, basket: Basket, *, is_awaited: bool = False) -> Task:
    id = _awaited_delivery(shop, shop.new_range(basket)) if is_awaited else shop.delivery(basket)
    return Task(commands.ReceiveDelivery(id=id), f"delivery receive {id}", f"delivery/receive?id={id}")


def _close(shop: Grocer, basket: Basket) -> Task:
    id = shop.delivery(basket)
    return Task(commands.CloseDelivery(id=id), f"delivery close {id}", f"delivery/close?id={id}")


def _awaited_delivery(shop: Grocer, basket: Basket) -> str:
    delivery = shop.delivery(basket)
    shop.order(basket, arrivingBy=shop.next_week.isoformat())
    return delivery


def _serve_queue(shop: Grocer, basket: Basket) -> Task:
    delivery = _awaited_delivery(shop, basket := shop.new_range(basket))
    shop.set_up(f"/deliveries/{delivery}/receive")
    return Task(commands.ServeQueue(item_id=next(iter(basket.units)), location=basket.store))


def _pool(shop: Grocer, basket: Basket) -> Task:
    units, at = basket.first(MAX_STOCK_LINES), basket.store
    request = commands.Pool(lines=_typed(commands.PoolLine, units, location=at, to_pool="display"))
    return Task(request, f"stock pool {_words(units)} --location {at} --to-pool display")


def _remove(shop: Grocer, basket: Basket) -> Task:
    items, at = list(shop.new_range(basket).first(MAX_STOCK_LINES)), basket.store
    shop.stock({(item, at): 0 for item in items})
    request = commands.Remove(lines=[commands.LevelLine(item_id=item, location=at) for item in items])
    return Task(request, f"stock remove {' '.join(items)} --location {at}")


def _define_kit(shop: Grocer, basket: Basket) -> Task:
    kit, parts = shop.new_id(), basket.first(MAX_KIT_PARTS)
    rules: dict[str, Any] = {"parts": _typed(KitPart, parts)}
    words = f"stock configure {kit} " + " ".join(f"--part {item}={n}" for item, n in parts.items())
    return Task(commands.Configure(item_id=kit, **rules), words, "item/parts", {"item": kit} | _rows(parts))


def _group(shop: Grocer, basket: Basket) -> Task:
    name, stores = shop.new_id(), shop.stores[:3]
    typed = {"name": name} | {f"choice:{rank}": store for rank, store in enumerate(stores)}
    request = commands.GroupLocations(name=name, locations=stores)
    return Task(request, f"group {name} {' '.join(stores)}", "group", typed)


def _availability(shop: Grocer, basket: Basket) -> Task:
    items = list(basket.first(MAX_ITEMS_READ))
    request = queries.GetAvailability(item_id=items, sources=[GROUP])
    return Task(request, f"availability {' '.join(items)} --source {GROUP}")


def _stock_everywhere(shop: Grocer, basket: Basket) -> Task:
    items = list(basket.first(MAX_ITEMS_READ))
    request = queries.GetStock(item_id=items, location="*", limit=500)
    return Task(request, f"stock show {' '.join(items)}", f"item?id={items[0]}")


def _delivery(shop: Grocer, basket: Basket) -> Task:
    id = shop.delivery(basket)
    return Task(queries.GetDelivery(id=id), f"delivery show {id}", f"delivery?id={id}")


def _by_reference(shop: Grocer, basket: Basket) -> Task:
    shop.order(basket, reference=(name := shop.new_id()))
    return Task(
        queries.ListReservations(reference=name), f"reservations --reference {name}", f"orders?q={name}"
    )


def _limit(basket: Basket) -> int:
    """A list is read for as many rows as the basket has lines."""
    return min(len(basket.units), MAX_ITEMS_READ)


def _list(kind: type[queries.PagedQuery], words: str, page: str, **fields: Any) -> Scene:
    return lambda shop, basket: Task(
        kind(limit=_limit(basket), **fields), f"{words} --limit {_limit(basket)}", page
    )


def _holders(shop: Grocer, basket: Basket) -> Task:
    item = next(iter(basket.units))
    page = f"item/orders?id={item}&location={basket.store}"
    return _list(queries.GetHolders, f"holders {item}", page, item_id=item)(shop, basket)


def _ledger(shop: Grocer, basket: Basket) -> Task:
    item = next(iter(basket.units))
    words, page = f"ledger {item} --everywhere", f"item/history?id={item}&location={basket.store}"
    return _list(queries.GetLedger, words, page, item_id=item, location="*")(shop, basket)


COMMANDS: dict[str, Scene] = {
    "reserve, routed": _reserve,
    "reserve, a kit": _reserve_kit,
    "reserve, a pre-order": _pre_order,
    "hold, one unit more": _hold,
    "change, a paid order": _change_paid,
    "record, a till's sale": _till_sale,
    "fulfill, at a location": _ship,
    "return, to a pool, reshipped": _return,
    "transfer, an order": _move_order,
    "expectDelivery": _expect,
    "expectDelivery, in transit": _send_later,
    "reviseDelivery": _revise,
    "receiveDelivery": _receive,
    "receiveDelivery, pre-ordered": partial(_receive, is_awaited=True),
    "closeDelivery": _close,
    "serveQueue and markReady": _serve_queue,
    "pool": _pool,
    "remove": _remove,
    "configure, a kit": _define_kit,
    "groupLocations": _group,
}
READS: dict[str, Scene] = {
    "availability": _availability,
    "stock everywhere": _stock_everywhere,
    "stock by prefix": _list(queries.GetStock, "stock show --prefix 1", "stock?q=1", prefix="1"),
    "changes": lambda shop, basket: Task(queries.GetChanges(limit=_limit(basket))),
    "items": _list(queries.GetItems, "items", "items"),
    "locations": lambda shop, basket: Task(queries.GetLocations(), "locations", "locations"),
    "holders": _holders,
    "ledger everywhere": _ledger,
    "confirmed reservations": _list(
        queries.ListReservations,
        "reservations --status confirmed",
        "orders?tab=confirmed",
        status="confirmed",
    ),
    "reservations by reference": _by_reference,
    "delivery": _delivery,
    "deliveries": _list(
        queries.ListDeliveries, "delivery list --status closed", "deliveries?tab=closed", status="closed"
    ),
    "transactions": _list(queries.ListTransactions, "transactions", "activity"),
}
