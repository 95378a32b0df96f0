"""Those who run the chain: its stock, its groups, and what its items are."""

from decimal import Decimal
from functools import partial

from tests.simulation.cloud.stack import in_steps
from tests.simulation.workload import chain
from tests.simulation.workload.chain import BRANCHES, GROUPS, KITS, LENGTHS, SOLD, STOCKED, parts
from tests.simulation.workload.day import line
from tests.simulation.workload.shoppers import reserve
from tests.simulation.workload.suppliers import deliver, set_aside


def manage(day):
    random, choice = day.random, day.random.choice
    item, (here, there) = choice(STOCKED), random.sample(BRANCHES, 2)
    some = choice(LENGTHS) if item == "CLOTH" else random.randint(1, 4)
    task = random.randrange(12)
    if task < 2:
        ago = day.sometimes(0.3, asOf=day.time_as_text(day.cloud.skew_seconds + random.uniform(0, 5)))
        day.count({(item, here): some + (120 if item == "WICK" else choice((0, 10, 20)))}, **ago)
    elif task == 2:
        day.send(
            "adjust", lines=[line((item, here), delta=choice((some, -some))) | day.in_a_pool()], **day.late()
        )
    elif task == 3:
        lines = [{"itemId": item, "quantity": some}]
        day.send("transfer", **{"from": here, "to": there}, lines=lines, **day.late())
    elif task == 4:
        day.send(
            "configure",
            **line((item, here), **{choice(("safetyStock", "backorderLimit")): choice((None, some))}),
        )
    elif task == 5:
        kit = choice(list(KITS))
        day.send("configure", itemId=kit, parts=parts(choice(KITS[kit])))
    elif task == 6:
        name = choice([*GROUPS, *["default"] * day.has_left_default])
        day.send("groupLocations", name=name, locations=random.sample(BRANCHES, choice((0, 1, 2, 3, 3))))
        day.time.sleep(random.expovariate(2))
        day.send("groupLocations", name=name, locations=GROUPS.get(name, GROUPS["web"]))
    elif task == 7:
        set_aside(day, (item, here), some)
    elif task < 10:
        deliver(day, {"CUP": 6, item: 3 * some}, BRANCHES)
    else:
        item = choice(SOLD)
        rule = choice(({"onSale": False}, {"onSale": False}, {"limitPerCustomer": 3}, {"requires": "club"}))
        day.send("configure", itemId=item, **rule)
        chain.look(day, [item, "SET"])
        day.time.sleep(random.expovariate(1))
        day.send("configure", itemId=item, **dict.fromkeys(rule))


def close_a_branch(day):
    """Its last level is removed and its name given to a group, against sales, counts and a transfer."""
    number, random = next(day.numbers), day.random
    item, branch = f"closing{number}", f"branch{number}"
    place, counted_at = (item, branch), day.time_as_text()
    day.count({place: random.choice((0, 0, 0, 1)), (item, "north"): 2})
    if day.chance(0.4):
        day.send("configure", **line(place, backorderLimit=2))
    rivals = (
        partial(reserve, day, [{"itemId": item, "quantity": 1}], sources=[branch, "north"], holdSeconds=1),
        partial(day.count, {place: 3}, asOf=counted_at),
        partial(day.count, {place: 0}),
        partial(
            day.send, "transfer", **{"from": "north", "to": branch}, lines=[{"itemId": item, "quantity": 1}]
        ),
        partial(day.send, "groupLocations", name=branch, locations=["north"]),
        partial(day.send, "remove", lines=[line(place)]),
        partial(deliver, day, {item: 1}, (branch, "north")),
        partial(day.send, "adjust", lines=[line(place, delta=-1)], at=counted_at),
        partial(day.callers.look_at_page, itemId=[item], sources=[branch, "north"]),
    )
    for rival in random.sample(rivals, 4):
        day.spawn(rival, delay=random.uniform(0, 0.15))
    day.send("remove", lines=[line(place)])
    day.send("groupLocations", name=branch, locations=["north"])


