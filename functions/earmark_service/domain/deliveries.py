"""A delivery: stock on its way to one location."""

from typing import Literal, NamedTuple

from msgspec import Struct

from earmark_service.api import answers
from earmark_service.api.fields import Place, to_time
from earmark_service.api.numbers import Number
from earmark_service.domain.levels import Due


class DeliveryLine(NamedTuple):
    quantity: Number = 0
    received: Number = 0


class Delivery(Struct):
    id: str
    to: str
    source: str | None
    expected_at: int
    reference: str | None
    status: Literal["open", "closed"]
    version: int
    created_at: int
    updated_at: int
    lines: dict[str, DeliveryLine] = {}
    """By item."""

    def due(self) -> dict[str, Number]:
        """What is still to come of each item."""
        lines = self.lines.items() if self.status == "open" else ()
        return {item_id: units for item_id, line in lines if (units := line.quantity - line.received) > 0}

    def dues(self) -> dict[Place, Due]:
        """What each level should expect from it."""
        return {(item_id, self.to): Due(self.expected_at, units) for item_id, units in self.due().items()}

    def answer(self) -> answers.Delivery:
        return answers.Delivery(
            self.id,
            self.to,
            self.source,
            to_time(self.expected_at),
            self.reference,
            self.status,
            self.version,
            [answers.DeliveryLine(item_id, *line) for item_id, line in self.lines.items()],
            to_time(self.created_at),
            to_time(self.updated_at),
        )
