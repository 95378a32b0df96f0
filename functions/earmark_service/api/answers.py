"""What commands and reads answer with."""

from datetime import datetime
from typing import Literal

from msgspec import field

from earmark_service.api.fields import Output, Routing, always_sent
from earmark_service.api.numbers import Number
from earmark_service.api.rules import ItemRules, RuleChanges, Rules, RulesOrNull

Status = Literal["held", "confirmed", "fulfilled", "released", "expired", "cancelled"]
LevelState = Literal["low", "out", "waiting", "oversold", "pooled"]


class LinePart(Output, omit_defaults=True):
    """How much of an item each kit of a line holds, and how much of it has come back without its kit."""

    item_id: str
    quantity: Number
    returned: Number = 0


class ReservationLine(Output, omit_defaults=True):
    """An item at a location, or if untracked at none. Of `reserved`, all but `waiting` is ready to ship."""

    item_id: str
    location: str | None
    quantity: Number
    reserved: Number
    fulfilled: Number
    returned: Number
    cancelled: Number = always_sent(0)
    waiting: Number = always_sent(0)
    reshipped: Number = 0
    shipped_from: dict[str, Number] | None = None
    parts: list[LinePart] | None = None


class Level(Rules):
    """An item at a location. `available = onHand - pools - reserved - safetyStock + backorderLimit`."""

    item_id: str
    location: str
    on_hand: Number
    reserved: Number
    available: Number
    pools: dict[str, Number] = field(default_factory=dict)
    waiting: Number = 0
    incoming: Number = 0

    @property
    def states(self) -> set[LevelState]:
        """Each `state` by which `GET /stock` finds it."""
        states: dict[LevelState, bool] = {
            "low": self.low_stock_at is not None and self.available <= self.low_stock_at,
            "out": self.available <= 0,
            "waiting": self.waiting > 0,
            "oversold": self.available + self.incoming < 0,
            "pooled": bool(self.pools),
        }
        return {state for state, holds in states.items() if holds}


class Reservation(Output, omit_defaults=True):
    id: str
    customer_id: str | None
    status: Status
    expires_at: datetime | None
    version: int
    lines: list[ReservationLine]
    reference: str | None = always_sent(None)
    created_at: datetime | None = always_sent(None)
    updated_at: datetime | None = always_sent(None)
    sources: list[str] | None = None
    routing: Routing | None = None
    pool: str | None = None
    arriving_by: datetime | None = None
    stock: list[Level] | None = None


class DeliveryLine(Output):
    item_id: str
    quantity: Number
    received: Number


class Delivery(Output):
    """Stock on its way, from a supplier or `from` another location."""

    id: str
    to: str
    source: str | None = field(name="from")
    expected_at: datetime
    reference: str | None
    status: Literal["open", "closed"]
    version: int
    lines: list[DeliveryLine]
    created_at: datetime
    updated_at: datetime


class StockLine(Output):
    """What a stock command did to one level, and what is on hand afterwards."""

    item_id: str
    location: str
    result: Literal["applied", "unchanged", "stale"]
    on_hand: Number


class StockReport(Output, omit_defaults=True):
    """`reservation` is there after a transfer that moved one."""

    lines: list[StockLine]
    reservation: Reservation | None = None


class RuleSet(RulesOrNull):
    """An item's rules. Those of a level are null if the item has none at `location`."""

    item_id: str
    location: str


class Item(ItemRules):
    """An item's own rules, and where it has levels. A kit or an untracked item has none."""

    item_id: str
    locations: list[str]


class Entitlement(Output):
    customer_id: str
    name: str
    granted: bool


class LocationGroup(Output):
    name: str
    locations: list[str]


class Locations(Output):
    """Every location that has a level, and every group with its locations."""

    locations: list[str]
    groups: dict[str, list[str]]


class AvailableAt(Output):
    location: str
    available: Number


class ItemAvailability(Output):
    """`available` is the most that one line of a `reserve` would get. It is null for an untracked item."""

    item_id: str
    available: Number | None
    later: Number
    next_at: datetime | None
    locations: list[AvailableAt]


class Availability(Output):
    items: list[ItemAvailability]


class Figures(Output, omit_defaults=True):
    """`pools`, `waiting` and `incoming` are left out where they are empty or zero."""

    on_hand: Number
    reserved: Number
    available: Number
    pools: dict[str, Number] = field(default_factory=dict)
    waiting: Number = 0
    incoming: Number = 0

    def __add__(self, other: "Figures") -> "Figures":
        pools = {
            name: self.pools.get(name, 0) + other.pools.get(name, 0) for name in self.pools | other.pools
        }
        return Figures(
            self.on_hand + other.on_hand,
            self.reserved + other.reserved,
            self.available + other.available,
            {name: units for name, units in pools.items() if units},
            self.waiting + other.waiting,
            self.incoming + other.incoming,
        )


class LedgerEntry(Output, omit_defaults=True):
    """One change to one level. `after` is null while a hot level is spread over rows."""

    transaction_id: str
    type: str
    at: datetime
    change: Figures
    after: Figures | None
    reservation_id: str | None = None
    reason: str | None = None
    caller: str | None = None
    happened_at: datetime | None = None
    delivery_id: str | None = None
    location: str | None = None
    """Only in the ledger of an item everywhere."""
    rules: RuleChanges | None = None
    """Only those of the level's rules that changed, with their new values."""


class Holder(Output):
    """A reservation's units of one item at one location, those in its kits included."""

    reservation_id: str
    reference: str | None
    customer_id: str | None
    status: Status
    location: str | None
    reserved: Number
    waiting: Number


class RemovedLevel(Output):
    item_id: str
    location: str


class Changes(Output):
    """Levels as they are now. They may repeat. If `more` is false, nothing more is known yet."""

    levels: list[Level]
    removed: list[RemovedLevel]
    cursor: str
    more: bool


class HolderPage(Output):
    holders: list[Holder]
    cursor: str | None


class DeliveryPage(Output):
    deliveries: list[Delivery]
    cursor: str | None


class LevelPage(Output):
    levels: list[Level]
    cursor: str | None


class ItemPage(Output):
    items: list[Item]
    cursor: str | None


class ReservationPage(Output):
    reservations: list[Reservation]
    cursor: str | None


class LedgerPage(Output):
    entries: list[LedgerEntry]
    cursor: str | None
