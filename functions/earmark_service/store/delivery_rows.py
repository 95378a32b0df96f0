"""How a delivery is stored in Cart. No reservation's id has a `#`, so the two cannot meet."""

from typing import Any, Literal

import msgspec

from earmark_service.api.numbers import Number, to_json
from earmark_service.domain.deliveries import Delivery, DeliveryLine
from earmark_service.store import locks
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.line_texts import MOST_PLAIN_BYTES, packed, stored_bytes, unpacked
from earmark_service.store.locks import LockableRow
from earmark_service.store.schema import CART
from earmark_service.store.wire import from_image

_PREFIX = "delivery#"
_LINES = msgspec.json.Decoder(list[tuple[str, Number, Number]])


class DeliveryRow(LockableRow, kw_only=True):
    status: Literal["open", "closed"] | None = msgspec.field(default=None, name="deliveryStatus")
    to: str = ""
    source: str | None = msgspec.field(default=None, name="from")
    expected_at: int = 0
    reference: str | None = None
    created_at: int = 0
    updated_at: int = 0
    lines: Any = "[]"
    """Each is `[itemId, quantity, received]`. It is JSON text or, if that would not fit, compressed bytes."""

    @property
    def is_open(self) -> bool:
        return self.status == "open"

    @property
    def stored_bytes(self) -> int:
        return stored_bytes(self.lines)

    @property
    def delivery(self) -> Delivery | None:
        if self.status is None:
            return None
        return Delivery(
            delivery_id(self.id),
            self.to,
            self.source,
            self.expected_at,
            self.reference,
            self.status,
            self.version,
            self.created_at,
            self.updated_at,
            {item_id: DeliveryLine(*figures) for item_id, *figures in _LINES.decode(unpacked(self.lines))},
        )

    def uncompressed(self) -> "DeliveryRow":
        return msgspec.structs.replace(self, lines=unpacked(self.lines), later={})


def row_id(delivery_id: str) -> str:
    return _PREFIX + delivery_id


def delivery_id(row_id: str) -> str:
    return row_id.removeprefix(_PREFIX)


def is_delivery(row_id: str) -> bool:
    return row_id.startswith(_PREFIX)


def read_row(db: Dynamo, delivery_id: str) -> DeliveryRow | None:
    image = db.get(CART, row_id(delivery_id))
    return from_image(image, DeliveryRow) if image else None


def row_for(db: Dynamo, delivery: Delivery, before: LockableRow | None = None) -> DeliveryRow:
    lines = to_json([(item_id, *line) for item_id, line in delivery.lines.items()])
    row = DeliveryRow(
        id=row_id(delivery.id),
        version=delivery.version,
        status=delivery.status,
        to=delivery.to,
        source=delivery.source,
        expected_at=delivery.expected_at,
        reference=delivery.reference,
        created_at=delivery.created_at,
        updated_at=delivery.updated_at,
        lines=packed(lines, fits=len(lines) <= MOST_PLAIN_BYTES),
        later=before.later if before else {},
    )
    return locks.unlocked(db, row)
