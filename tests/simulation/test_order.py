"""The search for an order, on histories small enough to judge by eye."""

from types import SimpleNamespace

import pytest

from tests.simulation.checker.books import Violation
from tests.simulation.checker.commits import Checker
from tests.simulation.checker.history import Command
from tests.simulation.checker.order import check_order


def applied(kind, item, units, on_hand, sent_at, committed_at, heard_at):
    job = {"type": kind, "lines": [{"itemId": item, "onHand" if kind == "count" else "delta": units}]}
    answer = {"lines": [{"itemId": item, "location": "default", "result": "applied", "onHand": on_hand}]}
    changes = {(item, "default"): {"onHand": units, "available": units}}
    return Command(
        "k", job, sent_at, "applied", answer, heard_at=heard_at, decided_at=committed_at, changes=changes
    )


def sold_out(items, sent_at, heard_at, available=0):
    lines = [{"itemId": item, "location": "default"} for item in items]
    job = {"type": "reserve", "id": "r", "lines": [line | {"quantity": 2} for line in lines]}
    answer = {"lines": [line | {"requested": 2, "available": available} for line in lines]}
    return Command("k", job, sent_at, "insufficient_stock", answer, heard_at=heard_at)


def judge(*commands, share_sales=()):
    checker = Checker(SimpleNamespace(now=0), skew_seconds=0)
    checker.keyless += [applied("count", item, 2, 2, 0, 0.5, 1) for item in "XY"] + list(commands)
    checker.share_sales["X", "default"] += share_sales
    return check_order(checker).latest()


def test_a_refusal_may_take_any_moment_while_it_ran():
    emptied, refilled = applied("adjust", "X", -2, 0, 2, 3, 4), applied("adjust", "X", 2, 2, 5, 6, 7)
    assert judge(emptied, refilled, sold_out("X", 1, 9))["level", ("X", "default")].on_hand == 2
    with pytest.raises(Violation, match="explains this insufficient_stock reserve"):
        judge(emptied, refilled, sold_out("X", 8, 9))


def test_two_lines_that_were_short_at_different_moments_make_no_refusal():
    x = applied("adjust", "X", -2, 0, 2, 2.5, 3), applied("adjust", "X", 2, 2, 4, 4.5, 5)
    with pytest.raises(Violation, match="insufficient_stock"):
        judge(*x, applied("adjust", "Y", -2, 0, 6, 6.5, 7), sold_out("XY", 1, 9))
    judge(*x, applied("adjust", "Y", -2, 0, 4.9, 6.5, 7), sold_out("XY", 1, 9))


def test_commands_change_places_only_if_they_overlap():
    second = applied("adjust", "X", 1, 4, 2, 3, 6)
    judge(second, applied("adjust", "X", 1, 3, 4, 5, 7))
    with pytest.raises(Violation, match="explains this applied adjust"):
        judge(second, applied("adjust", "X", 1, 3, 6.5, 6.8, 7))


def test_a_figure_may_be_too_high_only_by_what_shares_sold_meanwhile():
    history = applied("adjust", "X", -2, 0, 2, 3, 4), sold_out("X", 5, 6, available=1)
    judge(*history, share_sales=[(5.5, 5.5, 1)])
    with pytest.raises(Violation, match="insufficient_stock"):
        judge(*history, share_sales=[(4.5, 4.5, 1)])
