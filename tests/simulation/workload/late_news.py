"""Counts and movements that arrive out of order."""

from functools import partial

from tests.simulation.workload.day import line
from tests.simulation.workload.shoppers import reserve
from tests.simulation.workload.suppliers import expect


def hear_a_morning_in_any_order(day):
    """Each thing that happened to one level says when, and the messages race each other."""
    random, place = day.random, (f"late{next(day.numbers)}", "default")
    item = [{"itemId": place[0], "quantity": 2}]
    day.count({place: 3}, asOf=day.time_as_text(100))
    delivery = expect(day, {place[0]: 6}, seconds=300)
    id, _ = reserve(day, [line(place, quantity=4)], **day.patient(1), holdSeconds=60)

    def ago():
        return day.time_as_text(random.uniform(1, 60))

    move = {"from": "default", "to": "leeds", "lines": item}
    messages = (
        *(partial(day.count, {place: random.randint(0, 9)}, asOf=ago()) for _ in range(3)),
        partial(day.send, "fulfill", id=id, lines=item, at=ago()),
        partial(day.send, "return", id=id, lines=item, at=ago(), **day.reshipping(0.5)),
        partial(day.send, "receiveDelivery", id=delivery, at=ago()),
        partial(day.send, "adjust", lines=[line(place, delta=-4, **day.in_a_pool(0.4))], at=ago()),
        partial(day.send, "transfer", **move, **day.sometimes(0.5, reservationId=id), at=ago()),
        partial(expect, day, {place[0]: 1}, "york", **{"from": "default"}, at=ago()),
        partial(day.send, "record", id=f"till{next(day.numbers)}", lines=item, fulfilledAt=ago()),
    )
    within_seconds = random.choice((0.02, 0.02, 3))
    for message in random.sample(messages, 7):
        day.spawn(message, delay=random.uniform(0, within_seconds))
