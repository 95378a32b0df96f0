import pytest

from tests.support.faults import Killed, inject, raising
from tests.support.units import by_stream, consumer_units, metered, order_units


@pytest.mark.parametrize(("lines", "dollars"), [(1, 27), (15, 97.38)])
def test_a_million_orders_cost_no_more_than_promised(lines, dollars):
    assert order_units(lines).dollars_per_million <= dollars


@pytest.mark.parametrize(("one_batch", "most_a_line"), [(True, 2.2), (False, 6)])
def test_the_consumers_write_units_grow_linearly_from_at_most_eight(one_batch, most_a_line):
    one, some, most = (consumer_units(lines, one_batch=one_batch).write for lines in (1, 15, 98))
    assert one <= 8
    assert max((most - some) / (98 - 15), (some - one) / (15 - 1)) <= most_a_line


def test_the_meter_counts_index_writes_and_the_size_of_reads(shop):
    shop.count({"MUG": 5})
    with metered(shop) as units:
        shop.reserve("r", {"MUG": 1}, customerId="c")
    assert (units.calls.total(), units.read, units.write) == (1, 0, 3 * 2 + 2)
    for number in range(9):
        shop.count({"MUG": number}, reason="x" * 500)
    shop.drain()
    with metered(shop) as units:
        shop.get("/ledger", itemId="MUG")
    assert (units.read, units.write) == (3, 0)


@pytest.fixture
def in_steps(shop, small_steps):
    """A reservation in steps, whose records are still to be consumed."""
    items = [f"I{number}" for number in range(12)]
    for item in items:
        shop.count({item: 5})
    shop.drain()
    return shop.reserve("large", dict.fromkeys(items, 1))


def test_a_batch_reads_a_commands_steps_once_however_many_it_fills(shop, in_steps):
    shop.calls.clear()
    assert [name for name, _ in shop.drain()] == ["ReservationHeld"]
    assert sum(operation == "query" and "step#" in str(request) for operation, request in shop.calls) == 1


def test_a_command_in_steps_adds_one_call_to_a_page_of_transactions(shop, in_steps):
    with metered(shop) as without:
        shop.get("/transactions")
    for batch in by_stream(shop):
        shop.consume(batch)
    with metered(shop) as units:
        newest = shop.get("/transactions").body["transactions"][0]
    assert units.calls.total() == without.calls.total() + 1
    assert newest == shop.get(f"/transactions/{in_steps.transaction_id}").body == shop.bus.events[-1][1]


def test_a_command_in_steps_is_listed_once_whole_though_its_event_is_not_yet_sent(shop, in_steps):
    inject(shop, [raising(Killed())], "put_events")
    with pytest.raises(Killed):
        shop.drain()
    newest = shop.get("/transactions").body["transactions"][0]
    assert (newest["transactionId"], len(newest["effects"])) == (in_steps.transaction_id, 12)
