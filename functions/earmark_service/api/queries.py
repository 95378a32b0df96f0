"""Everything that a caller can read."""

from typing import Annotated, ClassVar, Literal
from unicodedata import normalize

from msgspec import Meta

from earmark_service.api.answers import LevelState, Status
from earmark_service.api.fields import (
    DEFAULT_LOCATION,
    MAX_KEY_CHARS,
    MAX_NAME_CHARS,
    DeliveryId,
    Input,
    Name,
    ReservationId,
    Time,
    clean_locations,
    clean_name,
    clean_optional,
    has_control_characters,
)
from earmark_service.api.keys import parse_key

EVERYWHERE = "*"

_Limit = Annotated[int, Meta(ge=1, le=500, description="The most that a page holds.")]
_Prefix = Annotated[
    str, Meta(max_length=MAX_NAME_CHARS, description="How the item's id starts, in any case.")
]
_Consistent = Annotated[
    Literal["true"], Meta(description="Scan the table: no new level is missed, but there is no order.")
]


class Query(Input, kw_only=True):
    repeatable: ClassVar[tuple[str, ...]] = ()
    """The parameters that may be given more than once."""


class PagedQuery(Query, kw_only=True):
    cursor: Annotated[str, Meta(description="From the page before, of the same query.")] | None = None
    limit: _Limit = 100


class GetReservation(Query, kw_only=True):
    """A reservation; with `include=stock`, also its levels at the same instant."""

    id: ReservationId
    include: Literal["stock"] | None = None


class ListReservations(PagedQuery, kw_only=True):
    """Reservations that match every filter given. Only a null cursor ends the list."""

    customer_id: Name | None = None
    status: Status | None = None
    item_id: Name | None = None
    reference: Name | None = None

    def __post_init__(self) -> None:
        self.reference = clean_optional(self.reference, "reference")
        self.customer_id = clean_optional(self.customer_id, "customerId")
        self.item_id = clean_optional(self.item_id, "itemId")


class GetStock(PagedQuery, kw_only=True):
    """The levels of some items or a barcode, or else a list by item id. `location=*` means everywhere."""

    repeatable = ("itemId",)

    item_id: list[Name] | None = None
    location: Name | None = None
    barcode: Name | None = None
    prefix: _Prefix | None = None
    state: LevelState | None = None
    consistent: _Consistent | None = None

    def __post_init__(self) -> None:
        if self.item_id is not None:
            self.item_id = [clean_name(item_id, "itemId") for item_id in self.item_id]
        self.location = clean_optional(self.location, "location")
        self.barcode = clean_optional(self.barcode, "barcode")
        if self.item_id and self.barcode:
            raise ValueError("give `itemId` or `barcode`, not both")
        if self.cursor is not None and (self.item_id or self.barcode):
            raise ValueError("`cursor` does not go with `itemId` or `barcode`, which answer in one page")
        self.prefix = _clean_prefix(self.prefix)
        if (self.prefix or self.state) and (self.item_id or self.barcode or self.consistent):
            raise ValueError("`prefix` and `state` do not go with `itemId`, `barcode` or `consistent`")


class GetChanges(Query, kw_only=True):
    """Every level, and then those that have changed since. Apply the pages in order to keep a copy right."""

    cursor: Annotated[str, Meta(description="From the last page applied. It is good for a week.")] | None = (
        None
    )
    limit: _Limit = 100


class GetHolders(PagedQuery, kw_only=True):
    """The reservations that hold units of an item now, through kits too. By default, everywhere."""

    item_id: Name
    location: Name = EVERYWHERE

    def __post_init__(self) -> None:
        self.item_id = clean_name(self.item_id, "itemId")
        self.location = clean_name(self.location, "location")


