"""What an audit finds."""

from typing import Literal

from earmark_service.api.answers import Figures
from earmark_service.api.fields import Output, Place
from earmark_service.api.numbers import Number

WAIT_SECONDS = 90  # the sweeper takes up to a minute to come to a command that a crash left in steps

Kind = Literal[
    "unreadable",
    "torn",
    "incomplete",
    "missing",
    "reserved",
    "available",
    "pool",
    "incoming",
    "waiting",
    "queue",
    "unserved",
    "ledger",
    "tally",
    "barcode",
    "directory",
    "kits",
    "lists",
]


class Drift(Output, omit_defaults=True):
    """One thing that is wrong. `actual` is what the level says, and `expected` what it should."""

    kind: Kind
    detail: str
    item_id: str | None = None
    location: str | None = None
    expected: Number | None = None
    actual: Number | None = None
    unexplained: Figures | None = None
    """The level, less the sum of its ledger."""
    version: int | None = None
    """When it was read: the level's version, the tally's revision, or for `queue` the reservation's."""
    entries: int | None = None
    """How many entries its ledger had, up to that version."""
    transaction_id: str | None = None
    reservation_id: str | None = None
    delivery_id: str | None = None
    customer_id: str | None = None
    barcode: str | None = None
    table: str | None = None
    row_id: str | None = None
    queue_key: tuple[str, str] | None = None
    """The `id` and `entry` of a row of Queue."""
    repair_key: str | None = None
    """The idempotency key under which a wrong `reserved` or `waiting` is to be repaired."""

    @property
    def place(self) -> Place:
        return self.item_id or "", self.location or ""

    @property
    def shortfall(self) -> Number:
        """What to add to put it right. Later commands move both figures alike, so this stands."""
        return (self.expected or 0) - (self.actual or 0)

    @property
    def subject(self) -> str:
        if self.customer_id is not None:
            return f"customer {self.customer_id}"
        if self.barcode is not None:
            return f"barcode {self.barcode}"
        if self.kind == "directory":
            return "the directory of locations"
        if self.kind == "lists":
            return "the lists"
        if self.kind == "kits":
            return f"item {self.item_id}"
        if self.item_id is not None:
            return " @ ".join(self.place)
        if self.kind == "unreadable":
            return f"{self.table} row {self.row_id}"
        if self.reservation_id is not None:
            return f"reservation {self.reservation_id}"
        if self.delivery_id is not None:
            return f"delivery {self.delivery_id}"
        return f"transaction {self.transaction_id}"

    def __str__(self) -> str:
        return f"{self.subject}: {self.detail}"


class Report(Output):
    levels: int
    reservations: int
    entries: int
    drifts: list[Drift]
    needs_upgrade: bool = False
    """It is no drift: all that the earlier release did still works."""

    @property
    def clean(self) -> bool:
        return not self.drifts
