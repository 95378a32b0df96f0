"""Random days in a shop, through both doors and two containers, beside the contract on paper."""

from collections import defaultdict
from decimal import Decimal
from math import inf

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from earmark.audit import audit
from earmark_service.api.operations import ROUTES
from earmark_service.doors.http import HttpDoor
from tests.simulation import model
from tests.simulation.model.availability import availability
from tests.simulation.model.orders import DEFAULT_HOLD_SECONDS, answer
from tests.simulation.model.records import (
    SECOND,
    Choices,
    Draft,
    from_json,
    lines_of,
    place_of,
    to_json,
    to_micros,
    to_text,
)
from tests.simulation.model.rules import rules_of
from tests.support.shop import Shop, lines

WRITES = {route.request.type: route for route in ROUTES if route.method != "GET"}
ITEMS, LOCATIONS, CUSTOMERS = ("MUG", "JUG#2"), ("default", "york", "outlet"), ("ann", "bob")
SOLD, LENGTHS = (*ITEMS, "CLOTH", "SET", "SET", "CARD"), (Decimal("0.5"), Decimal("1.5"), Decimal("2.5"))
RECIPES = ({"MUG": 2}, {"MUG": 1, "CLOTH": LENGTHS[0], "CARD": 1}, {"MUG": 1, "JUG#2": 1})
SOURCES = (["web"], ["web"], ["york", "web"], ["outlet", "default"], ["york"])
HOLDS, WAIT_SECONDS = (600, 1000), 700  # no sum of waits comes near a deadline
POOLS, DUE_SECONDS = ("outlet", "outlet", "damaged"), (-50, 350, 5250, 5950)
RULES = {
    "safetyStock": (1, 3),
    "backorderLimit": (2, 5),
    "lowStockAt": (4,),
    "limitPerCustomer": (2, 4, 6),
    "limitGroup": ("drop", "drop", "sale"),
    "requires": ("club",),
    "barcode": ("501", "502"),
    "onSale": (True, True, False),
}


class PaperShop:
    """The simulation's model, with only its latest records."""

    def __init__(self):
        self.records = defaultdict(dict)
        self.orders = self.records["order"]

    def run(self, job, now, told):
        told = told.get("reservation", told)
        choices = Choices(now, to_micros(told["updatedAt"]) if "updatedAt" in told else now, queued_at=now)
        choices = choices._replace(lines=("expiresAt" in told and lines_of(told)) or None, is_unraced=True)
        outcome = model.run(job, choices, self.look_up)
        for (kind, name), record in outcome.writes.items():
            self.records[kind][name] = record
        return outcome

    def look_up(self, key):
        return self.records[key[0]].get(key[1])

    @property
    def levels(self):
        return {place: level for place, level in self.records["level"].items() if level}

    def level(self, place):
        level = self.levels[place]
        rules = rules_of(level, self.records["item"][place[0]])
        return {"itemId": place[0], "location": place[1]} | level.told | rules


