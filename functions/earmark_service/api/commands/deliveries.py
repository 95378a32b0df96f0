"""The commands about stock that is on its way."""

from typing import Annotated

from msgspec import field

from earmark_service.api.commands.base import NOT_EMPTY, Command
from earmark_service.api.fields import (
    DEFAULT_LOCATION,
    DeliveryId,
    Name,
    Time,
    Version,
    clean_location,
    clean_optional,
    require_storable_time,
)
from earmark_service.api.lines import ItemLine, ReceiptLine


class ExpectDelivery(Command, kw_only=True):
    """Record stock that is on its way. With `from`, the units leave that location and are in transit."""

    type = "expectDelivery"

    id: DeliveryId
    lines: Annotated[list[ItemLine], NOT_EMPTY]
    expected_at: Time
    to: Name = DEFAULT_LOCATION
    source: Name | None = field(default=None, name="from")
    reference: Name | None = None
    at: Time | None = None

    def __post_init__(self) -> None:
        require_storable_time(self.expected_at, "expectedAt")
        self.to = clean_location(self.to, "to")
        self.reference = clean_optional(self.reference, "reference")
        if self.source is not None:
            self.source = clean_location(self.source, "from")
        if self.source == self.to:
            raise ValueError("`from` and `to` must differ")


class DeliveryCommand(Command, kw_only=True):
    """A command on a delivery that exists."""

    id: DeliveryId
    expected_version: Version | None = None


class ReviseDelivery(DeliveryCommand, kw_only=True):
    """Change when a delivery is due, or replace its lines."""

    type = "reviseDelivery"

    expected_at: Time | None = None
    lines: Annotated[list[ItemLine], NOT_EMPTY] | None = None

    def __post_init__(self) -> None:
        require_storable_time(self.expected_at, "expectedAt")


class ReceiveDelivery(DeliveryCommand, kw_only=True):
    """Units arrived; by default, all that are still due."""

    type = "receiveDelivery"

    lines: Annotated[list[ReceiptLine], NOT_EMPTY] | None = None
    close: bool = False
    at: Time | None = None


class CloseDelivery(DeliveryCommand, kw_only=True):
    """The rest will not come. Units in transit are lost, unless `restock` returns them to `from`."""

    type = "closeDelivery"

    restock: bool = False


class ResumeDelivery(DeliveryCommand, kw_only=True):
    """The sweeper's own job: finish a command on a delivery that was left in steps."""

    type = "resumeDelivery"
    is_own = True
