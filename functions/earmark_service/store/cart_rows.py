"""The two kinds of row in Cart, for code that treats a reservation and a delivery alike."""

from earmark_service.domain.deliveries import Delivery
from earmark_service.domain.plan import Subject
from earmark_service.store import delivery_rows, reservation_rows
from earmark_service.store.delivery_rows import DeliveryRow
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.reservation_rows import ReservationRow
from earmark_service.store.wire import Image, from_image

CartRow = ReservationRow | DeliveryRow


def kind_of(row_id: str) -> type[ReservationRow] | type[DeliveryRow]:
    return DeliveryRow if delivery_rows.is_delivery(row_id) else ReservationRow


def from_cart(image: Image) -> CartRow:
    return from_image(image, kind_of(image["id"]["S"]))


def row_id(subject: Subject) -> str:
    return delivery_rows.row_id(subject.id) if isinstance(subject, Delivery) else subject.id


def subject_of(row: CartRow) -> Subject | None:
    return row.delivery if isinstance(row, DeliveryRow) else row.reservation


def row_for(db: Dynamo, subject: Subject, before: CartRow | None) -> CartRow:
    """The row that replaces `before`."""
    if isinstance(subject, Delivery):
        return delivery_rows.row_for(db, subject, before)
    assert not isinstance(before, DeliveryRow)
    return reservation_rows.row_for(db, subject, before)