class Orders:
    """Commands that mostly fit the paper shop, so that a day gets beyond refusals."""

    def __init__(self, random, paper, times):
        self.random, self.paper, self.pick, self.times = random, paper, random.choice, times

    def maybe(self, chance, **fields):
        return {name: value for name, value in fields.items() if self.random.random() < chance}

    def late(self, field="at"):
        return self.maybe(0.3, **{field: to_text(self.pick(self.times))})

    def soon(self):
        return to_text(self.times[-1] + self.pick(DUE_SECONDS) * SECOND)

    def in_pools(self, some):
        return [line | self.maybe(0.15, pool=self.pick(POOLS)) for line in some]

    def lines(self, figure, least, most):
        places = [*self.paper.levels] * 8 + [(self.pick(ITEMS), self.pick(LOCATIONS))]
        chosen = self.random.choices(places, k=self.random.randint(1, 3))
        return [lines({place: self.random.randint(least, most)}, figure)[0] for place in chosen]

    def basket(self):
        if self.random.random() < 0.4:
            return {"lines": self.lines("quantity", 1, 3)}
        items = self.random.choices(SOLD, k=self.random.randint(1, 3))
        routed = [
            lines({item: self.pick(LENGTHS if item == "CLOTH" else (1, 2, 3, 7))})[0]
            | self.maybe(0.15, location=self.pick(LOCATIONS))
            for item in items
        ]
        routing = self.maybe(0.6, routing=self.pick(("fewest", "ranked", "single")))
        return {"lines": routed} | self.maybe(0.8, sources=self.pick(SOURCES)) | routing

    def new_order(self):
        body = {"id": f"r{len(self.paper.orders)}"} | self.basket() | self.maybe(0.2, reference="#1")
        body |= self.maybe(0.85, customerId=self.pick(CUSTOMERS)) | self.maybe(0.05, id="r0")
        return body | self.maybe(0.12, pool=self.pick(POOLS))

    def reserve(self):
        return self.new_order() | self.maybe(0.6, holdSeconds=self.pick(HOLDS), arrivingBy=self.soon())

    def record(self):
        return self.new_order() | self.late("fulfilledAt")

    def confirm(self, figure="reserved"):
        orders = self.paper.orders
        apt = [id for id in orders if any(getattr(line, figure) for line in orders[id].lines.values())]
        id = self.pick([*apt * 6, *orders, "none"])
        version = self.paper.orders[id].version if id in self.paper.orders else 1
        return {"id": id} | self.maybe(0.5, expectedVersion=version + (self.random.random() < 0.1))

    release = confirm

    def change(self):
        basket = self.pick((self.basket(), self.basket(), {}, {"sources": self.pick(SOURCES)}))
        return (
            self.confirm()
            | basket
            | self.maybe(0.3, holdSeconds=self.pick(HOLDS), arrivingBy=self.soon(), customerId="ann")
        )

    def parts(self, chance, elsewhere=None, figure="reserved"):
        body = self.confirm(figure)
        order = self.paper.orders.get(body["id"])
        places = self.random.choices([*(order or self.paper.orders["r0"]).lines], k=self.pick((1, 1, 2)))
        places = [self.pick((place, place, place[0])) for place in places]
        parts = [lines({place: self.pick((1, 1, 2))})[0] for place in places]
        if elsewhere:
            parts = [part | self.maybe(0.4, **{elsewhere: self.pick(LOCATIONS)}) for part in parts]
        return body | self.maybe(chance, lines=parts)

    def fulfill(self):
        return self.parts(0.6, "shipFrom") | self.maybe(0.2, location=self.pick(LOCATIONS)) | self.late()

    def cancel(self):
        return self.parts(0.7)

    def return_(self):
        body = self.parts(1, "restockAt", "fulfilled") | self.late()
        again = {"reship": True, "restock": self.pick((True, False))}
        return (
            body
            | {"lines": self.in_pools(body["lines"])}
            | self.pick(({}, {}, {"restock": False}, again, again))
        )

    def count(self):
        found = {place_of(line): line for line in self.lines("onHand", 0, 14)}
        for place, line in found.items():
            on_hand = self.paper.levels[place].on_hand if place in self.paper.levels else 0
            line |= self.maybe(0.3, expectedOnHand=on_hand + self.pick((0, 0, 1)))
            line |= self.maybe(0.3, pools={self.pick(POOLS): self.pick((0, 2, 5))})
        return {"lines": [*found.values()]} | self.maybe(0.6, asOf=to_text(self.pick(self.times)))

    def adjust(self):
        return {"lines": self.in_pools(self.lines("delta", -5, 6))} | self.late()

    def pool(self):
        ends = self.pick(
            ({"toPool": "outlet"}, {"fromPool": "outlet"}, {"fromPool": "outlet", "toPool": "damaged"})
        )
        return {
            "lines": [line | self.pick((ends, {"toPool": "outlet"})) for line in self.lines("quantity", 1, 3)]
        }

    def goods(self):
        return lines(
            {item: self.random.randint(1, 6) for item in self.random.choices((*ITEMS, "CLOTH"), k=2)}
        )

    def expectDelivery(self):
        source, to = self.random.sample(LOCATIONS, 2)
        body = {"id": f"d{len(self.paper.records['delivery'])}", "to": to, "expectedAt": self.soon()}
        body |= self.maybe(0.05, id="d0") | self.maybe(0.3, **{"from": source})
        return body | {"lines": self.goods()} | self.late()

    def delivery(self):
        return {"id": self.pick([*self.paper.records["delivery"]][-3:])} | self.maybe(0.1, expectedVersion=1)

    def reviseDelivery(self):
        return self.delivery() | self.maybe(0.6, expectedAt=self.soon(), lines=self.goods())

    def receiveDelivery(self):
        part = self.maybe(0.7, lines=self.in_pools(self.goods()))
        return self.delivery() | part | self.maybe(0.2, close=True) | self.late()

    def closeDelivery(self):
        return self.delivery() | self.maybe(0.4, restock=True)

    def repair(self):
        place = self.pick([*self.paper.levels])
        reserved = self.paper.levels[place].reserved
        expected = reserved + self.pick((0, 1))
        return {"lines": [lines({place: reserved}, "reserved")[0] | {"expectedReserved": expected}]}

    def transfer(self):
        source, to = self.random.sample(LOCATIONS, 2)
        body = {"from": source, "to": to} | self.late()
        if self.random.random() < 0.5:
            return body | {"lines": lines({self.pick(ITEMS): self.random.randint(1, 6)})}
        order = self.parts(0.5)
        named = [{name: line[name] for name in ("itemId", "quantity")} for line in order.get("lines", ())]
        return body | {"reservationId": order["id"]} | ({"lines": named} if named else {})

    def configure(self):
        rules = self.maybe(
            0.3, **{name: self.pick((*values, *values, None)) for name, values in RULES.items()}
        )
        if self.random.random() < 0.3:
            return {"itemId": self.pick(("SET", "SET", "SET", "MUG")), "parts": lines(self.pick(RECIPES))}
        return {"itemId": self.pick(SOLD)} | self.maybe(0.5, location=self.pick(LOCATIONS)) | rules

    def groupLocations(self):
        members = self.random.sample(LOCATIONS, self.pick((0, 2, 3, 3)))
        return {"name": self.pick(("web", "web", "outlet")), "locations": members}

    def remove(self):
        item, location = min(self.paper.levels, key=lambda place: self.paper.levels[place].on_hand)
        return {"lines": [{"itemId": item, "location": location}]}

    def grant(self):
        return {"customerId": self.pick(CUSTOMERS), "name": "club"}

    revoke = grant


