"""The shop's own people: counts, movements, rules, repairs, mistakes and reads."""

from tests.simulation.workload.day import CUSTOMERS, EVERYWHERE, GATED, HOT, LIMITED, POOLS, SHOP, line
from tests.simulation.workload.shoppers import reserve
from tests.simulation.workload.suppliers import deliver, set_aside

_TASKS = ("count", "count", "adjust", "adjust", "transfer", "configure", "label", "limit", "grant")
_TASKS += ("deliver", "deliver", "pool", "pool")


def manage(day):
    random = day.random
    among = HOT + SHOP + day.fillers[:3] + [("NEVER-COUNTED", "york")] * day.chance(0.5)
    places = list(dict.fromkeys(random.sample(among, random.choice((1, 1, 2)))))
    task = random.choice(_TASKS)
    if task == "count":
        count(day, {place: random.randint(0, 300 if place in HOT else 40) for place in places})
    elif task == "adjust":
        lines = [line(place, delta=random.choice((-20, -2, 2, 40))) | day.in_a_pool() for place in places]
        day.send(
            task, lines=lines + [lines[0] | {"delta": -lines[0]["delta"]}] * day.chance(0.1), **day.late()
        )
    elif task == "transfer":
        source, target = random.sample(("default", "default", "leeds", "york"), 2)
        lines = [{"itemId": places[0][0], "quantity": random.choice((1, 4, 25))}]
        ends = {"from": source, "to": target if target != source else "leeds"}
        day.send(task, **ends, lines=lines, **day.late())
    elif task == "deliver":
        deliver(day, {item: random.choice((3, 10, 40)) for item, _ in places}, ("default", "leeds"))
    elif task == "pool":
        set_aside(day, places[0], random.choice((1, 3, 10)))
    elif task == "configure":
        day.send(task, **_rules(day, places[0]))
    elif task == "limit":
        change_a_limit(day, random.choice([*LIMITED, *LIMITED, HOT[1]])[0])
    elif task == "label":
        for barcode in random.sample((None, "501", "502"), 2):
            day.send("configure", itemId=places[0][0], barcode=barcode)
    else:
        day.send(
            random.choice(("grant", "grant", "revoke")), customerId=random.choice(CUSTOMERS), name="club"
        )


def count(day, on_hand):
    random, lines = day.random, [line(place, onHand=units) for place, units in on_hand.items()]
    lines[-1] |= day.sometimes(0.15, pools={random.choice(POOLS): random.choice((0, 2, 8))})
    if day.chance(0.25):
        seen = day.callers.get("/stock", itemId=lines[0]["itemId"], location=lines[0]["location"])
        if seen and seen.body.get("levels"):
            lines[0]["expectedOnHand"] = seen.body["levels"][0]["onHand"]
            day.time.sleep(random.expovariate(0.3))
    if day.chance(0.3):  # a delivery comes in at about the time of the count
        day.send("adjust", lines=[line(next(iter(on_hand)), delta=5)])
    ago = day.cloud.skew_seconds + random.uniform(0, random.choice((0.1, 2, 40)))
    if "expectedOnHand" not in lines[0] and day.chance(0.05):
        ago = -30  # the warehouse's clock is fast
    day.send("count", lines=lines, **day.sometimes(0.6, asOf=day.time_as_text(ago)))


def _rules(day, place):
    choice = day.random.choice
    return choice(
        (
            line(place, safetyStock=choice((None, 2, 10))),
            line(place, backorderLimit=choice((None, 5))),
            line(place, lowStockAt=choice((None, 3, 40))),
            line((place[0], "york"), safetyStock=1),
            {"itemId": "HOT-2", "requires": choice((None, None, "club"))},
        )
    )


def change_a_limit(day, item):
    """An item joins, leaves or switches a group, or its limit is changed, cleared or set again."""
    limit = {"limitPerCustomer": day.random.choice((None, 3, 6, 12))}
    group = {"limitGroup": day.random.choice((None, "drop", "drop", "sale"))}
    day.send("configure", itemId=item, **day.random.choice((limit, group, limit | group)))


def repair_and_repair_back(day):
    """A pair of repairs that cancel out, on a level that is busy."""
    place = day.random.choice(SHOP + day.fillers[:3])
    first = {"delta": 2}
    seen = day.chance(0.4) and day.callers.get("/stock", itemId=place[0], location=place[1])
    if seen and seen.status == 200:
        reserved = seen.body["levels"][0]["reserved"]
        first = {"reserved": reserved + 2, "expectedReserved": reserved}
    reply = day.send("repair", lines=[line(place, **first)])
    if reply and reply.status == 200:
        day.send("repair", lines=[line(place, delta=-2)])


def make_a_mistake(day):
    place, mistake = day.random.choice(SHOP), day.random.randrange(6)
    if day.transaction_size == 100 and day.chance(0.5):
        day.count({(EVERYWHERE, "one-too-many"): 1})
    elif mistake == 0:
        day.count({place: 5}, asOf=day.random.choice((day.time_as_text(-86_400), "1969-07-20T20:17:00Z")))
    elif mistake == 1:
        day.send("count", lines=[line(place, onHand=5), line(place, onHand=day.random.choice((5, 6)))])
    elif mistake == 2:
        day.send("configure", itemId="NEVER-STOCKED", lowStockAt=1)
    elif mistake == 3:
        day.send("confirm", id=f"never{next(day.numbers)}")
    else:  # it leaves out a location that is needed, and then units that have been shipped
        mugs = [line(("MUG", at), quantity=2) for at in ("default", "leeds")]
        id, _ = reserve(day, mugs)
        day.send("fulfill", id=id, lines=[{"itemId": "MUG", "quantity": 1}])
        day.send("fulfill", id=id, lines=mugs[:1])
        day.send("change", id=id, lines=mugs[1:], expectedVersion=2)


def look(day):
    day.callers.get("/stock", itemId=sorted({item for item, _ in HOT + GATED}), location="*")
    day.callers.look_at_page(itemId=["MUG", "JUG", "HOT-1"], **day.in_a_pool(0.2))
    if day.orders:
        day.callers.get(f"/reservations/{day.random.choice([*day.orders][-5:])}", include="stock")
