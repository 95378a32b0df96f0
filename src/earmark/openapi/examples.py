"""Examples of requests, answers and problems, all optional. In this order, they tell one shop's story."""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from earmark_service.api import answers, commands, problems, queries
from earmark_service.api.events import Effect, Transaction, TransactionPage
from earmark_service.api.fields import Input, Output
from earmark_service.api.problems import EarmarkError, ProblemLine


class Example(NamedTuple):
    request: dict[str, Any]
    answer: Output


_AT = datetime(2027, 1, 31, 9, 0, tzinfo=UTC)
_TRANSACTION_ID = "5f0c1d6e8a7b4c2d9e3f4a5b6c7d8e9f"
_ID = {"id": "order-1"}
_PO = {"id": "PO-1"}
_DUE = datetime(2030, 3, 1, 9, 0, tzinfo=UTC)


def _mugs(**figures: int | str) -> dict[str, Any]:
    return {"lines": [{"itemId": "MUG", **figures}]}


def _report(**on_hand: int) -> answers.StockReport:
    return answers.StockReport(
        [answers.StockLine("MUG", at, "applied", units) for at, units in on_hand.items()]
    )


def _order(status: answers.Status, version: int, *figures: int) -> answers.Reservation:
    quantity, reserved, fulfilled, returned = figures
    cancelled = 0 if status == "released" else quantity - reserved - fulfilled
    line = answers.ReservationLine("MUG", "default", quantity, reserved, fulfilled, returned, cancelled)
    deadline = _AT + timedelta(minutes=30) if status == "held" else None
    return answers.Reservation("order-1", "customer-7", status, deadline, version, [line], "#1001", _AT, _AT)


def _delivery(version: int, quantity: int, received: int, *, is_open: bool = True) -> answers.Delivery:
    line = answers.DeliveryLine("MUG", quantity, received)
    status: Literal["open", "closed"] = "open" if is_open else "closed"
    return answers.Delivery("PO-1", "default", None, _DUE, "Spring range", status, version, [line], _AT, _AT)


_RETURNED = _order("fulfilled", 7, 3, 0, 2, 1)
_PARTLY_WAITING = answers.ReservationLine("MUG", "default", 10, 10, 0, 0, waiting=2)
_LEVEL = answers.Level("MUG", "default", 9, 0, 8, safety_stock=1, low_stock_at=3)
_WEB = ["default", "leeds"]
_AVAILABLE = [answers.AvailableAt("default", 9), answers.AvailableAt("leeds", 5)]
_MOVE = answers.Figures(1, 0, 1), answers.Figures(9, 0, 8)
_RETURN = Transaction(
    _TRANSACTION_ID, "return-1", "return", _AT, [Effect("MUG", "default", *_MOVE)], "order-1", _RETURNED
)

