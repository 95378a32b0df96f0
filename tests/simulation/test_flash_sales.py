"""Small versions of what `python -m benchmarks.flash_sale` reports. All times are virtual."""

import pytest

from tests.simulation.plain_recipe import Backoff
from tests.simulation.sales import Sale, hold

SALE = Sale(rate=1000, seconds=1.2, units=800)


def test_one_row_serves_tens_a_second():
    backoff = Backoff(0.002, 0.02)
    assert hold(Sale(rate=30, seconds=10), backoff).meet_the_target()
    assert not hold(Sale(rate=100, seconds=3), backoff).meet_the_target()


def test_a_hot_item_serves_twenty_times_as_many():
    assert hold(Sale(rate=1200, seconds=1.6)).asked_after(0.8).meet_the_target()


def test_a_pre_order_drop_serves_at_least_half_as_many():
    assert hold(Sale(rate=600, seconds=1.6, is_pre_order=True)).asked_after(0.8).meet_the_target()


def test_a_rush_from_idle_sells_every_unit_and_tells_the_rest_that_it_is_sold_out():
    answers = hold(SALE)
    assert answers.results() == {"applied": 800, "insufficient_stock": len(answers) - 800}
    assert answers.seconds_to_reach(900) <= 2


@pytest.mark.parametrize(
    "sale",
    [
        SALE._replace(quantities=(1, 1, 2, 5), released=0.05, recount_at=0.3, units=1500, seconds=0.8),
        SALE._replace(items=("HOT-1", "HOT-2"), units=300, seconds=0.4),
    ],
    ids=["mixed quantities, releases and a recount", "two hot items"],
)
def test_a_harder_sale_sells_out_with_hardly_anyone_told_busy(sale):
    answers = hold(sale)
    assert answers.results()["insufficient_stock"]
    assert answers.busy_share() < 0.01
