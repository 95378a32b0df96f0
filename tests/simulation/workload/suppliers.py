"""Deliveries, from a supplier or another location, and the pools that units are set aside in."""

from functools import partial

from tests.simulation.cloud.stack import in_steps
from tests.simulation.workload.day import POOLS, line
from tests.simulation.workload.shoppers import follow_up, place_order, reserve

_NEWS = ("receive", "receive", "receive part", "receive part", "receive part", "revise", "replace", "close")


def expect(day, quantities, to="default", seconds=None, **fields):
    """Gives the delivery's id. By default it is overdue, is soon to be, or has long to go."""
    id = f"d{next(day.numbers) - day.chance(0.03)}"
    due = day.time_as_text(-(seconds or day.random.choice((-5, 1, 8, 300, 300, 3000))))
    day.send("expectDelivery", id=id, to=to, expectedAt=due, lines=_lines(quantities), **fields)
    return id


def deliver(day, quantities, locations):
    """A delivery's whole life."""
    to, source = day.random.sample(locations, 2)
    fields = day.sometimes(0.35, **{"from": source}) | day.sometimes(0.2, reference="PO 1")
    id = expect(day, quantities, to, **fields, **(day.late() if "from" in fields else {}))
    for _ in range(day.random.randint(1, 3)):
        day.time.sleep(day.random.expovariate(day.random.choice((0.1, 20))))
        if day.chance(0.2):  # two clerks at once
            day.spawn(send_news, day, id, quantities)
        send_news(day, id, quantities)


def send_news(day, id, quantities):
    news, fields = day.random.choice(_NEWS), {"id": id} | day.sometimes(0.1, expectedVersion=1)
    some = {item: units for item, units in quantities.items() if day.chance(0.9)} or quantities
    some = {item: day.random.choice((1, 1, units, units + 2)) for item, units in some.items()}
    if news == "receive":
        day.send("receiveDelivery", **fields, **day.late())
    elif news == "receive part":
        some |= {day.random.choice(("MUG", "CUP")): 1} if day.chance(0.1) else {}
        lines = [each | day.in_a_pool() for each in _lines(some)]
        day.send("receiveDelivery", **fields, lines=lines, **day.late(), **day.sometimes(0.25, close=True))
    elif news == "revise":
        day.send("reviseDelivery", **fields, expectedAt=day.time_as_text(day.random.choice((2, -5, -300))))
    elif news == "replace":
        day.send("reviseDelivery", **fields, lines=_lines(some))
    else:
        day.send("closeDelivery", **fields, **day.sometimes(0.5, restock=True))


def deliver_in_steps(day):
    """Between its steps come counts, pre-orders and more news of it, and its container may die."""
    random, items = day.random, [item for item, _ in day.fillers[: day.transaction_size + 1]]
    quantities = dict.fromkeys(items, 2) | {random.choice(("MUG", "HOT-1", "JUG")): random.choice((1, 30))}
    fields = random.choice(({"to": "default"}, {"to": "york"}, {"to": "leeds", "from": "default"}))

    def meddle(caller, writes):
        if (in_steps(writes) or {}).get("type", {"S": ""})["S"].endswith("Delivery") and day.chance(0.3):
            place = random.choice((min, max))(quantities), random.choice(("default", fields["to"]))
            day.spawn(_get_in_the_way, day, place, delay=random.expovariate(100))

    day.cloud.dynamodb.on_commit.append(meddle)
    id = expect(day, quantities, **fields)
    if day.chance(0.2):
        day.spawn(send_news, day, id, quantities, delay=random.uniform(0, 0.1))
    send_news(day, id, quantities)
    day.cloud.dynamodb.on_commit.remove(meddle)


def _get_in_the_way(day, place):
    if day.chance(0.5):
        day.count({place: day.random.randint(20, 60)}, **day.late(0.5, "asOf"))
    else:
        reserve(day, [line(place, quantity=day.random.choice((1, 2, 35)))], **day.patient(1), holdSeconds=2)


def set_aside(day, place, units):
    def move():
        ends = day.random.choice(((None, "outlet"),) * 3 + (day.random.sample((None, *POOLS), 2),) * 2)
        named = {name: pool for name, pool in zip(("fromPool", "toPool"), ends, strict=True) if pool}
        return line(place, quantity=units, **named)

    day.send("pool", lines=[move() for _ in range(day.random.choice((1, 1, 2)))])


def sell_from_a_pool(day):
    """A channel's buyers and the shop's own want a few units, while some are found broken or missing."""
    place, random = (f"channel{next(day.numbers)}", "default"), day.random
    if day.chance(0.6):
        day.spawn(_sell_from_pools_in_steps, day)
    day.send("count", lines=[line(place, onHand=6, pools={"outlet": random.randint(2, 5)})])

    def buy(**fields):
        id, _ = reserve(day, [line(place, quantity=random.randint(1, 2))], **fields)
        day.send(random.choice(("fulfill", "fulfill", "release")), id=id)

    for pool in (0, 0, 1, 1, 1):
        day.spawn(buy, **day.sometimes(pool, pool="outlet"), delay=random.uniform(0, 0.1))
    day.spawn(set_aside, day, place, 2, delay=random.uniform(0, 0.1))
    day.spawn(day.count, {place: random.randint(2, 5)}, delay=random.uniform(0, 0.1))
    day.callers.look_at_page(itemId=[place[0]], pool="outlet")


def _sell_from_pools_in_steps(day):
    """A large basket takes from a pool on each of its levels, and one of those may be emptied meanwhile."""
    places, random = day.fillers[: min(day.transaction_size, 30)], day.random
    day.send("pool", lines=[line(place, quantity=3, toPool="outlet") for place in places])
    for place in random.choice(([places[0]], [places[-1]], [])):
        rival = random.choice(
            (
                partial(reserve, day, [line(place, quantity=2)], pool="outlet"),
                partial(day.send, "adjust", lines=[line(place, delta=-3, pool="outlet")], **day.late(0.5)),
                partial(day.send, "pool", lines=[line(place, quantity=3, fromPool="outlet")]),
            )
        )
        day.spawn(rival, delay=random.uniform(0, 0.12))
    lines = [line(place, quantity=2) for place in places]
    id, _ = place_order(day, lines, pool="outlet")
    follow_up(day, id, lines, lambda: lines[1:], 1)


def _lines(quantities):
    return [{"itemId": item, "quantity": units} for item, units in quantities.items()]