def redefine_an_item(day):
    """An item becomes a kit or untracked, against a count, a sale, a late payment and a new kit."""
    item, random = f"thing{next(day.numbers)}", day.random
    place = item, "north"
    day.count({place: 1})
    id, _ = reserve(day, [line(place, quantity=1)])
    day.send("release", id=id)
    day.count({place: 0})
    rivals = (
        partial(day.count, {(item, "south"): 1}),
        partial(day.send, "configure", itemId=f"{item}-box", parts=parts({item: 1})),
        partial(day.send, "confirm", id=id),
        partial(reserve, day, [{"itemId": item, "quantity": 1}], sources=["web"]),
    )
    if day.chance(0.8):
        day.send("remove", lines=[line(place)])
    for rival in random.sample(rivals, 2):
        day.spawn(rival, delay=random.uniform(0, 0.04))
    day.send("configure", itemId=item, **random.choice(({"parts": parts({"CUP": 1})}, {"tracked": False})))
    day.send("confirm", id=id)


def return_to_a_new_shelf(day):
    """A return in steps is to open a level. Meanwhile its location becomes a group, or its item a kit."""
    number, random = next(day.numbers), day.random
    item, shelf = f"{random.choice('AZ')}-returned{number}", f"shelf{number}"
    day.count({(item, "north"): 1})
    lines = [{"itemId": each, "quantity": 1} for each in (item, *chain.fillers(day))]
    id, _ = reserve(day, lines, sources=list(BRANCHES), holdSeconds=60)
    day.send("fulfill", id=id)
    day.send("remove", lines=[line((item, "north"))])
    rival = random.choice(
        (
            partial(day.send, "groupLocations", name=shelf, locations=["north"]),
            partial(day.send, "configure", itemId=item, parts=parts({"CUP": 1})),
        )
    )
    step = str(random.randint(1, 3))

    def meddle(caller, writes):
        key = in_steps(writes) or {}
        if [key.get(name) for name in ("reservationId", "type", "step")] == [
            {"S": id},
            {"S": "return"},
            {"N": step},
        ]:
            caller.killed |= day.chance(0.5)
            day.spawn(rival)

    day.cloud.dynamodb.on_commit.append(meddle)
    day.send("return", id=id, lines=[lines[0] | {"restockAt": shelf}, *lines[1:]])


def leave_default(day):
    """The shop moves its last stock out of `default`, and makes that a group while buyers keep coming."""
    if day.has_left_default:
        chain.shop(day)
        return
    place = "OLD-STOCK", "default"
    day.count({place: 3})
    day.send("groupLocations", name="default", locations=list(BRANCHES))
    day.send("transfer", **{"from": "default", "to": "north"}, lines=[{"itemId": place[0], "quantity": 3}])
    for _ in range(3):
        day.spawn(reserve, day, [line(place, quantity=1)], delay=day.random.uniform(0, 0.3))
    day.send("remove", lines=[line(place)])
    reply = day.send("groupLocations", name="default", locations=list(BRANCHES))
    day.has_left_default |= not reply or reply.status == 200


def make_a_mistake(day):
    def configure(item, **rules):
        return partial(day.send, "configure", itemId=item, **rules)

    mistakes = (
        partial(day.count, {("CUP", "web"): 1}),
        partial(day.count, {(day.random.choice(("SET", "CARD")), "north"): 1}),
        partial(day.count, {("CUP", "north"): LENGTHS[1]}),
        partial(day.send, "adjust", lines=[line(("CUP", "web"), delta=1)]),
        partial(day.send, "remove", lines=[line(("WICK", day.random.choice(("north", "york"))))]),
        partial(deliver, day, {day.random.choice(("SET", "CARD")): 1}, BRANCHES),
        partial(deliver, day, {"CUP": 1}, ("web", "north")),
        partial(day.send, "adjust", lines=[line(("CUP", "north"), delta=1)], at=day.time_as_text(-86_400)),
        partial(day.send, "groupLocations", name="north", locations=["south"]),
        partial(day.send, "groupLocations", name="all", locations=["north", "web"]),
        partial(day.send, "groupLocations", name="app", locations=GROUPS["app"]),
        partial(reserve, day, [{"itemId": "CLOTH", "quantity": Decimal("0.125")}], sources=["web"]),
        configure("CLOTH", decimals=1),
        configure("SET", decimals=1),
        configure("SET", tracked=False),
        configure("CUP", parts=parts({"POT": 1})),
        configure("BOX", parts=parts({"SET": 1})),
        configure("BOX", parts=parts({"CUP": 1}) * 2),
        configure("BOX", parts=parts({"NEVER-STOCKED": 1})),
        configure("POT", tracked=False),
    )
    for mistake in day.random.sample(mistakes, 3):
        mistake()
