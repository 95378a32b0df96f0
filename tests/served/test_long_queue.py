from tests.served import long_queue


def test_a_receipt_makes_exactly_the_oldest_orders_ready_each_with_one_event(served):
    long_queue.check(served, orders=10, receipt=6)
