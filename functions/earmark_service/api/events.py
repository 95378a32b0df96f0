"""What Earmark publishes on its bus."""

from datetime import datetime

from earmark_service.api.answers import Delivery, Entitlement, Figures, LocationGroup, Reservation, RuleSet
from earmark_service.api.fields import Output
from earmark_service.api.numbers import Number
from earmark_service.api.problems import Problem

SOURCE = "earmark"
REFUSED = "CommandRefused"
IGNORED = "CommandIgnored"
EDITED = "StockEditedExternally"
READY, PARTLY_READY = "ReservationReady", "ReservationPartlyReady"
LOW, OUT, BACK, OVERSOLD = "StockLow", "StockOut", "StockBack", "StockOversold"

EXTERNAL = "external"
"""The `type` of a write to Items that Earmark did not make."""


class Effect(Output):
    """What a command did to one level. `after` is null while a hot level is spread over rows."""

    item_id: str
    location: str
    change: Figures
    after: Figures | None


class Transaction(Output, omit_defaults=True):
    """One command, whole. A `truncated` event has no lines or effects: read it by its id."""

    transaction_id: str
    idempotency_key: str | None
    type: str
    at: datetime
    effects: list[Effect]
    reservation_id: str | None = None
    reservation: Reservation | None = None
    delivery_id: str | None = None
    delivery: Delivery | None = None
    rules: RuleSet | None = None
    entitlement: Entitlement | None = None
    group: LocationGroup | None = None
    problem: Problem | None = None
    reason: str | None = None
    caller: str | None = None
    happened_at: datetime | None = None
    truncated: bool = False


class TransactionPage(Output):
    transactions: list[Transaction]
    cursor: str | None


class StockAlert(Output):
    """A level's `available` crossed a line. Of one level's alerts, the highest `sequence` is the latest."""

    transaction_id: str
    at: datetime
    item_id: str
    location: str
    available: Number
    low_stock_at: Number | None
    sequence: int
    incoming: Number = 0
