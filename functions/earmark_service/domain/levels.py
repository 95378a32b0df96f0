"""A level is an item at a location. It has figures, and a copy of its item's rules beside its own."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, field

from earmark_service.api import answers
from earmark_service.api.fields import Place
from earmark_service.api.numbers import Number
from earmark_service.api.rules import RULES, Rules

Figure = Literal["on_hand", "reserved", "available", "queued"]
"""What a level stores. The rest is worked out from these, its pools and its deliveries."""


class Terms(NamedTuple):
    """The rules that say who may reserve an item, and how much of it."""

    limit: Number | None = None
    limited_since: int | None = None
    group: str | None = None
    requires: str | None = None
    on_sale: bool = True


OPEN_TO_ALL = Terms()


class RulesInForce(Rules, kw_only=True):
    limited_since: int | None = None
    """When customers' tallies of the item began. It has none unless it has a limit or a group."""

    @property
    def terms(self) -> Terms:
        if self is NO_RULES:
            return OPEN_TO_ALL
        return Terms(
            self.limit_per_customer, self.limited_since, self.limit_group, self.requires, self.on_sale
        )

    @property
    def allowance(self) -> Number:
        """What `available` is when nothing is on hand or reserved."""
        return self.backorder_limit - self.safety_stock


NO_RULES = RulesInForce()


class Due(NamedTuple):
    expected_at: int
    units: Number


class DueChange(NamedTuple):
    """What one delivery has due at a level from now on."""

    delivery_id: str
    due: Due | None
    settles: bool = False
    """It is a receipt or a closing, which ends any doubt whether a count showed this delivery."""


class Expected(Struct, frozen=True):
    """What is on its way to a level."""

    deliveries: Mapping[str, Due] = {}
    in_doubt: Number = 0
    """How much of it a count may have shown already."""

    @property
    def incoming(self) -> Number:
        return sum(due.units for due in self.deliveries.values())

    def due(self, now: int, until: int) -> Number:
        """What can back a new promise."""
        units = sum(due.units for due in self.deliveries.values() if now <= due.expected_at <= until)
        return max(units - self.in_doubt, 0)

    def after(self, changes: Sequence[DueChange], found: Number) -> "Expected":
        """`found` is by how much a count raises what is on hand."""
        deliveries, in_doubt = dict(self.deliveries), self.in_doubt + found
        for delivery_id, due, settles in changes:
            was = deliveries.pop(delivery_id, None)
            if settles:  # the count may yet have shown one of the others
                gone = (was.units if was else 0) - (due.units if due else 0)
                in_doubt = max(min(in_doubt - gone, Expected(deliveries).incoming), 0)
            if due:
                deliveries[delivery_id] = due
        return Expected(deliveries, min(in_doubt, Expected(deliveries).incoming))


NOTHING_EXPECTED = Expected()


class Level(Struct, frozen=True):
    """With 6 on hand and 1 pooled, the `shelf` is 5. If 8 are reserved, `free` is -3 and `waiting` is 3.

    If lines still have 6 of those 8 marked as waiting, that is `queued`. Only 2 are ready, so 3 are `spare`.
    """

    on_hand: Number = 0
    reserved: Number = 0
    available: Number = 0
    rules: RulesInForce = field(default_factory=lambda: NO_RULES)
    revision: int = 0
    """Rises with every change but reserving and giving back. It is 0 for a level that does not exist."""
    queued: Number = 0
    """The waiting units of all its lines. Some may be on the shelf, and not yet marked ready."""
    pools: Mapping[str, Number] = {}
    expected: Expected = NOTHING_EXPECTED

    @property
    def shelf(self) -> Number:
        return self.on_hand - sum(self.pools.values())

    @property
    def free(self) -> Number:
        """The shelf less what is reserved."""
        return self.available if self.rules is NO_RULES else self.available - self.rules.allowance

    @property
    def spare(self) -> Number:
        """The shelf less the ready units: what there is for the queue."""
        return self.free + self.queued

    @property
    def waiting(self) -> Number:
        return max(self.reserved - max(self.shelf, 0), 0)

    def answer(self, place: Place) -> answers.Level:
        rules = {rule.name: getattr(self.rules, rule.name) for rule in RULES}
        figures = self.on_hand, self.reserved, self.available
        return answers.Level(
            *place, *figures, dict(self.pools), self.waiting, self.expected.incoming, **rules
        )


NEW_LEVEL = Level()
PLENTY = Level(on_hand=10**18, available=10**18, revision=1)
"""The guess for a level that has not been read. Only the write can say that it is short."""


class Item(Struct, frozen=True):
    """Where an item is stocked, and the rules that a new level of it starts with."""

    locations: tuple[str, ...] = ()
    rules: RulesInForce = field(default_factory=lambda: NO_RULES)
    kits: int = 0
    """How many kits it is a part of."""

    @property
    def has_stock(self) -> bool:
        return self.rules.tracked and not self.rules.parts


DIRECTORY_PAGES = 16


class DirectoryPage(NamedTuple):
    levels: Mapping[str, int] = {}
    """By location. The sum over all the pages is how many levels it has."""
    groups: frozenset[str] = frozenset()