class GetItems(PagedQuery, kw_only=True):
    """The rules of some items or a barcode's, or else a list by id. Kits and untracked items are included."""

    repeatable = ("itemId",)

    item_id: Annotated[list[Name], Meta(min_length=1)] | None = None
    prefix: _Prefix | None = None
    barcode: Name | None = None

    def __post_init__(self) -> None:
        self.prefix = _clean_prefix(self.prefix)
        self.barcode = clean_optional(self.barcode, "barcode")
        if self.barcode and (self.item_id or self.prefix or self.cursor is not None):
            raise ValueError("`barcode` goes with no other filter, and answers in one page")
        if self.item_id is not None:
            self.item_id = [clean_name(item_id, "itemId") for item_id in self.item_id]
            if self.prefix or self.cursor is not None:
                raise ValueError("`prefix` and `cursor` do not go with `itemId`, which answers in one page")


class GetAvailability(Query, kw_only=True):
    """How many of each item a buyer could reserve, for a product page. It may lag by a second."""

    repeatable = ("itemId", "sources")

    item_id: Annotated[list[Name], Meta(min_length=1)]
    sources: list[Name] | None = None
    reservation_id: ReservationId | None = None
    pool: Name | None = None

    def __post_init__(self) -> None:
        self.pool = clean_optional(self.pool, "pool")
        self.item_id = [clean_name(item_id, "itemId") for item_id in self.item_id]
        if self.sources is not None:
            self.sources = clean_locations(self.sources, "sources")


class GetDelivery(Query, kw_only=True):
    """A delivery, open or closed."""

    id: DeliveryId


class ListDeliveries(PagedQuery, kw_only=True):
    """Deliveries, soonest first. With `itemId`, those on which some of that item is still due."""

    status: Literal["open", "closed"] | None = None
    item_id: Name | None = None

    def __post_init__(self) -> None:
        self.item_id = clean_optional(self.item_id, "itemId")


class GetLocations(Query, kw_only=True):
    """The locations that have levels, and the groups."""


class GetLedger(PagedQuery, kw_only=True):
    """Every change to one level, newest first. With `location=*`, to all of the item's levels."""

    item_id: Name
    location: Name = DEFAULT_LOCATION

    def __post_init__(self) -> None:
        self.item_id = clean_name(self.item_id, "itemId")
        self.location = clean_name(self.location, "location")


class GetTransaction(Query, kw_only=True):
    """One command's event, for 30 days. Not found until all of its stream records have arrived."""

    id: Annotated[str, Meta(min_length=1, max_length=128)]


class ListTransactions(PagedQuery, kw_only=True):
    """The events of the last 30 days, newest first. `key` finds the outcome of one command or job."""

    since: Annotated[Time, Meta(description="The earliest time, itself included.")] | None = None
    until: Annotated[Time, Meta(description="The latest time, itself left out.")] | None = None
    type: Annotated[str, Meta(description="A command's type, or `external`.")] | None = None
    key: Annotated[str, Meta(min_length=1, max_length=MAX_KEY_CHARS)] | None = None
    reservation_id: ReservationId | None = None
    delivery_id: DeliveryId | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise ValueError("`since` must not be after `until`")
        if self.reservation_id and self.delivery_id:
            raise ValueError("give `reservationId` or `deliveryId`, not both")
        if self.key is not None:
            parse_key(self.key, "key")
        filters = self.since, self.until, self.type, self.reservation_id, self.delivery_id
        if self.key is not None and (any(filters) or self.cursor):
            raise ValueError("`key` goes with no other filter, and answers in one page")


def _clean_prefix(prefix: str | None) -> str | None:
    """A space at its end is kept, since `RED ` and `RED` find different items."""
    if prefix and has_control_characters(prefix):
        raise ValueError("`prefix` must not hold control characters")
    prefix = normalize("NFC", (prefix or "").lstrip())
    if len(prefix) > MAX_NAME_CHARS:  # normalising can triple it, and a sort key holds 1,024 bytes
        raise ValueError(f"`prefix` must have at most {MAX_NAME_CHARS} characters")
    return prefix or None