MIX = sorted(
    [
        *WRITES,
        *["reserve"] * 3,
        "change",
        "fulfill",
        "configure",
        "grant",
        "expectDelivery",
        "transfer",
        "return",
    ]
)


class ShopDay(RuleBasedStateMachine):
    @initialize(random=st.randoms(use_true_random=True))
    def open(self, random):
        self.random, self.shop, self.paper = random, Shop(), PaperShop()
        self.doors = [HttpDoor(self.shop.runtime()) for _ in range(2)]
        self.step_times, self.answered = [self.shop.clock.now()], []
        self.send("configure", {"itemId": "CLOTH", "decimals": 1})
        self.send("configure", {"itemId": "CARD", "tracked": False})
        stock = {(item, at): random.randint(2, 9) for item in (*ITEMS, "CLOTH") for at in LOCATIONS}
        self.send(
            "count", {"lines": lines(stock | {("MUG", "default"): 12, ("JUG#2", "outlet"): 0}, "onHand")}
        )
        self.send("configure", {"itemId": "SET", "parts": lines(random.choice(RECIPES))})
        self.send("groupLocations", {"name": "web", "locations": list(LOCATIONS)})
        due = {
            "id": "d0",
            "expectedAt": to_text(self.shop.clock.now() + 1000 * SECOND),
            "lines": lines({"MUG": 9}),
        }
        self.send("expectDelivery", due)
        self.send("grant", {"customerId": "ann", "name": "club"})
        self.send("configure", {"itemId": random.choice(ITEMS), "limitPerCustomer": 6})
        self.send("reserve", {"id": "r0", "lines": lines({"MUG": 3}), "customerId": "ann"})

    @rule(by_queue=st.booleans())
    def commands_arrive(self, by_queue):
        for type in self.random.choices(MIX, k=4):
            orders = Orders(self.random, self.paper, self.step_times)
            self.send(type, getattr(orders, "return_" if type == "return" else type)(), by_queue)

    @rule()
    def time_passes_after_a_command(self):
        self.send("reserve", Orders(self.random, self.paper, self.step_times).reserve())
        self.shop.drain()
        self.shop.pass_time(WAIT_SECONDS)
        for _, event in sorted(self.shop.drain(), key=lambda event: to_micros(event[1]["at"])):
            if event.get("type") in ("expire", "markReady"):
                job, told = {"type": event["type"], "id": event["reservationId"]}, event["reservation"]
                outcome = self.paper.run(job, self.shop.clock.now(), told := from_json(to_json(told)))
                assert model.agrees(outcome, "applied", told), (job, outcome.answers, told)
        assert all((order.deadline or inf) > self.shop.clock.now() for order in self.paper.orders.values())

    @rule()
    def a_key_comes_again_among_commands(self):
        self.commands_arrive(by_queue=False)
        request, first = self.random.choice(self.answered)
        if "asOf" in request[1]:
            self.shop.drain()
        again = self.post(*request)
        assert (again.replayed, again.status, again.body) == (True, first.status, first.body)

    def send(self, type, body, by_queue=False):
        key, job = f"k{len(self.step_times)}", body | {"type": type}
        if "asOf" in body:
            self.shop.drain()
        by_queue = by_queue and "none" not in (body.get("id"), body.get("reservationId"))
        now = self.shop.clock.now()
        if by_queue:
            assert self.shop.jobs(to_json(job | {"idempotencyKey": key}), groups=["all"]) == []
        reply = self.post(type, body, key)
        if type in ("reserve", "change") and reply.body.get("expiresAt"):
            held_at = (
                to_micros(reply.body["expiresAt"]) - body.get("holdSeconds", DEFAULT_HOLD_SECONDS) * SECOND
            )
            now = held_at if now <= held_at <= self.shop.clock.now() else now
        outcome = self.paper.run(job, now, reply.body)
        result = reply.code or ("applied" if outcome.writes else "ignored")
        assert model.agrees(outcome, result, reply.body), (job, outcome.answers, reply)
        is_stored = reply.code not in ("not_found", "invalid_request")
        assert reply.replayed == (by_queue and is_stored)
        if is_stored:
            self.answered.append(((type, body, key), reply))
        self.step_times.append(self.shop.clock.now())

    def post(self, type, body, key):
        route, fields = WRITES[type], dict(body)
        path = route.path.format(id=fields.pop("id")) if "{id}" in route.path else route.path
        reply = self.shop.post(path, to_json(fields), key, route.method, self.random.choice(self.doors))
        return reply._replace(body=from_json(to_json(reply.body)))

    def get(self, path, **query):
        return from_json(to_json(self.shop.get(path, **query).body))

    @invariant()
    def a_product_page_is_as_on_paper(self):
        orders = Orders(self.random, self.paper, self.step_times)
        query = orders.maybe(0.6, sources=orders.pick(SOURCES), reservationId=orders.confirm()["id"])
        query |= orders.maybe(0.2, pool="outlet")
        draft, items = Draft(self.paper.look_up, Choices(self.shop.clock.now(), 0)), sorted(set(SOLD))
        on_paper = [availability(draft, item, query) for item in items]
        assert self.get("/availability", itemId=items, **query)["items"] == on_paper

    @invariant()
    def levels_and_reservations_are_as_on_paper(self):
        levels = {place_of(level): level for level in self.get("/stock")["levels"]}
        assert levels == {place: self.paper.level(place) for place in self.paper.levels}
        reservations = self.get("/reservations")["reservations"]
        assert len(reservations) == len(self.paper.orders)
        for reservation in reservations:
            on_paper = answer(reservation["id"], self.paper.orders[reservation["id"]])
            assert model.comparable("applied", reservation) == model.comparable("applied", on_paper)

    def teardown(self):
        if hasattr(self, "shop"):
            self.shop.drain()
            report = audit(self.shop.db(), wait_seconds=0)
            self.shop.close()
            assert (report.drifts, report.levels) == ([], len(self.paper.levels))


TestShopDay = seed(2027)(ShopDay).TestCase
TestShopDay.settings = settings(
    max_examples=5,
    stateful_step_count=20,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
