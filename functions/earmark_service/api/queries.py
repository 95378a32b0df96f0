"""Everything that a caller can read."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from earmark_service.api.answers import Status
from earmark_service.api.fields import (
    DEFAULT_LOCATION,
    DeliveryId,
    Input,
    Name,
    ReservationId,
    clean_locations,
    clean_name,
    clean_optional,
)

EVERYWHERE = "*"


class Query(Input, kw_only=True):
    repeatable: ClassVar[tuple[str, ...]] = ()
    """The parameters that may be given more than once."""


class PagedQuery(Query, kw_only=True):
    cursor: Annotated[str, Meta(description="From the page before, of the same query.")] | None = None
    limit: Annotated[int, Meta(ge=1, le=500, description="The most that a page holds.")] = 100


class GetReservation(Query, kw_only=True):
    """A reservation; with `include=stock`, also its levels at the same instant."""

    id: ReservationId
    include: Literal["stock"] | None = None


class ListReservations(PagedQuery, kw_only=True):
    """Reservations that match every filter given. Only a null cursor ends the list."""

    customer_id: Name | None = None
    status: Status | None = None
    item_id: Name | None = None

    def __post_init__(self) -> None:
        self.customer_id = clean_optional(self.customer_id, "customerId")
        self.item_id = clean_optional(self.item_id, "itemId")


class GetStock(PagedQuery, kw_only=True):
    """The levels of some items, or of a barcode, or else all of them. `location=*` means everywhere."""

    repeatable = ("itemId",)

    item_id: list[Name] | None = None
    location: Name | None = None
    barcode: Name | None = None

    def __post_init__(self) -> None:
        if self.item_id is not None:
            self.item_id = [clean_name(item_id, "itemId") for item_id in self.item_id]
        self.location = clean_optional(self.location, "location")
        self.barcode = clean_optional(self.barcode, "barcode")
        if self.item_id and self.barcode:
            raise ValueError("give `itemId` or `barcode`, not both")
        if self.cursor is not None and (self.item_id or self.barcode):
            raise ValueError("`cursor` does not go with `itemId` or `barcode`, which answer in one page")


class GetItems(Query, kw_only=True):
    """The rules of some items, kits and untracked ones too. Unknown items are left out."""

    repeatable = ("itemId",)

    item_id: Annotated[list[Name], Meta(min_length=1)]

    def __post_init__(self) -> None:
        self.item_id = [clean_name(item_id, "itemId") for item_id in self.item_id]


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


class GetLocations(Query, kw_only=True):
    """The locations that have levels, and the groups."""


class GetLedger(PagedQuery, kw_only=True):
    """Every change to one level, newest first."""

    item_id: Name
    location: Name = DEFAULT_LOCATION

    def __post_init__(self) -> None:
        self.item_id = clean_name(self.item_id, "itemId")
        self.location = clean_name(self.location, "location")


class GetTransaction(Query, kw_only=True):
    """One command's event, for 30 days. Not found until all of its stream records have arrived."""

    id: Annotated[str, Meta(min_length=1, max_length=128)]
