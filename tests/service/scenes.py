"""Short ways to set a scene in a shop, and to look at it afterwards."""

from earmark_service.api.fields import DAY, to_time
from tests.support.faults import after, inject
from tests.support.shop import lines


def meanwhile(shop, rival):
    """`rival()` runs in another container, between the next command's reads and its transaction."""

    def act(_):
        shop.restart()
        rival()

    inject(shop, [after(shop, act)])


def configure(shop, item, **rules):
    return shop.post("/stock/rules", {"itemId": item} | rules)


def entitle(shop, verb, customer, name):
    return shop.post(f"/entitlements/{verb}", {"customerId": customer, "name": name})


def adjust(shop, deltas):
    return shop.post("/stock/adjustments", {"lines": lines(deltas, "delta")})


def transfer(shop, source, to, basket):
    return shop.post("/stock/transfers", {"from": source, "to": to, "lines": lines(basket)})


def ship(shop, id, basket, **fields):
    assert shop.reserve(id, basket, **fields).status == 201
    assert shop.act(id, "fulfill").status == 200


def rfc3339(micros):
    return to_time(micros).isoformat()


def units(reply):
    """The `quantity`, `reserved`, `fulfilled` and `returned` of each line."""
    return [(n["quantity"], n["reserved"], n["fulfilled"], n["returned"]) for n in reply.body["lines"]]


def faulted(reply):
    """A refusal's code, and the values of each line that it names."""
    return reply.code, [tuple(line.values()) for line in reply.body["lines"]]


def stored(shop):
    return [shop.rows(table) for table in ("Cart", "Items", "Idempotency", "Claims")]


def pages(shop, path, **query):
    found = [shop.get(path, **query).body]
    while found[-1]["cursor"] is not None:
        assert len(found) < 100
        found.append(shop.get(path, **query, cursor=found[-1]["cursor"]).body)
    return found


def group(shop, name, locations):
    return shop.post("/locations/groups", {"name": name, "locations": locations})


def remove(shop, *places):
    named = [
        {"itemId": place} if isinstance(place, str) else {"itemId": place[0], "location": place[1]}
        for place in places
    ]
    return shop.post("/stock/removals", {"lines": named})


def held(reply):
    """What a reservation has reserved, by item and location."""
    assert reply.code is None, reply
    return {(n["itemId"], n["location"]): n["reserved"] for n in reply.body["lines"] if n["reserved"]}


def offered(shop, item, **query):
    [found] = shop.get("/availability", itemId=item, **query).body["items"]
    return found["available"]


def level(shop, item, location="default"):
    [found] = shop.get("/stock", itemId=item, location=location).body["levels"]
    return found


def pool(shop, item, quantity, **ends):
    return shop.post("/stock/pools", {"lines": [{"itemId": item, "quantity": quantity} | ends]})


def in_days(shop, days):
    return rfc3339(shop.clock.micros + int(days * DAY))


def expect(shop, id, basket, days=7, key=None, **fields):
    body = {"id": id, "lines": lines(basket), "expectedAt": in_days(shop, days)}
    return shop.post("/deliveries", body | fields, key)


def receive(shop, id, basket=None, key=None, **fields):
    return shop.post(f"/deliveries/{id}/receive", fields | ({"lines": lines(basket)} if basket else {}), key)


def preorder(shop, id, basket, days=30, **fields):
    return shop.reserve(id, basket, arrivingBy=in_days(shop, days), holdSeconds=30 * 86_400, **fields)


def record(shop, id, basket, **fields):
    return shop.post("/orders", {"id": id, "lines": lines(basket)} | fields)


def waiting(shop, *ids):
    """The waiting units of each reservation."""
    return [sum(n["waiting"] for n in shop.get(f"/reservations/{id}").body["lines"]) for id in ids]


def settle(shop):
    """Run the stream consumer and the jobs that it sends, until both are done. Gives the events."""
    events = shop.drain()
    while shop.queues.messages["JOBS_QUEUE_URL"]:
        shop.run_due_jobs()
        events += shop.drain()
    return events


def named(events, name):
    return [detail for each, detail in events if each == name]
