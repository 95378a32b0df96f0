"""What the reservations hold and the deliveries have due, as one scan saw them."""

from collections import defaultdict
from dataclasses import dataclass, field

from earmark_service.admin.reader import Reader
from earmark_service.api.fields import Place
from earmark_service.api.numbers import Number
from earmark_service.domain.deliveries import Delivery
from earmark_service.domain.levels import Due
from earmark_service.domain.reservations import QueueEntry, Reservation, TallyId
from earmark_service.store import cart_rows
from earmark_service.store.schema import CART
from earmark_service.store.stamps import read_stamp


@dataclass
class Holdings:
    held: dict[Place, Number] = field(default_factory=lambda: defaultdict(int))
    versions: dict[str, int] = field(default_factory=dict)
    tallied: dict[tuple[str, TallyId], Number] = field(default_factory=lambda: defaultdict(int))
    """By customer and tally."""
    of_customer: dict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))
    """The version of each of a customer's reservations."""
    entries: dict[QueueEntry, Number] = field(default_factory=dict)
    waiting: dict[Place, Number] = field(default_factory=lambda: defaultdict(int))
    due: dict[Place, dict[str, Due]] = field(default_factory=lambda: defaultdict(dict))
    """By level and delivery."""
    locks: dict[str, str] = field(default_factory=dict)
    """By row of Cart: the key of the command that has it in steps."""
    in_steps: set[str] = field(default_factory=set)
    """The transaction ids of those commands. A reservation shows nothing of one until its last step."""

    def add(self, reservation: Reservation) -> None:
        self.versions[reservation.id] = reservation.version
        for allocation in reservation.allocations:
            for place, units in allocation.stock(allocation.reserved) if allocation.reserved else ():
                self.held[place] += units
            for tally, units in allocation.tallied:
                self.tallied[reservation.customer_id or "", tally] += units
        for entry, units in reservation.queue_entries().items():
            self.entries[entry] = units
            self.waiting[entry.place] += units
        if reservation.customer_id is not None:
            self.of_customer[reservation.customer_id][reservation.id] = reservation.version


def read_holdings(reader: Reader) -> Holdings:
    holdings = Holdings()
    for image in reader.rows(CART):
        with reader.skipping_unreadable(CART, image["id"]["S"]):
            row = cart_rows.from_cart(image)
            match cart_rows.subject_of(row):
                case Reservation() as reservation:
                    holdings.add(reservation)
                case Delivery() as delivery:
                    for place, due in delivery.dues().items():
                        holdings.due[place][delivery.id] = due
            if row.pending:
                holdings.locks[row.id] = row.pending
                if stamp := read_stamp(row.stamp, row.id):
                    holdings.in_steps.add(stamp.transaction_id)
    return holdings
