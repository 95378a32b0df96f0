"""Flash sales on the model, with contention but no faults. The checker judges all that Earmark does."""

from collections import Counter
from math import ceil
from random import Random
from typing import NamedTuple

from tests.simulation.callers import Callers
from tests.simulation.checker.commits import Checker
from tests.simulation.checker.order import check_order
from tests.simulation.checker.settlement import check_tables
from tests.simulation.cloud.scheduler import EPOCH_SECONDS
from tests.simulation.cloud.stack import Cloud
from tests.simulation.model.records import SECOND, to_text
from tests.simulation.plain_recipe import PlainRecipe

_NEXT_MONTH = to_text((EPOCH_SECONDS + 30 * 86_400) * SECOND)


class Sale(NamedTuple):
    """A crowd that arrives at random, `rate` a second, at a shop that was idle. Nobody asks twice."""

    rate: float
    seconds: float
    units: int = 1_000_000
    lock_seconds: float = 0.008
    quantities: tuple = (1,)
    items: tuple = ("HOT-1",)
    released: float = 0
    recount_at: float | None = None
    is_pre_order: bool = False
    """Nothing is on hand. The units are due on a delivery, and every buyer agrees to wait."""
    seed: int = 0


class Answer(NamedTuple):
    asked_at: float
    answered_at: float
    result: str
    units: int


class Answers(list):
    """Times are in seconds since the sale began."""

    def results(self):
        return Counter(answer.result for answer in self)

    def busy_share(self):
        return self.results()["busy"] / len(self)

    def p99_seconds(self):
        return sorted(each.answered_at - each.asked_at for each in self)[ceil(0.99 * len(self)) - 1]

    def sales(self):
        return [answer for answer in self if answer.result == "applied"]

    def asked_after(self, seconds):
        return Answers(answer for answer in self if answer.asked_at >= seconds)

    def meet_the_target(self):
        return self.p99_seconds() <= 0.25 and self.busy_share() <= 0.001

    def seconds_to_reach(self, rate):
        """When half a second first saw sales at this rate, or `None`."""
        times = sorted(answer.answered_at for answer in self.sales())
        needed = ceil(rate / 2)
        return next(
            (end for start, end in zip(times, times[needed:], strict=False) if end - start <= 0.5), None
        )


def hold(sale, plain_backoff=None):
    """Earmark's answers to the crowd, or given a backoff, the plain recipe's."""
    cloud = Cloud(sale.seed, sale.lock_seconds)
    shop = PlainRecipe(cloud, plain_backoff) if plain_backoff else _Earmark(cloud)
    answers = cloud.run(_Crowd(cloud.time, shop, sale).come)
    if not plain_backoff:
        check_tables(shop.checker.books, check_order(shop.checker).latest())
    return answers


class _Crowd:
    def __init__(self, time, shop, sale):
        self._time, self._shop, self._sale = time, shop, sale
        self._random = Random(f"crowd {sale.seed}")  # its own, so that both shops meet the same crowd
        self._answers, self._waiting, self._began_at = Answers(), 0, 0

    def come(self):
        sale = self._sale
        for item in sale.items:
            (self._shop.expect if sale.is_pre_order else self._shop.count)(item, sale.units)
        self._began_at = self._time.now
        if sale.recount_at is not None:
            self._spawn(sale.recount_at, self._recount)
        at = 0
        while (at := at + self._random.expovariate(sale.rate)) < sale.seconds:
            releases = self._random.random() < sale.released
            self._spawn(at, self._buy, f"r{self._waiting}", self._random.choice(sale.quantities), releases)
        while self._waiting:
            self._time.sleep(1)
        return self._answers

    def _spawn(self, delay, task, *args):
        def run():
            task(*args)
            self._waiting -= 1

        self._waiting += 1
        self._time.spawn(run, delay=delay)

    def _buy(self, order_id, units, releases):
        result = self._ask(units, self._shop.reserve, order_id, dict.fromkeys(self._sale.items, units))
        if releases and result == "applied":
            self._time.sleep(0.5)
            self._ask(-units, self._shop.release, order_id)

    def _recount(self):
        """It finds a few units missing. Unlike a buyer, the warehouse asks again after `busy`."""
        results = (self._shop.count(self._sale.items[0], self._sale.units - 10) for _ in range(3))
        result = next((each for each in results if each != "busy"), "busy")
        assert result == "applied", f"the recount was answered with {result}"

    def _ask(self, units, request, *args):
        asked_at = self._time.now - self._began_at
        result = request(*args)
        result = "done" if result == "applied" and units < 0 else result
        if units:
            self._answers.append(Answer(asked_at, self._time.now - self._began_at, result, units))
        return result


class _Earmark:
    def __init__(self, cloud):
        self.checker = Checker(cloud.time, cloud.skew_seconds)
        cloud.dynamodb.on_commit.append(self.checker.committed)
        self._callers = Callers(cloud, self.checker)
        self._terms = {}

    def expect(self, item, units):
        self._terms = {"arrivingBy": _NEXT_MONTH}
        lines = [{"itemId": item, "quantity": units}]
        return self._post({"type": "expectDelivery", "id": item, "expectedAt": _NEXT_MONTH, "lines": lines})

    def count(self, item, units):
        return self._post({"type": "count", "lines": [{"itemId": item, "onHand": units}]})

    def reserve(self, order_id, basket):
        lines = [{"itemId": item, "quantity": units} for item, units in basket.items()]
        return self._post({"type": "reserve", "id": order_id, "lines": lines} | self._terms)

    def release(self, order_id):
        return self._post({"type": "release", "id": order_id})

    def _post(self, job):
        return self._callers.post(self._callers.new_key(job), job).code or "applied"
