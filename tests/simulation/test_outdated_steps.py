"""A command in steps is decided long before it ends. Here a rival changes what that decision rested on."""

import pytest

from earmark_service.api.batching import batches
from tests.service.scenes import configure, faulted, level, pool, record, rfc3339, waiting
from tests.support.faults import after, inject
from tests.support.shop import Shop

BASKET = dict.fromkeys(["A", *(f"item-{n}" for n in range(99)), "z"], 2)
"""The first of its two steps takes A, and the second z."""


@pytest.fixture
def shop():
    shop = Shop()
    for items in batches(BASKET, 30):
        shop.count(dict.fromkeys(items, 9))
    shop.clock.sleep(1)
    yield shop
    shop.close()


def after_steps(shop, steps, rival):
    """Gives a list, which will hold what `rival()` gave."""
    results = []

    def act(_):
        shop.restart()
        results.append(rival())

    inject(shop, [*[None] * (1 + steps), after(shop, act)])
    return results


def left_of_z(shop):
    [(*_, available)] = faulted(shop.reserve("too-many", {"z": 10}))[1]
    return available


@pytest.mark.parametrize("pooled_at_first", [0, 1])
def test_a_recorded_order_draws_on_what_its_pool_has_gained(shop, pooled_at_first):
    if pooled_at_first:
        pool(shop, "z", pooled_at_first, toPool="market")
    after_steps(shop, 1, lambda: pool(shop, "z", 3 - pooled_at_first, toPool="market"))
    assert record(shop, "r", BASKET, pool="market").status == 201
    assert (level(shop, "z")["pools"], shop.figures("z")) == ({"market": 1}, (9, 2, 6))
    assert shop.figures("A") == (9, 2, 7)


def test_a_pool_is_refilled_only_after_the_order_that_found_it_empty(shop):
    pool(shop, "A", 2, toPool="market")
    shop.reserve("small", {"A": 2}, pool="market")
    seen = after_steps(shop, 1, lambda: (shop.act("small", "release").status, left_of_z(shop)))
    assert record(shop, "r", BASKET, pool="market").status == 201
    assert (seen, level(shop, "A")["pools"]) == ([(200, 7)], {"market": 2})


def test_units_are_freed_only_after_the_basket_that_waits_for_them(shop):
    configure(shop, "A", backorderLimit=5)
    shop.reserve("small", {"A": 9})
    seen = after_steps(shop, 1, lambda: (shop.act("small", "release").status, left_of_z(shop)))
    assert shop.reserve("r", BASKET).status == 201
    assert (seen, waiting(shop, "r")) == ([(200, 7)], [2])


def test_a_sale_at_a_till_counts_towards_a_limit_that_is_set_before_its_steps(shop):
    after_steps(shop, 0, lambda: configure(shop, "z", limitPerCustomer=2))
    sold = record(shop, "r", BASKET, customerId="ada", fulfilledAt=rfc3339(shop.clock.micros))
    assert sold.status == 201
    assert shop.reserve("more", {"z": 1}, customerId="ada").code == "limit_exceeded"


def test_a_till_sells_past_the_shelf_only_after_the_basket_that_took_from_it(shop):
    def sell():
        return record(shop, "till", {"A": 9}, fulfilledAt=rfc3339(shop.clock.micros)).status

    seen = after_steps(shop, 1, lambda: (sell(), left_of_z(shop)))
    assert shop.reserve("r", BASKET).status == 201
    assert seen == [(201, 7)]
