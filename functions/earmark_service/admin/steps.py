"""Commands in steps. Each keeps three rows in three tables, and a restore can tear them apart."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from earmark_service.admin.reader import Reader
from earmark_service.admin.report import Drift, Kind
from earmark_service.api.fields import Place
from earmark_service.domain.plan import Move
from earmark_service.store import cart_rows, delivery_rows
from earmark_service.store.cart_rows import CartRow
from earmark_service.store.dynamo import Dynamo
from earmark_service.store.key_rows import IN_STEPS, KeyRow, read_key
from earmark_service.store.schema import CART, CLAIMS, IDEMPOTENCY
from earmark_service.store.wire import from_image
from earmark_service.store.work_rows import WorkRow, work_id


class Steps(NamedTuple):
    """Each row is `None` if it does not say that this command is in steps."""

    cart_id: str
    key_id: str
    row: CartRow | None
    key: KeyRow | None
    work: WorkRow | None

    @property
    def is_torn(self) -> bool:
        return bool(self.row or self.key) and not (self.row and self.key and self.work)

    @property
    def places(self) -> set[Place]:
        work = self.work.decode() if self.work else None
        return {w.place for w in (work.first_pass + work.second_pass if work else ()) if isinstance(w, Move)}

    def drift(self, kind: Kind, detail: str, **more: Any) -> Drift:
        if delivery_rows.is_delivery(self.cart_id):
            return Drift(kind, detail, delivery_id=delivery_rows.delivery_id(self.cart_id), **more)
        return Drift(kind, detail, reservation_id=self.cart_id, **more)


def cart_id_of(about: KeyRow | Drift) -> str | None:
    """The row of Cart that it names, if any."""
    return delivery_rows.row_id(about.delivery_id) if about.delivery_id else about.reservation_id


def commands_in_steps(reader: Reader, locks: Mapping[str, str]) -> Iterator[Steps]:
    candidates = set(locks.items())
    for image in reader.rows(IDEMPOTENCY, IN_STEPS):
        with reader.skipping_unreadable(IDEMPOTENCY, image["id"]["S"]):
            row = from_image(image, KeyRow)
            candidates.add((cart_id_of(row) or row.id, row.id))
    for cart_id, key_id in sorted(candidates):
        with reader.skipping_unreadable(CART, cart_id):
            steps = read_steps(reader.db, cart_id, key_id)
            if steps.row or steps.key:
                yield steps


def read_steps(db: Dynamo, cart_id: str, key_id: str) -> Steps:
    """At one instant, so that a command that is moving on does not look torn."""
    db.invocation.made_progress()
    known = read_key(db, key_id)
    wanted = (
        (CART, cart_id),
        (IDEMPOTENCY, key_id),
        (CLAIMS, work_id(known.transaction_id if known else "")),
    )
    images = db.get_at_once(wanted)
    row = cart_rows.from_cart(images[0]) if images[0] else None
    key = from_image(images[1], KeyRow) if images[1] else None
    return Steps(
        cart_id,
        key_id,
        row if row and row.pending == key_id else None,
        key if key and key.step is not None else None,
        from_image(images[2], WorkRow) if images[2] else None,
    )
