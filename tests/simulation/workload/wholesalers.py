"""Baskets that go in steps, and everything that can get in between two of those steps."""

from tests.simulation.cloud.stack import in_steps
from tests.simulation.model.records import place_of
from tests.simulation.workload import shoppers, staff
from tests.simulation.workload.day import CUSTOMERS, GATED, HOT, LIMITED, SHOP, line
from tests.simulation.workload.shoppers import reserve


def _basket(day):
    """Its few contested levels sort both before and after the fillers."""
    random = day.random
    places = random.sample(day.fillers[: day.transaction_size + 2], day.transaction_size)
    places += day.fillers[day.transaction_size + 2 :] * day.chance(0.15)
    places += random.sample(random.choice((GATED, GATED, LIMITED, HOT, SHOP)), random.randint(1, 2))
    return [line(place, quantity=random.randint(1, 2)) for place in places]


def _customer(day):
    """Mostly a new one, since the regulars soon reach their limits."""
    if day.chance(0.2):
        return day.random.choice(CUSTOMERS)
    name = f"trade{next(day.numbers)}"
    day.send("grant", customerId=name, name="club")
    return name


def buy(day):
    shoppers.order(day, lambda: _basket(day), day.random.randint(1, 3), _customer(day))


def ship_and_return(day):
    """Part of it may ship from elsewhere, and part of what comes back goes to a location that is new."""
    mugs = [line(("MUG", "default"), quantity=2)] * day.chance(0.3)
    lines = [each for each in _basket(day) if each["itemId"] != "MUG"] + mugs
    id, reply = reserve(day, lines, _customer(day), holdSeconds=60)
    if reply and reply.status != 201:
        return
    shipped = [shoppers.elsewhere(day, each, "shipFrom") for each in lines if each not in mugs]
    shipped += [each | {"quantity": 1, "shipFrom": at} for each in mugs for at in ("default", "leeds")]
    if day.chance(0.4):
        day.spawn(_mislay, day, id, max(map(place_of, lines)), None, delay=day.random.uniform(0.02, 0.05))
    reply = day.send("fulfill", id=id, **day.sometimes(1 if mugs else 0.3, lines=shipped), **day.late(0.15))
    if not reply or reply.status == 200:
        shelf = day.random.choice(("leeds", "york"))
        parts = [each | day.sometimes(0.2, restockAt=shelf) for each in lines]
        day.orders[id] = (
            [each | {"location": each.get("restockAt", each["location"])} for each in parts],
            None,
        )
        day.send("return", id=id, lines=parts, **day.late(0.2), **day.reshipping(0.2))


def cross_baskets(day):
    """Two baskets want the same two last units, from opposite ends, and a small one wants either."""
    ends = _two_last_units(day)
    up, down = (ends[0], *day.fillers[::2], ends[1]), (ends[1], *day.fillers[::-2], ends[0])
    for places in (up, down, [day.random.choice(ends)]):
        lines = [line(place, quantity=1) for place in places]
        day.spawn(reserve, day, lines, delay=day.random.uniform(0, 0.005 if lines[1:] else 0.3))


def swap_a_last_unit(day):
    """A basket gives up one item's last unit for another's, just as small buyers come for both."""
    old, new = _two_last_units(day)
    id, _ = reserve(day, [line(place, quantity=1) for place in (old, day.fillers[0])], holdSeconds=60)
    lines = [line(place, quantity=2) for place in day.fillers[::2]] + [line(new, quantity=1)]
    day.spawn(day.send, "change", id=id, lines=lines, holdSeconds=day.hold_seconds())
    for place, after_seconds in ((new, 0.06), (old, 0.08)):
        day.spawn(reserve, day, [line(place, quantity=1)], delay=after_seconds * day.random.uniform(0.5, 1.5))


def _two_last_units(day):
    """One sorts before the fillers, and one after."""
    number = next(day.numbers)
    ends = (f"A{number}", "default"), (f"Z{number}", "default")
    day.count(dict.fromkeys(ends, 1))
    return ends


def meddle_between_steps(day, caller, writes):
    key_row = in_steps(writes)
    id = key_row and key_row.get("reservationId", {}).get("S")
    if id not in day.orders or not all("location" in each for each in day.orders[id][0]):
        return
    kind, step, (lines, customer) = key_row["type"]["S"], int(key_row["step"]["N"]), day.orders[id]
    places = sorted(map(place_of, lines))
    if (kind, step) == ("fulfill", 2) and day.chance(0.5):
        caller.killed = True
        day.spawn(_count_both_ends, day, places[0], places[-1])
    elif (kind, step) in (("fulfill", 2), ("return", 4)) and day.chance(0.6):
        day.spawn(_recount, day, id, places[-1], customer)
    elif day.chance(0.7 if step == 1 else 0.25):
        for _ in range(day.random.randint(1, 2)):
            place = day.random.choice(places[:3] + places[-4:] * 2)
            meddler = day.random.choice(_MEDDLERS)
            day.spawn(meddler, day, id, place, customer or CUSTOMERS[0], delay=day.random.expovariate(100))


def _count_both_ends(day, first, last):
    """A shipment has died halfway, and a count finds that the rest of it is not there."""
    day.count({first: day.random.randint(20, 60), last: 0})
    day.time.sleep(2)
    day.count({last: 40})


def _mislay(day, id, place, customer):
    """A level that the basket may have yet to reach is found empty, and one that it has passed is counted."""
    passed = day.random.choice(sorted(map(place_of, day.orders[id][0]))[:5])
    day.count({place: 0})
    day.time.sleep(day.random.uniform(0, 0.05))
    day.count({passed: day.random.randint(20, 60)})
    day.time.sleep(0.5)
    day.count({place: 40})


def _recount(day, id, place, customer):
    """The count is taken while the steps are going on, and may be sent only when they are over."""
    taken_at = day.time_as_text()
    day.time.sleep(day.random.choice((0, 0.5)))
    day.count({place: day.random.randint(20, 60)}, asOf=taken_at)


def _buy_it_all(day, id, place, customer):
    """It asks for too much to learn what is left, and then for that much or one more."""
    _, reply = reserve(day, [line(place, quantity=1000)], customer)
    if reply and reply.code == "insufficient_stock":
        units = max(reply.body["lines"][0]["available"] + day.random.randint(0, 1), 1)
        reserve(day, [line(place, quantity=units)], holdSeconds=1)


def _use_up_the_limit(day, id, place, customer):
    reserve(day, [line(day.random.choice(LIMITED), quantity=day.random.randint(2, 5))], customer)


def _change_the_rules(day, id, place, customer):
    if place in LIMITED:
        staff.change_a_limit(day, place[0])
        return
    rule = day.random.choice(({"limitPerCustomer": 1}, {"requires": "club"}, {"safetyStock": 100}))
    day.send("configure", **line(place, **rule))
    day.time.sleep(0.5)
    day.send("configure", **line(place, **dict.fromkeys(rule)))


def _revoke(day, id, place, customer):
    day.send("revoke", customerId=customer, name="club")
    day.time.sleep(0.5)
    day.send("grant", customerId=customer, name="club")


def _act_on_the_reservation(day, id, place, customer):
    day.send(day.random.choice(("confirm", "confirm", "release")), id=id)


SCENES = {buy: 0.4, ship_and_return: 0.5, cross_baskets: 0.3, swap_a_last_unit: 0.2}
_MEDDLERS = (
    _mislay,
    _recount,
    _recount,
    _buy_it_all,
    _use_up_the_limit,
    _change_the_rules,
    _revoke,
    _act_on_the_reservation,
)