EXAMPLES: dict[type[Input], Example] = {
    commands.Count: Example(
        {"lines": [{"itemId": "MUG", "onHand": 10}, {"itemId": "MUG", "location": "york", "onHand": 0}]},
        _report(default=10, york=0),
    ),
    commands.Remove: Example({"lines": [{"itemId": "MUG", "location": "york"}]}, _report(york=0)),
    commands.Adjust: Example(_mugs(delta=5) | {"reason": "delivery 88"}, _report(default=15)),
    commands.Transfer: Example(
        {"from": "default", "to": "leeds"} | _mugs(quantity=5), _report(default=10, leeds=5)
    ),
    commands.Configure: Example(
        {"itemId": "MUG", "safetyStock": 1, "lowStockAt": 3},
        answers.RuleSet("MUG", "default", safety_stock=1, low_stock_at=3),
    ),
    commands.GroupLocations: Example(
        {"name": "web-shop", "locations": _WEB}, answers.LocationGroup("web-shop", _WEB)
    ),
    queries.GetLocations: Example({}, answers.Locations(_WEB, {"web-shop": _WEB})),
    queries.GetItems: Example({"itemId": ["MUG"]}, answers.ItemPage([answers.Item("MUG", _WEB)], None)),
    queries.GetAvailability: Example(
        {"itemId": ["MUG"], "sources": ["web-shop"]},
        answers.Availability([answers.ItemAvailability("MUG", 14, 0, None, _AVAILABLE)]),
    ),
    commands.Reserve: Example(
        _ID | _mugs(quantity=2) | {"customerId": "customer-7", "reference": "#1001"},
        _order("held", 1, 2, 2, 0, 0),
    ),
    commands.Change: Example(_ID | _mugs(quantity=3), _order("held", 2, 3, 3, 0, 0)),
    commands.Release: Example(_ID, _order("released", 3, 3, 0, 0, 0)),
    commands.Confirm: Example(_ID, _order("confirmed", 4, 3, 3, 0, 0)),
    commands.Cancel: Example(_ID | _mugs(quantity=1), _order("confirmed", 5, 3, 2, 0, 0)),
    commands.Fulfill: Example(_ID, _order("fulfilled", 6, 3, 0, 2, 0)),
    commands.Return: Example(_ID | _mugs(quantity=1), _RETURNED),
    queries.GetReservation: Example(_ID, _RETURNED),
    queries.ListReservations: Example(
        {"customerId": "customer-7"}, answers.ReservationPage([_RETURNED], None)
    ),
    queries.GetStock: Example({"itemId": ["MUG"]}, answers.LevelPage([_LEVEL], None)),
    queries.GetLedger: Example(
        {"itemId": "MUG"},
        answers.LedgerPage([answers.LedgerEntry(_TRANSACTION_ID, "return", _AT, *_MOVE, "order-1")], None),
    ),
    queries.GetTransaction: Example({"id": _TRANSACTION_ID}, _RETURN),
    queries.ListTransactions: Example({"type": "return"}, TransactionPage([_RETURN], None)),
    queries.GetChanges: Example({}, answers.Changes([_LEVEL], [], "kq3vXw9TfB1mZ0aLks8ABmUY", more=True)),
    commands.Grant: Example(
        {"customerId": "customer-7", "name": "trade"},
        answers.Entitlement("customer-7", "trade", granted=True),
    ),
    commands.Revoke: Example(
        {"customerId": "customer-7", "name": "trade"},
        answers.Entitlement("customer-7", "trade", granted=False),
    ),
    commands.Repair: Example(_mugs(reserved=0, expectedReserved=2), _report(default=9)),
    commands.Pool: Example(_mugs(quantity=1, toPool="damaged"), _report(default=9)),
    commands.ExpectDelivery: Example(
        _PO | _mugs(quantity=20) | {"expectedAt": "2030-03-01T09:00:00Z", "reference": "Spring range"},
        _delivery(1, 20, 0),
    ),
    commands.ReviseDelivery: Example(_PO | _mugs(quantity=24), _delivery(2, 24, 0)),
    commands.Record: Example(
        {"id": "market-1", "reference": "#88-2041"} | _mugs(quantity=10),
        answers.Reservation("market-1", None, "confirmed", None, 1, [_PARTLY_WAITING], "#88-2041", _AT, _AT),
    ),
    queries.GetHolders: Example(
        {"itemId": "MUG"},
        answers.HolderPage(
            [answers.Holder("market-1", "#88-2041", None, "confirmed", "default", 10, 2)], None
        ),
    ),
    commands.ReceiveDelivery: Example(_PO | _mugs(quantity=18), _delivery(3, 24, 18)),
    queries.GetDelivery: Example(_PO, _delivery(3, 24, 18)),
    queries.ListDeliveries: Example({"status": "open"}, answers.DeliveryPage([_delivery(3, 24, 18)], None)),
    commands.CloseDelivery: Example(_PO, _delivery(4, 24, 18, is_open=False)),
}

PROBLEM_LINES: dict[type[EarmarkError], ProblemLine] = {
    problems.InsufficientStock: ProblemLine("MUG", "default", requested=2, available=1),
    problems.UnknownItem: ProblemLine("MUG", "default"),
    problems.NotForSale: ProblemLine("MUG"),
    problems.NotEmpty: ProblemLine("MUG", "default"),
    problems.CountMismatch: ProblemLine("MUG", "default", expected=10, actual=8),
}
