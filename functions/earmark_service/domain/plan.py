"""What a decision comes to: changes and the guards that they rest on, never rows or expressions."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from earmark_service.api.fields import Output, Place
from earmark_service.api.numbers import Number
from earmark_service.domain.deliveries import Delivery
from earmark_service.domain.levels import (
    DirectoryPage,
    DueChange,
    Expected,
    Figure,
    Item,
    Level,
    RulesInForce,
    Terms,
)
from earmark_service.domain.reservations import QueueEntry, Reservation, TallyId

ClaimKey = tuple[str, ...]
"""A kind and its names, such as `("barcode", "5012345678900")`."""

GRANTED = "granted"
OPENING: ClaimKey = ("opening", "levels")
DIRECTORY_IS_WHOLE: ClaimKey = ("built", "directory")


class InRange(Struct, frozen=True):
    """After the move, the figure is within these bounds."""

    figure: Figure | Literal["shelf", "free"]
    least: Number | None = 0
    most: Number | None = None


ENOUGH = InRange("available")
"""What is taken is on sale."""
READY = InRange("free")
"""What is taken is on the shelf, and is no other order's."""


class AtRevision(Struct, frozen=True):
    """Since the level was read, units have only been reserved and given back."""

    revision: int


class OnTerms(Struct, frozen=True):
    """The item's limit and entitlement are still those that the buyer was checked against."""

    terms: Terms


class InPool(Struct, frozen=True):
    """The pool has what the move takes from it. One `for_sale` must also leave enough for the ready units."""

    name: str
    for_sale: bool = False
    falls_short: bool = False
    """It has no more than that, so the move takes the rest from the shelf."""


class InTurn(Struct, frozen=True):
    """The shelf covers these waiting units, after the ready ones and all that are ahead in the queue."""

    entry: QueueEntry
    units: Number


class Expecting(Struct, frozen=True):
    """At least this many units are due by then."""

    until: int
    units: Number


class NotCountedSince(Struct, frozen=True):
    """No count shows a movement that happened at this time."""

    at: int


Guard = InRange | AtRevision | OnTerms | InPool | InTurn | Expecting | NotCountedSince


class Move(Struct, frozen=True):
    """A change to one level's figures. One that changes nothing only checks its guards."""

    place: Place
    change: dict[Figure, Number] = {}
    guards: tuple[Guard, ...] = ()
    opens: bool = False
    """Create the level if it is missing."""
    rules: RulesInForce | None = None
    """The level's rules from now on."""
    counted_at: int | None = None
    removes: bool = False
    pools: Mapping[str, Number] = {}
    """A change to each. `change` has what that does to `available`."""
    dues: tuple[DueChange, ...] = ()

    @property
    def revision(self) -> int | None:
        for guard in self.guards:
            if type(guard) is AtRevision:
                return guard.revision
        return None

    @property
    def only_checks(self) -> bool:
        changes = self.change or self.pools or self.dues or self.removes or self.rules
        return not changes and self.counted_at is None

    @property
    def only_reserves(self) -> bool:
        """Whether it is a sale, with its units all ready or all waiting."""
        units = self.change.get("reserved", 0)
        sale = change_of(reserved=units, available=-units, queued=units if "queued" in self.change else 0)
        is_simple = all(type(guard) in (InRange, OnTerms, Expecting) for guard in self.guards)
        return units > 0 and self.change == sale and is_simple and not self.pools

    @property
    def only_gives_back(self) -> bool:
        """Whether it puts ready units back on sale."""
        units = self.change.get("available", 0)
        is_simple = not (self.guards or self.pools or self.opens)
        return units > 0 and self.change == change_of(reserved=-units, available=units) and is_simple

    def change_in(self, figure: Figure | Literal["shelf", "free"]) -> Number:
        if figure == "shelf":
            return self.change.get("on_hand", 0) - sum(self.pools.values())
        return self.change.get("available" if figure == "free" else figure, 0)

    def least_available(self, rules: RulesInForce) -> Number | None:
        """The lowest that its guards let `available` fall."""
        offsets: dict[str, Number] = {"available": 0, "free": rules.allowance}
        ranges = [guard for guard in self.guards if type(guard) is InRange and guard.figure in offsets]
        return max(
            [each.least + offsets[each.figure] for each in ranges if each.least is not None], default=None
        )

    def pools_after(self, level: Level) -> dict[str, Number]:
        names = sorted({*level.pools, *self.pools})
        return {name: n for name in names if (n := level.pools.get(name, 0) + self.pools.get(name, 0))}

    def expected_after(self, level: Level) -> Expected:
        found = max(self.change.get("on_hand", 0), 0) if self.counted_at is not None else 0
        return level.expected.after(self.dues, found)


class Queued(Struct, frozen=True):
    """A line's waiting units at one level from now on. With none, it leaves the queue."""

    entry: QueueEntry
    units: Number
    is_new: bool = False


class Tally(Struct, frozen=True):
    """A change to how many units of an item a customer has. It must leave them within `limit`."""

    customer_id: str
    id: TallyId
    units: Number
    limit: Number | None = None


class GroupSale(Struct, frozen=True):
    """A customer takes items of a limit group. If `revision` is given, they have taken no others since."""

    customer_id: str
    group: str
    tallies: tuple[TallyId, ...] = ()
    revision: int | None = None


class Entitled(Struct, frozen=True):
    """The customer has this entitlement, which these items require."""

    key: ClaimKey
    item_ids: tuple[str, ...] = ()


class Claim(Struct, frozen=True):
    """A barcode or an entitlement changes hands. `None` is nobody's."""

    key: ClaimKey
    before: str | None
    after: str | None


class ItemUpdate(Struct, frozen=True):
    """An item gains a location or new rules. Both are in one row, so neither can miss the other."""

    item_id: str
    after: Item


class Membership(Struct, frozen=True):
    """An item whose tallies are already running joins a limit group, or leaves it."""

    group: str
    tally: TallyId
    joins: bool


class GroupUpdate(Struct, frozen=True):
    """A group of locations, or with none its end."""

    name: str
    locations: tuple[str, ...]


class DirectoryUpdate(Struct, frozen=True):
    number: int
    after: DirectoryPage


class Opening(Struct, frozen=True):
    """A command in steps may create levels, or another makes a name or an item one that can have none.

    The first keeps its mark on this until it ends, so the second waits for it.
    """


Subject = Reservation | Delivery
BasketWrite = Move | Queued | Tally | GroupSale | Entitled | Opening
Write = BasketWrite | Claim | ItemUpdate | Membership | GroupUpdate | DirectoryUpdate


class Plan(Struct):
    answer: Output
    writes: list[Write] = []
    subject: Subject | None = None
    """The reservation or delivery afterwards, if it changes."""

    @property
    def changes_nothing(self) -> bool:
        return not self.subject and all(type(each) is Move and each.only_checks for each in self.writes)


def change_of(
    *, on_hand: Number = 0, reserved: Number = 0, available: Number = 0, queued: Number = 0
) -> dict[Figure, Number]:
    """A move's change, which names only the figures that differ."""
    change: dict[Figure, Number] = {}
    if on_hand:
        change["on_hand"] = on_hand
    if reserved:
        change["reserved"] = reserved
    if available:
        change["available"] = available
    if queued:
        change["queued"] = queued
    return change
