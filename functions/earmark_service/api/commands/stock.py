"""The commands that change levels directly."""

from typing import Annotated

from msgspec import field

from earmark_service.api.commands.base import NOT_EMPTY, Command
from earmark_service.api.fields import MAX_STOCK_LINES, Name, ReservationId, Time, clean_location
from earmark_service.api.lines import AdjustLine, CountLine, ItemLine, LevelLine, PoolLine, RepairLine


class StockCommand(Command, kw_only=True):
    max_lines = MAX_STOCK_LINES


class Count(StockCommand, kw_only=True):
    """Set what is on hand, creating levels as needed. Movements since `asOf` are applied on top."""

    type = "count"

    lines: Annotated[list[CountLine], NOT_EMPTY]
    as_of: Time | None = None


class Adjust(StockCommand, kw_only=True):
    """Add to what is on hand, or take from it."""

    type = "adjust"

    lines: Annotated[list[AdjustLine], NOT_EMPTY]
    at: Time | None = None


class Pool(StockCommand, kw_only=True):
    """Move units between the shelf and pools, which ordinary sales cannot take."""

    type = "pool"

    lines: Annotated[list[PoolLine], NOT_EMPTY]


class Transfer(StockCommand, kw_only=True):
    """Move unreserved units to another location, or a reservation's units and the reservation with them."""

    type = "transfer"

    source: Name = field(name="from")
    to: Name
    lines: Annotated[list[ItemLine], NOT_EMPTY] | None = None
    reservation_id: ReservationId | None = None
    at: Time | None = None

    def __post_init__(self) -> None:
        if self.lines is None and self.reservation_id is None:
            raise ValueError("`lines` is required, unless a `reservationId` says what to move")
        self.source = clean_location(self.source, "from")
        self.to = clean_location(self.to, "to")
        if self.source == self.to:
            raise ValueError("`from` and `to` must differ")


class Repair(StockCommand, kw_only=True):
    """Correct a level, and work `available` out afresh. `earmark audit --repair` sends this."""

    type = "repair"

    lines: Annotated[list[RepairLine], NOT_EMPTY]


class Remove(StockCommand, kw_only=True):
    """Remove levels that have nothing on hand, reserved, pooled or due. Their ledgers and rules stay."""

    type = "remove"

    lines: Annotated[list[LevelLine], NOT_EMPTY]


class ServeQueue(Command, kw_only=True):
    """Earmark's own job: mark a level's waiting lines ready, oldest first, as far as its shelf goes."""

    type = "serveQueue"
    is_own = True

    item_id: Name
    location: Name
