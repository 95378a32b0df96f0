"""The sales that there are, and holding one."""

from collections import Counter
from math import inf
from typing import NamedTuple

from tests.simulation.cloud.limits import deployed_for
from tests.simulation.cloud.stack import Cloud
from tests.simulation.sales import one_item
from tests.simulation.sales.answers import Answers
from tests.simulation.sales.drop import ITEMS, Drop
from tests.simulation.sales.shop import Shop


class Sale(NamedTuple):
    name: str
    rate: int
    seconds: float
    lock_seconds: float = 0.008
    seed: int = 0

    def arrivals(self, random):
        at = 0
        while (at := at + random.expovariate(self.rate)) < self.seconds:
            yield at

    def limits(self):
        """The stack was told of this peak. Only the drop starts from idle: the others are steady rates."""
        if self.name == "drop":
            return deployed_for(self.rate, len(ITEMS))
        others = one_item.OTHERS_A_SECOND if self.name == "hot" else 0
        return deployed_for(self.rate + others, 1)._replace(warm_containers=inf)


SALES = {
    sale.name: sale
    for sale in (
        Sale("drop", 1000, 8),
        Sale("releases", 500, 4),
        Sale("expiries", 500, 10),
        Sale("hot", 5000, 3),
        Sale("pre-orders", 1000, 3),
    )
}
_PLAYS = {
    "drop": lambda shop, sale: Drop(shop, sale).play(),
    "releases": one_item.releases,
    "expiries": one_item.expiries,
    "hot": one_item.hot_item,
    "pre-orders": one_item.pre_orders,
}


class Result(NamedTuple):
    answers: Answers
    """With each expiry, from when it was due, and each event, from its command's commit."""
    unsold: int | None
    obstacles: Counter
    """Conflicts, failed conditions and throttles, by cause, table and partition key."""
    busiest: dict
    containers: Counter
    most_running: int


def hold(sale, limits, is_checked=True, has_consumer=True):
    cloud = Cloud(sale.seed, sale.lock_seconds, limits=limits)
    shop = Shop(cloud, is_checked, has_consumer)

    def play():
        unsold = _PLAYS[sale.name](shop, sale)
        shop.drain()
        shop.check()
        return unsold

    unsold, db, functions = cloud.run(play), cloud.dynamodb, cloud.functions
    return Result(shop.answers, unsold, db.obstacles, shop.busiest, functions.started, functions.most_running)
