"""Buyers, and all that can happen to an order afterwards."""

import json

from tests.simulation.model.records import place_of
from tests.simulation.workload.day import CUSTOMERS, HOT, LIMITED, SHOP, line

_FOLLOW_UPS = ("change", "change", "confirm", "confirm", "fulfill", "fulfill", "release", "cancel", "return")
_FOLLOW_UPS += ("return", "transfer")


def shop(day, in_a_rush):
    later_commands = day.random.choice((0, 0, 1, 2) if in_a_rush else (2, 4, 6))
    order(day, lambda: basket(day, HOT if in_a_rush else SHOP), later_commands)


def basket(day, among):
    places = day.random.choices(among, k=day.random.choice((1, 1, 2, 3)))
    places += [("NEVER-COUNTED", "default")] * day.chance(0.02)
    return [line(place, quantity=day.random.choice((1, 1, 1, 1, 2, 3, 12))) for place in places]


def reserve(day, lines, customer=None, **fields):
    """Gives the reservation's id and the answer."""
    id = f"r{next(day.numbers) - day.chance(0.02)}"  # now and then, the last buyer's
    customer = customer or (day.random.choice(CUSTOMERS) if day.chance(0.9) else None)
    day.orders[id] = lines, customer
    fields = {"holdSeconds": day.hold_seconds()} | ({"customerId": customer} if customer else {}) | fields
    return id, day.send("reserve", id=id, lines=lines, **fields)


def place_order(day, lines, customer=None, **fields):
    """Mostly a `reserve`, which may wait or be for a pool, and otherwise an order from elsewhere."""
    fields |= day.sometimes(0.06, pool="outlet")
    if day.chance(0.88):
        return reserve(day, lines, customer, **day.patient() | fields)
    id = f"r{next(day.numbers)}"
    day.orders[id] = lines, customer
    fields = {name: value for name, value in fields.items() if name != "arrivingBy"}
    fields |= day.sometimes(0.7, customerId=customer or day.random.choice(CUSTOMERS))
    return id, day.send("record", id=id, lines=lines, **fields, **day.late(0.3, "fulfilledAt"))


def order(day, new_basket, later_commands, customer=None):
    random, lines = day.random, new_basket()
    id, reply = place_order(day, lines, customer)
    if reply and reply.status != 201 and day.chance(0.9):
        return
    for _ in range(later_commands):
        day.time.sleep(random.expovariate(random.choice((0.1, 20))))
        version = (reply and reply.body.get("version")) or 1
        if day.chance(0.2):  # from another tab, at the same moment
            day.spawn(follow_up, day, id, lines, new_basket, version)
        reply = follow_up(day, id, lines, new_basket, version)


def follow_up(day, id, lines, new_basket, version):
    kind = day.random.choice(_FOLLOW_UPS)
    fields = {"id": id} | day.sometimes(0.25, expectedVersion=version)
    part = [each | {"quantity": 1} for each in lines if day.chance(0.95) or each is lines[0]]
    if kind == "change":
        fields |= day.sometimes(0.8, lines=day.random.choice((lines, part, new_basket())))
        fields |= day.sometimes(0.98, holdSeconds=day.hold_seconds())
        fields |= day.patient(0.15) | day.sometimes(0.15, customerId=day.random.choice(CUSTOMERS))
    elif kind == "fulfill":
        fields |= day.sometimes(0.5, lines=[elsewhere(day, each, "shipFrom") for each in part]) | day.late()
    elif kind == "transfer":
        source, target = (
            day.random.sample(("default", "leeds"), 2) if day.chance(0.3) else ("default", "york")
        )
        fields = {"reservationId": id, "from": source, "to": target} | day.late()
        one = [{"itemId": part[0]["itemId"], "quantity": 1}]
        fields |= day.sometimes(1 if lines[2:] else 0.5, lines=one)  # a transfer never goes in steps
    elif kind == "cancel":
        fields |= day.sometimes(0.6, lines=[_vaguely(day, each) for each in part])
    elif kind == "return":
        day.send("fulfill", id=id)
        fields |= {"lines": [elsewhere(day, each, "restockAt") | day.in_a_pool() for each in part]}
        fields |= day.sometimes(0.2, restock=False) | day.late() | day.reshipping()
    reply = day.send(kind, **fields)
    if kind == "change" and "holdSeconds" not in fields:  # it may have begun a hold of half an hour
        day.send("release", id=id)
    return reply


def elsewhere(day, part, field):
    if place_of(part) not in SHOP:
        return part
    return part | day.sometimes(0.3, **{field: day.random.choice(("default", "leeds"))})


def _vaguely(day, part):
    return {"itemId": part["itemId"], "quantity": part["quantity"]} if day.chance(0.3) else part


def buy_the_last_one(day):
    """An item's only unit is given up, then paid for and shipped, with each notice sent three times."""
    place = f"last{next(day.numbers)}", "default"
    day.count({place: 1})
    id, _ = reserve(day, [line(place, quantity=1)])
    day.send("release", id=id)
    for kind in ("confirm", "fulfill"):
        for _ in range(3):
            day.spawn(day.send, kind, id=id, delay=day.random.uniform(0, 0.03))
        day.time.sleep(1)


def buy_in_two_browsers(day):
    """One customer goes for the limited items several times at once."""
    customer = day.random.choice(CUSTOMERS)
    for _ in range(3):
        day.spawn(reserve, day, basket(day, LIMITED), customer, delay=day.random.uniform(0, 0.03))


def sign_in(day):
    """A guest's items gain a limit. The guest signs in as a customer who is also buying them elsewhere."""
    place, customer = (f"guest-item{next(day.numbers)}", "default"), day.random.choice(CUSTOMERS)
    id, lines = f"r{next(day.numbers)}", [line(place, quantity=2)]
    day.count({place: 9})
    day.send("reserve", id=id, lines=lines, holdSeconds=60)
    if day.chance(0.4):
        day.send("fulfill", id=id, lines=[line(place, quantity=1)])
    rule = day.random.choice(({"limitPerCustomer": 3}, {"limitPerCustomer": 3}, {"requires": "club"}))
    day.spawn(day.send, "configure", itemId=place[0], **rule)
    day.time.sleep(day.random.choice((0.02, 1)))
    day.spawn(reserve, day, lines, customer, delay=day.random.uniform(0, 0.03))
    day.send("change", id=id, customerId=customer, holdSeconds=5, **day.sometimes(0.4, expectedVersion=2))


def rush_for_a_low_level(day):
    """A level is spread just under `lowStockAt`, a release lifts it over that line, and it sells again."""
    place = f"low{next(day.numbers)}", "default"
    day.count({place: 70})
    day.send("configure", **line(place, lowStockAt=50))
    id, _ = reserve(day, [line(place, quantity=20)], holdSeconds=60)
    for after_seconds in (0, 1):
        for _ in range(6):
            lines = [line(place, quantity=day.random.choice((1, 1, 3, 3, 60)))]
            day.spawn(reserve, day, lines, delay=after_seconds + day.random.uniform(0, 0.02))
    day.time.sleep(day.random.uniform(0, 1))
    day.send("release", id=id)


def pay_at_the_last_moment(day, body):
    job = json.loads(body)
    if job["type"] == "expire" and day.chance(0.3):
        # Many holds run out after the day's last command, so these come on top of its number.
        payment = {"type": "confirm", "id": job["id"]}
        day.spawn(day.callers.send, payment, day.spawn, delay=day.random.uniform(0, 0.01))
