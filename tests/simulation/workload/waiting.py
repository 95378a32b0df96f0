"""Buyers who wait: for a drop that is on its way, for a backorder, or for one part of a kit."""

from functools import partial

from tests.simulation.workload import chain, shoppers
from tests.simulation.workload.chain import BRANCHES, LENGTHS, parts
from tests.simulation.workload.day import line
from tests.simulation.workload.shoppers import reserve
from tests.simulation.workload.suppliers import expect, send_news


def rush_for_a_drop(day):
    """A crowd takes the few that are there, and then what is due. News of the delivery comes meanwhile."""
    random, place = day.random, (f"drop{next(day.numbers)}", "default")
    quantities = {place[0]: random.choice((12, 60, 60, 200))}
    day.count({place: random.choice((0, 0, 3, 20))})
    delivery = expect(day, quantities, seconds=random.choice((1, 300, 300)))

    def buy():
        lines = [line(place, quantity=random.choice((1, 1, 1, 3, 15)))]
        id, _ = reserve(day, lines, **day.patient(0.9))
        if day.chance(0.3):
            day.time.sleep(random.expovariate(2))
            day.send(random.choice(("fulfill", "fulfill", "release", "confirm")), id=id)

    for after_seconds in [0] * 8 + [0.5] * 4:
        day.spawn(buy, delay=after_seconds + random.uniform(0, 0.01))
    for rival in (partial(day.count, {place: random.choice((2, 30))}), partial(_look, day, [place[0]])):
        day.spawn(rival, delay=random.uniform(0, 2))
    day.time.sleep(random.uniform(0.3, 1))
    send_news(day, delivery, quantities)


def queue_for_a_short_delivery(day):
    """Too few arrive for all who wait. Each tries to ship at once, and some change their minds."""
    random, place = day.random, (f"short{next(day.numbers)}", "default")
    day.count({place: random.randint(0, 2)})
    delivery = expect(day, {place[0]: 8}, seconds=300)
    if day.chance(0.3):
        day.send("configure", **line(place, backorderLimit=3))
    ids = [_pre_order(day, [line(place, quantity=random.randint(1, 3))]) for _ in range(3)]
    _try_to_ship(day, ids, [line(place, quantity=random.randint(1, 4))])
    lines = [{"itemId": place[0], "quantity": random.randint(2, 5)}]
    if day.chance(0.3):  # a second clerk books in all that is still due
        day.spawn(day.send, "receiveDelivery", id=delivery, delay=random.uniform(0, 0.05))
    day.send("receiveDelivery", id=delivery, lines=lines, **day.sometimes(0.5, close=True))
    _try_to_ship(day, ids, [line(place, quantity=random.randint(1, 4))])


def wait_in_steps(day):
    """A large basket pre-orders its two ends, or all of it, while the delivery arrives and rivals queue."""
    number, random, fillers = next(day.numbers), day.random, day.fillers[: day.transaction_size]
    ends = [(f"{letter}-due{number}", "default") for letter in "AZ"]
    between = random.choice((fillers, [(f"{item}-due{number}", "default") for item, _ in fillers]))
    quantities = {item: random.randint(2, 5) for item, at in ends + between if (item, at) not in fillers}
    day.count({place: random.randint(0, 2) for place in ends})
    delivery = expect(day, quantities, seconds=300)
    for place in ends:
        day.spawn(_queue_and_ship, day, [line(place, quantity=1)], delay=random.uniform(0, 0.15))
    if day.chance(0.5):
        day.spawn(send_news, day, delivery, quantities, delay=random.uniform(0, random.choice((0.15, 1))))
    id = _pre_order(day, [line(place, quantity=2) for place in ends + between])
    day.send("receiveDelivery", id=delivery)
    _ship_or_not(day, id)


def _queue_and_ship(day, lines):
    _ship_or_not(day, _pre_order(day, lines))


def _ship_or_not(day, id):
    day.time.sleep(day.random.expovariate(day.random.choice((0.5, 10))))
    day.send(day.random.choice(("fulfill", "fulfill", "release", "confirm")), id=id)


def pre_order_kits(day):
    """Kits and their loose parts are routed to branches where the parts arrive at different times."""
    number, random = next(day.numbers), day.random
    lamp, cord, kit = f"lamp{number}", f"cord{number}", f"lit{number}"
    day.send("configure", itemId=cord, decimals=2)
    day.count({(item, at): random.randint(0, 2) for item in (lamp, cord) for at in BRANCHES})
    day.send("configure", itemId=kit, parts=parts({lamp: 2, cord: LENGTHS[2]}))
    due = [{lamp: random.randint(3, 9), cord: LENGTHS[3]}, {lamp: 2, cord: LENGTHS[4]}]
    deliveries = [(expect(day, each, random.choice(BRANCHES[:2]), 300), each) for each in due]

    def basket():
        among = {kit: random.randint(1, 2), lamp: random.randint(1, 4), cord: random.choice(LENGTHS)}
        return [{"itemId": i, "quantity": among[i]} for i in random.sample(list(among), random.randint(1, 2))]

    for _ in range(3):
        route = {"sources": ["web"]} | day.sometimes(0.4, routing=random.choice(("ranked", "single")))
        day.spawn(chain.order, day, basket, route | day.patient(1), 2, delay=random.uniform(0, 0.2))
    for delivery, quantities in deliveries:
        _look(day, [kit, lamp, cord], sources=["web"])
        day.time.sleep(random.expovariate(1))
        send_news(day, delivery, quantities)


def _pre_order(day, lines):
    return reserve(day, lines, arrivingBy=day.time_as_text(-600), holdSeconds=60)[0]


def _try_to_ship(day, ids, other_basket):
    for id in reversed(ids):
        command = day.random.choice(
            (
                *[partial(day.send, "fulfill", id=id, **day.late(0.1))] * 3,
                *[partial(day.send, "fulfill", id=id, lines=[other_basket[0] | {"quantity": 1}] * 2)] * 2,
                partial(day.send, "change", id=id, lines=other_basket, holdSeconds=60),
                partial(shoppers.follow_up, day, id, other_basket, lambda: other_basket, 1),
            )
        )
        day.spawn(command, delay=day.random.uniform(0, day.random.choice((0.05, 0.5))))


def _look(day, items, **query):
    day.callers.look_at_page(itemId=items, **query)
